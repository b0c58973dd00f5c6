//! A record with its analysis, and the JSON that it is saved as.

pub(crate) mod analysis;
pub(crate) mod csv;
pub(crate) mod tables;
#[cfg(test)]
mod tests;
mod warnings;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json;
use crate::base::units::{Bytes, MIB};
use crate::record::{Record, Subject};
use crate::report::analysis::Analysis;
use crate::roofline::{KernelMetrics, KernelStats, RooflineModel};
use crate::suites::device::samples::ComputeProfileSamples;
use crate::suites::quant::analysis::QuantProfile;

const SCHEMA_VERSION: u32 = 1;
/// A hundred times a `full` report.
const MOST_BYTES: u64 = 64 * MIB;
/// Times and costs are at most this, so that no figure made from them is infinite. In nanoseconds it is 30 years.
const LARGEST_FIGURE: f64 = 1e18;
/// No launch is quicker than this many nanoseconds.
const LEAST_TIME_NS: f64 = 1e-6;

/// What a run measured, and what follows from it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The version of this format.
    schema_version: u32,
    #[serde(flatten)]
    pub(crate) record: Record,
    pub(crate) analysis: Analysis,
}

impl Report {
    pub(crate) fn new(mut record: Record) -> Self {
        let analysis = Analysis::of(&record);
        record.warnings.retain(|warning| !warning.derived);
        let derived = warnings::warnings(&record, &analysis);
        record.warnings.splice(0..0, derived);
        Self { schema_version: SCHEMA_VERSION, record, analysis }
    }

    pub(crate) fn analysed(&self) -> crate::roofline::AnalysedRecord<'_> {
        self.analysis.beside(&self.record)
    }

    /// Opens a saved report, and works its analysis out again from its facts.
    ///
    /// # Errors
    /// [`ErrorCode::BadReport`] for text that is cut off, is not a report, or is from a newer release.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Envelope {
            schema_version: Option<serde_json::Value>,
        }
        let refuse = |message: String| Error::new(ErrorCode::BadReport, message);
        if text.len() as u64 > MOST_BYTES {
            return Err(refuse(format!(
                "The report is {}, and the limit is {}.",
                Bytes(text.len() as u64),
                Bytes(MOST_BYTES)
            )));
        }
        let start = text.trim_start_matches(|c: char| c == '\u{feff}' || c.is_whitespace());
        if !start.starts_with('{') {
            let found = if start.is_empty() { "it is empty" } else { "it is not a JSON object" };
            return Err(refuse(format!("This is not a Ridgepoint report: {found}.")));
        }
        let envelope: Envelope = serde_json::from_str(start).map_err(|error| match error.is_eof() {
            true => {
                refuse(format!("The report is cut off at line {}. Save or download it again.", error.line()))
            }
            false => {
                json::JsonFault::from(error).into_error(ErrorCode::BadReport, "The report is not valid JSON")
            }
        })?;
        match envelope.schema_version.as_ref().and_then(serde_json::Value::as_u64) {
            Some(1) => {}
            Some(newer @ 2..) => {
                return Err(refuse(format!(
                    "The report is in format {newer}, and this release reads up to {SCHEMA_VERSION}. Use a newer Ridgepoint."
                )));
            }
            _ => {
                return Err(refuse(
                    "This is JSON, but not a Ridgepoint report: it has no known schemaVersion.".to_owned(),
                ));
            }
        }
        let record: Record = json::from_text(start)
            .map_err(|fault| fault.into_error(ErrorCode::BadReport, "The report is damaged"))?;
        if let Some(cause) = record.capture.as_ref().and_then(|capture| capture.damage()) {
            return Err(refuse(format!("The report is damaged: {cause}.")));
        }
        for measurement in &record.measurements {
            let times = measurement
                .trials()
                .flat_map(|trial| trial.timing.samples_ns.iter().chain([&trial.timing.resolution_ns]));
            let possible = |figure: &f64| *figure == 0.0 || (LEAST_TIME_NS..=LARGEST_FIGURE).contains(figure);
            if !times.chain([&measurement.flops, &measurement.bytes]).all(possible) {
                return Err(refuse(format!(
                    "The report is damaged: {:?} has an impossible time or cost.",
                    measurement.id
                )));
            }
        }
        Ok(Self::new(record))
    }

    /// The report as it is saved.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a report holds only plain data")
    }

    /// The main-memory and f32 roofs, once both are measured.
    pub fn roofline(&self) -> Option<RooflineModel> {
        self.analysis.roofline.as_ref().map(|roofline| roofline.model)
    }

    /// Each case on the GPU that has a speed.
    pub fn kernels(&self) -> impl Iterator<Item = (&KernelStats, &KernelMetrics)> {
        let on_cpu = |id| self.record.measurement(id).is_some_and(|each| each.subject == Subject::Cpu);
        self.analysis
            .cases
            .iter()
            .filter(move |case| !on_cpu(&case.id))
            .map(|case| (&case.stats, &case.metrics))
    }

    /// Each weight format whose kernel was right.
    pub fn quant(&self) -> impl Iterator<Item = &QuantProfile> {
        self.analysis.quant.iter().map(|each| &each.profile)
    }

    /// Raw rates of transfers, launches and kernels.
    pub fn samples(&self) -> &ComputeProfileSamples {
        &self.analysis.samples
    }
}
