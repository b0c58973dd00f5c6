//! The run of a sweep: every setting of a user's kernel is checked, and those that are right are timed in turns.

use std::collections::BTreeSet;

use super::count;
use super::examine::{self, CheckSettings, MOST_COMPARED};
use super::options::TuneOptions;
use super::plan;
use super::prepared::{PreparedJob, ResourceCache};
use super::spec::{KernelSpec, Setting};
use super::tuning::Tuning;
use crate::base::error::{Error, Result};
use crate::base::pattern;
use crate::base::units::GIB;
use crate::engine::device::Device;
use crate::engine::run::Run;
use crate::engine::scale::Scale;
use crate::engine::stop::Policy;
use crate::record::{Check, ids};

/// Numbers of each output that are compared over a whole sweep, which is a few seconds' work.
const MOST_COMPARED_IN_ALL: u64 = 1 << 27;
/// Settings are loaded together, and take turns, until their resources and the copies of those come to this.
const BATCH_BYTES: u64 = GIB;

pub(crate) async fn sweep(
    run: &mut Run<'_, impl Device>,
    spec: &KernelSpec,
    options: &TuneOptions,
) -> Result<()> {
    examine::compile(&mut run.session.sampler.device, spec).await?;
    let (name, mut settings) = (spec.name(), spec.settings()?);
    let id = |setting: &Setting| ids::setting(&name, setting);
    settings
        .retain(|setting| options.only.as_deref().is_none_or(|only| pattern::matches(only, &id(setting))));
    // A fault that every setting has is the spec's own.
    let limits = run.record.environment.limits.clone();
    let mut faults = settings
        .iter()
        .map(|setting| examine::prepare(spec, setting, &limits, &mut ResourceCache::default()).err());
    let first =
        faults.next().ok_or_else(|| Error::bad_input("No setting matches `only`.").at_field("only"))?;
    if let Some(fault) = first.filter(|_| faults.all(|fault| fault.is_some())) {
        return Err(fault);
    }

    let scale = run.prepare().await?;
    run.take_steps(&plan::roofs(&scale)).await?;
    run.policy = Policy::SWEEP;
    let most_compared = MOST_COMPARED.min(MOST_COMPARED_IN_ALL / settings.len().next_power_of_two() as u64);
    let checking = CheckSettings { most_compared, tolerance: spec.tolerance, force: options.force };
    let (total, mut waiting) = (2 * settings.len(), settings.as_slice());
    while !waiting.is_empty() {
        let progress = (total - 2 * waiting.len(), total);
        let (mut resources, mut batch, mut held) = (ResourceCache::default(), Vec::new(), 0);
        let mut counted = BTreeSet::new();
        while let Some((setting, rest)) = waiting.split_first().filter(|_| held < BATCH_BYTES) {
            match examine::prepare(spec, setting, &limits, &mut resources) {
                Ok(prepared) => {
                    let copies = plan::setting(&prepared, setting, &Check::default(), &scale).variants[0]
                        .copies
                        .max(1);
                    let own = prepared.resources.iter().map(|resource| (resource, copies));
                    let theirs = prepared.reference.iter().flat_map(|reference| &reference.resources);
                    for (resource, copies) in own.chain(theirs.map(|resource| (resource, 1))) {
                        held += u64::from(counted.insert(resource.id)) * resource.bytes * u64::from(copies);
                    }
                    batch.push((setting, prepared));
                }
                Err(error) => run.skip(&id(setting), &error),
            }
            waiting = rest;
        }
        // One setting's texture or memory can fail the whole batch, so each is then tried alone.
        if let Some(error) = unless_fatal(race(run, &batch, checking, &scale, progress).await)? {
            for alone in batch.chunks(1) {
                let again = match batch.len() {
                    1 => Err(error.clone()),
                    _ => race(run, alone, checking, &scale, progress).await,
                };
                unless_fatal(again)?.iter().for_each(|error| run.skip(&id(alone[0].0), error));
            }
        }
    }

    let ran = run.record.measurements.iter().any(|each| each.id.starts_with(ids::TUNE));
    if let Some(skip) = run.record.skipped.iter().find(|skip| !ran && skip.id.starts_with(ids::TUNE)) {
        return Err(Error::new(skip.code, format!("No setting could run. {}: {}", skip.id, skip.message)));
    }
    let winner = Tuning::of(&run.record).and_then(|tuning| tuning.winner);
    if let Some(setting) = settings.iter().find(|setting| Some(id(setting)) == winner) {
        let prepared = examine::prepare(spec, setting, &limits, &mut ResourceCache::default())?;
        count::add_counts(run, spec, &prepared, |each| each == id(setting)).await?;
    }
    run.announce(total, total, "Done");
    Ok(())
}

/// Checks some settings, and times those that are right. It records nothing if they cannot be loaded together.
async fn race(
    run: &mut Run<'_, impl Device>,
    batch: &[(&Setting, PreparedJob)],
    checking: CheckSettings,
    scale: &Scale,
    (done, total): (usize, usize),
) -> Result<()> {
    run.announce(done, total, &format!("Checking {} settings", batch.len()));
    let kernels: Vec<_> = batch.iter().map(|(_, prepared)| prepared).collect();
    let mut cases = Vec::new();
    for ((setting, prepared), check) in batch.iter().zip(examine::examine(run, &kernels, checking).await?) {
        match check {
            Ok(check) => cases.push(plan::setting(prepared, setting, &check, scale)),
            Err(error) => run.skip(&ids::setting(&prepared.job.name, setting), &error),
        }
    }
    let step = plan::timing(&format!("Timing {} settings", cases.len()), cases);
    run.announce(done + batch.len(), total, &step.label);
    run.take_step(&step).await
}

/// The error, if there is one that the run can outlive.
fn unless_fatal(outcome: Result<()>) -> Result<Option<Error>> {
    match outcome {
        Err(error) if error.is_fatal() => Err(error),
        other => Ok(other.err()),
    }
}
