//! Takes a run through its steps: builds and compiles several at a time, and then measures each.

use std::collections::VecDeque;

use super::case::{Case, Variant};
use super::device::Device;
use super::scale::Scale;
use super::session::Run;
use super::step::Step;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::pattern;
use crate::base::units::Bytes;
use crate::record::{Encoding, Measurement, Subject};

/// The steps that draw a roofline, which do not wait for the others' shaders.
const LEADING_STEPS: usize = 2;
/// Variants that are compiled side by side: all of a quick run's, and few enough that a device keeps them.
const MOST_COMPILED_TOGETHER: usize = 128;

/// A step's cases, fitted to the device.
struct BuiltStep {
    cases: Vec<Case>,
    skips: Vec<(String, Error)>,
    encoding: Option<Encoding>,
    /// Tells the scale that it was built for.
    stream_bytes: u64,
}

impl BuiltStep {
    fn variants(&self) -> Vec<&Variant> {
        self.cases.iter().flat_map(|case| &case.variants).collect()
    }
}

impl<D: Device> Run<'_, D> {
    /// Measures the cases whose ids match `only`, and the steps that those are judged against.
    pub async fn take(&mut self, mut steps: Vec<Step>, only: Option<&str>) -> Result<()> {
        if let Some(pattern) = only {
            let all: Vec<String> = steps.iter().flat_map(|step| step.ids.clone()).collect();
            if !all.iter().any(|id| pattern::matches(pattern, id)) {
                return Err(Error::bad_input(format!(
                    "No case matches {pattern:?}. The cases are {}.",
                    all.join(", ")
                )));
            }
            for step in steps.iter_mut().filter(|step| !step.reusable) {
                step.ids.retain(|id| pattern::matches(pattern, id));
            }
            steps.retain(|step| !step.ids.is_empty());
        }
        self.take_steps(&steps).await?;
        self.announce(steps.len(), steps.len(), "Done");
        Ok(())
    }

    pub async fn take_steps(&mut self, steps: &[Step]) -> Result<()> {
        let mut ready = VecDeque::new();
        for (done, step) in steps.iter().enumerate() {
            if ready.is_empty() {
                let ahead =
                    &steps[done..if done == 0 { LEADING_STEPS.min(steps.len()) } else { steps.len() }];
                if done > 0 && !ahead.iter().all(|step| self.can_reuse(step)) {
                    self.announce(done, steps.len(), "Compiling shaders");
                }
                ready = self.make_ready(ahead).await?;
            }
            self.announce(done, steps.len(), &step.label);
            self.observer.proceed()?;
            let built = ready.pop_front().flatten();
            if self.can_reuse(step) {
                self.reuse(step);
            } else {
                self.step(step, built).await?;
            }
        }
        Ok(())
    }

    /// Builds the first of `steps` while their shaders compile on the other cores, and waits for those:
    /// a busy CPU slows every wait, and any GPU that shares its power or memory.
    async fn make_ready(&mut self, steps: &[Step]) -> Result<VecDeque<Option<BuiltStep>>> {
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
        let group = (step.build)(scale)?;
        let (mut cases, mut skips) = (Vec::new(), Vec::new());
        for mut case in group.cases.into_iter().filter(|case| step.ids.contains(&case.id)) {
            // A control repeats the variant that won, where one has.
            if let Subject::Control { of } = &case.subject
                && let Some(original) = self.record.measurement(of)
            {
                case.variants.retain(|variant| variant.name == original.best.variant);
            }
            let id = case.id.clone();
            match scale.fit(case, self.most_variants) {
                Ok(case) => cases.push(case),
                Err(error) => skips.push((id, error)),
            }
        }
        Ok(BuiltStep { cases, skips, encoding: group.encoding, stream_bytes: scale.stream_bytes })
    }

    /// Whether an earlier call measured any of this step, and that will do.
    fn can_reuse(&self, step: &Step) -> bool {
        step.reusable && self.session.kept.iter().any(|kept| step.ids.contains(&kept.id))
    }

    fn reuse(&mut self, step: &Step) {
        let earlier = self.session.kept.iter().filter(|kept| step.ids.contains(&kept.id));
        self.record.measurements.extend(earlier.map(|kept| Measurement { reused: true, ..kept.clone() }));
    }

    /// Measures a step, at smaller sizes if memory runs out. What cannot run becomes a skip.
    async fn step(&mut self, step: &Step, mut built: Option<BuiltStep>) -> Result<()> {
        let mut scale = self.scale();
        let error = loop {
            match self.attempt(step, built.take(), &scale).await {
                Ok(()) => {
                    if !scale.rotates_fully() && !scale.environment.software {
                        let through = Bytes(scale.rotation_bytes);
                        self.record.warn("small-rotation", format!("To fit this device, some cold cases rotated through only {through}. A cache that large would make them look faster than they are."));
                    }
                    self.session.scale = Some(scale);
                    return Ok(());
                }
                Err(error) if error.is_fatal() => return Err(error),
                Err(error) => match scale.shrunk().filter(|_| error.code == ErrorCode::OutOfMemory) {
                    Some(smaller) => scale = smaller,
                    None => break error,
                },
            }
        };
        step.ids.iter().for_each(|id| self.skip(id, &error));
        Ok(())
    }

    async fn attempt(&mut self, step: &Step, built: Option<BuiltStep>, scale: &Scale) -> Result<()> {
        #[cfg(target_arch = "wasm32")]
        if self.measure_on_cpu(step)? {
            return Ok(());
        }
        let built = built.filter(|built| built.stream_bytes == scale.stream_bytes);
        let BuiltStep { cases, mut skips, encoding, .. } =
            built.map_or_else(|| self.build_step(step, scale), Ok)?;
        let policy = if step.rough { self.policy.rough() } else { self.policy };
        let measured = self.session.sampler.measure(&cases, policy, self.observer).await?;
        for (case, outcome) in cases.into_iter().zip(measured) {
            match outcome {
                Ok(measurement) => self.keep(measurement),
                Err(error) => skips.push((case.id, error)),
            }
        }
        skips.iter().for_each(|(id, error)| self.skip(id, error));
        self.record.encodings.extend(encoding.filter(|encoding| !self.record.encodings.contains(encoding)));
        Ok(())
    }

    fn keep(&mut self, measurement: Measurement) {
        if measurement.subject.is_about_the_device() {
            self.session.kept.retain(|kept| kept.id != measurement.id);
            self.session.kept.push(measurement.clone());
        }
        self.record.measurements.push(measurement);
    }
}
