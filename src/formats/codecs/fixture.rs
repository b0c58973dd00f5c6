//! Real weights, and ggml's encodings of them, for tests on any target.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Format;

pub(crate) const ROWS: usize = 16;
pub(crate) const ROW_LENGTH: usize = 1536;
/// A GGUF file with the tensor `source`, and one tensor named after each format that ggml encoded.
pub(crate) static FILE: &[u8] = include_bytes!("../../../tests/fixtures/gguf/formats.gguf");
/// `source` is the file's first tensor, so it starts where the header ends.
pub(crate) const SOURCE_OFFSET: usize = 704;

/// What ggml made of the source in one format.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GgmlFigures {
    pub offset: usize,
    pub bytes: usize,
    pub rmse: f64,
    /// The decoded matrix times x[i] = cos(i).
    pub times_cosine: Vec<f64>,
}

/// Returns `ROWS` rows of `ROW_LENGTH` real weights.
pub(crate) fn source() -> Vec<f32> {
    let bytes = &FILE[SOURCE_OFFSET..][..4 * ROWS * ROW_LENGTH];
    bytes.chunks_exact(4).map(|bytes| f32::from_le_bytes(bytes.try_into().unwrap())).collect()
}

/// Returns `None` for the float formats and NF4, which the fixture does not hold.
pub(crate) fn ggml_figures(format: &Format) -> Option<GgmlFigures> {
    let text = include_str!("../../../tests/fixtures/gguf/formats.json");
    serde_json::from_str::<BTreeMap<String, GgmlFigures>>(text).unwrap().remove(format.name)
}

/// Returns the source as ggml encodes it, or `None` for the float formats and NF4.
pub(crate) fn ggml_blocks(format: &Format) -> Option<&'static [u8]> {
    ggml_figures(format).map(|figures| &FILE[figures.offset..][..figures.bytes])
}
