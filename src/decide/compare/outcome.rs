//! Sums a comparison up: what came of it, whether it passes, and the sentence that says so.

use serde::Serialize;

use super::{
    AmountChange, AmountComparison, CaseComparison, Change, Comparison, NO_DEVICE, NOTHING_IN_COMMON,
    list_counts,
};
use crate::base::units::{Figure, Nanos, Share};

/// What a [`Comparison`] found, taking its cases together. The first of these that applies is the outcome.
///
/// ```
/// fn should_measure_again(comparison: &ridgepoint::Comparison) -> bool {
///     comparison.outcome == ridgepoint::ComparisonOutcome::NotDecided
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ComparisonOutcome {
    /// An output of the head is wrong. This fails.
    Wrong,
    /// No case that counts was measured on both sides. This fails.
    NothingToCompare,
    /// A size or a count in a capture grew. This fails.
    Grew,
    /// A case is slower. This fails on the same device and browser.
    Slower,
    /// A case is faster, and no unclear one looks slower than the threshold allows.
    Faster,
    /// The times of some case are too uncertain to tell whether it changed.
    NotDecided,
    /// Every case is within the threshold.
    Same,
}

impl Comparison {
    pub(super) fn conclude(mut self, software: bool) -> Self {
        if software {
            self.warn("software-adapter", "Times from a software adapter say nothing about any GPU.");
        }
        self.outcome = self.find_outcome();
        if self.has_no_result() && self.wrong.is_empty() {
            let shared = match self.results.is_empty() && self.copied.is_empty() {
                true => "No case has a time on both sides, so nothing was compared.",
                false => "The runs share only the device's roofs, so no kernel was compared.",
            };
            self.warn(NOTHING_IN_COMMON, &format!("{shared} Cases are matched by id."));
        }
        self.passed = match self.outcome {
            ComparisonOutcome::Wrong | ComparisonOutcome::NothingToCompare | ComparisonOutcome::Grew => false,
            ComparisonOutcome::Slower => !self.same_device,
            _ => true,
        };
        self.headline = self.write_headline();
        self.summary = self.write_summary();
        self
    }

    /// The cases that decide the outcome.
    fn counted(&self) -> impl Iterator<Item = &CaseComparison> {
        self.results.iter().filter(|result| !result.background)
    }

    fn counted_as(&self, verdict: Change) -> impl Iterator<Item = &CaseComparison> {
        self.counted().filter(move |result| result.verdict == verdict)
    }

    fn has_no_result(&self) -> bool {
        self.counted().next().is_none() && self.amounts.is_empty()
    }

    fn head_has_no_device(&self) -> bool {
        self.warnings.iter().any(|warning| warning.code == NO_DEVICE)
    }

    fn amounts_that_are(&self, verdict: AmountChange) -> impl Iterator<Item = &AmountComparison> {
        self.amounts.iter().filter(move |amount| amount.verdict == verdict)
    }

    fn find_outcome(&self) -> ComparisonOutcome {
        let has = |verdict| self.counted_as(verdict).next().is_some();
        let may_be_slower = self.counted_as(Change::Unclear).any(|case| case.ratio > 1.0 + self.threshold);
        match () {
            () if !self.wrong.is_empty() => ComparisonOutcome::Wrong,
            () if self.has_no_result() || self.head_has_no_device() => ComparisonOutcome::NothingToCompare,
            () if self.amounts_that_are(AmountChange::More).next().is_some() => ComparisonOutcome::Grew,
            () if has(Change::Slower) => ComparisonOutcome::Slower,
            () if has(Change::Faster) && !may_be_slower => ComparisonOutcome::Faster,
            () if has(Change::Unclear) => ComparisonOutcome::NotDecided,
            () => ComparisonOutcome::Same,
        }
    }

    /// Names the case that changed most among those that gave the outcome, and says by how much.
    fn write_headline(&self) -> String {
        let verdict = match self.outcome {
            ComparisonOutcome::Wrong => return format!("The head's output is wrong in {}.", self.wrong[0]),
            ComparisonOutcome::NothingToCompare if self.head_has_no_device() => {
                return "Nothing to compare: the head's app created no device.".to_owned();
            }
            ComparisonOutcome::Grew => {
                let grown = self.amounts_that_are(AmountChange::More).map(|amount| {
                    let [base, head] = amount.sides();
                    format!("{} grew from {base} to {head}.", amount.id)
                });
                return grown.collect::<Vec<_>>().join(" ");
            }
            ComparisonOutcome::NothingToCompare => {
                return "Nothing to compare: no kernel is in both reports.".to_owned();
            }
            ComparisonOutcome::Slower => Change::Slower,
            ComparisonOutcome::Faster => Change::Faster,
            ComparisonOutcome::NotDecided => Change::Unclear,
            ComparisonOutcome::Same => Change::Same,
        };
        let size = |case: &CaseComparison| case.ratio.ln().abs();
        let Some(case) = self.counted_as(verdict).max_by(|a, b| size(a).total_cmp(&size(b))) else {
            return "No time was compared, and no size or count grew.".to_owned();
        };
        // A kernel's name stands for its cold and its warm case only where they agree.
        let disagrees = |other: &CaseComparison| other.name == case.name && other.verdict != verdict;
        let name = if self.counted().any(disagrees) { &case.id } else { &case.name };
        let [low, high] = case.interval.map(signed);
        let times = match case.rescaled {
            true => "for equal work".to_owned(),
            false => format!("from {} to {}", Nanos(case.base_ns), Nanos(case.head_ns)),
        };
        let others = self.counted_as(verdict).filter(|other| other.name != case.name).count();
        let mut headline = match verdict {
            Change::Slower => {
                format!("The head is slower. {name} takes {}× as long, {times}.", Figure(case.ratio))
            }
            Change::Faster => format!("{name} is {}× as fast, {times}.", Figure(1.0 / case.ratio)),
            Change::Unclear => format!(
                "Not decided: the time of {name} reads {}, but may be anywhere from {low} to {high}.",
                signed(case.ratio)
            ),
            Change::Same if others > 0 => {
                return format!("Every time is the same, to within {}.", Share(self.threshold));
            }
            Change::Same => format!("{name} is the same, to within {}.", Share(self.threshold)),
        };
        if let Some(work) = case.work_ratio {
            headline += &format!(" It does {}× the base's work.", Figure(work));
        }
        if others > 0 {
            headline += &format!(" Other cases with that verdict: {others}.");
        }
        headline
    }

    fn write_summary(&self) -> String {
        let count = |verdict| self.counted_as(verdict).count();
        let amounts = |verdict| self.amounts_that_are(verdict).count();
        let counts = [
            (self.wrong.len(), "wrong"),
            (count(Change::Slower), "slower"),
            (amounts(AmountChange::More), "more"),
            (count(Change::Faster), "faster"),
            (amounts(AmountChange::Less), "less"),
            (count(Change::Same) + amounts(AmountChange::Same), "the same"),
            (count(Change::Unclear), "unclear"),
            (self.only_base.len() + self.only_head.len(), "on one side only"),
        ];
        let mut summary = format!("At a threshold of {}: {}.", Share(self.threshold), list_counts(&counts));
        if self.results.iter().any(|result| result.background) {
            summary += " The device's roofs are listed too, and do not decide the outcome.";
        }
        if !self.same_device {
            summary += " The devices differ, so being slower is no failure.";
        }
        summary
    }
}

/// Writes a ratio of times as a change, such as `+5.0%`.
pub(super) fn signed(ratio: f64) -> String {
    format!("{:+.1}%", (ratio - 1.0) * 100.0)
}
