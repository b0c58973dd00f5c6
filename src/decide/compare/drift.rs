//! Estimates how far two runs of the same code may differ. No number of samples within one run would show
//! this.

use super::interval::median_and_deviation;
use super::{Pair, work_ratio};
use crate::record::{Measurement, Record, RunKind, Subject, ids};

/// Clock speeds and the placement of buffers move a GPU's times by about 1% between runs. This allows twice
/// that.
const ON_A_GPU: f64 = 0.02;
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

/// Returns the drift to allow between these two runs, as the logarithm of a ratio.
pub(crate) fn between(base: &Record, head: &Record, pairs: &[Pair]) -> f64 {
    // These built-in kernels are the same in both runs, so any change in their times comes from the device.
    let device_cases =
        pairs.iter().filter(|(_, head)| head.subject.is_about_the_device() && !on_the_host(head));
    let changes: Vec<f64> = device_cases.filter_map(|&(base, head)| change(base, head)).collect();
    let (shift, deviation) = median_and_deviation(&changes);
    // When two device profiles are compared, a change in the roofs is the result, so it is not treated as
    // drift.
    let shift = if head.kind == RunKind::Device { 0.0 } else { shift.abs().min(MOST_SHIFT) };
    let seen = if changes.len() < FEWEST_DEVICE_CASES { 0.0 } else { shift + DEVIATIONS * deviation };
    let least = if base.environment.software || head.environment.software { IN_SOFTWARE } else { ON_A_GPU };
    least.max(seen).max(within(base)).max(within(head))
}

/// Returns the drift to allow for one case, given the allowance `runs` for the two runs as a whole.
pub(crate) fn of_case((base, head): Pair, runs: f64, rescaled: bool) -> f64 {
    let own = if on_the_host(head) { runs.max(ON_THE_HOST) } else { runs };
    own + if rescaled || base.cache != head.cache { RESIZED } else { 0.0 }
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
