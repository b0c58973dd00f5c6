//! Finds a download that was given its full size and then stopped, so that its weights turn to zeros.

use std::ops::Range;

use crate::base::units::KIB;
use crate::formats::byte_source::ByteSource;
use crate::formats::window::FileWindow;

/// No trained matrix has this many zero bytes in a row by chance.
const PROBE_BYTES: u64 = 4 * KIB;
/// Smaller tensors can be all zeros, as biases and zero points are.
const LEAST_MATRIX_BYTES: u64 = 64 * KIB;

/// Whether the first of the large tensors starts with data, while the middle of the last one and the end of the
/// file are zeros. The middle is what is looked at, because a token table can be padded with zeros at its end.
///
/// A header with no weights at all is not such a file, and neither is one whose end cannot be fetched.
pub(super) async fn turns_to_zeros<F: ByteSource + ?Sized>(
    window: &mut FileWindow<'_, F>,
    tensors: impl Iterator<Item = Range<u64>>,
) -> bool {
    let large: Vec<_> = tensors.filter(|data| data.end - data.start >= LEAST_MATRIX_BYTES).collect();
    let (Some(first), Some(last)) =
        (large.iter().map(|data| data.start).min(), large.iter().max_by_key(|data| data.end))
    else {
        return false;
    };
    let Some(size) = window.file_bytes().filter(|&size| size >= last.end) else { return false };
    // Padding can also start a table, so the first probe is longer than any row.
    zeros(window, first, LEAST_MATRIX_BYTES).await == Some(false)
        && zeros(window, last.start.midpoint(last.end), PROBE_BYTES).await == Some(true)
        && zeros(window, size - PROBE_BYTES, PROBE_BYTES).await == Some(true)
}

async fn zeros<F: ByteSource + ?Sized>(
    window: &mut FileWindow<'_, F>,
    offset: u64,
    length: u64,
) -> Option<bool> {
    let bytes = window.range(offset, length).await.ok().filter(|bytes| !bytes.is_empty())?;
    Some(bytes.iter().all(|&byte| byte == 0))
}
