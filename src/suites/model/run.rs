//! The run of a model profile: its products, its attention, and the trials that were asked for.

use std::rc::Rc;

use super::read::ModelSet;
use super::{ModelOptions, plan, trial};
use crate::base::error::{ErrorCode, Result};
use crate::engine::device::{Device, Timer};
use crate::engine::run::Run;
use crate::engine::stop::Policy;
use crate::record::model::{Allocation, ModelRun};
use crate::record::{Record, RunKind};

/// A token's time is a sum of many cases, whose errors mostly cancel, so each takes few and short samples.
const POLICY: Policy = Policy { most_samples: 5, steps: 30.0, ..Policy::QUICK };

/// The record of what the headers say, with nothing measured.
pub(crate) fn inspect(models: &ModelSet, options: &ModelOptions) -> Result<Record> {
    let model = Some(options.about(models.headers.clone())?);
    Ok(Record { complete: true, model, ..Record::begun(RunKind::Model) })
}

pub(crate) async fn profile(
    run: &mut Run<'_, impl Device>,
    models: &ModelSet,
    options: &ModelOptions,
) -> Result<()> {
    let models = ModelRun { on_device: true, ..options.about(models.headers.clone())? };
    (run.record.model, run.policy, run.most_variants) = (Some(models.clone()), POLICY, plan::VARIANTS);
    run.record.sustained = run.session.sustained.clone();
    let scale = run.prepare().await?;
    let (mut steps, mut cases) = (plan::roofs(), Vec::new());
    for (label, case) in plan::cases(&models, &scale)? {
        let case = Rc::new(case);
        steps.push(plan::step(label, case.clone()));
        cases.push(case);
    }
    run.take_matching(steps, options.only.as_deref()).await?;

    for (facts, index) in models.headers.iter().zip(0..) {
        let bytes = trial::checked_size(&models, facts, scale.environment.software);
        if options.trial_allocation {
            match try_allocation(run, index, bytes.clone()).await {
                Err(error) if !error.is_fatal() => run.skip(&format!("model/{index}/allocation"), &error),
                outcome => outcome?,
            }
        }
        if options.trial_run {
            let id = format!("model/{index}/token");
            match bytes.and_then(|_| trial::sequence(id.clone(), facts, &cases, &run.record)) {
                Ok(case) => {
                    let label = format!("A whole token of {}", facts.name);
                    run.take_matching(vec![plan::step(label, Rc::new(case))], None).await?;
                }
                Err(error) => run.skip(&id, &error),
            }
        }
    }
    Ok(())
}

/// Records whether the device can hold this much. Running out of memory is the trial's answer, and no error.
async fn try_allocation(run: &mut Run<'_, impl Device>, model: u32, bytes: Result<u64>) -> Result<()> {
    run.observer.proceed()?;
    let allocation = trial::allocation(bytes?);
    // What the run's budget refuses was not tried, which is another answer than that it does not fit.
    run.budget.admit(&[&allocation])?;
    let device = &mut run.session.sampler.device;
    let held = async {
        device.load(&[&allocation]).await?.into_iter().collect::<Result<()>>()?;
        // Some drivers find the memory only when it is first written.
        device.run(&[], Timer::OneWait).await
    };
    let outcome = held.await;
    device.unload();
    let succeeded = match outcome {
        Err(error) if error.code != ErrorCode::OutOfMemory => return Err(error),
        outcome => outcome.is_ok(),
    };
    run.record.model.iter_mut().for_each(|models| models.allocations.push(Allocation { model, succeeded }));
    Ok(())
}
