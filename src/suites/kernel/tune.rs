//! Sweeping a user's kernel over its settings.

use std::collections::BTreeSet;

use super::options::KernelRequest;
use super::plan as user;
use super::prepared::{PreparedJob, ResourceCache};
use super::run::{CheckSettings, MOST_COMPARED};
use super::spec::{KernelSpec, Setting};
use crate::base::error::{Error, Result};
use crate::base::pattern;
use crate::base::units::GIB;
use crate::engine::device::Device;
use crate::engine::scale::Scale;
use crate::engine::session::{Failure, Listener, Run, Session};
use crate::engine::stop::Policy;
use crate::record::{RunKind, ids};
use crate::report::Report;

/// Numbers of each output that are compared over a whole sweep, which is a few seconds' work.
const MOST_COMPARED_IN_ALL: u64 = 1 << 27;
/// Settings are loaded together, and take turns, until their resources and the copies of those come to this.
const BATCH_BYTES: u64 = GIB;

impl<D: Device> Session<D> {
    pub async fn tune(
        &mut self,
        spec: &KernelSpec,
        request: &KernelRequest,
        observer: &dyn Listener,
    ) -> Result<Report, Failure> {
        let mut run = self.begin(RunKind::Tune, Policy::SWEEP, observer);
        let outcome = run.sweep(spec, request).await;
        run.finish(outcome)
    }
}

impl<D: Device> Run<'_, D> {
    async fn sweep(&mut self, spec: &KernelSpec, request: &KernelRequest) -> Result<()> {
        self.compile(spec).await?;
        let (name, mut settings) = (spec.name(), spec.settings()?);
        let id = |setting: &Setting| ids::setting(&name, setting);
        settings.retain(|setting| {
            request.only.as_deref().is_none_or(|only| pattern::matches(only, &id(setting)))
        });
        // A fault that every setting has is the spec's own.
        let mut faults =
            settings.iter().map(|setting| self.build(spec, setting, &mut ResourceCache::default()).err());
        let first = faults.next().ok_or_else(|| Error::bad_input("No setting matches `only`."))?;
        if let Some(fault) = first.filter(|_| faults.all(|fault| fault.is_some())) {
            return Err(fault);
        }

        let scale = self.prepare().await?;
        self.measure_roofs(&scale).await?;
        let most_compared =
            MOST_COMPARED.min(MOST_COMPARED_IN_ALL / settings.len().next_power_of_two() as u64);
        let checking = CheckSettings { most_compared, tolerance: spec.tolerance, force: request.force };
        let (total, mut waiting) = (2 * settings.len(), settings.as_slice());
        while !waiting.is_empty() {
            let done = total - 2 * waiting.len();
            let (mut resources, mut batch, mut held) = (ResourceCache::default(), Vec::new(), 0);
            let mut counted = BTreeSet::new();
            while let Some((setting, rest)) = waiting.split_first().filter(|_| held < BATCH_BYTES) {
                match self.build(spec, setting, &mut resources) {
                    Ok(built) => {
                        let copies = user::setting(&built, setting, &scale).variants[0].copies.max(1);
                        let own = built.resources.iter().map(|resource| (resource, copies));
                        let theirs = built.reference.iter().flat_map(|reference| &reference.resources);
                        for (resource, copies) in own.chain(theirs.map(|resource| (resource, 1))) {
                            held +=
                                u64::from(counted.insert(resource.id)) * resource.bytes * u64::from(copies);
                        }
                        batch.push((setting, built));
                    }
                    Err(error) => self.skip(&id(setting), &error),
                }
                waiting = rest;
            }
            // One setting's texture or memory can fail the whole batch, so each is then tried alone.
            let progress = (done, total);
            if let Some(error) = unless_fatal(self.race(&batch, checking, &scale, progress).await)? {
                for alone in batch.chunks(1) {
                    let again = if batch.len() > 1 {
                        self.race(alone, checking, &scale, progress).await
                    } else {
                        Err(error.clone())
                    };
                    unless_fatal(again)?.iter().for_each(|error| self.skip(&id(alone[0].0), error));
                }
            }
        }

        let ran = self.record.measurements.iter().any(|each| each.id.starts_with(ids::TUNE));
        if let Some(skip) = self.record.skipped.iter().find(|skip| !ran && skip.id.starts_with(ids::TUNE)) {
            return Err(Error::new(
                skip.code,
                format!("No setting could run. {}: {}", skip.id, skip.message),
            ));
        }
        self.announce(total, total, "Done");
        Ok(())
    }

    /// Checks some settings, and times those that are right. It records nothing if it fails.
    async fn race(
        &mut self,
        batch: &[(&Setting, PreparedJob)],
        checking: CheckSettings,
        scale: &Scale,
        (done, total): (usize, usize),
    ) -> Result<()> {
        self.announce(done, total, &format!("Checking {} settings", batch.len()));
        let checks =
            self.examine(&batch.iter().map(|(_, built)| built).collect::<Vec<_>>(), checking).await?;
        let (mut cases, mut skips) = (Vec::new(), Vec::new());
        for ((setting, built), check) in batch.iter().zip(checks) {
            let case = user::setting(built, setting, scale);
            match check {
                Ok(check) => cases.push((case, check)),
                Err(error) => skips.push((case.id, error)),
            }
        }
        self.announce(done + batch.len(), total, &format!("Timing {} settings", cases.len()));
        self.time(cases).await?;
        skips.iter().for_each(|(id, error)| self.skip(id, error));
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
