//! Takes one tensor's weights from a file, reading little more than it needs.

use super::TensorFinder;
use crate::base::error::{Error, Result};
use crate::formats::byte_source::{ByteSource, SLICE_BYTES, read_slice};

/// The most weights that are encoded. The GPU repeats them to fill a matrix.
pub(crate) const MOST_WEIGHTS: u64 = 1 << 20;
/// Rows are taken in this many runs, spread evenly down the tensor.
const RUNS: u64 = 32;

/// Whole rows of one tensor in a GGUF or safetensors file: enough of them to take its error from.
///
/// ```no_run
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// let file = std::fs::File::open("model.gguf")?;
/// let tensor = ridgepoint::TensorRows::read(&file, Some("blk.0.ffn_down.weight")).await?;
/// println!("{} has {} rows of {}", tensor.name, tensor.rows, tensor.row_length);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TensorRows {
    /// The tensor's name in the file.
    pub name: String,
    /// How many rows the whole tensor has.
    pub rows: u64,
    /// The weights in one row.
    pub row_length: u64,
    /// The name of the format that it is stored in, such as `BF16` or `Q4_K`.
    pub format: String,
    /// True when it is from a GGUF file.
    pub gguf: bool,
    /// Up to a million weights, in whole rows that are spread evenly down the tensor.
    pub values: Vec<f32>,
}

impl TensorRows {
    /// Reads the tensor with this name, which may be left out when the file has one matrix.
    ///
    /// # Errors
    /// When the file cannot be read, or has no such tensor.
    pub async fn read(file: &(impl ByteSource + ?Sized), name: Option<&str>) -> Result<Self> {
        let mut finder = TensorFinder::new(file.size().unwrap_or(u64::MAX), name);
        let mut offset = 0;
        let place = loop {
            let slice = read_slice(file, offset, SLICE_BYTES).await?;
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
            let bytes = read_slice(file, place.offset + first * row_bytes, length).await?;
            if bytes.len() as u64 != length {
                return Err(Error::bad_file("The file ends inside the tensor's data. Download it again."));
            }
            values.extend(place.format.dequantize(&bytes)?);
        }
        let (format, gguf) = (place.format.name.to_owned(), finder.is_gguf);
        Ok(Self { name: place.name, rows: place.rows, row_length: place.row_length, format, gguf, values })
    }
}
