//! When a measurement has enough samples.

use super::elimination::Elimination;
use crate::base::stats::TimeSummary;
use crate::base::units::MS;
use crate::record::Stop;

/// The fewest samples whose range holds the median 95% of the time, and one more.
const ENOUGH_FOR_AN_INTERVAL: usize = 7;
/// The fewest that have a middle, for work so slow that seven would overrun the budget many times.
pub(super) const FEWEST_SAMPLES: usize = 3;

/// How carefully to measure.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    /// Stop when half the median's interval is this share of the median.
    pub noise: f64,
    /// Or when the samples have taken this long.
    pub budget_ns: f64,
    pub most_samples: usize,
    /// Work to run and throw away first. The batches that find a sample's size count.
    pub warm_up_ns: f64,
    /// Clock steps that a sample spans.
    pub steps: f64,
    pub elimination: Elimination,
}

impl Policy {
    pub const QUICK: Self = Self {
        noise: 0.01,
        budget_ns: 100.0 * MS,
        most_samples: 200,
        warm_up_ns: 2.0 * MS,
        steps: 100.0,
        elimination: Elimination::SlowerVariants,
    };
    /// For choosing sizes, where a factor of two is near enough.
    pub const SIZING: Self =
        Self { budget_ns: 1.0, most_samples: 1, warm_up_ns: 1.0, steps: 8.0, ..Self::QUICK };
    pub const FULL: Self = Self { noise: 0.006, budget_ns: 200.0 * MS, warm_up_ns: 6.0 * MS, ..Self::QUICK };
    /// For the settings of a sweep.
    pub const SWEEP: Self = Self { elimination: Elimination::SlowerCases, noise: 0.006, ..Self::QUICK };
    /// For two kernels that may differ by a percent. No noise target ends it early, which would bias the ratio.
    pub const LOCKSTEP: Self =
        Self { elimination: Elimination::Lockstep, noise: 0.0, budget_ns: 150.0 * MS, ..Self::QUICK };

    /// For figures that only place a threshold, at a third of the cost.
    pub fn rough(self) -> Self {
        Self { noise: 0.03, steps: 33.0, ..self }
    }
}

/// Takes samples one at a time, and says when to stop.
#[derive(Clone, Debug)]
pub(super) struct StopRule {
    policy: Policy,
    pub samples: Vec<f64>,
    spent_ns: f64,
}

impl StopRule {
    pub fn new(policy: Policy) -> Self {
        Self { policy, samples: Vec::new(), spent_ns: 0.0 }
    }

    /// Adds a sample that took `cost_ns` to get.
    pub fn add(&mut self, sample: f64, cost_ns: f64) {
        self.samples.push(sample);
        self.spent_ns += cost_ns;
    }

    pub fn restart(&mut self) {
        *self = Self::new(self.policy);
    }

    pub fn stop_reason(&self, resolution_ns: f64) -> Option<Stop> {
        let count = self.samples.len();
        let enough = count >= ENOUGH_FOR_AN_INTERVAL;
        let summary = TimeSummary::of(&self.samples, resolution_ns);
        let overrun = self.spent_ns / self.policy.budget_ns;
        if enough && summary.is_some_and(|summary| summary.uncertainty() <= self.policy.noise) {
            Some(Stop::NoiseTarget)
        } else if (enough && overrun >= 1.0) || (count >= FEWEST_SAMPLES && overrun >= 3.0) {
            Some(Stop::TimeBudget)
        } else {
            (count >= self.policy.most_samples).then_some(Stop::SampleLimit)
        }
    }
}
