//! The calls on weights that need no GPU.

use wasm_bindgen::prelude::*;

use super::{Thrown, from_js};
use crate::api::{self, QuantOptions};

#[wasm_bindgen(js_name = formatNames)]
pub fn format_names() -> Vec<String> {
    api::format_names().map(str::to_owned).collect()
}

#[wasm_bindgen]
pub fn quantize(format: &str, weights: &[f32]) -> Result<Vec<u8>, Thrown> {
    Ok(api::quantize(format, weights)?)
}

#[wasm_bindgen]
pub fn dequantize(format: &str, bytes: &[u8]) -> Result<Vec<f32>, Thrown> {
    Ok(api::dequantize(format, bytes)?)
}

/// Refuses what `profileQuant` would, with no GPU.
#[wasm_bindgen(js_name = checkQuantOptions)]
pub fn check_quant_options(options: JsValue) -> Result<(), Thrown> {
    Ok(from_js::<QuantOptions>(options)?.validate()?)
}
