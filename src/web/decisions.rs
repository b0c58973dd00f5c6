//! Decisions from reports, with no GPU.

use serde::Serialize;
use wasm_bindgen::prelude::*;

use super::reports::{TablesForm, written};
use super::{Thrown, from_js, to_js};
use crate::api::{self, Contract, Error, Report, Tables};

/// A decision's value, followed by its tables if a form was asked for.
fn decision(
    value: &impl Serialize,
    tables: impl FnOnce() -> Tables,
    form: Option<TablesForm>,
) -> Vec<JsValue> {
    [to_js(value)].into_iter().chain(form.map(|form| written(&tables(), form))).collect()
}

/// Opens one of several reports, so that a refusal says which.
fn open(name: &str, report: JsValue) -> Result<Report, Error> {
    from_js(report).map_err(|error| Error { message: format!("{name}: {}", error.message), ..error })
}

#[wasm_bindgen]
pub fn compare(
    base: JsValue,
    head: JsValue,
    options: JsValue,
    form: Option<TablesForm>,
) -> Result<Vec<JsValue>, Thrown> {
    let options = from_js(options)?;
    let comparison = api::compare(&open("The base", base)?, &open("The head", head)?, &options)?;
    Ok(decision(&comparison, || comparison.tables(), form))
}

#[wasm_bindgen]
pub fn check(
    report: JsValue,
    contract: JsValue,
    baseline: JsValue,
    form: Option<TablesForm>,
) -> Result<Vec<JsValue>, Thrown> {
    let (report, contract): (Report, Contract) = (from_js(report)?, from_js(contract)?);
    let baseline = (!baseline.is_undefined()).then(|| open("The baseline", baseline)).transpose()?;
    let gate = contract.check(&report, baseline.as_ref())?;
    Ok(decision(&gate, || gate.tables(), form))
}

#[wasm_bindgen(js_name = draftContract)]
pub fn draft_contract(report: JsValue, options: JsValue) -> Result<JsValue, Thrown> {
    let options = from_js(options)?;
    Ok(to_js(&Contract::draft(&from_js(report)?, &options)?))
}

#[wasm_bindgen]
pub fn merge(
    reports: Vec<JsValue>,
    names: Vec<String>,
    form: Option<TablesForm>,
) -> Result<Vec<JsValue>, Thrown> {
    let reports = reports.into_iter().zip(&names).map(|(report, name)| open(name, report));
    let merged = api::merge(&reports.collect::<Result<Vec<_>, _>>()?)?;
    Ok(decision(&merged, || merged.tables(&names), form))
}

#[wasm_bindgen]
pub fn route(report: JsValue, job: JsValue, options: JsValue) -> Result<JsValue, Thrown> {
    let (job, options) = (from_js(job)?, from_js(options)?);
    let report: Option<Report> = (!report.is_null()).then(|| from_js(report)).transpose()?;
    Ok(to_js(&api::route(report.as_ref(), &job, &options)?))
}
