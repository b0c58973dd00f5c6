//! Reads a model's header, and times its work.

use std::rc::Rc;

use super::{ModelFile, ModelRequest, plan as model, trial};
use crate::base::error::{ErrorCode, Result};
use crate::engine::device::{Device, Timer};
use crate::engine::session::{Failure, Listener, Run, Session};
use crate::engine::stop::Policy;
use crate::formats::byte_source::{ByteSource, SLICE_BYTES};
use crate::formats::gguf::HeaderReader;
use crate::record::model::{Allocation, ModelFacts, ModelRun};
use crate::record::{Record, RunKind};
use crate::report::Report;

/// Slices grow to this, so that a long header takes few requests and little is read past its end.
const LARGEST_SLICE_BYTES: u64 = 4 * SLICE_BYTES;
/// A token's time is a sum of many cases, whose errors mostly cancel, so each takes few and short samples.
const POLICY: Policy = Policy { most_samples: 5, steps: 30.0, ..Policy::QUICK };

/// Reads a file up to the end of its header.
pub(crate) async fn read_file(name: &str, file: &impl ByteSource) -> Result<ModelFile> {
    let mut slice = file.read(0, SLICE_BYTES).await?;
    // A server tells the size with its first answer.
    let mut reader = HeaderReader::new(file.size());
    let mut offset = 0;
    loop {
        offset += slice.len() as u64;
        match reader.push(&slice)? {
            Some(header) => return ModelFile::of(name, &header, file.size()),
            None if slice.is_empty() => return Err(reader.cut_off()),
            None => slice = file.read(offset, offset.clamp(SLICE_BYTES, LARGEST_SLICE_BYTES)).await?,
        }
    }
}

/// The report of what headers say, with nothing measured.
pub(crate) fn inspect(models: ModelRun, date_ms: f64) -> Report {
    Report::new(Record {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        kind: RunKind::Model,
        created_at: date_ms,
        complete: true,
        model: Some(models),
        ..Record::default()
    })
}

impl<D: Device> Session<D> {
    pub async fn profile_model(
        &mut self,
        headers: Vec<ModelFacts>,
        request: &ModelRequest,
        observer: &dyn Listener,
    ) -> Result<Report, Failure> {
        let models = ModelRun { on_device: true, ..request.about(headers)? };
        let mut run = self.begin(RunKind::Model, POLICY, observer);
        (run.record.model, run.most_variants) = (Some(models.clone()), model::VARIANTS);
        let outcome = run.models(&models, request).await;
        run.finish(outcome)
    }
}

impl<D: Device> Run<'_, D> {
    async fn models(&mut self, models: &ModelRun, request: &ModelRequest) -> Result<()> {
        let scale = self.prepare().await?;
        let (mut steps, mut cases) = (model::roofs(), Vec::new());
        for (label, case) in model::cases(models, &scale)? {
            let case = Rc::new(case);
            steps.push(model::step(label, case.clone()));
            cases.push(case);
        }
        self.take(steps, request.only.as_deref()).await?;

        for (facts, index) in models.headers.iter().zip(0..) {
            let bytes = trial::checked_size(models, facts, scale.environment.software);
            if request.trial_allocation {
                match self.allocate(index, bytes.clone()).await {
                    Err(error) if !error.is_fatal() => {
                        self.skip(&format!("model/{index}/allocation"), &error)
                    }
                    outcome => outcome?,
                }
            }
            if request.trial_run {
                let id = format!("model/{index}/token");
                match bytes.and_then(|_| trial::sequence(id.clone(), facts, &cases, &self.record)) {
                    Ok(case) => {
                        let label = format!("A whole token of {}", facts.name);
                        self.take(vec![model::step(label, Rc::new(case))], None).await?;
                    }
                    Err(error) => self.skip(&id, &error),
                }
            }
        }
        Ok(())
    }

    /// Running out of memory is the trial's answer, and no error.
    async fn allocate(&mut self, model: u32, bytes: Result<u64>) -> Result<()> {
        self.observer.proceed()?;
        let device = &mut self.session.sampler.device;
        let held = async {
            device.load(&[&trial::allocation(bytes?)]).await?.into_iter().collect::<Result<()>>()?;
            // Some drivers find the memory only when it is first written.
            device.run(&[], Timer::OneWait).await
        };
        let outcome = held.await;
        device.unload();
        let succeeded = match outcome {
            Err(error) if error.code != ErrorCode::OutOfMemory => return Err(error),
            outcome => outcome.is_ok(),
        };
        self.record.model.iter_mut().for_each(|run| run.allocations.push(Allocation { model, succeeded }));
        Ok(())
    }
}
