//! Decides whether each case got faster or slower from one run to another.

pub(crate) mod capture;
mod drift;
mod interval;
mod outcome;
pub(crate) mod tables;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub use capture::{AmountChange, AmountComparison};

use super::identity::Identity;
use crate::base::stats::check_share;
use crate::base::table::Condition;
use crate::base::units::Figure;
use crate::record::ids::{BASE, KERNEL};
use crate::record::{Check, CheckStatus, Measurement, Record, RunKind, Subject, Warning, same_work};
use interval::Estimate;
pub use outcome::ComparisonOutcome;

/// Smaller changes are seldom worth a failed build, and separate runs cannot show much less.
const DEFAULT_THRESHOLD: f64 = 0.05;
const DIFFERENT_OUTPUT: &str = "different-output";
const NO_DEVICE: &str = "no-device";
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
    /// False when an output of the head is wrong, when there is nothing to compare, when one of `amounts` grew,
    /// and when a case is slower on the same device and browser.
    pub passed: bool,
    /// What was found, taking the cases together.
    pub outcome: ComparisonOutcome,
    /// The outcome in words. It names the case that changed most, and says by how much.
    pub headline: String,
    /// How many cases have each verdict, in a sentence.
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
    /// Roofs that were measured once and copied, so that both sides hold the same samples. They have no result.
    pub copied: Vec<String>,
    /// Cases whose output is wrong in the head.
    pub wrong: Vec<String>,
    /// Whether the head wrote what the base wrote. It is `unchecked` for separate runs, and for different jobs.
    pub same_output: CheckStatus,
    /// The conditions of both runs. A label names its side, unless both sides have it.
    pub conditions: Vec<Condition>,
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
    /// The part of the interval, on its wider side, that allows for drift between runs. It is estimated.
    pub drift: f64,
    /// True when the runs gave a built-in case different sizes, and the ratio is of time for equal work.
    pub rescaled: bool,
    /// The head's work divided by the base's, where they differ and the ratio makes no allowance for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_ratio: Option<f64>,
    /// True for a roof in a comparison of kernels, formats or models. It shows whether the device changed, and
    /// does not decide the outcome.
    pub background: bool,
    /// What a headline calls it, which is the kernel's own name where it has one.
    #[serde(skip)]
    name: String,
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

/// Returns the head's work over the base's, unless they did the same job. Declared operations decide that where
/// both sides have them. Otherwise the size of their inputs does, and then the bytes that they move.
fn different_work(base: &Measurement, head: &Measurement) -> Option<f64> {
    /// Two kernels for one job can differ in their scratch space, so bytes must differ by more than this factor.
    const BYTES_FACTOR: f64 = 1.25;
    let input_bytes = |case: &Measurement| match case.subject {
        Subject::User { input_bytes, .. } => input_bytes as f64,
        _ => 0.0,
    };
    let ratio = |size: &dyn Fn(&Measurement) -> f64| {
        (size(base) > 0.0 && size(head) > 0.0).then(|| size(head) / size(base))
    };
    let differs = |ratio: &f64| !same_work(*ratio, 1.0);
    if let Some(operations) = ratio(&|case| case.flops) {
        return Some(operations).filter(differs);
    }
    let bytes = ratio(&|case| case.cost().bytes).filter(|ratio| ratio.max(1.0 / ratio) > BYTES_FACTOR);
    ratio(&input_bytes).filter(differs).or(bytes)
}

/// Joins the conditions of two runs, and names the side of each that only one of them has.
fn conditions_of_both(base: &Record, head: &Record) -> Vec<Condition> {
    let (then, now) = (base.conditions(), head.conditions());
    let on = |side: &str, condition: &Condition| Condition {
        label: format!("{side}: {}", condition.label),
        ..condition.clone()
    };
    let of_base = then.iter().map(|each| if now.contains(each) { each.clone() } else { on("Base", each) });
    of_base.chain(now.iter().filter(|each| !then.contains(each)).map(|each| on("Head", each))).collect()
}

impl Comparison {
    /// Compares two separate runs, case by case.
    pub(crate) fn of(base: &Record, head: &Record, threshold: Option<f64>) -> Self {
        let mut comparison = Self::new(threshold, false);
        let same_run = base.created_at == head.created_at;
        let (copied, pairs): (Vec<Pair>, Vec<Pair>) = comparison
            .pair(timed(base, ""), head, "", |id| id)
            .into_iter()
            .partition(|(then, now)| !same_run && (then.reused || now.reused) && then.best == now.best);
        comparison.copied = copied.iter().map(|(_, now)| now.id.clone()).collect();
        let roofs_are_the_subject = base.kind == RunKind::Device && head.kind == RunKind::Device;
        let runs = drift::Drift::between(base, head, &pairs);
        for &pair @ (then, now) in &pairs {
            let estimate = Estimate::separate(&then.best.timing, &now.best.timing);
            let scale = if is_sized_to_fit(head, now) { work_ratio(then, now) } else { 1.0 };
            // One measurement on both sides cannot differ from itself, however noisy it was.
            let itself = same_run && then == now;
            let (margin, drift) = match itself {
                true => (0.0, [0.0; 2]),
                false => runs.allow(pair, &estimate, &pairs, scale != 1.0),
            };
            let result = comparison.add(pair, estimate.value, scale, margin, drift);
            result.background = !roofs_are_the_subject && now.subject.is_about_the_device();
        }
        comparison.warnings =
            Identity::of(&base.environment).differences("base", &Identity::of(&head.environment));
        comparison.same_device = comparison.warnings.is_empty();
        comparison.add_captures(base, head);
        if !(base.complete && head.complete) {
            comparison.warn("unfinished", "One of the runs did not finish.");
        }
        if !copied.is_empty() {
            comparison.warn(
                "copied-roofs",
                "The runs share roofs that were measured once and copied, so those cannot show whether the device's speed changed.",
            );
        }
        if same_run && base.measurements == head.measurements {
            comparison.warn("same-run", "Both sides are the same run, so nothing could differ.");
        }
        comparison.warn_of_different_work();
        comparison.conditions = conditions_of_both(base, head);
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
            comparison.add(pair, estimate.value, 1.0, estimate.margin(pairs.len()), [0.0; 2]);
        }
        comparison.warn_of_different_work();
        comparison.conditions = record.conditions();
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
            outcome: ComparisonOutcome::Same,
            headline: String::new(),
            summary: String::new(),
            threshold: threshold.unwrap_or(DEFAULT_THRESHOLD),
            interleaved,
            same_device: true,
            results: Vec::new(),
            amounts: Vec::new(),
            only_base: Vec::new(),
            only_head: Vec::new(),
            copied: Vec::new(),
            wrong: Vec::new(),
            same_output: CheckStatus::Unchecked,
            conditions: Vec::new(),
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

    fn add(
        &mut self,
        (base, head): Pair,
        logarithm: f64,
        scale: f64,
        margin: f64,
        [below, above]: [f64; 2],
    ) -> &mut CaseComparison {
        let ratio = logarithm.exp() / scale;
        let interval = [ratio / (margin + below).exp(), ratio * (margin + above).exp()];
        let name = match &head.subject {
            Subject::User { name, setting, .. } if setting.is_empty() => name,
            _ => &head.id,
        };
        let (place, work) = (self.results.len(), different_work(base, head).filter(|_| scale == 1.0));
        self.results.push(CaseComparison {
            name: name.clone(),
            work_ratio: work,
            background: false,
            id: head.id.clone(),
            base_ns: base.median_ns().unwrap_or(0.0),
            head_ns: head.median_ns().unwrap_or(0.0),
            ratio,
            interval,
            drift: below.max(above).exp() - 1.0,
            rescaled: scale != 1.0,
            verdict: Change::of(interval, self.threshold),
        });
        &mut self.results[place]
    }

    fn warn_of_different_work(&mut self) {
        if let Some((id, work)) = self.results.iter().find_map(|case| Some((&case.id, case.work_ratio?))) {
            let message = format!(
                "{id} does {}× the base's work, by its operations, bytes or inputs. Its time is compared as it is.",
                Figure(work)
            );
            self.warn("different-work", &message);
        }
    }

    fn warn(&mut self, code: &str, message: &str) {
        self.warnings.push(Warning { code: code.to_owned(), message: message.to_owned(), derived: true });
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
