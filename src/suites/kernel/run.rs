//! The run of a user's kernel: compile it, check it, and only then time it and count what it does.

use super::against;
use super::count;
use super::examine::{self, CheckSettings, MOST_COMPARED};
use super::options::KernelOptions;
use super::plan;
use super::prepared::ResourceCache;
use super::spec::{KernelSpec, Setting};
use crate::base::error::{Error, Result};
use crate::base::pattern;
use crate::base::stats::check_share;
use crate::engine::case::Case;
use crate::engine::device::Device;
use crate::engine::run::Run;
use crate::engine::stop::Policy;
use crate::record::ids;

pub(crate) async fn profile(
    run: &mut Run<'_, impl Device>,
    spec: &KernelSpec,
    options: &KernelOptions,
) -> Result<()> {
    check_share("threshold", options.threshold)?;
    run.record.threshold = options.threshold;
    let blame =
        |role, error: Error| if role == ids::BASE { error.within("In the base", "against") } else { error };

    let (mut resources, mut kernels) = (ResourceCache::default(), Vec::new());
    let base = options.against.iter().map(|base| (ids::BASE, base));
    for (role, spec) in [(ids::KERNEL, spec)].into_iter().chain(base) {
        examine::compile(&mut run.session.sampler.device, spec).await.map_err(|error| blame(role, error))?;
        let prepared =
            examine::prepare(spec, &Setting::new(), &run.record.environment.limits, &mut resources);
        kernels.push((role, prepared.map_err(|error| blame(role, error))?, spec));
    }

    let scale = run.prepare().await?;
    run.announce(0, 1, "Checking the output");
    let mut cases = Vec::new();
    for (role, prepared, spec) in &kernels {
        let settings =
            CheckSettings { most_compared: MOST_COMPARED, tolerance: spec.tolerance, force: options.force };
        let check = examine::examine(run, &[prepared], settings).await?.remove(0);
        cases.extend(plan::cold_and_warm(
            role,
            prepared,
            &check.map_err(|error| blame(role, error))?,
            &scale,
        ));
    }
    if let [(_, kernel, _), (_, base, _)] = &kernels[..] {
        let settings =
            CheckSettings { most_compared: MOST_COMPARED, tolerance: spec.tolerance, force: false };
        against::compare_outputs(run, [kernel, base], settings).await?;
    }
    let mut cases = matching(cases, options.only.as_deref())?;

    run.take_steps(&plan::roofs(&scale)).await?;
    run.policy = if options.against.is_some() { Policy::LOCKSTEP } else { Policy::KERNEL };
    // The cold cases take their turns before the warm ones, so that neither kernel follows the other's kind of run.
    cases.sort_by_key(|case| case.variants[0].copies == 0);
    // A software adapter has no clock of its own, and two kernels that take turns have the same one.
    if !run.record.environment.software && options.against.is_none() {
        cases.push(plan::core_clock(&scale));
    }
    let step = plan::timing("Timing the kernel", cases);
    run.announce(1, 3, &step.label);
    run.take_step(&step).await?;
    run.announce(2, 3, "Counting what the kernel does");
    for (role, prepared, spec) in &kernels {
        count::add_counts(run, spec, prepared, |id| id.starts_with(role)).await?;
    }
    run.announce(3, 3, "Done");
    Ok(())
}

/// The cases that `only` asks for. The two sides of a comparison are kept or left out together.
fn matching(mut cases: Vec<Case>, only: Option<&str>) -> Result<Vec<Case>> {
    let wanted = cases.iter().filter(|case| only.is_none_or(|only| pattern::matches(only, &case.id)));
    let caches: Vec<_> = wanted.map(|case| case.cache).collect();
    if caches.is_empty() {
        let all: Vec<_> = cases.iter().map(|case| case.id.as_str()).collect();
        return Err(
            Error::bad_input(format!("No case matches. The cases are {}.", all.join(", "))).at_field("only")
        );
    }
    cases.retain(|case| caches.contains(&case.cache));
    Ok(cases)
}
