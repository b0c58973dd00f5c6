//! Takes one tensor's weights from a file, reading little more than it needs.

use super::{TensorFinder, TensorPlace};
use crate::base::error::{Error, Result};
use crate::formats::byte_source::{ByteSource, SLICE_BYTES};

/// The most weights that are encoded. The GPU repeats them to fill a matrix.
pub(crate) const MOST_WEIGHTS: u64 = 1 << 20;
/// Rows are taken in this many runs, spread evenly down the tensor.
const RUNS: u64 = 32;

/// A tensor, and whole rows of it as floats.
pub(crate) async fn read_tensor(
    file: &impl ByteSource,
    name: Option<&str>,
) -> Result<(TensorPlace, Vec<f32>)> {
    let mut finder = TensorFinder::new(file.size().unwrap_or(u64::MAX), name);
    let mut offset = 0;
    let place = loop {
        let slice = file.read(offset, SLICE_BYTES).await?;
        offset += slice.len() as u64;
        match finder.push(&slice)? {
            Some(place) => break place,
            None if slice.is_empty() => return Err(finder.cut_off()),
            None => {}
        }
    };
    if !(1..=MOST_WEIGHTS).contains(&place.row_length) || place.rows == 0 {
        let (rows, length) = (place.rows, place.row_length);
        return Err(Error::bad_file(format!(
            "The tensor has {rows} rows of {length} weights. It needs at least one row of 1 to {MOST_WEIGHTS}."
        )));
    }

    let row_bytes = place.format.bytes_for(place.row_length);
    let kept = place.rows.min(MOST_WEIGHTS / place.row_length);
    let runs = if kept == place.rows { 1 } else { kept.min(RUNS) };
    let mut values = Vec::new();
    for run in 0..runs {
        let (first, length) = (place.rows / runs * run, kept / runs * row_bytes);
        let bytes = file.read(place.offset + first * row_bytes, length).await?;
        if bytes.len() as u64 != length {
            return Err(Error::bad_file("The file ends inside the tensor's data. Download it again."));
        }
        values.extend(place.format.dequantize(&bytes)?);
    }
    Ok((place, values))
}
