//! Profiling a user's kernel: compile it, check it, and only then time it.

use super::options::KernelRequest;
use super::plan as user;
use super::prepared::{PreparedJob, ResourceCache};
use super::spec::{Contents, KernelSpec, Setting};
use crate::base::error::{Diagnostic, Error, ErrorCode, Result};
use crate::engine::case::{Case, Variant};
use crate::engine::device::Device;
use crate::engine::scale::Scale;
use crate::engine::session::{Failure, Listener, Run, Session};
use crate::engine::stop::Policy;
use crate::record::{Check, CheckStatus, Measurement, RunKind, ids};
use crate::report::Report;
use crate::roofline::plan as device;

/// Numbers of each output that are compared, which is about a second's work.
pub(crate) const MOST_COMPARED: u64 = 1 << 24;

/// How carefully to check.
#[derive(Clone, Copy)]
pub(crate) struct CheckSettings {
    pub most_compared: u64,
    pub tolerance: Option<f64>,
    pub force: bool,
}

impl<D: Device> Session<D> {
    /// `base` is another kernel, to be timed in turns with this one.
    pub async fn profile_kernel(
        &mut self,
        spec: &KernelSpec,
        base: Option<&KernelSpec>,
        request: &KernelRequest,
        observer: &dyn Listener,
    ) -> Result<Report, Failure> {
        let policy = if base.is_some() { Policy::LOCKSTEP } else { Policy::QUICK };
        crate::decide::compare::check_share("threshold", request.threshold)?;
        let mut run = self.begin(RunKind::Kernel, policy, observer);
        run.record.threshold = request.threshold;
        let work = async {
            let (mut resources, mut kernels) = (ResourceCache::default(), Vec::new());
            for (role, spec) in [(ids::KERNEL, spec)].into_iter().chain(base.map(|base| (ids::BASE, base))) {
                let blame = move |error: Error| {
                    if role == ids::BASE { error.within("In the base", "against") } else { error }
                };
                run.compile(spec).await.map_err(blame)?;
                let built = run.build(spec, &Setting::new(), &mut resources).map_err(blame)?;
                kernels.push((role, built, spec.tolerance, blame));
            }
            let scale = run.prepare().await?;
            run.announce(0, 1, "Checking the output");
            let mut cases = Vec::new();
            for (role, built, tolerance, blame) in &kernels {
                let checking = CheckSettings {
                    most_compared: MOST_COMPARED,
                    tolerance: *tolerance,
                    force: request.force,
                };
                let check = run.examine(&[built], checking).await?.remove(0).map_err(blame)?;
                let pair = user::cold_and_warm(role, built, &scale);
                cases.extend(pair.into_iter().map(|case| (case, check.clone())));
            }
            // The two sides of a comparison are kept or left out together.
            let all: Vec<_> = cases.iter().map(|(case, _)| case.id.clone()).collect();
            let wanted =
                |id: &str| request.only.as_deref().is_none_or(|only| crate::base::pattern::matches(only, id));
            let caches: Vec<_> =
                cases.iter().filter(|(case, _)| wanted(&case.id)).map(|(case, _)| case.cache).collect();
            cases.retain(|(case, _)| caches.contains(&case.cache));
            if cases.is_empty() {
                return Err(Error::bad_input(format!("No case matches. The cases are {}.", all.join(", "))));
            }
            run.measure_roofs(&scale).await?;
            // Each cache state takes its turns apart, so that neither kernel follows the other's kind of run.
            cases.sort_by_key(|(case, _)| case.variants[0].copies == 0);
            run.announce(1, 2, "Timing the kernel");
            run.time(cases).await?;
            run.announce(2, 2, "Done");
            Ok(())
        };
        let outcome = work.await;
        run.finish(outcome)
    }
}

impl<D: Device> Run<'_, D> {
    /// The browser's compiler speaks first: a spec cannot be judged against a shader that it refuses.
    pub(crate) async fn compile(&mut self, spec: &KernelSpec) -> Result<()> {
        for source in spec.sources() {
            let mut found = self.session.sampler.device.diagnose(source.text).await?;
            found.iter_mut().for_each(|each| each.file = source.file.map(str::to_owned));
            let line = |each: &Diagnostic| {
                format!("{}:{}:{}: {}", source.file.unwrap_or("source"), each.line, each.column, each.message)
            };
            if !found.is_empty() {
                let message = found.iter().map(line).collect::<Vec<_>>().join("\n");
                return Err(Error { diagnostics: found, ..Error::new(ErrorCode::CompileError, message) });
            }
        }
        Ok(())
    }

    pub(crate) fn build(
        &self,
        spec: &KernelSpec,
        setting: &Setting,
        resources: &mut ResourceCache,
    ) -> Result<PreparedJob> {
        let built = PreparedJob::new(spec.job(setting)?, &self.record.environment.limits, resources)?;
        built.check_reference().map(|()| built)
    }

    /// The roofs, measured once for a device, with the caches' where a kernel can run both in and out of them.
    pub(crate) async fn measure_roofs(&mut self, scale: &Scale) -> Result<()> {
        let mut steps = device::roofs(scale);
        if scale.rotation_bytes > 0 {
            steps.push(crate::engine::step::Step { reusable: true, ..device::working_sets(scale, 1) });
        }
        let own = std::mem::replace(&mut self.policy, Policy::QUICK);
        let outcome = self.take_steps(&steps).await;
        self.policy = own;
        outcome
    }

    /// Launches each kernel once from fresh inputs, and judges what it wrote. One that cannot run gives its reason.
    pub(crate) async fn examine(
        &mut self,
        kernels: &[&PreparedJob],
        checking: CheckSettings,
    ) -> Result<Vec<Result<Check>>> {
        let mut references = Vec::<&PreparedJob>::new();
        for reference in kernels.iter().filter_map(|built| built.reference.as_deref()) {
            if references.iter().all(|known| known.job != reference.job) {
                references.push(reference);
            }
        }
        let both = |built: &&PreparedJob| [built.reading(checking.most_compared), built.trial()];
        let variants: Vec<Variant> = kernels.iter().chain(&references).flat_map(both).collect();
        let sampler = &mut self.session.sampler;
        let loaded = sampler.device.load(&variants.iter().collect::<Vec<_>>()).await?;
        let mut read = async |index: usize| {
            let (whole, trial) = (2 * index, 2 * index + 1);
            loaded[whole].clone()?;
            let trial = if loaded[trial].is_ok() { trial } else { whole };
            sampler
                .launch_once(whole, (!checking.force).then_some(trial), &variants[whole], self.observer)
                .await
        };
        let (mut checks, mut last) = (Vec::new(), (None, Ok(Vec::new())));
        for (index, built) in kernels.iter().enumerate() {
            let own = read(index).await;
            let place = references
                .iter()
                .position(|known| Some(&known.job) == built.reference.as_ref().map(|own| &own.job));
            if let Some(next) = place.filter(|_| own.is_ok() && place != last.0) {
                last = (
                    place,
                    read(kernels.len() + next)
                        .await
                        .map_err(|error| error.within("In the reference", "reference")),
                );
            }
            let findings = own.and_then(|own| {
                Ok(built.inspect(
                    checking.most_compared,
                    checking.tolerance,
                    &own,
                    last.1.as_ref().map_err(Error::clone)?,
                ))
            });
            let unset = built
                .job
                .resources
                .iter()
                .filter(|bound| bound.uniform && bound.contents == Contents::Random);
            for bound in unset.filter(|bound| bound.layout.any(|scalar| scalar.is_integer())) {
                self.record.warn("random-uniform", format!("The uniform `{}` has no `value`, so its integers are random. If one is a size, the kernel did not do the work that you meant.", bound.name));
            }
            match findings {
                Err(error) if error.is_fatal() => return Err(error),
                Err(error) => checks.push(Err(error)),
                Ok(findings) => {
                    // In a sweep, a wrong setting has its own reason given, and its flaws would drown the rest.
                    let told = kernels.len() == 1 || findings.check.status != CheckStatus::Failed;
                    findings
                        .warnings
                        .into_iter()
                        .filter(|_| told)
                        .for_each(|(code, message)| self.record.warn(code, message));
                    checks.push(Ok(findings.check));
                }
            }
        }
        Ok(checks)
    }

    /// Times the cases that were not wrong, in turns, and records them all.
    pub(crate) async fn time(&mut self, cases: Vec<(Case, Check)>) -> Result<()> {
        let (wrong, right): (Vec<_>, Vec<_>) =
            cases.into_iter().partition(|(_, check)| check.status == CheckStatus::Failed);
        let (mut cases, checks): (Vec<_>, Vec<_>) = right.into_iter().unzip();
        let measured = match self.session.sampler.measure(&cases, self.policy, self.observer).await {
            Err(error) if error.code == ErrorCode::OutOfMemory => {
                self.record.warn(
                    "small-rotation",
                    "There was too little memory to rotate the data, so every launch met a warm cache."
                        .to_owned(),
                );
                cases.iter_mut().for_each(user::without_rotation);
                self.session.sampler.measure(&cases, self.policy, self.observer).await?
            }
            other => other?,
        };
        let untimed = wrong.iter().map(|(case, check)| (case, check.clone(), Ok(case.untimed())));
        for (case, check, outcome) in
            cases.iter().zip(checks).zip(measured).map(|((a, b), c)| (a, b, c)).chain(untimed)
        {
            match outcome {
                Ok(Measurement { best, .. }) => self
                    .record
                    .measurements
                    .push(Measurement { best: crate::record::Trial { check, ..best }, ..case.untimed() }),
                Err(error) => self.skip(&case.id, &error),
            }
        }
        Ok(())
    }
}
