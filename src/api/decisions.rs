//! Decisions from reports. They need no GPU, and work on every target.

use serde::Deserialize;

use super::{
    Bound, Comparison, Contract, Error, Gate, Job, JobKind, Merged, Report, Route, RouteOptions, Tables,
};
use crate::base::json;
use crate::base::stats::check_share;
use crate::decide;
use crate::record::now_ms;

/// The options of [`compare`].
///
/// ```
/// let mut options = ridgepoint::CompareOptions::default();
/// options.threshold = Some(0.02);
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The least change that counts, as a share from 0 to 1. The default is 0.05.
    pub threshold: Option<f64>,
}

/// The options of [`Contract::draft`].
///
/// ```
/// let mut options = ridgepoint::ContractOptions::default();
/// options.only = Some("kernel/*".to_owned());
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ContractOptions {
    /// How much more time and error each case may have, as a share from 0 to 1. The default is 0.1.
    pub tolerance: Option<f64>,
    /// Bounds only the cases whose ids hold this text. `*` stands for any text, and commas part choices.
    pub only: Option<String>,
}

/// Finds whether each case is faster or slower in `head` than in `base`.
///
/// # Errors
/// When the threshold is not a share, a report has no timed case, or only one is a capture.
pub fn compare(base: &Report, head: &Report, options: &CompareOptions) -> Result<Comparison, Error> {
    check_share("threshold", options.threshold)?;
    if base.record.capture.is_some() != head.record.capture.is_some() {
        return Err(Error::bad_input(
            "Only one of the reports is a capture, and a capture compares only with another.",
        ));
    }
    for (name, report) in [("The base", base), ("The head", head)] {
        if report.record.measurements.is_empty() && report.record.capture.is_none() {
            return Err(Error::bad_input(format!("{name} has no timed case to compare.")));
        }
    }
    Ok(Comparison::of(&base.record, &head.record, options.threshold))
}

/// Sets reports from many devices side by side, with the best settings of their sweeps.
///
/// # Errors
/// For no reports, or more than 256.
pub fn merge(reports: &[Report]) -> Result<Merged, Error> {
    Merged::of(reports)
}

/// Decides from a device profile whether a job is done sooner on the GPU or on the CPU.
/// Without a sound profile the answer is the CPU, and the route says why.
///
/// ```
/// use ridgepoint::{Job, RouteOptions, RouteReason, Side};
///
/// let route = ridgepoint::route(None, &Job::matmul([512, 512, 512]), &RouteOptions::default())?;
/// assert_eq!((route.target, route.reason), (Side::Cpu, RouteReason::NoProfile));
/// # Ok::<(), ridgepoint::Error>(())
/// ```
///
/// # Errors
/// When the job has no size or too large a one, or the greatest age is below zero.
pub fn route(profile: Option<&Report>, job: &Job, options: &RouteOptions) -> Result<Route, Error> {
    job.check()?;
    if let Some(age) = options.max_age_ms.filter(|age| age.is_nan() || *age < 0.0) {
        return Err(Error::bad_input(format!("maxAgeMs must be 0 or more, not {age}.")).at_field("maxAgeMs"));
    }
    Ok(Route::of(profile, job, options, now_ms()))
}

impl Job {
    /// A job with two arrays of this length going in, one coming out, and little arithmetic.
    pub fn elementwise(elements: u64) -> Self {
        Self {
            kind: JobKind::Elementwise,
            elements: Some(elements),
            dimensions: None,
            data: None,
            result: None,
        }
    }

    /// A job with one array of this length going in, and one number coming out.
    pub fn reduction(elements: u64) -> Self {
        Self { kind: JobKind::Reduction, ..Self::elementwise(elements) }
    }

    /// The product of an M × K matrix and a K × N one, given as `[M, N, K]`.
    pub fn matmul(dimensions: [u32; 3]) -> Self {
        Self { kind: JobKind::Matmul, elements: None, dimensions: Some(dimensions), data: None, result: None }
    }
}

impl Bound {
    /// A bound with no limit yet, on the case with this id. `*` stands for any text.
    pub fn new(id: &str) -> Self {
        Self { id: id.to_owned(), ..Self::default() }
    }
}

impl Contract {
    /// A contract whose bounds hold on every device.
    pub fn new(bounds: Vec<Bound>) -> Self {
        Self { bounds, ..Self::default() }
    }

    /// Opens a saved contract.
    ///
    /// # Errors
    /// When the text is not a contract, or the contract could never fail.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        Self::read(json::from_text(text))
    }

    /// The contract as it is saved.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a contract holds only plain data")
    }

    /// A contract that a report keeps, with room to spare.
    ///
    /// # Errors
    /// When the report has no timed case to bound, or one of them is wrong.
    pub fn draft(report: &Report, options: &ContractOptions) -> Result<Self, Error> {
        Self::kept_by(report, options.tolerance, options.only.as_deref())
    }

    /// Holds a report to this contract. A broken contract is no error: its gate has not `passed`.
    /// A limit on regression is judged against `baseline`.
    ///
    /// # Errors
    /// When the contract could never fail, or limits regression and has no baseline. With
    /// [`ErrorCode::NoWebgpu`](crate::ErrorCode::NoWebgpu) when it requires a GPU and the report is from a software adapter.
    pub fn check(&self, report: &Report, baseline: Option<&Report>) -> Result<Gate, Error> {
        self.validate(baseline.is_some())?;
        Gate::of(report, self, baseline.map(|baseline| &baseline.record))
    }
}

impl Comparison {
    /// The comparison as tables.
    pub fn tables(&self) -> Tables {
        Tables { sections: decide::compare::tables::comparison(self) }
    }
}

impl Gate {
    /// The outcome as tables.
    pub fn tables(&self) -> Tables {
        Tables { sections: decide::contract::tables::gate(self) }
    }
}

impl Merged {
    /// The devices side by side as tables. `names` say where each report came from, such as its file.
    pub fn tables(&self, names: &[String]) -> Tables {
        Tables { sections: decide::merge::tables::sections(self, names) }
    }
}
