//! The handle to a browser's GPU, and the one path that every run takes.

use futures::lock::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use super::control::ControlObserver;
use super::{
    DeviceOptions, Environment, Error, KernelOptions, KernelSpec, MemoryBandwidthProfiler, ModelOptions,
    ModelSet, Preset, QuantOptions, Report, RunControl, RunError, TuneOptions,
};
use crate::engine::PlatformDevice;
use crate::engine::device::Device;
use crate::engine::run::Run;
use crate::engine::session::Session;
use crate::record::sustained::SustainedPoint;
use crate::record::{Measurement, Record, RunKind};
use crate::suites::{device, kernel, model, quant};

/// An open GPU device. Calls on it that overlap take turns, and dropping it frees everything.
///
/// ```no_run
/// # async fn example() -> Result<(), ridgepoint::Error> {
/// let context = ridgepoint::Context::new().await?;
/// let report = context.profile_device(ridgepoint::Preset::Quick).await?;
/// println!("{}", report.tables().to_text());
/// # Ok(()) }
/// ```
pub struct Context {
    session: Mutex<Session<PlatformDevice>>,
}

/// The roofs that a [`Context`] has measured, for another context on the same device to reuse.
///
/// ```no_run
/// # async fn example(old: ridgepoint::Context) -> Result<(), ridgepoint::Error> {
/// let new = ridgepoint::Context::new().await?;
/// new.reuse_roofs(old.measured_roofs().await?).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MeasuredRoofs {
    environment: Environment,
    pub(super) measurements: Vec<Measurement>,
    #[serde(default)]
    sustained: Vec<SustainedPoint>,
}

impl Context {
    /// Opens the browser's GPU.
    ///
    /// # Errors
    /// [`ErrorCode::NoWebgpu`](crate::ErrorCode::NoWebgpu) where there is none, and on any target but `wasm32`.
    pub async fn new() -> Result<Self, Error> {
        Ok(Self::on(PlatformDevice::open().await?))
    }

    pub(crate) fn on(device: PlatformDevice) -> Self {
        Self { session: Mutex::new(Session::new(device)) }
    }

    /// Lets a test look at the simulated device between runs, or change it.
    #[cfg(all(test, not(target_arch = "wasm32")))]
    pub(crate) fn simulated<T>(&self, look: impl FnOnce(&mut PlatformDevice) -> T) -> T {
        look(&mut self.session.try_lock().expect("no run is under way").sampler.device)
    }

    /// Waits for the calls before this one. After a loss, it opens a new device.
    async fn turn(&self) -> Result<MutexGuard<'_, Session<PlatformDevice>>, Error> {
        let mut session = self.session.lock().await;
        if session.sampler.device.is_lost() {
            *session = Session::new(PlatformDevice::open().await?);
        }
        Ok(session)
    }

    /// Every run goes this way: it waits for its turn, a suite fills a record, and `analyse` makes the report.
    async fn run(
        &self,
        kind: RunKind,
        analyse: fn(Record) -> Report,
        control: RunControl<'_>,
        suite: impl AsyncFnOnce(&mut Run<PlatformDevice>) -> Result<(), Error>,
    ) -> Result<Report, RunError> {
        let observer = ControlObserver { control, analyse };
        let (record, outcome) = self.turn().await?.run(kind, &observer, suite).await;
        match outcome {
            Ok(()) => Ok(analyse(record)),
            Err(error) => {
                Err(RunError { report: error.is_fatal().then(|| Box::new(analyse(record))), error })
            }
        }
    }

    /// The browser and the adapter that this context measures.
    ///
    /// # Errors
    /// When the device was lost and no new one can be opened.
    pub async fn environment(&self) -> Result<Environment, Error> {
        Ok(self.turn().await?.sampler.device.environment().clone())
    }

    /// Measures the device's roofs, costs and kernels. It is short for [`Context::profile_device_with`].
    ///
    /// # Errors
    /// When the device is lost.
    pub async fn profile_device(&self, preset: Preset) -> Result<Report, Error> {
        Ok(self
            .profile_device_with(&DeviceOptions { preset, ..Default::default() }, RunControl::new())
            .await?)
    }

    /// Measures the device's roofs, costs and kernels.
    ///
    /// # Errors
    /// When `only` matches no case, the run is cancelled, or the device is lost.
    pub async fn profile_device_with(
        &self,
        options: &DeviceOptions,
        control: RunControl<'_>,
    ) -> Result<Report, RunError> {
        self.run(RunKind::Device, Report::of_built_in_cases, control, async |run| {
            device::run::profile(run, options).await
        })
        .await
    }

    /// Measures weight formats, named as in `"Q4_K"`, on a product of `[M, N, K]`. It is short for
    /// [`Context::profile_quant_with`].
    ///
    /// # Errors
    /// For an unknown format, for a K that does not divide into its blocks, and when the device is lost.
    pub async fn profile_quant(&self, formats: &[&str], dimensions: [u32; 3]) -> Result<Report, Error> {
        let formats = Some(formats.iter().map(|&name| name.to_owned()).collect());
        let options = QuantOptions { formats, dimensions: Some(dimensions), ..QuantOptions::default() };
        Ok(self.profile_quant_with(&options, RunControl::new()).await?)
    }

    /// Measures the speed, size and error of weight formats.
    ///
    /// # Errors
    /// When the options cannot be used, the run is cancelled, or the device is lost.
    pub async fn profile_quant_with(
        &self,
        options: &QuantOptions,
        control: RunControl<'_>,
    ) -> Result<Report, RunError> {
        self.run(RunKind::Quant, Report::of_built_in_cases, control, async |run| {
            quant::run::profile(run, options).await
        })
        .await
    }

    /// Checks a kernel's output, times it with a cold and a warm cache, and says what limits it.
    /// A kernel whose output is wrong is no error: its report has no verdict, and a warning says why.
    ///
    /// # Errors
    /// When the shader does not compile, the spec does not fit it, one launch would take too long, the run is
    /// cancelled, or the device is lost.
    pub async fn profile_kernel(
        &self,
        spec: &KernelSpec,
        options: &KernelOptions,
        control: RunControl<'_>,
    ) -> Result<Report, RunError> {
        self.run(RunKind::Kernel, Report::new, control, async |run| {
            kernel::run::profile(run, spec, options).await
        })
        .await
    }

    /// Tries every setting of a spec's `sweep`, and ranks those that are right.
    ///
    /// # Errors
    /// As for [`Context::profile_kernel`], and when no setting can run.
    pub async fn tune(
        &self,
        spec: &KernelSpec,
        options: &TuneOptions,
        control: RunControl<'_>,
    ) -> Result<Report, RunError> {
        self.run(RunKind::Tune, Report::new, control, async |run| {
            kernel::tune::sweep(run, spec, options).await
        })
        .await
    }

    /// Finds whether models fit this device, and how fast they can run on it.
    ///
    /// # Errors
    /// When the options cannot be used, the run is cancelled, or the device is lost.
    pub async fn profile_model(
        &self,
        models: &ModelSet,
        options: &ModelOptions,
        control: RunControl<'_>,
    ) -> Result<Report, RunError> {
        self.run(RunKind::Model, Report::new, control, async |run| {
            model::run::profile(run, models, options).await
        })
        .await
    }

    /// The roofs that whole runs have measured with the tab in view. Later runs reuse them for ten minutes.
    ///
    /// # Errors
    /// When the device was lost and no new one can be opened.
    pub async fn measured_roofs(&self) -> Result<MeasuredRoofs, Error> {
        let session = self.turn().await?;
        let environment = session.sampler.device.environment().clone();
        Ok(MeasuredRoofs {
            environment,
            measurements: session.roofs.clone(),
            sustained: session.sustained.clone(),
        })
    }

    /// Takes another context's roofs as its own, and tells whether it did. Those of another device are left.
    ///
    /// # Errors
    /// When the device was lost and no new one can be opened.
    pub async fn reuse_roofs(&self, roofs: MeasuredRoofs) -> Result<bool, Error> {
        let mut session = self.turn().await?;
        let same_device = *session.sampler.device.environment() == roofs.environment;
        if same_device {
            session.roofs = roofs.measurements;
            session.sustained = roofs.sustained;
        }
        Ok(same_device)
    }
}

impl MemoryBandwidthProfiler {
    /// Moves `transfer_size` elements of `T` to the GPU and back, checks what arrives, and gives
    /// 2 × bytes / (upload time + download time) in GB/s.
    ///
    /// # Errors
    /// For no bytes, for more than 1 GiB or than the device allows, and when the device is lost.
    pub async fn measure_bandwidth<T>(
        &mut self,
        context: &Context,
        transfer_size: usize,
    ) -> Result<f64, Error> {
        let bytes = (transfer_size as u64).saturating_mul(size_of::<T>() as u64);
        Ok(self.measure_bytes(context, bytes, RunControl::new()).await?)
    }

    /// Does the same for a size in bytes, in a run that can be followed and cancelled.
    ///
    /// # Errors
    /// As for [`MemoryBandwidthProfiler::measure_bandwidth`], and when the run is cancelled.
    pub async fn measure_bytes(
        &mut self,
        context: &Context,
        bytes: u64,
        control: RunControl<'_>,
    ) -> Result<f64, RunError> {
        let report = context
            .run(RunKind::Device, Report::of_built_in_cases, control, async |run| {
                device::run::round_trip(run, bytes).await
            })
            .await?;
        let untimed =
            || Error::new(super::ErrorCode::Untimeable, "The transfer was too quick for the clock.");
        Ok(self.add_transfers(&report.record).ok_or_else(untimed)?)
    }
}
