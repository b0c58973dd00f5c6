//! The calls on reports and weights that need no GPU.

use wasm_bindgen::prelude::*;

use super::{Thrown, json};
use crate::base::json;
use crate::formats::codecs::Format;
use crate::report::Report;
use crate::suites::quant::options::QuantRequest;

#[wasm_bindgen(js_name = readReport)]
pub fn read_report(text: &str) -> Result<String, Thrown> {
    Ok(Report::from_json(text)?.to_json())
}

/// A report's sections, as JSON.
#[wasm_bindgen]
pub fn summarize(report: &str) -> Result<String, Thrown> {
    Ok(json(&crate::report::tables::sections(&Report::from_json(report)?)))
}

#[wasm_bindgen(js_name = toText)]
pub fn to_text(report: &str) -> Result<String, Thrown> {
    Ok(crate::base::table::text::render(&crate::report::tables::sections(&Report::from_json(report)?)))
}

#[wasm_bindgen(js_name = formatNames)]
pub fn format_names() -> Vec<String> {
    Format::all().map(|format| format.name.to_owned()).collect()
}

#[wasm_bindgen]
pub fn quantize(format: &str, weights: &[f32]) -> Result<Vec<u8>, Thrown> {
    Ok(Format::named(format)?.quantize(weights)?)
}

#[wasm_bindgen]
pub fn dequantize(format: &str, bytes: &[u8]) -> Result<Vec<f32>, Thrown> {
    Ok(Format::named(format)?.dequantize(bytes)?)
}

/// Refuses what `profileQuant` would, with no GPU.
#[wasm_bindgen(js_name = checkQuantOptions)]
pub fn check_quant_options(options: &str) -> Result<(), Thrown> {
    json::options::<QuantRequest>(options)?.checked(None)?;
    Ok(())
}
