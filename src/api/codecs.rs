//! Encoding and decoding weights on the CPU.

use super::Error;
use crate::formats::codecs::Format;

/// The weight formats that can be encoded, decoded and profiled.
pub fn format_names() -> impl Iterator<Item = &'static str> {
    Format::all().map(|format| format.name)
}

/// Encodes whole blocks of weights, laid out as in a file. The format's name may be in any letter case.
///
/// ```
/// let bytes = ridgepoint::quantize("Q8_0", &[0.5; 32])?;
/// assert_eq!(bytes.len(), 34);
/// assert!((ridgepoint::dequantize("Q8_0", &bytes)?[0] - 0.5).abs() < 1e-3);
/// # Ok::<(), ridgepoint::Error>(())
/// ```
///
/// # Errors
/// For an unknown format, and for weights that are not finite or do not make whole blocks.
pub fn quantize(format: &str, weights: &[f32]) -> Result<Vec<u8>, Error> {
    Format::named(format)?.quantize(weights)
}

/// Decodes whole blocks.
///
/// # Errors
/// For an unknown format, and for bytes that do not make whole blocks.
pub fn dequantize(format: &str, bytes: &[u8]) -> Result<Vec<f32>, Error> {
    Format::named(format)?.dequantize(bytes)
}
