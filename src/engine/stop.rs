//! Decides when a measurement has enough samples.

use super::elimination::Elimination;
use crate::base::stats::TimeSummary;
use crate::base::units::{MIB, MS};
use crate::record::Stop;

/// The range of six samples holds the true median at least 95% of the time. This is one more than that.
const ENOUGH_FOR_AN_INTERVAL: usize = 7;
/// Three samples are the fewest with a middle one. They must do for work so slow that seven would overrun the
/// time budget many times.
pub(super) const FEWEST_SAMPLES: usize = 3;

/// The precision to aim for in a measurement, and the time that may be spent on it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    /// Sampling stops when half the median's interval is at most this share of the median.
    pub noise: f64,
    /// Sampling also stops when the samples have taken this long.
    pub budget_ns: f64,
    pub most_samples: usize,
    /// The noise target counts only once the samples come from this many waits for the GPU, or the time is spent.
    pub least_rounds: usize,
    /// This much work is run and discarded first. The batches that find a sample's size count toward it.
    pub warm_up_ns: f64,
    /// A sample lasts at least this many steps of the clock.
    pub steps: f64,
    pub elimination: Elimination,
    /// Each transfer in flight holds staging memory, so a batch of transfers is limited to this many bytes.
    pub most_staged_bytes: u64,
}

impl Policy {
    pub const QUICK: Self = Self {
        noise: 0.01,
        budget_ns: 100.0 * MS,
        most_samples: 200,
        least_rounds: 1,
        warm_up_ns: 2.0 * MS,
        steps: 100.0,
        elimination: Elimination::SlowerVariants,
        most_staged_bytes: 512 * MIB,
    };
    /// This policy is for choosing sizes, where a factor of two is near enough.
    pub const SIZING: Self =
        Self { budget_ns: 1.0, most_samples: 1, warm_up_ns: 1.0, steps: 8.0, ..Self::QUICK };
    pub const FULL: Self = Self { noise: 0.006, budget_ns: 200.0 * MS, warm_up_ns: 6.0 * MS, ..Self::QUICK };
    /// This policy is for a user's kernel, which is later compared with other runs. On an H100 or H200, each wait leaves
    /// a dispatch at one of two costs that are 80 ns apart. The samples of one wait agree, and show only one of them.
    pub const KERNEL: Self = Self { least_rounds: 12, ..Self::QUICK };
    /// This policy is for the settings of a sweep.
    pub const SWEEP: Self = Self { elimination: Elimination::SlowerCases, noise: 0.006, ..Self::QUICK };
    /// This policy is for comparing two kernels that may differ by only a percent. It has no noise target,
    /// because stopping early would bias their ratio.
    pub const LOCKSTEP: Self =
        Self { elimination: Elimination::Lockstep, noise: 0.0, budget_ns: 150.0 * MS, ..Self::QUICK };

    /// Loosens the policy to a third of the cost, for figures that are used only to place a threshold.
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
    rounds: usize,
}

impl StopRule {
    pub fn new(policy: Policy) -> Self {
        Self { policy, samples: Vec::new(), spent_ns: 0.0, rounds: 0 }
    }

    /// Adds a sample that took `cost_ns` to get.
    pub fn add(&mut self, sample: f64, cost_ns: f64) {
        self.samples.push(sample);
        self.spent_ns += cost_ns;
    }

    /// Notes that the samples of one wait have all been added.
    pub fn end_round(&mut self) {
        self.rounds += usize::from(!self.samples.is_empty());
    }

    pub fn restart(&mut self) {
        *self = Self::new(self.policy);
    }

    pub fn stop_reason(&self, resolution_ns: f64) -> Option<Stop> {
        let count = self.samples.len();
        let enough = count >= ENOUGH_FOR_AN_INTERVAL;
        let summary = TimeSummary::of(&self.samples, resolution_ns);
        let overrun = self.spent_ns / self.policy.budget_ns;
        let is_precise = summary.is_some_and(|summary| summary.uncertainty() <= self.policy.noise);
        if enough && is_precise && (self.rounds >= self.policy.least_rounds || overrun >= 1.0) {
            Some(Stop::NoiseTarget)
        } else if (enough && overrun >= 1.0) || (count >= FEWEST_SAMPLES && overrun >= 3.0) {
            Some(Stop::TimeBudget)
        } else {
            (count >= self.policy.most_samples).then_some(Stop::SampleLimit)
        }
    }
}
