//! The handle to a browser's GPU.

use futures::lock::{Mutex, MutexGuard};

use crate::base::error::{Error, Result};
use crate::engine::device::Observer;
use crate::engine::gpu::Gpu;
use crate::engine::session::{Listener, Progress, Session};
use crate::report::Report;
use crate::suites::device::options::{DeviceRequest, Preset};
use crate::suites::quant::options::QuantRequest;

/// An open GPU device. Calls on it that overlap take turns, and dropping it frees everything.
pub struct Context {
    session: Mutex<Session<Gpu>>,
}

pub(crate) type Turn<'a> = MutexGuard<'a, Session<Gpu>>;

impl Context {
    /// Opens the browser's GPU.
    ///
    /// # Errors
    /// [`ErrorCode::NoWebgpu`](crate::ErrorCode) where there is none.
    pub async fn new() -> Result<Self, Error> {
        Ok(Self { session: Mutex::new(Session::new(Gpu::open().await?)) })
    }

    /// Waits for the calls before this one. After a loss, it opens a new device.
    pub(crate) async fn turn(&self) -> Result<Turn<'_>> {
        let mut session = self.session.lock().await;
        if session.sampler.device.is_lost() {
            *session = Session::new(Gpu::open().await?);
        }
        Ok(session)
    }

    /// Measures the device's roofs, costs and kernels.
    ///
    /// # Errors
    /// When the device is lost.
    pub async fn profile_device(&self, preset: Preset) -> Result<Report, Error> {
        let request = DeviceRequest { preset, only: None };
        self.turn().await?.profile_device(&request, &Unwatched).await.map_err(|failure| failure.error)
    }

    /// Measures weight formats, named as in `"Q4_K"`, on a product of `[M, N, K]`.
    ///
    /// # Errors
    /// For an unknown format, for a K that does not divide into its blocks, and when the device is lost.
    pub async fn profile_quant(&self, formats: &[&str], dimensions: [u32; 3]) -> Result<Report, Error> {
        let formats = Some(formats.iter().map(|&name| name.to_owned()).collect());
        let request = QuantRequest { formats, dimensions: Some(dimensions), ..QuantRequest::default() };
        self.turn().await?.profile_quant(&request, None, &Unwatched).await.map_err(|failure| failure.error)
    }

    pub(crate) async fn round_trip_gbps(&self, bytes: u64) -> Result<f64> {
        self.turn().await?.round_trip_gbps(bytes, &Unwatched).await.map_err(|failure| failure.error)
    }
}

/// A caller that only waits for the end.
pub(crate) struct Unwatched;

impl Observer for Unwatched {
    fn proceed(&self) -> Result<()> {
        Ok(())
    }

    fn hidden(&self) -> bool {
        let document = js_sys::Reflect::get(&js_sys::global(), &"document".into());
        document
            .and_then(|document| js_sys::Reflect::get(&document, &"hidden".into()))
            .is_ok_and(|hidden| hidden.is_truthy())
    }
}

impl Listener for Unwatched {
    fn advance(&self, _: &dyn Fn() -> Progress) {}

    fn date_ms(&self) -> f64 {
        js_sys::Date::now()
    }
}
