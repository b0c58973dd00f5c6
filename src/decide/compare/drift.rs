//! Estimates how far two runs of the same code may differ. No number of samples within one run would show
//! this.

use super::interval::{Estimate, median_and_deviation};
use super::{Pair, work_ratio};
use crate::base::stats::ratio;
use crate::record::{Measurement, Record, RunKind, Subject, ids};

/// Clock speeds and the placement of buffers can move a GPU's times by about 1% between runs. Where nothing shows
/// how far they did move, this allows twice that.
const ON_A_GPU: f64 = 0.02;
/// Where the roofs show how far the GPU moved, this is the least allowance. Over 11 processes on an H200, the roofs
/// and long kernels agreed within 0.1%.
const BESIDE_THE_ROOFS: f64 = 0.005;
/// Where the cores' clock was measured beside a kernel, this is the least allowance. Over 11 processes on an H100,
/// a long kernel moved by 0.8% with that clock, and by under 0.1% otherwise.
const BESIDE_THE_CLOCK: f64 = 0.001;
/// The cost of a dispatch differs from one process to the next, and takes a short kernel's time with it. On that
/// H200, a kernel that was 44% dispatch moved by up to 2.7% when it was sampled over only a few waits.
const OF_A_DISPATCH: f64 = 0.06;
/// A software adapter drifts more, because it shares its cores with whatever else is running.
const IN_SOFTWARE: f64 = 0.1;
/// Waits, transfers and CPU jobs drift most, because they depend on the cores and memory pages that the
/// browser's processes happen to get.
const ON_THE_HOST: f64 = 0.2;
/// This is added when a case ran at another size or with the caches in another state, as both change its
/// rate.
const RESIZED: f64 = 0.1;
/// Heat and power limits can shift all the roofs by up to this much. A larger shift is reported as a change.
const MOST_SHIFT: f64 = 0.1;
/// With fewer cases about the device than this, their scatter says too little to be used.
const FEWEST_DEVICE_CASES: usize = 5;
const DEVIATIONS: f64 = 3.0;

/// How far two runs of the same code may differ. Both parts are logarithms of a ratio.
pub(crate) struct Drift {
    /// How far all the roofs moved together.
    shift: f64,
    /// How far a case may be from that by chance.
    scatter: f64,
    /// The cost of a dispatch in the head.
    dispatch_ns: f64,
    /// What is known more exactly for a user's kernel, when both runs measured the cores' clock beside it.
    of_kernel: Option<KernelDrift>,
}

/// How far a user's kernel may differ between two runs. Its time follows the clock of the cores, that of the memory,
/// or partly each, so the device moved it by something between their two changes and zero.
#[derive(Clone, Copy)]
struct KernelDrift {
    /// The most by which the device made the head slower, and the most by which it made it faster.
    shifts: [f64; 2],
    scatter: f64,
}

impl KernelDrift {
    fn between(base: &Record, head: &Record) -> Option<Self> {
        let changed = |id| change(base.measurement(id)?, head.measurement(id)?);
        let (cores, memory) = (changed(ids::CORE_CLOCK)?, changed(ids::READ).unwrap_or(0.0));
        let shifts = [cores.max(memory), -cores.min(memory)].map(|shift| shift.clamp(0.0, MOST_SHIFT));
        // Where its buffers were placed matters only to a kernel that is slower with cold data than with warm.
        let mut own = head.measurements.iter().filter(|each| each.id.starts_with(ids::KERNEL));
        let by_cache = own.next().zip(own.next()).and_then(|(cold, warm)| change(cold, warm));
        let scatter = by_cache.map_or(BESIDE_THE_ROOFS, f64::abs).clamp(BESIDE_THE_CLOCK, BESIDE_THE_ROOFS);
        Some(Self { shifts, scatter })
    }
}

impl Drift {
    pub fn between(base: &Record, head: &Record, pairs: &[Pair]) -> Self {
        // These built-in kernels are the same in both runs, so any change in their times comes from the device.
        let device_cases =
            pairs.iter().filter(|(_, head)| head.subject.is_about_the_device() && !on_the_host(head));
        let changes: Vec<f64> = device_cases.filter_map(|&(base, head)| change(base, head)).collect();
        let enough = changes.len() >= FEWEST_DEVICE_CASES;
        let (shift, deviation) = if enough { median_and_deviation(&changes) } else { (0.0, 0.0) };
        // When two device profiles are compared, a change in the roofs is the result, so it is not treated as
        // drift.
        let shift = if head.kind == RunKind::Device { 0.0 } else { shift.abs().min(MOST_SHIFT) };
        let least = match () {
            () if base.environment.software || head.environment.software => IN_SOFTWARE - shift,
            () if head.kind == RunKind::Device || !enough => ON_A_GPU,
            () => BESIDE_THE_ROOFS,
        };
        let scatter = least.max(DEVIATIONS * deviation).max(within(base)).max(within(head));
        let dispatch_ns = head.measurement(ids::DISPATCH).and_then(Measurement::median_ns).unwrap_or(0.0);
        Self { shift, scatter, dispatch_ns, of_kernel: KernelDrift::between(base, head) }
    }

    /// Returns the parts of one case's interval: what the noise in its samples adds, and its drift below and above.
    pub fn allow(
        &self,
        (base, head): Pair,
        estimate: &Estimate,
        pairs: &[Pair],
        rescaled: bool,
    ) -> (f64, [f64; 2]) {
        let dispatches_ns = self.dispatch_ns * f64::from(head.best.launch.dispatches);
        let dispatching = ratio(dispatches_ns, head.median_ns().unwrap_or(0.0)).min(1.0);
        let (shifts, scatter) = match self.of_kernel.filter(|_| head.id.starts_with(ids::KERNEL)) {
            Some(KernelDrift { shifts, scatter }) => (shifts, scatter),
            None => ([self.shift; 2], self.scatter),
        };
        let scatter = match on_the_host(head) {
            true => scatter.max(ON_THE_HOST - self.shift),
            false => scatter.hypot(OF_A_DISPATCH * dispatching),
        };
        // The roofs and the other cases each get half of the chance of a miss, so that the thirty roofs of a
        // kernel's run do not widen the kernel's own interval.
        let is_roof = |each: &Measurement| each.subject.is_about_the_device();
        let alike = pairs.iter().filter(|(_, other)| is_roof(other) == is_roof(head)).count();
        let noise = estimate.margin(if alike < pairs.len() { 2 * alike } else { alike });
        let resized = if rescaled || base.cache != head.cache { RESIZED } else { 0.0 };
        // Noise and scatter are independent, so their squares add. A shift has one direction, and adds whole.
        (noise.hypot(scatter) - scatter, shifts.map(|shift| shift + scatter + resized))
    }
}

/// Returns how far the time of a run's first case had moved when it was repeated at the end.
fn within(record: &Record) -> f64 {
    let moved = || change(record.measurement(ids::READ)?, record.measurement(ids::DRIFT)?);
    moved().map_or(0.0, f64::abs)
}

fn change(base: &Measurement, head: &Measurement) -> Option<f64> {
    Some((head.median_ns()? / base.median_ns()? / work_ratio(base, head)).ln())
}

fn on_the_host(measurement: &Measurement) -> bool {
    matches!(measurement.subject, Subject::Upload | Subject::Download | Subject::Launch | Subject::Cpu)
}

/// Returns the drift to allow for the times in two captures. An app that leaves the GPU idle sets its clocks by
/// its own pace, so its times are steady only where the GPU, or for frames the display, limits both runs.
pub(crate) fn of_captures(steady: bool, software: bool) -> f64 {
    match (steady, software) {
        (false, _) => ON_THE_HOST,
        (true, true) => IN_SOFTWARE,
        (true, false) => ON_A_GPU,
    }
}
