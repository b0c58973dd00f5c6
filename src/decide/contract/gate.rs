//! Checks a report against a contract.

use serde::Serialize;

use super::{Bound, Contract, Rule, capture_gate};
use crate::base::error::{Error, ErrorCode, Result, suggestion};
use crate::base::table::Condition;
use crate::base::units::Share;
use crate::decide::compare::capture::{self, CaptureCase, Unit};
use crate::decide::compare::{Change, Comparison, list_counts};
use crate::decide::identity::Identity;
use crate::record::counts::{CountedWork, Counts};
use crate::record::{CheckStatus, Record, Warning};
use crate::report::Report;

/// A bound with a pattern gives findings for many cases. This allows every kind of limit on some thousands of
/// cases.
const MOST_FINDINGS: usize = 50_000;

/// The outcome of holding a report to a contract.
///
/// ```
/// fn enforce(contract: &ridgepoint::Contract, report: &ridgepoint::Report) {
///     let gate = contract.check(report, None).unwrap();
///     assert!(gate.passed, "{}", gate.tables().to_text());
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Gate {
    /// True when no limit is broken, missing or wrong.
    pub passed: bool,
    /// The outcome in a sentence.
    pub summary: String,
    /// One for each limit on each case, and one for any other case whose output is wrong.
    pub results: Vec<Finding>,
    /// The conditions that the report's figures were taken under.
    pub conditions: Vec<Condition>,
    /// The reasons to trust the outcome less.
    pub warnings: Vec<Warning>,
}

/// One limit, set against one case.
///
/// ```
/// fn show(finding: &ridgepoint::Finding) {
///     println!("{}: {:?} against a limit of {}", finding.id, finding.actual, finding.limit);
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// The case's id.
    pub id: String,
    /// The kind of limit.
    pub rule: Rule,
    /// The limit, as the contract gives it.
    pub limit: f64,
    /// The measured value, in the limit's unit. It is null when the figure is missing or the output is wrong.
    pub actual: Option<f64>,
    /// Whether the limit was kept.
    pub status: FindingStatus,
    /// An explanation of the finding. It is empty when the figures need none.
    pub note: String,
}

/// Whether a limit was kept.
///
/// ```
/// fn failures(gate: &ridgepoint::Gate) -> usize {
///     gate.results.iter().filter(|finding| finding.status.fails()).count()
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingStatus {
    /// The figure is within the limit.
    Met,
    /// The figure is beyond the limit. This fails.
    Broken,
    /// The figure was not measured. This fails.
    Missing,
    /// The case's output was wrong. This fails.
    Wrong,
    /// The limit is on speed, and was set for another device or browser, so it does not apply.
    Waived,
}

impl FindingStatus {
    /// Whether this makes the gate fail.
    pub fn fails(self) -> bool {
        !matches!(self, Self::Met | Self::Waived)
    }
}

/// A figure with its status and note or, where there is no figure, the status and the reason.
pub(super) type Evaluation = Result<(f64, FindingStatus, String), (FindingStatus, String)>;

struct GateCheck<'a> {
    report: &'a Report,
    /// The cases of the report, if it is a capture.
    captured: Vec<CaptureCase>,
    comparison: Option<Comparison>,
    on_its_device: bool,
}

impl Gate {
    pub(crate) fn of(report: &Report, contract: &Contract, baseline: Option<&Record>) -> Result<Self> {
        let record = &report.record;
        if contract.require_gpu == Some(true) && record.environment.software {
            let adapter = record.environment.adapter_name();
            let message =
                format!("A GPU is required, and this report is from a software adapter ({adapter}).");
            return Err(Error::new(ErrorCode::NoWebgpu, message));
        }
        let here = Identity::of(&record.environment);
        let mut warnings =
            contract.device.as_ref().map_or(Vec::new(), |own| own.differences("contract", &here));
        let comparison = baseline.map(|baseline| Comparison::of(baseline, record, None));
        let captured = record.capture.as_ref().zip(report.analysis.capture.as_ref());
        let captured = captured.map_or(Vec::new(), |(facts, analysis)| capture::cases(facts, analysis));
        let checker = GateCheck { report, captured, on_its_device: warnings.is_empty(), comparison };
        warnings.extend(checker.comparison.iter().flat_map(|comparison| comparison.warnings.clone()));
        for warning in record.warnings.iter().filter(|warning| warning.code != "wrong-output") {
            if warnings.iter().all(|said| said.code != warning.code) {
                warnings.push(warning.clone());
            }
        }

        let mut results = Vec::new();
        for bound in &contract.bounds {
            let ids = checker.cases(bound);
            let limits = ids.iter().flat_map(|&id| bound.limits().into_iter().map(move |limit| (id, limit)));
            // In a capture a pattern covers times, sizes and counts, and each limit is for those of its own kind.
            let suits =
                |id, rule| checker.captured_case(id).is_none_or(|case| capture_gate::applies(case, rule));
            let suited: Vec<Rule> = limits
                .clone()
                .filter(|&(id, (rule, _))| suits(id, rule))
                .map(|(_, (rule, _))| rule)
                .collect();
            let kept = limits.filter(|&(id, (rule, _))| suits(id, rule) || !suited.contains(&rule));
            results.extend(kept.map(|(id, (rule, limit))| checker.finding(id, rule, limit)));
            if results.len() > MOST_FINDINGS {
                return Err(Error::bad_input(format!("The contract sets more than {MOST_FINDINGS} limits.")));
            }
        }
        for each in record.measurements.iter().filter(|each| each.best.check.status == CheckStatus::Failed) {
            if results.iter().all(|finding| finding.id != each.id) {
                results.push(checker.finding(&each.id, Rule::MaxError, each.best.check.tolerance));
            }
        }

        let count = |status| results.iter().filter(|finding| finding.status == status).count();
        let counts = [
            (count(FindingStatus::Wrong), "wrong"),
            (count(FindingStatus::Broken), "broken"),
            (count(FindingStatus::Missing), "missing"),
            (count(FindingStatus::Met), "met"),
            (count(FindingStatus::Waived), "waived, being from another device or browser"),
        ];
        let passed = !results.iter().any(|finding| finding.status.fails());
        let summary = format!("Limits: {}.", list_counts(&counts));
        Ok(Self { passed, summary, results, conditions: report.analysis.conditions.clone(), warnings })
    }
}

impl GateCheck<'_> {
    /// Lists the cases that a bound covers, including those that should have been measured and were not.
    fn cases<'a>(&'a self, bound: &'a Bound) -> Vec<&'a str> {
        let record = &self.report.record;
        let mut ids: Vec<&str> = record.measurements.iter().map(|each| each.id.as_str()).collect();
        // A skipped case counts as missing, unless this device could never have run it.
        let failed = record.skipped.iter().filter(|skip| skip.code != ErrorCode::Unsupported);
        ids.extend(failed.map(|skip| skip.id.as_str()));
        ids.extend(self.captured.iter().map(|case| case.id.as_str()));
        ids.retain(|id| bound.covers(id));
        if let (Some(comparison), Some(_)) = (&self.comparison, bound.max_regression) {
            for id in comparison.only_base.iter().filter(|id| bound.covers(id)) {
                if !ids.contains(&id.as_str()) {
                    ids.push(id);
                }
            }
        }
        // An unfinished run may not have reached all that a pattern covers.
        if ids.is_empty() || (!record.complete && bound.id.contains('*')) {
            ids.push(&bound.id);
        }
        ids
    }

    fn finding(&self, id: &str, rule: Rule, limit: f64) -> Finding {
        let (actual, status, note) = match self.evaluate(id, rule, limit) {
            Ok((actual, status, note)) => (Some(actual), status, note),
            Err((status, note)) => (None, status, note),
        };
        Finding { id: id.to_owned(), rule, limit, actual, status, note }
    }

    fn captured_case(&self, id: &str) -> Option<&CaptureCase> {
        self.captured.iter().find(|case| case.id == id)
    }

    fn evaluate(&self, id: &str, rule: Rule, limit: f64) -> Evaluation {
        let (record, analysis) = (&self.report.record, &self.report.analysis);
        let missing = |note: &str| (FindingStatus::Missing, note.to_owned());
        if let Some(case) = self.captured_case(id) {
            if rule == Rule::MaxRegression && case.unit == Unit::Nanoseconds && case.is_compared() {
                case.value.map_err(missing)?;
                return self.regression(id, limit).ok_or_else(|| missing("The baseline has no time for it."));
            }
            return capture_gate::evaluate(case, (rule, limit), self.comparison.as_ref(), self.on_its_device);
        }
        let Some(measurement) = record.measurement(id) else {
            let captured = self.captured.iter().map(|case| case.id.as_str());
            let ids = record.measurements.iter().map(|each| each.id.as_str()).chain(captured);
            return Err(match record.skipped.iter().find(|skip| skip.id == id) {
                Some(skip) => missing(&skip.message),
                None => missing(&format!("The report has no such case.{}", suggestion(id, ids))),
            });
        };
        let check = &measurement.best.check;
        if check.status == CheckStatus::Failed {
            return Err((
                FindingStatus::Wrong,
                format!("{} of {} values are wrong.", check.wrong, check.compared),
            ));
        }
        let case = analysis.case(id).ok_or_else(|| missing("It was not timed."))?;
        let actual = match rule {
            Rule::MaxTimeNs => Ok(case.time.median_ns),
            Rule::MinGbps => Some(case.gbps).filter(|&rate| rate > 0.0).ok_or("It declares no bytes."),
            Rule::MinGflops => Some(case.gflops).filter(|&rate| rate > 0.0).ok_or("It declares no flops."),
            Rule::MinShareOfRoof => {
                case.roofline.map(|placed| f64::from(placed.efficiency) / 100.0).ok_or("It is under no roof.")
            }
            Rule::MaxError if check.status == CheckStatus::Passed => Ok(check.max_error),
            Rule::MaxError => Err("Its output was not checked against a reference."),
            Rule::MaxBytes | Rule::MaxCount => Err("This limit is for the sizes and counts of a capture."),
            Rule::MaxProductError => {
                let quant = analysis.quant.iter().find(|quant| quant.id == id);
                quant.map(|quant| quant.error.product_error).ok_or("It is not a weight format's product.")
            }
            Rule::MaxRaces | Rule::MaxOutOfBounds => {
                let counts = measurement.counts.as_ref();
                return counts
                    .map(|counts| faults(counts, rule, limit))
                    .ok_or_else(|| missing("It was not counted."));
            }
            Rule::MaxRegression => {
                let is_copied = self.comparison.iter().flat_map(|each| &each.copied).any(|copy| copy == id);
                let cause = match is_copied {
                    true => "Both runs hold a copy of one measurement of it.",
                    false => "The baseline has no time for it.",
                };
                return self.regression(id, limit).ok_or_else(|| missing(cause));
            }
        }
        .map_err(missing)?;
        let kept = match rule {
            Rule::MinGbps | Rule::MinGflops | Rule::MinShareOfRoof => actual >= limit,
            _ => actual <= limit,
        };
        let binding = self.on_its_device || matches!(rule, Rule::MaxError | Rule::MaxProductError);
        Ok((actual, status_of(binding, kept), String::new()))
    }

    /// Checks a limit on regression. It is broken only when the whole interval is beyond the limit, so that
    /// noise cannot fail a build.
    fn regression(&self, id: &str, limit: f64) -> Option<(f64, FindingStatus, String)> {
        let comparison = self.comparison.as_ref()?;
        let result = comparison.results.iter().find(|result| result.id == id)?;
        let ([low, high], verdict) = (result.interval, Change::of(result.interval, limit));
        let unclear_note =
            if verdict == Change::Unclear && high > 1.0 + limit { ", which is unclear" } else { "" };
        let note = format!("From {} to {}{unclear_note}.", Share(low - 1.0), Share(high - 1.0));
        Some((result.ratio - 1.0, status_of(comparison.same_device, verdict != Change::Slower), note))
    }
}

/// Weighs a kernel's races or its accesses out of bounds, which are faults on every device.
fn faults(counts: &Counts, rule: Rule, limit: f64) -> (f64, FindingStatus, String) {
    let count = |work: &CountedWork| if rule == Rule::MaxRaces { work.races } else { work.out_of_bounds };
    let note = match counts.lines.iter().find(|line| count(&line.work) > 0.0) {
        Some(line) => format!("The first is on line {}.", line.line),
        None if rule == Rule::MaxRaces && counts.sampled_share < 1.0 => {
            format!("Races were looked for in {} of the launch.", Share(counts.sampled_share))
        }
        None => String::new(),
    };
    (count(&counts.total), status_of(true, count(&counts.total) <= limit), note)
}

pub(super) fn status_of(binding: bool, kept: bool) -> FindingStatus {
    match (binding, kept) {
        (false, _) => FindingStatus::Waived,
        (true, true) => FindingStatus::Met,
        (true, false) => FindingStatus::Broken,
    }
}
