//! The facts of a run. Everything else in a report is worked out from these.

pub(crate) mod capture;
pub(crate) mod conditions;
mod cost;
pub(crate) mod counts;
pub(crate) mod engine_run;
mod environment;
pub(crate) mod frames;
pub(crate) mod ids;
mod measurement;
pub(crate) mod model;
pub(crate) mod replay;
pub(crate) mod sustained;

use serde::{Deserialize, Serialize};

pub(crate) use environment::{Clock, ClockSource, FLAGGED_MATRICES, MatrixConfig};
pub use environment::{Environment, Limits};
pub use measurement::CheckStatus;
pub(crate) use measurement::*;

use crate::base::error::ErrorCode;
use crate::formats::codecs::accuracy::QuantError;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "RunRecord"))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    /// The release of Ridgepoint that measured this.
    pub version: String,
    pub kind: RunKind,
    /// When the run began, in milliseconds since 1970.
    pub created_at: f64,
    pub duration_ms: f64,
    /// False in a report from a run that is still going, was cancelled or lost its device.
    pub complete: bool,
    /// True in the report that comes with the page, which is not from its reader's device.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub example: bool,
    pub environment: Environment,
    pub clock: Clock,
    /// The most GPU memory that the run held at once.
    pub peak_gpu_bytes: u64,
    /// The GPU memory that the run's sizes were chosen for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_budget_bytes: Option<u64>,
    pub measurements: Vec<Measurement>,
    /// Speed over time under a steady load. A model's run holds that of the last device profile on its profiler.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sustained: Vec<sustained::SustainedPoint>,
    /// What each format does to the weights, worked out on the CPU.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub encodings: Vec<Encoding>,
    /// How the user's weights were stored, when they came from a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weights_file: Option<WeightsFile>,
    /// The largest error of the product that a recommended format may have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_budget: Option<f64>,
    /// The models that were inspected or profiled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<crate::record::model::ModelRun>,
    /// The least change against the base that counts, as a share.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    /// How a kernel's output compared with that of the base that it took turns with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against_base: Option<Check>,
    /// What a running app was seen to do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capture: Option<capture::Capture>,
    pub skipped: Vec<Skip>,
    pub warnings: Vec<Warning>,
}

/// The present time, in milliseconds since 1970.
pub(crate) fn now_ms() -> f64 {
    web_time::SystemTime::UNIX_EPOCH.elapsed().map_or(0.0, |since| since.as_millis() as f64)
}

/// A field that a record does not use is left out, so a report saved before the field existed is unchanged.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Record {
    /// An empty record of a run that begins now.
    pub fn begun(kind: RunKind) -> Self {
        Self { version: env!("CARGO_PKG_VERSION").to_owned(), kind, created_at: now_ms(), ..Self::default() }
    }

    pub fn measurement(&self, id: &str) -> Option<&Measurement> {
        self.measurements.iter().find(|measurement| measurement.id == id)
    }

    /// Adds a warning, unless the same one is there.
    pub fn warn(&mut self, code: &str, message: String) {
        let warning = Warning { code: code.to_owned(), message, derived: false };
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// The call that made a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RunKind {
    #[default]
    Device,
    Quant,
    Capture,
    Kernel,
    Tune,
    Model,
}

/// One format's error on the weights of one row length.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Encoding {
    pub format: String,
    pub row_length: u32,
    /// Where the weights came from: `synthetic`, `array`, or a tensor's name.
    pub source: String,
    /// How many weights the error was taken over.
    pub weights: u64,
    pub error: QuantError,
}

/// How a tensor was stored in the file that it came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct WeightsFile {
    /// The name of the tensor's format there.
    pub format: String,
    /// True for a GGUF file, which can hold only the formats that ggml defines.
    pub gguf: bool,
}

/// A case that could not run.
///
/// ```
/// fn show_skips(report: &ridgepoint::Report) {
///     for skip in report.skipped() {
///         println!("{}: {}", skip.id, skip.message);
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Skip {
    /// The case's id.
    pub id: String,
    /// The kind of cause.
    pub code: ErrorCode,
    /// The cause in words.
    pub message: String,
}

/// A reason to trust a figure less, and what to try.
///
/// ```
/// fn ran_hidden(report: &ridgepoint::Report) -> bool {
///     report.warnings().iter().any(|warning| warning.code == "hidden-tab")
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Warning {
    /// A stable name for its kind, such as `software-adapter`.
    pub code: String,
    /// What it means, and what to try.
    pub message: String,
    /// True when the analysis raised it, and raises it again each time the report is opened.
    #[serde(default)]
    pub derived: bool,
}
