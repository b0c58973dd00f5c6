//! One run: it prepares the device, takes a suite's steps, and records what they measure.

use std::collections::VecDeque;

use super::budget::MemoryBudget;
use super::case::{Case, Variant};
use super::device::{Device, Observer};
use super::kernels::read;
use super::quirks::Quirks;
use super::scale::{ALL_VARIANTS, Scale};
use super::session::Session;
use super::step::{MeasureOnCpu, Sizing, Step};
use super::stop::Policy;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::pattern;
use crate::base::units::{Bytes, MS};
use crate::record::{Encoding, Measurement, Record, RunKind, Skip, Subject};

/// The first two steps draw a roofline, so they do not wait for the other steps' shaders.
const LEADING_STEPS: usize = 2;
/// Variants that are compiled side by side: all of a quick run's, and few enough that a device keeps them.
const MOST_COMPILED_TOGETHER: usize = 128;

pub(crate) struct Run<'a, D: Device> {
    pub session: &'a mut Session<D>,
    pub record: Record,
    /// How carefully the steps are sampled.
    pub policy: Policy,
    /// How many of a case's variants to try.
    pub most_variants: usize,
    pub observer: &'a dyn Observer,
    pub budget: MemoryBudget,
    started_ns: f64,
}

/// A step's cases, fitted to the device.
struct BuiltStep {
    cases: Vec<Case>,
    skips: Vec<(String, Error)>,
    encoding: Option<Encoding>,
    /// The stream size of the scale that it was built for. It is built again if the scale has shrunk since.
    stream_bytes: u64,
}

impl BuiltStep {
    fn variants(&self) -> Vec<&Variant> {
        self.cases.iter().flat_map(|case| &case.variants).collect()
    }
}

/// A caller can drop a run's future at any wait, and the device's memory is freed then too.
impl<D: Device> Drop for Run<'_, D> {
    fn drop(&mut self) {
        self.session.sampler.device.unload();
    }
}

impl<'a, D: Device> Run<'a, D> {
    pub(super) fn begin(session: &'a mut Session<D>, kind: RunKind, observer: &'a dyn Observer) -> Self {
        let device = &mut session.sampler.device;
        device.take_peak_bytes();
        let record = Record { environment: device.environment().clone(), ..Record::begun(kind) };
        let started_ns = device.now_ns();
        let budget = MemoryBudget::by_default(&record.environment);
        Self {
            session,
            record,
            policy: Policy::QUICK,
            most_variants: ALL_VARIANTS,
            observer,
            budget,
            started_ns,
        }
    }

    /// Sets the run's memory budget. The sizes and the roofs of an earlier run with another budget are forgotten.
    pub(super) fn take_budget(&mut self) -> Result<()> {
        self.budget = MemoryBudget::of(self.observer.memory_budget(), &self.record.environment)?;
        self.record.memory_budget_bytes = Some(self.budget.bytes);
        self.session.sampler.device.set_budget(self.budget);
        if self.session.scale.take_if(|scale| scale.budget != self.budget).is_some() {
            self.session.roofs.clear();
        }
        Ok(())
    }

    pub(super) fn finish(mut self, complete: bool) -> Record {
        self.update_totals();
        let (peak, budget) = (self.record.peak_gpu_bytes, self.budget.bytes);
        if peak > budget {
            let message = format!(
                "The sizes that were asked for took {}, which is over the default memory budget of {}. A budget that you set yourself is never exceeded.",
                Bytes(peak),
                Bytes(budget)
            );
            self.record.warn("over-budget", message);
        }
        Record { complete, ..std::mem::take(&mut self.record) }
    }

    /// Makes the device ready, and gives the sizes that suit it. It must come before any step.
    pub async fn prepare(&mut self) -> Result<Scale> {
        self.observer.proceed()?;
        self.announce(0, 1, "Checking the clock");
        let sampler = &mut self.session.sampler;
        let gflops = sampler.wake(self.observer).await?;
        if let Some(scale) = &self.session.scale {
            scale.quirks.warn(&mut self.record);
            return Ok(scale.clone());
        }
        let quirks = Quirks::of(&mut sampler.device).await?;
        quirks.warn(&mut self.record);
        let mut scale =
            Scale { budget: self.budget, quirks, ..Scale::least(&self.record.environment, gflops) };
        let mut next = Some(scale.clone()).filter(|_| !self.record.environment.software);
        while let Some(trying) = next.take() {
            let mut case = read::bandwidth("", trying.stream_bytes, trying.lanes());
            case.variants.truncate(1);
            match sampler.measure(&[case], Policy::SIZING, self.observer).await {
                Ok(measured) => {
                    let time_ns =
                        measured.into_iter().flatten().find_map(|measurement| measurement.median_ns());
                    next = time_ns.and_then(|time_ns| trying.grown(time_ns));
                    scale = trying;
                }
                Err(error) if error.is_fatal() => return Err(error),
                Err(_) => {}
            }
        }
        self.session.scale = Some(scale.clone());
        Ok(scale)
    }

    /// Records that a case could not run, and why.
    pub fn skip(&mut self, id: &str, error: &Error) {
        let skip = Skip { id: id.to_owned(), code: error.code, message: error.message.clone() };
        self.record.skipped.push(skip);
    }

    /// Tells the caller how far the run has got.
    pub fn announce(&mut self, done: usize, total: usize, label: &str) {
        self.update_totals();
        self.observer.advance(done, total, label, &self.record);
    }

    fn update_totals(&mut self) {
        let sampler = &mut self.session.sampler;
        self.record.clock = sampler.clock.clone();
        self.record.duration_ms = (sampler.device.now_ns() - self.started_ns) / MS;
        self.record.peak_gpu_bytes = self.record.peak_gpu_bytes.max(sampler.device.take_peak_bytes());
    }

    /// Measures the cases whose ids match `only`, and the roofs that those are judged against.
    pub async fn take_matching(&mut self, mut steps: Vec<Step>, only: Option<&str>) -> Result<()> {
        if let Some(wanted) = only {
            let all: Vec<String> = steps.iter().flat_map(|step| step.ids.clone()).collect();
            if !all.iter().any(|id| pattern::matches(wanted, id)) {
                let message = format!("No case matches {wanted:?}. The cases are {}.", all.join(", "));
                return Err(Error::bad_input(message).at_field("only"));
            }
            for step in steps.iter_mut().filter(|step| !step.reusable) {
                step.ids.retain(|id| pattern::matches(wanted, id));
            }
            steps.retain(|step| !step.ids.is_empty());
        }
        self.take_steps(&steps).await?;
        self.announce(steps.len(), steps.len(), "Done");
        Ok(())
    }

    /// Takes steps in order and announces each. Their shaders are compiled ahead, several steps at a time.
    pub async fn take_steps(&mut self, steps: &[Step]) -> Result<()> {
        let mut ready = VecDeque::new();
        for (done, step) in steps.iter().enumerate() {
            if ready.is_empty() {
                let ahead =
                    &steps[done..if done == 0 { LEADING_STEPS.min(steps.len()) } else { steps.len() }];
                if done > 0 && !ahead.iter().all(|step| self.can_reuse(step)) {
                    self.announce(done, steps.len(), "Compiling shaders");
                }
                ready = self.build_ahead(ahead).await?;
            }
            self.announce(done, steps.len(), &step.label);
            self.take_built(step, ready.pop_front().flatten()).await?;
        }
        Ok(())
    }

    /// Takes one step, for a suite that counts its own progress.
    pub async fn take_step(&mut self, step: &Step) -> Result<()> {
        self.take_built(step, None).await
    }

    /// Builds the first few of `steps` while their shaders compile on the other cores. It then waits for the
    /// compiler, because a busy CPU slows every wait, and any GPU that shares its power or memory.
    async fn build_ahead(&mut self, steps: &[Step]) -> Result<VecDeque<Option<BuiltStep>>> {
        let (scale, device) = (self.scale(), &self.session.sampler.device);
        let (mut ready, mut count) = (VecDeque::new(), 0);
        for step in steps {
            self.observer.proceed()?;
            // A step that cannot be built says why when its turn comes.
            let built = (!self.can_reuse(step)).then(|| self.build_step(step, &scale).ok()).flatten();
            if let Some(variants) = built.as_ref().map(BuiltStep::variants) {
                count += variants.len();
                device.start_compiling(&variants).await;
            }
            ready.push_back(built);
            if count >= MOST_COMPILED_TOGETHER {
                break;
            }
        }
        for built in ready.iter().flatten() {
            self.observer.proceed()?;
            device.finish_compiling(&built.variants()).await;
        }
        Ok(ready)
    }

    fn scale(&self) -> Scale {
        self.session.scale.clone().expect("a run is prepared before it takes steps")
    }

    fn build_step(&self, step: &Step, scale: &Scale) -> Result<BuiltStep> {
        let built = (step.build)(scale)?;
        let (mut cases, mut skips) = (Vec::new(), Vec::new());
        for mut case in built.cases.into_iter().filter(|case| step.ids.contains(&case.id)) {
            // A control repeats the variant that won its original case, where one has.
            if let Subject::Control { of } = &case.subject
                && let Some(original) = self.record.measurement(of)
            {
                case.variants.retain(|variant| variant.name == original.best.variant);
            }
            let id = case.id.clone();
            match if step.sizing == Sizing::Fitted { scale.fit(case, self.most_variants) } else { Ok(case) } {
                Ok(case) => cases.push(case),
                Err(error) => skips.push((id, error)),
            }
        }
        Ok(BuiltStep { cases, skips, encoding: built.encoding, stream_bytes: scale.stream_bytes })
    }

    /// Whether an earlier call measured any of this step, and the step allows that to be reused.
    fn can_reuse(&self, step: &Step) -> bool {
        step.reusable && self.session.roofs.iter().any(|roof| step.ids.contains(&roof.id))
    }

    /// Measures a step, with less memory if that runs out. What cannot run becomes a skip.
    async fn take_built(&mut self, step: &Step, mut built: Option<BuiltStep>) -> Result<()> {
        self.observer.proceed()?;
        if self.can_reuse(step) {
            let earlier = self.session.roofs.iter().filter(|roof| step.ids.contains(&roof.id));
            self.record.measurements.extend(earlier.map(|roof| Measurement { reused: true, ..roof.clone() }));
            return Ok(());
        }
        if let Some(measure) = step.on_cpu {
            return self.measure_on_cpu(&step.ids, measure);
        }
        let mut scale = self.scale();
        while let Err(error) = self.measure_on_gpu(step, built.take(), &scale).await {
            let smaller = match step.sizing {
                Sizing::Fitted => scale.shrunk(),
                Sizing::Given => (scale.rotation_bytes > 0).then_some(Scale { rotation_bytes: 0, ..scale }),
            };
            match smaller.filter(|_| error.code == ErrorCode::OutOfMemory) {
                Some(smaller) => scale = smaller,
                None if error.is_fatal() => return Err(error),
                None => {
                    step.ids.iter().for_each(|id| self.skip(id, &error));
                    return Ok(());
                }
            }
        }
        self.warn_of_small_rotation(&scale);
        if step.sizing == Sizing::Fitted {
            self.session.scale = Some(scale);
        }
        Ok(())
    }

    fn warn_of_small_rotation(&mut self, scale: &Scale) {
        let message = match scale.rotation_bytes {
            _ if scale.rotates_fully() || scale.environment.software => return,
            0 => {
                "There was too little memory to rotate the data, so every launch met a warm cache.".to_owned()
            }
            bytes if scale.budget_limits_rotation() => {
                let message = format!(
                    "The memory budget of {} let cold cases rotate through only {}. A cache that large would make them look faster than they are. memoryBudgetBytes (--memory) raises the budget.",
                    Bytes(scale.budget.bytes),
                    Bytes(bytes)
                );
                return self.record.warn("memory-budget", message);
            }
            bytes => format!(
                "To fit this device, some cold cases rotated through only {}. A cache that large would make them look faster than they are.",
                Bytes(bytes)
            ),
        };
        self.record.warn("small-rotation", message);
    }

    fn measure_on_cpu(&mut self, ids: &[String], measure: MeasureOnCpu) -> Result<()> {
        for id in ids {
            self.observer.proceed()?;
            let sampler = &self.session.sampler;
            if let Some(mut measurement) =
                measure(id, &|| sampler.device.now_ns(), sampler.clock.wall_step_ns)
            {
                // The page cannot change state while the CPU is busy, so this holds for every sample.
                let timing = &mut measurement.best.timing;
                timing.hidden = u32::from(self.observer.hidden()) * timing.samples_ns.len() as u32;
                self.record.measurements.push(measurement);
            }
        }
        Ok(())
    }

    async fn measure_on_gpu(&mut self, step: &Step, built: Option<BuiltStep>, scale: &Scale) -> Result<()> {
        let built = built.filter(|built| built.stream_bytes == scale.stream_bytes);
        let BuiltStep { mut cases, mut skips, encoding, .. } =
            built.map_or_else(|| self.build_step(step, scale), Ok)?;
        let policy = if step.rough { self.policy.rough() } else { self.policy };
        let policy =
            Policy { most_staged_bytes: policy.most_staged_bytes.min(self.budget.bytes / 3), ..policy };
        let warmed = self.budget.thin_rotation(&mut cases);
        let measured = self.session.sampler.measure(&cases, policy, self.observer).await?;
        if warmed {
            let (budget, label) = (Bytes(self.budget.bytes), &step.label);
            let message = format!(
                "The memory budget of {budget} had no room to rotate all the data of \"{label}\", so a cache may have held it."
            );
            self.record.warn("memory-budget", message);
        }
        for (case, outcome) in cases.into_iter().zip(measured) {
            match outcome {
                Ok(measurement) => self.record.measurements.push(measurement),
                Err(error) => skips.push((case.id, error)),
            }
        }
        skips.iter().for_each(|(id, error)| self.skip(id, error));
        self.record.encodings.extend(encoding.filter(|encoding| !self.record.encodings.contains(encoding)));
        Ok(())
    }
}
