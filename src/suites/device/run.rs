//! The calls that a profiler offers.

use std::rc::Rc;

use super::options::{DeviceRequest, Preset};
use super::plan as device;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::units::{Bytes, GIB};
use crate::engine::device::Device;
use crate::engine::scale::LIKELY_VARIANTS;
use crate::engine::session::{Failure, Listener, Session};
use crate::engine::stop::Policy;
use crate::record::{CheckStatus, RunKind};
use crate::report::Report;
use crate::suites::quant::options::QuantRequest;
use crate::suites::quant::plan as quant;
use crate::suites::quant::plan::WeightSource;

/// The data, and its copy on the way back, must both fit in wasm's 4 GiB.
const MOST_TRANSFER_BYTES: u64 = GIB;

impl<D: Device> Session<D> {
    pub async fn profile_device(
        &mut self,
        request: &DeviceRequest,
        observer: &dyn Listener,
    ) -> Result<Report, Failure> {
        let mut run = self.begin(RunKind::Device, Policy::FULL, observer);
        if request.preset == Preset::Quick {
            (run.policy, run.most_variants) = (Policy::QUICK, LIKELY_VARIANTS);
        }
        let work = async {
            let scale = run.prepare().await?;
            let steps = device::steps(request.preset, &scale);
            #[cfg(target_arch = "wasm32")]
            let steps = steps.into_iter().chain([super::cpu_baseline::step()]).collect();
            run.take(steps, request.only.as_deref()).await
        };
        let outcome = work.await;
        run.finish(outcome)
    }

    pub async fn profile_quant(
        &mut self,
        request: &QuantRequest,
        source: Option<Rc<WeightSource>>,
        observer: &dyn Listener,
    ) -> Result<Report, Failure> {
        let (formats, mut shapes) = request.checked(source.as_ref().and_then(|source| source.row_length))?;
        let mut run = self.begin(RunKind::Quant, Policy::QUICK, observer);
        run.record.error_budget = request.error_budget;
        let work = async {
            let scale = run.prepare().await?;
            if shapes.is_empty() {
                shapes.push(scale.shape());
            }
            let mut steps = crate::roofline::plan::roofs(&scale);
            steps.extend(quant::steps(
                &formats,
                &shapes,
                source.unwrap_or_else(WeightSource::synthetic),
                true,
            ));
            run.take(steps, request.only.as_deref()).await
        };
        let outcome = work.await;
        run.finish(outcome)
    }

    /// The rate of moving `bytes` to the GPU and back, in GB/s.
    pub async fn round_trip_gbps(&mut self, bytes: u64, observer: &dyn Listener) -> Result<f64, Failure> {
        let most = MOST_TRANSFER_BYTES.min(self.sampler.device.environment().limits.max_buffer_size);
        if !(1..=most).contains(&bytes) {
            return Err(Error::bad_input(format!(
                "A transfer must be from 1 byte to {} on this device, and not {bytes} bytes.",
                Bytes(most)
            ))
            .into());
        }
        let mut run = self.begin(RunKind::Device, Policy::QUICK, observer);
        let work = async {
            run.prepare().await?;
            run.take(vec![device::transfers(bytes)], None).await
        };
        let outcome = work.await;
        let record = run.finish(outcome)?.record;
        if let Some(skip) = record.skipped.first() {
            return Err(Error::new(skip.code, skip.message.clone()).into());
        }
        if record.measurements.iter().any(|each| each.best.check.status == CheckStatus::Failed) {
            return Err(Error::new(ErrorCode::WrongOutput, "The data came back from the GPU changed.").into());
        }
        Ok(2.0 * bytes as f64 / record.measurements.iter().filter_map(|each| each.median_ns()).sum::<f64>())
    }
}
