//! Works out where each tensor's data lies in the file, and how long it is.

use super::{Header, Tensor, quoted};
use crate::base::error::{Error, Result};
use crate::base::units::EXACT_INTEGER;

const ALIGNMENT_KEY: &str = "general.alignment";
/// GGUF assumes this alignment when the key is absent.
const DEFAULT_ALIGNMENT: u64 = 32;

/// Completes a header whose `data_offset` is not yet aligned, and whose tensors' offsets count from there.
pub(super) fn place(mut header: Header, file_bytes: Option<u64>) -> Result<Header> {
    header.alignment = alignment(&header)?;
    header.data_offset = header.data_offset.next_multiple_of(header.alignment);
    for tensor in &mut header.tensors {
        if tensor.offset % header.alignment != 0 {
            let fault = format!("starts at {}, off the alignment of {}", tensor.offset, header.alignment);
            return Err(damaged(tensor, &fault));
        }
        tensor.offset = tensor.offset.saturating_add(header.data_offset);
        tensor.bytes = known_size(tensor)?;
    }
    if header.tensors.iter().any(|tensor| tensor.bytes.is_none()) {
        size_by_gaps(&mut header.tensors, file_bytes);
    }
    check_ranges(&header.tensors)?;
    Ok(header)
}

fn alignment(header: &Header) -> Result<u64> {
    let found = match header.get(ALIGNMENT_KEY).map(|value| value.as_u64()) {
        None => return Ok(DEFAULT_ALIGNMENT),
        Some(Some(value)) if value.is_power_of_two() && value <= u32::MAX.into() => return Ok(value),
        Some(Some(value)) => value.to_string(),
        Some(None) => "not a positive integer".into(),
    };
    Err(Error::bad_file(format!(
        "The GGUF header is damaged: `{ALIGNMENT_KEY}` must be a 32-bit power of two, and is {found}."
    )))
}

fn known_size(tensor: &Tensor) -> Result<Option<u64>> {
    let Some(kind) = tensor.tensor_type() else { return Ok(None) };
    let (row_length, block) = (tensor.row_length(), u64::from(kind.block_weights));
    if row_length % block != 0 {
        let fault =
            format!("has rows of {row_length}, which do not divide into {} blocks of {block}", kind.name);
        return Err(damaged(tensor, &fault));
    }
    Ok(Some((tensor.weights() / block).saturating_mul(kind.block_bytes.into())))
}

/// Gives each tensor of unknown type the bytes up to the next tensor, or else to the end of the file.
fn size_by_gaps(tensors: &mut [Tensor], file_bytes: Option<u64>) {
    let mut starts: Vec<u64> = tensors.iter().map(|tensor| tensor.offset).collect();
    starts.sort_unstable();
    for tensor in tensors.iter_mut().filter(|tensor| tensor.bytes.is_none()) {
        let next = starts.get(starts.partition_point(|&start| start <= tensor.offset)).copied();
        let end = next.or(file_bytes).filter(|&end| end > tensor.offset);
        tensor.bytes = if tensor.weights() == 0 { Some(0) } else { end.map(|end| end - tensor.offset) };
    }
}

/// All the arithmetic above saturates, so this one check also catches every overflow.
fn check_ranges(tensors: &[Tensor]) -> Result<()> {
    let (mut total_weights, mut total_bytes) = (0u64, 0u64);
    for tensor in tensors {
        let bytes = tensor.bytes.unwrap_or(0);
        total_weights = total_weights.saturating_add(tensor.weights());
        total_bytes = total_bytes.saturating_add(bytes);
        // A dimension of zero counts as one here, because it would hide an overflow among the others.
        let span = tensor.dims.iter().fold(1u64, |span, &length| span.saturating_mul(length.max(1)));
        if total_weights.max(total_bytes).max(span).max(tensor.offset.saturating_add(bytes)) > EXACT_INTEGER {
            return Err(damaged(tensor, "has a size or an offset so large that it overflows"));
        }
    }
    Ok(())
}

fn damaged(tensor: &Tensor, fault: &str) -> Error {
    Error::bad_file(format!("The GGUF header is damaged: tensor {} {fault}.", quoted(&tensor.name)))
}
