//! Decides whether each case got faster or slower from one run to another.

pub(crate) mod capture;
mod drift;
mod interval;
pub(crate) mod tables;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub use capture::{AmountChange, AmountComparison};

use super::identity::Identity;
use crate::base::stats::check_share;
use crate::base::units::Share;
use crate::record::ids::{BASE, KERNEL};
use crate::record::{Check, CheckStatus, Measurement, Record, RunKind, Warning};
use interval::Estimate;

/// Smaller changes are seldom worth a failed build, and separate runs cannot show much less.
const DEFAULT_THRESHOLD: f64 = 0.05;
const DIFFERENT_OUTPUT: &str = "different-output";
const NOTHING_IN_COMMON: &str = "nothing-in-common";

/// Whether each case got faster or slower from one run, the base, to another, the head.
///
/// ```
/// fn passes(base: &ridgepoint::Report, head: &ridgepoint::Report) -> Result<bool, ridgepoint::Error> {
///     Ok(ridgepoint::compare(base, head, &Default::default())?.passed)
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Comparison {
    /// False when an output of the head is wrong, a case is slower on the same device and browser, or one of
    /// `amounts` grew.
    pub passed: bool,
    /// The outcome in a sentence.
    pub summary: String,
    /// The least change that counts, as a share.
    pub threshold: f64,
    /// True when both sides took turns in one run.
    pub interleaved: bool,
    /// True when the adapter and the browser are the same on both sides.
    pub same_device: bool,
    /// One for each case that has a time on both sides. The intervals hold all together, 99 times in 100.
    pub results: Vec<CaseComparison>,
    /// The sizes and counts of two captures. It is empty for other reports.
    pub amounts: Vec<AmountComparison>,
    /// Cases that have a time in the base, and were not timed in the head.
    pub only_base: Vec<String>,
    /// Cases that have a time in the head alone.
    pub only_head: Vec<String>,
    /// Cases whose output is wrong in the head.
    pub wrong: Vec<String>,
    /// Whether the head wrote what the base wrote. It is `unchecked` for separate runs, and for different jobs.
    pub same_output: CheckStatus,
    /// The reasons to trust the comparison less.
    pub warnings: Vec<Warning>,
}

/// One case on both sides of a [`Comparison`].
///
/// ```
/// fn show(case: &ridgepoint::CaseComparison) {
///     println!("{}: {:+.1}%", case.id, (case.ratio - 1.0) * 100.0);
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CaseComparison {
    /// The case's id in the head.
    pub id: String,
    /// The median time of a launch in the base. It is measured.
    pub base_ns: f64,
    /// The median time of a launch in the head. It is measured.
    pub head_ns: f64,
    /// The head's time divided by the base's. It is derived from all the samples, so it can differ a little
    /// from the ratio of the medians.
    pub ratio: f64,
    /// The least and the greatest that the ratio may be.
    pub interval: [f64; 2],
    /// The part of the interval, on each side, that allows for drift between runs. It is estimated.
    pub drift: f64,
    /// True when the runs gave a built-in case different sizes, and the ratio is of time for equal work.
    pub rescaled: bool,
    /// Where the interval lies against the threshold.
    pub verdict: Change,
}

/// How the time of a case changed.
///
/// ```
/// fn slower(comparison: &ridgepoint::Comparison) -> usize {
///     comparison.results.iter().filter(|case| case.verdict == ridgepoint::Change::Slower).count()
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Change {
    /// The whole interval is beyond the threshold, on the side of less time.
    Faster,
    /// The whole interval is beyond the threshold, on the side of more time.
    Slower,
    /// The whole interval is within the threshold.
    Same,
    /// The interval crosses the threshold.
    Unclear,
}

impl Change {
    pub(crate) fn of([low, high]: [f64; 2], threshold: f64) -> Self {
        let (least, most) = (1.0 / (1.0 + threshold), 1.0 + threshold);
        match () {
            () if low > most => Self::Slower,
            () if high < least => Self::Faster,
            () if low >= least && high <= most => Self::Same,
            () => Self::Unclear,
        }
    }
}

/// The base and the head of one case.
type Pair<'a> = (&'a Measurement, &'a Measurement);

/// Whether a case's size was chosen to suit the device, so that only its rate can be compared with another
/// run.
pub(crate) fn is_sized_to_fit(record: &Record, measurement: &Measurement) -> bool {
    let built_in = record.kind == RunKind::Device || measurement.subject.is_about_the_device();
    built_in && measurement.work() > 0.0
}

fn work_ratio(base: &Measurement, head: &Measurement) -> f64 {
    if base.work() > 0.0 && head.work() > 0.0 { head.work() / base.work() } else { 1.0 }
}

impl Comparison {
    /// Compares two separate runs, case by case.
    pub(crate) fn of(base: &Record, head: &Record, threshold: Option<f64>) -> Self {
        let mut comparison = Self::new(threshold, false);
        let pairs = comparison.pair(timed(base, ""), head, "", |id| id);
        let runs = drift::between(base, head, &pairs);
        for &pair @ (then, now) in &pairs {
            let estimate = Estimate::separate(&then.best.timing, &now.best.timing);
            let scale = if is_sized_to_fit(head, now) { work_ratio(then, now) } else { 1.0 };
            // One measurement on both sides cannot differ from itself, however noisy it was.
            let itself = base.created_at == head.created_at && then == now;
            let (margin, drift) = match itself {
                true => (0.0, 0.0),
                false => (estimate.margin(pairs.len()), drift::of_case(pair, runs, scale != 1.0)),
            };
            comparison.add(pair, estimate.value, scale, margin, drift);
        }
        comparison.warnings =
            Identity::of(&base.environment).differences("base", &Identity::of(&head.environment));
        comparison.same_device = comparison.warnings.is_empty();
        comparison.add_captures(base, head);
        if !(base.complete && head.complete) {
            comparison.warn("unfinished", "One of the runs did not finish.");
        }
        let only_roofs = pairs.iter().all(|(_, now)| now.subject.is_about_the_device());
        if only_roofs && !pairs.is_empty() && [base, head].iter().any(|run| run.kind != RunKind::Device) {
            comparison.warn(
                NOTHING_IN_COMMON,
                "The runs share only the device's roofs, so no kernel was compared. Cases are matched by id.",
            );
        }
        comparison.conclude(base.environment.software || head.environment.software)
    }

    /// Compares the two kernels of a run in which they took turns. Cold is matched with cold, and warm with
    /// warm.
    pub(crate) fn against(record: &Record) -> Option<Self> {
        record.measurements.iter().find(|each| each.id.starts_with(BASE))?;
        let threshold = record.threshold.filter(|&share| check_share("", Some(share)).is_ok());
        let mut comparison = Self::new(threshold, true);
        let pairs =
            comparison.pair(timed(record, BASE), record, KERNEL, |id| id.rsplit('/').next().unwrap_or(id));
        for &pair @ (base, head) in &pairs {
            let estimate = Estimate::paired(&base.best.timing, &head.best.timing);
            comparison.add(pair, estimate.value, 1.0, estimate.margin(pairs.len()), 0.0);
        }
        if let Some(check) = &record.against_base {
            comparison.judge_outputs(check, &pairs);
        }
        Some(comparison.conclude(record.environment.software))
    }

    /// A kernel that writes something else than its base is wrong, and is not called faster. The exception is
    /// one that passed a check of its own, since the change may be a fix.
    fn judge_outputs(&mut self, check: &Check, pairs: &[Pair]) {
        self.same_output = check.status;
        let Some(first) = check.first_wrong.first() else { return };
        let (wrong, compared) = (check.wrong, check.compared);
        let message = format!(
            "The kernel's output differs from its base's in {wrong} of {compared} values. First, {} is {}, and {} in the base.",
            first.place, first.actual, first.expected
        );
        self.warn(DIFFERENT_OUTPUT, &message);
        if pairs.iter().any(|(_, head)| head.best.check.status != CheckStatus::Passed) {
            self.wrong.extend(pairs.iter().map(|(_, head)| head.id.clone()));
            let faster = self.results.iter_mut().filter(|result| result.verdict == Change::Faster);
            faster.for_each(|result| result.verdict = Change::Unclear);
        }
    }

    fn new(threshold: Option<f64>, interleaved: bool) -> Self {
        Self {
            passed: true,
            summary: String::new(),
            threshold: threshold.unwrap_or(DEFAULT_THRESHOLD),
            interleaved,
            same_device: true,
            results: Vec::new(),
            amounts: Vec::new(),
            only_base: Vec::new(),
            only_head: Vec::new(),
            wrong: Vec::new(),
            same_output: CheckStatus::Unchecked,
            warnings: Vec::new(),
        }
    }

    /// Matches the head's cases under `prefix` with `bases` by `key`, and lists those that are left over.
    fn pair<'a>(
        &mut self,
        mut bases: Vec<&'a Measurement>,
        head: &'a Record,
        prefix: &str,
        key: fn(&str) -> &str,
    ) -> Vec<Pair<'a>> {
        let mut pairs = Vec::new();
        for now in head.measurements.iter().filter(|each| each.id.starts_with(prefix)) {
            let wrong = now.best.check.status == CheckStatus::Failed;
            if !wrong && now.median_ns().is_none() {
                continue;
            }
            match bases.iter().position(|then| key(&then.id) == key(&now.id)).map(|at| bases.remove(at)) {
                _ if wrong => self.wrong.push(now.id.clone()),
                Some(then) => pairs.push((then, now)),
                None => self.only_head.push(now.id.clone()),
            }
        }
        self.only_base = bases.iter().map(|then| then.id.clone()).collect();
        pairs
    }

    fn add(&mut self, (base, head): Pair, logarithm: f64, scale: f64, margin: f64, drift: f64) {
        let (ratio, reach) = (logarithm.exp() / scale, (margin + drift).exp());
        let interval = [ratio / reach, ratio * reach];
        self.results.push(CaseComparison {
            id: head.id.clone(),
            base_ns: base.median_ns().unwrap_or(0.0),
            head_ns: head.median_ns().unwrap_or(0.0),
            ratio,
            interval,
            drift: drift.exp() - 1.0,
            rescaled: scale != 1.0,
            verdict: Change::of(interval, self.threshold),
        });
    }

    fn warn(&mut self, code: &str, message: &str) {
        self.warnings.push(Warning { code: code.to_owned(), message: message.to_owned(), derived: true });
    }

    fn conclude(mut self, software: bool) -> Self {
        if software {
            self.warn("software-adapter", "Times from a software adapter say nothing about any GPU.");
        }
        if self.results.is_empty() && self.amounts.is_empty() {
            self.warn(NOTHING_IN_COMMON, "No case has a time on both sides, so nothing was compared.");
        }
        let count = |verdict| self.results.iter().filter(|result| result.verdict == verdict).count();
        let amounts = |verdict| self.amounts.iter().filter(|amount| amount.verdict == verdict).count();
        let grown = amounts(AmountChange::More);
        let counts = [
            (self.wrong.len(), "wrong"),
            (count(Change::Slower), "slower"),
            (grown, "more"),
            (count(Change::Faster), "faster"),
            (amounts(AmountChange::Less), "less"),
            (count(Change::Same) + amounts(AmountChange::Same), "the same"),
            (count(Change::Unclear), "unclear"),
            (self.only_base.len() + self.only_head.len(), "on one side only"),
        ];
        self.passed &=
            self.wrong.is_empty() && grown == 0 && !(self.same_device && count(Change::Slower) > 0);
        let device_note =
            if self.same_device { "" } else { " The devices differ, so being slower is no failure." };
        self.summary =
            format!("At a threshold of {}: {}.{device_note}", Share(self.threshold), list_counts(&counts));
        self
    }
}

fn timed<'a>(record: &'a Record, prefix: &str) -> Vec<&'a Measurement> {
    record
        .measurements
        .iter()
        .filter(|each| each.id.starts_with(prefix) && each.median_ns().is_some())
        .collect()
}

/// Lists the counts that are not zero, as in "2 slower, 5 the same".
pub(crate) fn list_counts(counts: &[(usize, &str)]) -> String {
    let said: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    if said.is_empty() { "no cases".to_owned() } else { said.join(", ") }
}
