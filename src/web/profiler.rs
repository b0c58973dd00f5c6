//! The calls that need a GPU.

use wasm_bindgen::prelude::*;

use super::{Thrown, json};
use crate::api::context::Context;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json;
use crate::engine::device::{Device, Observer};
use crate::engine::session::{Listener, Progress};
use crate::suites::device::options::DeviceRequest;
use crate::suites::quant::options::QuantRequest;
use crate::suites::quant::plan::WeightSource;

#[wasm_bindgen(typescript_custom_section)]
const CALLER: &str = "export interface Caller { cancelled(): boolean; hidden(): boolean; readonly listening: boolean; progress(json: string): void }";

#[wasm_bindgen]
extern "C" {
    /// The package's side of a run. None of its methods throws.
    #[wasm_bindgen(typescript_type = "Caller")]
    pub type Caller;

    #[wasm_bindgen(method)]
    fn cancelled(this: &Caller) -> bool;

    #[wasm_bindgen(method, js_name = hidden)]
    fn is_hidden(this: &Caller) -> bool;

    #[wasm_bindgen(method, getter)]
    fn listening(this: &Caller) -> bool;

    #[wasm_bindgen(method)]
    fn progress(this: &Caller, json: &str);
}

impl Observer for Caller {
    fn proceed(&self) -> Result<()> {
        if self.cancelled() {
            Err(Error::new(ErrorCode::Cancelled, "The run was cancelled."))
        } else {
            Ok(())
        }
    }

    fn hidden(&self) -> bool {
        self.is_hidden()
    }
}

impl Listener for Caller {
    fn advance(&self, progress: &dyn Fn() -> Progress) {
        if self.listening() {
            self.progress(&json(&progress()));
        }
    }

    fn date_ms(&self) -> f64 {
        js_sys::Date::now()
    }
}

#[wasm_bindgen]
pub struct Engine(pub(super) Context);

#[wasm_bindgen]
impl Engine {
    pub async fn open() -> Result<Engine, Thrown> {
        Ok(Self(Context::new().await?))
    }

    pub async fn environment(&self) -> Result<String, Thrown> {
        Ok(json(self.0.turn().await?.sampler.device.environment()))
    }

    /// What it knows of the device, for the engine that takes over from it.
    pub async fn known(&self) -> Result<String, Thrown> {
        Ok(json(&self.0.turn().await?.kept))
    }

    /// Takes what the small module's engine knew, so that the roofs are not measured again.
    #[cfg(feature = "js-api")]
    pub async fn learn(&self, known: String) -> Result<(), Thrown> {
        self.0.turn().await?.kept = json::options(&known)?;
        Ok(())
    }

    #[wasm_bindgen(js_name = profileDevice)]
    pub async fn profile_device(&self, options: String, caller: Caller) -> Result<String, Thrown> {
        let request: DeviceRequest = json::options(&options)?;
        Ok(self.0.turn().await?.profile_device(&request, &caller).await?.to_json())
    }

    /// `weights` come from `source`, in rows of `row_length` where that is not the shape's K.
    #[wasm_bindgen(js_name = profileQuant)]
    pub async fn profile_quant(
        &self,
        options: String,
        weights: Option<Vec<f32>>,
        source: String,
        row_length: Option<u32>,
        caller: Caller,
    ) -> Result<String, Thrown> {
        let request: QuantRequest = json::options(&options)?;
        let row_length = row_length.or(request.dimensions.map(|[_, _, k]| k));
        let source = weights.map(|values| WeightSource::given(&source, &values, row_length)).transpose()?;
        Ok(self.0.turn().await?.profile_quant(&request, source, &caller).await?.to_json())
    }

    #[wasm_bindgen(js_name = measureBandwidth)]
    pub async fn measure_bandwidth(&self, bytes: f64, caller: Caller) -> Result<f64, Thrown> {
        Ok(self.0.turn().await?.round_trip_gbps(bytes as u64, &caller).await?)
    }
}
