//! How far two runs of the same code may differ, which no number of samples within a run would show.

use super::interval::middle_and_deviation;
use super::{Pair, work_ratio};
use crate::record::{Measurement, Record, RunKind, Subject, ids};

/// Clocks and the placement of buffers move a GPU's times by about 1% from one run to the next.
const ON_A_GPU: f64 = 0.02;
/// A software adapter shares its cores with whatever else runs.
const IN_SOFTWARE: f64 = 0.1;
/// Waits, transfers and CPU jobs depend on the cores and pages that a browser's processes happen to get.
const ON_THE_HOST: f64 = 0.2;
/// A kernel's rate changes with its size and with the state of the caches.
const RESIZED: f64 = 0.1;
/// Heat and power limits explain a shift of all the roofs up to this. A larger one is a finding.
const MOST_SHIFT: f64 = 0.1;
/// Fewer cases have no telling scatter.
const FEWEST_YARDSTICKS: usize = 5;
const DEVIATIONS: f64 = 3.0;

/// The allowance that these two runs call for, as a logarithm.
pub(crate) fn between(base: &Record, head: &Record, pairs: &[Pair]) -> f64 {
    // These kernels are the same in both runs, so whatever they do differently is the device's doing.
    let yardsticks =
        pairs.iter().filter(|(_, head)| head.subject.is_about_the_device() && !on_the_host(head));
    let changes: Vec<f64> = yardsticks.filter_map(|&(base, head)| change(base, head)).collect();
    let (shift, deviation) = middle_and_deviation(&changes);
    // In a device's own profile, the roofs are the subject and cannot also be the excuse.
    let shift = if head.kind == RunKind::Device { 0.0 } else { shift.abs().min(MOST_SHIFT) };
    let seen = if changes.len() < FEWEST_YARDSTICKS { 0.0 } else { shift + DEVIATIONS * deviation };
    let least = if base.environment.software || head.environment.software { IN_SOFTWARE } else { ON_A_GPU };
    least.max(seen).max(within(base)).max(within(head))
}

/// One case's allowance, given the runs'.
pub(crate) fn of_case((base, head): Pair, runs: f64, rescaled: bool) -> f64 {
    let own = if on_the_host(head) { runs.max(ON_THE_HOST) } else { runs };
    own + if rescaled || base.cache != head.cache { RESIZED } else { 0.0 }
}

/// How far a run's first case had moved by its end.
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
