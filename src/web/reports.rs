//! Opening a report, making one from a recording, and writing one for other programs.

use wasm_bindgen::prelude::*;

use super::{Thrown, from_js, json_of, to_js};
use crate::api::{Report, Tables};

/// The form in which tables are wanted.
#[wasm_bindgen]
#[derive(Clone, Copy)]
pub enum TablesForm {
    Sections = "sections",
    Text = "text",
    Markdown = "markdown",
    Csv = "csv",
}

pub(super) fn written(tables: &Tables, form: TablesForm) -> JsValue {
    match form {
        TablesForm::Text => tables.to_text().into(),
        TablesForm::Markdown => tables.to_markdown().into(),
        TablesForm::Csv => tables.to_csv().into(),
        _ => to_js(&tables.sections),
    }
}

#[wasm_bindgen(js_name = readReport)]
pub fn read_report(text: &str) -> Result<JsValue, Thrown> {
    Ok(to_js(&Report::from_json(text)?))
}

#[wasm_bindgen(js_name = reportTables)]
pub fn report_tables(report: JsValue, form: TablesForm) -> Result<JsValue, Thrown> {
    Ok(written(&from_js::<Report>(report)?.tables(), form))
}

#[wasm_bindgen(js_name = toJson)]
pub fn to_json(report: JsValue) -> Result<String, Thrown> {
    Ok(from_js::<Report>(report)?.to_json())
}

#[wasm_bindgen(js_name = toCsv)]
pub fn to_csv(report: JsValue) -> Result<String, Thrown> {
    Ok(from_js::<Report>(report)?.to_csv())
}

#[wasm_bindgen(js_name = captureReport)]
pub fn capture_report(recording: JsValue) -> Result<JsValue, Thrown> {
    Ok(to_js(&Report::from_recording(json_of(recording))?))
}

#[wasm_bindgen(js_name = captureTrace)]
pub fn capture_trace(report: JsValue) -> Result<String, Thrown> {
    Ok(from_js::<Report>(report)?.to_trace()?)
}

#[wasm_bindgen(js_name = captureSpecs)]
pub fn capture_specs(report: JsValue, ids: &[usize]) -> Result<JsValue, Thrown> {
    Ok(to_js(&from_js::<Report>(report)?.dispatch_specs(ids)?))
}

#[wasm_bindgen(js_name = captureSpecsToFill)]
pub fn capture_specs_to_fill(report: JsValue, ids: &[usize]) -> Result<JsValue, Thrown> {
    Ok(to_js(&from_js::<Report>(report)?.dispatch_specs_to_fill(ids)?))
}
