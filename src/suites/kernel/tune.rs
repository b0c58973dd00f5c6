//! The run of a sweep: every setting of a user's kernel is checked, and those that are right are timed in turns.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::agreement::Agreement;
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
    let mut sweep = Sweep {
        spec,
        settings: &settings,
        scale,
        checking,
        agreement: Agreement::new(
            spec.own_setting().and_then(|own| settings.iter().position(|each| *each == own)),
        ),
        checks: BTreeMap::new(),
    };
    // Every setting is checked before any is timed, or a wrong one could outrun those that are right.
    sweep.take_all(run, (0..settings.len()).collect(), Phase::Checking).await?;
    let rejections = std::mem::take(&mut sweep.agreement).finish(|place| ids::setting_name(&settings[place]));
    rejections.warnings.into_iter().for_each(|(code, message)| run.record.warn(code, message));
    sweep.checks.extend(rejections.checks);
    sweep.take_all(run, sweep.checks.keys().copied().collect(), Phase::Timing).await?;

    let ran = run.record.measurements.iter().any(|each| each.id.starts_with(ids::TUNE));
    if let Some(skip) = run.record.skipped.iter().find(|skip| !ran && skip.id.starts_with(ids::TUNE)) {
        return Err(Error::new(skip.code, format!("No setting could run. {}: {}", skip.id, skip.message)));
    }
    let winner = Tuning::of(&run.record).and_then(|tuning| tuning.winner);
    if let Some(setting) = settings.iter().find(|setting| Some(id(setting)) == winner) {
        let prepared = examine::prepare(spec, setting, &limits, &mut ResourceCache::default())?;
        count::add_counts(run, spec, &prepared, |each| each == id(setting)).await?;
    }
    run.announce(2 * settings.len(), 2 * settings.len(), "Done");
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Checking,
    Timing,
}

/// A sweep in progress. A setting is known by its place in `settings`.
struct Sweep<'a> {
    spec: &'a KernelSpec,
    settings: &'a [Setting],
    scale: Scale,
    checking: CheckSettings,
    agreement: Agreement,
    /// The check of each setting that could run.
    checks: BTreeMap<usize, Check>,
}

impl Sweep<'_> {
    fn skip(&self, run: &mut Run<'_, impl Device>, place: usize, error: &Error) {
        run.skip(&ids::setting(&self.spec.name(), &self.settings[place]), error);
    }

    /// Takes these settings through one phase, as many at a time as fit in memory.
    async fn take_all(
        &mut self,
        run: &mut Run<'_, impl Device>,
        mut waiting: VecDeque<usize>,
        phase: Phase,
    ) -> Result<()> {
        let count = self.settings.len();
        while !waiting.is_empty() {
            let done = if phase == Phase::Checking { count } else { 2 * count } - waiting.len();
            let batch = self.next_batch(run, &mut waiting);
            let verb = if phase == Phase::Checking { "Checking" } else { "Timing" };
            let label = format!("{verb} {} settings", batch.len());
            run.announce(done, 2 * count, &label);
            // One setting's texture or memory can fail the whole batch, so each is then tried alone.
            let Some(error) = unless_fatal(self.take(run, &batch, phase, &label).await)? else { continue };
            for alone in batch.chunks(1) {
                let again = if batch.len() == 1 {
                    Err(error.clone())
                } else {
                    self.take(run, alone, phase, &label).await
                };
                unless_fatal(again)?.iter().for_each(|error| self.skip(run, alone[0].0, error));
            }
        }
        Ok(())
    }

    fn next_batch(
        &self,
        run: &mut Run<'_, impl Device>,
        waiting: &mut VecDeque<usize>,
    ) -> Vec<(usize, PreparedJob)> {
        let (mut resources, mut batch, mut held) = (ResourceCache::default(), Vec::new(), 0);
        let mut counted = BTreeSet::new();
        while held < BATCH_BYTES
            && let Some(place) = waiting.pop_front()
        {
            let setting = &self.settings[place];
            match examine::prepare(self.spec, setting, &run.record.environment.limits, &mut resources) {
                Ok(prepared) => {
                    let copies = plan::setting(&prepared, setting, &Check::default(), &self.scale).variants
                        [0]
                    .copies
                    .max(1);
                    let own = prepared.resources.iter().map(|resource| (resource, copies));
                    let theirs = prepared.reference.iter().flat_map(|reference| &reference.resources);
                    let single = theirs.chain(prepared.resets.iter().flatten()).map(|resource| (resource, 1));
                    for (resource, copies) in own.chain(single) {
                        held += u64::from(counted.insert(resource.id)) * resource.bytes * u64::from(copies);
                    }
                    batch.push((place, prepared));
                }
                Err(error) => self.skip(run, place, &error),
            }
        }
        batch
    }

    /// Checks or times some settings. It records nothing if they cannot be loaded together.
    async fn take(
        &mut self,
        run: &mut Run<'_, impl Device>,
        batch: &[(usize, PreparedJob)],
        phase: Phase,
        label: &str,
    ) -> Result<()> {
        if phase == Phase::Timing {
            let case = |(place, prepared): &(usize, _)| {
                plan::setting(prepared, &self.settings[*place], &self.checks[place], &self.scale)
            };
            return run.take_step(&plan::timing(label, batch.iter().map(case).collect())).await;
        }
        let kernels: Vec<_> = batch.iter().map(|(_, prepared)| prepared).collect();
        let (checking, agreement) = (self.checking, &mut self.agreement);
        let keep = |index: usize, read| {
            let (place, prepared) = &batch[index];
            agreement.add(
                *place,
                prepared,
                prepared.unchecked_outputs(checking.most_compared, checking.tolerance, read),
            );
        };
        for ((place, _), check) in
            batch.iter().zip(examine::examine_and_keep(run, &kernels, checking, keep).await?)
        {
            match check {
                Ok(check) => _ = self.checks.insert(*place, check),
                Err(error) => self.skip(run, *place, &error),
            }
        }
        Ok(())
    }
}

/// The error, if there is one that the run can outlive.
fn unless_fatal(outcome: Result<()>) -> Result<Option<Error>> {
    match outcome {
        Err(error) if error.is_fatal() => Err(error),
        other => Ok(other.err()),
    }
}
