//! A report as text for other programs.

use wasm_bindgen::prelude::*;

use super::Thrown;
use crate::report::Report;

#[wasm_bindgen(js_name = toMarkdown)]
pub fn to_markdown(report: &str) -> Result<String, Thrown> {
    Ok(crate::base::table::markdown::render(&crate::report::tables::sections(&Report::from_json(report)?)))
}

#[wasm_bindgen(js_name = toCsv)]
pub fn to_csv(report: &str) -> Result<String, Thrown> {
    Ok(crate::report::csv::render(&Report::from_json(report)?))
}
