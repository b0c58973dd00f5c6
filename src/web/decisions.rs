//! Decisions from saved reports, with no GPU.

use serde::Serialize;
use wasm_bindgen::prelude::*;

use super::{Thrown, json};
use crate::base::error::{Error, Result};
use crate::base::json;
use crate::base::table::Section;
use crate::decide::compare::{Comparison, check_share};
use crate::decide::contract::{Contract, Gate};
use crate::decide::merge::Merged;
use crate::decide::route::{Job, Occasion, Route};
use crate::report::Report;

/// A decision in each of its forms.
#[wasm_bindgen]
pub struct Decision {
    value: String,
    sections: Vec<Section>,
}

#[wasm_bindgen]
impl Decision {
    pub fn value(&self) -> String {
        self.value.clone()
    }

    pub fn sections(&self) -> String {
        json(&self.sections)
    }

    pub fn text(&self) -> String {
        crate::base::table::text::render(&self.sections)
    }

    pub fn markdown(&self) -> String {
        crate::base::table::markdown::render(&self.sections)
    }
}

fn decision(value: &impl Serialize, sections: Vec<Section>) -> Decision {
    Decision { value: json(value), sections }
}

/// Opens one of several reports, so a refusal says which.
fn open(name: &str, text: &str) -> Result<Report> {
    Report::from_json(text).map_err(|error| Error::new(error.code, format!("{name}: {}", error.message)))
}

#[wasm_bindgen]
pub fn compare(base: &str, head: &str, threshold: Option<f64>) -> Result<Decision, Thrown> {
    check_share("threshold", threshold)?;
    let timed = |name, text| match open(name, text)?.record {
        record if record.measurements.is_empty() => Err(Error::bad_input(format!(
            "{name} has no timed case to compare. A capture has none: export its kernels, and profile those."
        ))),
        record => Ok(record),
    };
    let comparison = Comparison::of(&timed("The base", base)?, &timed("The head", head)?, threshold);
    Ok(decision(&comparison, crate::decide::compare::tables::comparison(&comparison)))
}

#[wasm_bindgen]
pub fn check(report: &str, contract: &str, baseline: Option<String>) -> Result<Decision, Thrown> {
    let (report, contract) = (Report::from_json(report)?, Contract::from_json(contract, baseline.is_some())?);
    let baseline = baseline.map(|text| open("The baseline", &text)).transpose()?;
    let gate = Gate::of(&report, &contract, baseline.as_ref().map(|baseline| &baseline.record))?;
    Ok(decision(&gate, crate::decide::contract::tables::gate(&gate)))
}

#[wasm_bindgen(js_name = draftContract)]
pub fn draft_contract(report: &str, tolerance: Option<f64>, only: Option<String>) -> Result<String, Thrown> {
    Ok(json(&Contract::draft(&Report::from_json(report)?, tolerance, only.as_deref())?))
}

#[wasm_bindgen]
pub fn merge(reports: Vec<String>, names: Vec<String>) -> Result<Decision, Thrown> {
    let reports =
        reports.iter().zip(&names).map(|(text, name)| open(name, text)).collect::<Result<Vec<_>>>()?;
    let merged = Merged::of(&reports)?;
    Ok(decision(&merged, crate::decide::merge::tables::sections(&merged, &names)))
}

#[wasm_bindgen]
pub fn route(
    report: Option<String>,
    job: &str,
    environment: Option<String>,
    max_age_ms: Option<f64>,
) -> Result<String, Thrown> {
    let job: Job = json::options(job)?;
    job.check()?;
    let report = report.as_deref().map(Report::from_json).transpose()?;
    let environment = environment.as_deref().map(json::options).transpose()?;
    let occasion = Occasion { environment, now_ms: js_sys::Date::now(), max_age_ms };
    Ok(json(&Route::of(report.as_ref().map(|report| &report.record), &job, &occasion)))
}
