//! The samples of one variant. Its batch grows from a single launch until the clock can time it well, then it
//! warms up, and then its samples count.

use super::case::{Packing, Variant, Work};
use super::clock::SUBMIT_NS;
use super::stop::{Policy, StopRule};
use crate::base::units::MS;
use crate::record::{Clock, ClockSource, Method, Stop, Timing};

/// A sample lasts at least this long. A timed pass costs about 5 µs beyond its work, which is then 0.25%.
const LEAST_SPAN_NS: f64 = 2.0 * MS;
/// Wall-clock samples span this many steps of their clock. More would take seconds on a 1 ms clock.
const WALL_STEPS: f64 = 25.0;
/// Where the browser polls for finished work, a wall-clock sample spans this many polling periods.
const POLLS: f64 = 2.5;
/// This is twice as many launches as the cheapest dispatch needs to span 100 steps of the coarsest clock.
const MOST_LAUNCHES: u32 = 1 << 15;
/// Timestamps are abandoned after this many rounds in a row in which every reading was impossible.
const MOST_REJECTED_ROUNDS: u32 = 8;

/// A batch with its resets stops growing at this many times the span that it is meant to reach, or at a submit's length.
const LONGEST_WITH_RESETS: f64 = 8.0;

pub(super) struct SampleSeries {
    /// The variant's index in the list that was loaded.
    pub variant: usize,
    /// Series in the same group are compared with each other, and the slower ones are dropped.
    pub group: usize,
    pub method: Method,
    pub launches: u32,
    /// An upper estimate of the time of one launch, which keeps submits short. It is `None` until a batch has
    /// run.
    pub launch_ns: Option<f64>,
    /// Whether each reading is the difference between a batch and the resets in it, which are timed alone.
    pub has_resets: bool,
    pub rule: StopRule,
    pub stop: Option<Stop>,
    /// `span_ns` is how long a sample should last, and `step_ns` is the step of the clock that times it.
    span_ns: f64,
    step_ns: f64,
    most_launches: u32,
    /// How much warm-up work is still to run.
    warming_ns: f64,
    /// Whether a batch of the present size has been long enough.
    settled: bool,
    rejected: u32,
    rejected_in_a_row: u32,
    hidden: u32,
}

impl SampleSeries {
    pub fn new(index: usize, group: usize, variant: &Variant, clock: &Clock, policy: Policy) -> Self {
        let method = match &variant.work {
            Work::Kernel(_, Packing::OnePass) if clock.source == ClockSource::Timestamp => Method::Timestamp,
            Work::Kernel(_, Packing::WaitEach) | Work::Readback(_) => Method::Wall,
            Work::Upload(..) | Work::Download(_) if !clock.polled => Method::Wall,
            _ => Method::Slope,
        };
        let wall_span_ns = WALL_STEPS * clock.wall_step_ns;
        let (step_ns, span_ns) = match method {
            Method::Timestamp => (clock.step_ns, policy.steps * clock.step_ns),
            Method::Wall => (clock.wall_step_ns, wall_span_ns),
            // Both waits are rounded to a poll, so their difference can be wrong by a whole poll in either
            // direction.
            Method::Slope if clock.polled => (2.0 * clock.wait_ns, POLLS * clock.wait_ns),
            // The cost of a wait varies by about a millisecond, so the batch must be much longer than that.
            Method::Slope => (clock.wall_step_ns, wall_span_ns.max(10.0 * MS)),
        };
        let most_launches = match &variant.work {
            Work::Upload(resource, _) | Work::Download(resource) => {
                (policy.most_staged_bytes / resource.bytes).clamp(1, 4096) as u32
            }
            _ => MOST_LAUNCHES,
        };
        Self {
            variant: index,
            group,
            method,
            launches: 1,
            launch_ns: None,
            has_resets: variant.resets > 0,
            rule: StopRule::new(policy),
            stop: None,
            span_ns: span_ns.max(LEAST_SPAN_NS),
            // Each of two readings can be a step off. A slope is such a difference already.
            step_ns: if variant.resets > 0 && method == Method::Timestamp { 2.0 * step_ns } else { step_ns },
            most_launches,
            warming_ns: policy.warm_up_ns,
            settled: false,
            rejected: 0,
            rejected_in_a_row: 0,
            hidden: 0,
        }
    }

    /// Whether the batch size is settled and the warm-up is over, so that readings now count as samples.
    pub fn is_sampling(&self) -> bool {
        self.settled && self.warming_ns <= 0.0
    }

    /// Whether the batch is still too short. It will then grow after one reading, so a round needs no more.
    pub fn is_growing(&self) -> bool {
        self.batch_ns().is_none_or(|batch_ns| batch_ns < self.span_ns) && self.launches < self.most_launches
    }

    /// Estimates the time of a batch of the present size, once any batch has run.
    pub fn batch_ns(&self) -> Option<f64> {
        Some(self.launch_ns? * f64::from(self.launches))
    }

    pub fn has_unusable_timestamps(&self) -> bool {
        self.rejected_in_a_row >= MOST_REJECTED_ROUNDS
    }

    /// Takes a round's readings. Each is the time of `launches` launches, or `None` if the clock's reading
    /// was impossible. Getting a reading cost `overhead_ns` on top of that time.
    pub fn take(&mut self, spans: &[Option<f64>], overhead_ns: f64, hidden: bool) {
        let valid: Vec<f64> = spans.iter().flatten().copied().collect();
        self.rejected += (spans.len() - valid.len()) as u32;
        let Some(span) = crate::base::stats::median(&valid) else {
            self.rejected_in_a_row += 1;
            return;
        };
        self.rejected_in_a_row = 0;
        let launches = f64::from(self.launches);
        let resets_ns = if self.has_resets { overhead_ns } else { 0.0 };
        let cost_ns = span.max(0.0) + resets_ns;
        self.launch_ns = Some((cost_ns + self.step_ns / 2.0) / launches);
        // A kernel far quicker than its resets would need a batch long enough to trip a watchdog.
        let room = if self.has_resets {
            SUBMIT_NS.max(LONGEST_WITH_RESETS * self.span_ns) / cost_ns.max(1.0)
        } else {
            f64::MAX
        };

        // Early batches can be slow for many reasons, and so look long enough. If the batch later proves much
        // too short, it grows again and its samples are discarded.
        let enough = if self.is_sampling() { 0.6 } else { 1.0 } * self.span_ns;
        if span < enough && self.launches < self.most_launches && room >= 2.0 {
            let growth = (1.1 * self.span_ns / span.max(1.0)).min(4.0).min(room);
            self.launches = ((launches * growth).ceil() as u32).min(self.most_launches);
            self.warming_ns -= valid.iter().sum::<f64>().max(0.0);
            self.settled = false;
            self.rule.restart();
            self.hidden = 0;
        } else {
            // The first wall-clock reading is discarded: a slope has not yet timed its single launch, and a
            // transfer may have paid for new staging memory.
            if !std::mem::replace(&mut self.settled, true) && self.method != Method::Timestamp {
                self.warming_ns = self.warming_ns.max(1.0);
            }
            for span in valid {
                if self.is_sampling() {
                    self.rule.add(span / launches, span.max(0.0) + overhead_ns);
                    self.hidden += u32::from(hidden);
                } else {
                    self.warming_ns -= span.max(self.span_ns);
                }
            }
            self.rule.end_round();
        }
    }

    /// Returns the reason that sampling can stop now, or `None` if more samples are needed.
    pub fn stop_reason(&self) -> Option<Stop> {
        self.rule.stop_reason(self.resolution_ns())
    }

    fn resolution_ns(&self) -> f64 {
        self.step_ns / f64::from(self.launches)
    }

    /// Returns the samples, or `None` if their median is too small for the clock's step to resolve.
    pub fn finish(self) -> Option<Timing> {
        let resolution_ns = self.resolution_ns();
        crate::base::stats::median(&self.rule.samples).filter(|&median| median > resolution_ns / 4.0)?;
        Some(Timing {
            method: self.method,
            launches_per_sample: self.launches,
            resolution_ns,
            stop: self.stop?,
            rejected: self.rejected,
            hidden: self.hidden,
            // Noise can make a slope negative, but a time cannot be.
            samples_ns: self.rule.samples.into_iter().map(|sample| sample.max(0.0)).collect(),
        })
    }
}
