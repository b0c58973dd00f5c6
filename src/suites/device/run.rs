//! The run of a device profile, and of one transfer to the GPU and back.

use super::options::{DeviceOptions, Preset};
use super::{plan, sustain};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::units::{Bytes, GIB};
use crate::engine::device::Device;
use crate::engine::run::Run;
use crate::engine::scale::LIKELY_VARIANTS;
use crate::engine::stop::Policy;
use crate::record::CheckStatus;

/// The data, and its copy on the way back, must both fit in wasm's 4 GiB.
const MOST_TRANSFER_BYTES: u64 = GIB;

pub(crate) async fn profile(run: &mut Run<'_, impl Device>, options: &DeviceOptions) -> Result<()> {
    options.sustain_seconds.map(sustain::check_seconds).transpose()?;
    match options.preset {
        Preset::Quick => run.most_variants = LIKELY_VARIANTS,
        Preset::Full => run.policy = Policy::FULL,
    }
    let scale = run.prepare().await?;
    let steps = plan::steps(options.preset, &scale);
    #[cfg(target_arch = "wasm32")]
    let steps = steps.into_iter().chain([super::cpu_baseline::step()]).collect();
    run.take_matching(steps, options.only.as_deref()).await?;
    match options.sustain_seconds {
        Some(seconds) => sustain::sustain(run, seconds).await,
        None => Ok(()),
    }
}

/// Takes the step with which a device profile times transfers, at one size. It fails unless both ways were timed.
pub(crate) async fn round_trip(run: &mut Run<'_, impl Device>, bytes: u64) -> Result<()> {
    let most = MOST_TRANSFER_BYTES.min(run.record.environment.limits.max_buffer_size);
    if !(1..=most).contains(&bytes) {
        return Err(Error::bad_input(format!(
            "A transfer must be from 1 byte to {} on this device, and not {bytes} bytes.",
            Bytes(most)
        )));
    }
    run.prepare().await?;
    run.take_matching(vec![plan::transfers(bytes)], None).await?;
    if let Some(skip) = run.record.skipped.first() {
        return Err(Error::new(skip.code, skip.message.clone()));
    }
    if run.record.measurements.iter().any(|each| each.best.check.status == CheckStatus::Failed) {
        return Err(Error::new(ErrorCode::WrongOutput, "The data came back from the GPU changed."));
    }
    Ok(())
}
