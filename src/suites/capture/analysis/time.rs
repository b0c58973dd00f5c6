//! Turns a sum of rounded clock readings into a time with an uncertainty.

use serde::Serialize;

use crate::base::stats::{Z_95, ratio};
use crate::base::units::US;
use crate::record::capture::Tally;

/// A time that is uncertain by more than this share of itself is mostly rounding, and is withheld.
const MOST_UNCERTAINTY: f64 = 0.25;
/// These are added to the count of ticks to widen the interval, because a small count is not normally
/// distributed.
const SPARE_TICKS: f64 = 4.0;
/// A launch that took this many times as long as the others paid for a first use, and is not typical.
const OUTLIER_FACTOR: f64 = 8.0;
/// A reading under this may be one tick of a rounded clock, which is no outlier.
const LEAST_OUTLIER_NS: f64 = 500.0 * US;

/// The GPU time of some passes together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct GpuTime {
    /// The number of launches that the time covers.
    pub launches: u64,
    /// This is null when the clock is too coarse to give a time. `atMostNs` is then all that is known.
    pub total_ns: Option<f64>,
    /// Half the 95% interval that the clock's rounding leaves around the total.
    pub uncertainty_ns: f64,
    pub at_most_ns: f64,
    /// Whether the time is scaled from a sample of the launches, and so is an estimate.
    pub scaled: bool,
}

impl GpuTime {
    /// Returns `None` when no pass was timed.
    pub fn of(tally: &Tally, step_ns: f64) -> Option<Self> {
        // A pass starts anywhere between two ticks, so its rounded reading is right on average. Counted in
        // clock steps, the variance of that reading is at most a quarter, and also at most the length of the
        // pass.
        let passes = tally.passes as f64;
        let variance = (passes / 4.0).min(ratio(tally.total_ns, step_ns) + SPARE_TICKS);
        let uncertainty_ns = step_ns * (Z_95 * variance.sqrt()).min(passes);
        let resolved = tally.total_ns > 0.0 && uncertainty_ns <= MOST_UNCERTAINTY * tally.total_ns;
        (tally.passes > 0).then_some(Self {
            launches: tally.launches,
            total_ns: resolved.then_some(tally.total_ns),
            uncertainty_ns,
            at_most_ns: tally.total_ns + uncertainty_ns,
            scaled: false,
        })
    }

    /// Adds launches that were not timed alone, and that are estimated to have taken `added_ns`.
    pub fn extended(self, launches: u64, added_ns: f64) -> Self {
        if launches == 0 {
            return self;
        }
        let (all, reading_ns) =
            (self.launches.saturating_add(launches), Self::reading(Some(self)) + added_ns);
        // The rounding in the sample is scaled up with it.
        let uncertainty_ns = self.uncertainty_ns * ratio(all as f64, self.launches as f64);
        Self {
            launches: all,
            total_ns: self.total_ns.map(|_| reading_ns),
            uncertainty_ns,
            at_most_ns: reading_ns + uncertainty_ns,
            scaled: true,
        }
    }

    /// Returns the sum of the clock's readings, even if it is too uncertain to show. It is good enough to
    /// sort by.
    pub fn reading(time: Option<Self>) -> f64 {
        time.map_or(0.0, |time| time.at_most_ns - time.uncertainty_ns)
    }
}

/// Whether one pass's reading spans enough steps of the clock to be shown as a time.
pub(crate) fn resolves(reading_ns: f64, step_ns: f64) -> bool {
    reading_ns > 0.0 && step_ns <= MOST_UNCERTAINTY * reading_ns
}

/// Adds tallies up. The least and greatest times are not kept.
pub(crate) fn total(tallies: impl Iterator<Item = Tally>) -> Tally {
    tallies.fold(Tally::default(), |sum, tally| Tally {
        passes: sum.passes.saturating_add(tally.passes),
        launches: sum.launches.saturating_add(tally.launches),
        total_ns: sum.total_ns + tally.total_ns,
        ..sum
    })
}

/// The time to expect of one more launch. A sample always holds the first launch, which may be far slower.
pub(crate) fn mean_ns(tally: &Tally) -> f64 {
    let others_ns = ratio((tally.total_ns - tally.greatest_ns).max(0.0), tally.launches as f64 - 1.0);
    let outlier =
        tally.launches > 1 && tally.greatest_ns > (OUTLIER_FACTOR * others_ns).max(LEAST_OUTLIER_NS);
    if outlier { others_ns } else { ratio(tally.total_ns, tally.launches as f64) }
}
