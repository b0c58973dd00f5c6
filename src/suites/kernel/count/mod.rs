//! Counts what a user's kernel does, by launching instrumented copies of its shaders on its real inputs.

mod buffers;
#[cfg(all(test, target_arch = "wasm32"))]
mod gpu_tests;
mod passes;

use self::passes::{CountedLaunch, CountingPasses, uncountable};
use super::prepared::PreparedJob;
use super::spec::KernelSpec;
use crate::base::error::Result;
use crate::engine::device::Device;
use crate::engine::run::Run;
use crate::record::counts::Counts;

/// Numbers of each output that are compared with the plain shader's.
const MOST_COMPARED: u64 = 1 << 22;
/// A compiler may fuse a multiplication and an addition in one copy of a shader and not in another. Where a result is
/// chaotic, as on the edge of the Mandelbrot set, that changes a few outputs. Up to this share is put down to it.
const MOST_CHANGED_BY_ROUNDING: f64 = 0.01;

/// Gives the counts of one launch to the measurements whose ids are its own. Where the kernel cannot be counted, the
/// record has a warning with the reason instead. It fails only when the run is over.
pub(crate) async fn add_counts(
    run: &mut Run<'_, impl Device>,
    spec: &KernelSpec,
    prepared: &PreparedJob,
    is_own: impl Fn(&str) -> bool,
) -> Result<()> {
    match counts_of(run, spec, prepared).await {
        Ok(counts) => {
            let own = run.record.measurements.iter_mut().filter(|each| is_own(&each.id));
            own.for_each(|measurement| measurement.counts = Some(counts.clone()));
        }
        Err(error) if error.is_fatal() => return Err(error),
        Err(error) => {
            let (name, reason) = (&prepared.job.name, error.message.trim_end_matches('.'));
            run.record.warn("not-counted", format!("`{name}` has no counts, because {reason}."));
        }
    }
    Ok(())
}

async fn counts_of(
    run: &mut Run<'_, impl Device>,
    spec: &KernelSpec,
    prepared: &PreparedJob,
) -> Result<Counts> {
    let plain = prepared.reading(MOST_COMPARED);
    let sources = spec.sources();
    let field_of = |text: &str| sources.iter().find(|each| each.text == text).map(|each| each.field.clone());
    let names: Vec<_> =
        plain.dispatches().iter().map(|each| field_of(&each.shader.source).unwrap_or_default()).collect();
    let sampler = &mut run.session.sampler;
    let CountedLaunch { counts, outputs, stored_out_of_bounds } =
        CountingPasses { sampler, observer: run.observer }.count(&plain, &names).await?;
    sampler.device.load(&[&plain]).await?.remove(0)?;
    let expected = sampler.launch_once(0, None, &plain, run.observer).await?;

    let differs =
        |outputs: &Vec<_>| prepared.first_difference(MOST_COMPARED, spec.tolerance, outputs, &expected);
    let differences = outputs.iter().filter_map(differs);
    let Some((difference, share)) = differences.max_by(|one, other| one.1.total_cmp(&other.1)) else {
        return Ok(counts);
    };
    let total = &counts.total;
    let is_ordered = total.atomic_requests + total.bank_atomic_passes == 0.0;
    // A kernel with either fault has no defined outputs, and the counts are what shows its author the fault.
    let cause = if stored_out_of_bounds {
        "stores out of bounds, and its outputs changed from one launch to the next".to_owned()
    } else if total.races > 0.0 {
        "has a race, and its outputs changed from one launch to the next".to_owned()
    } else if total.flops > 0.0 && is_ordered && share <= MOST_CHANGED_BY_ROUNDING {
        format!(
            "seems sensitive to rounding: {:.3}% of an output changed in the copy that was counted, so its counts may be off by as much",
            100.0 * share
        )
    } else {
        return Err(uncountable(format!(
            "its instrumented copy gave other outputs ({difference}). The outputs may depend on the order in which invocations run"
        )));
    };
    run.record.warn("unstable-output", format!("`{}` {cause} ({difference}).", prepared.job.name));
    Ok(counts)
}
