//! The calls that both modules have: opening the GPU, and profiling the device and weight formats.

use wasm_bindgen::prelude::*;

use super::{Thrown, from_js, to_js};
use crate::api::{Context, MemoryBandwidthProfiler, QuantOptions, QuantWeights, RunControl, TensorRows};

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = "
export interface Caller { cancelled(): boolean; hidden(): boolean; readonly listening: boolean; readonly memoryBudgetBytes?: number; progress(progress: unknown): void }
export interface GivenWeights { values: Float32Array; name?: string; rows?: number; rowLength?: number; format?: string; gguf?: boolean }";

#[wasm_bindgen]
extern "C" {
    /// The package's side of a run. None of its methods throws.
    #[wasm_bindgen(typescript_type = "Caller")]
    pub type Caller;
    #[wasm_bindgen(method)]
    fn cancelled(this: &Caller) -> bool;
    #[wasm_bindgen(method)]
    fn hidden(this: &Caller) -> bool;
    #[wasm_bindgen(method, getter)]
    fn listening(this: &Caller) -> bool;
    #[wasm_bindgen(method, getter, js_name = memoryBudgetBytes)]
    fn memory_budget_bytes(this: &Caller) -> Option<f64>;
    #[wasm_bindgen(method)]
    fn progress(this: &Caller, progress: JsValue);

    /// Rows of weights, with the name and shape of their tensor if they came from a file.
    #[wasm_bindgen(typescript_type = "GivenWeights")]
    pub type GivenWeights;
    #[wasm_bindgen(method, getter)]
    fn values(this: &GivenWeights) -> Vec<f32>;
    #[wasm_bindgen(method, getter)]
    fn name(this: &GivenWeights) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn rows(this: &GivenWeights) -> f64;
    #[wasm_bindgen(method, getter, js_name = rowLength)]
    fn row_length(this: &GivenWeights) -> f64;
    #[wasm_bindgen(method, getter)]
    fn format(this: &GivenWeights) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn gguf(this: &GivenWeights) -> Option<bool>;
}

impl Caller {
    pub(super) fn control(&self) -> RunControl<'_> {
        let mut control = RunControl::new().cancel_when(|| self.cancelled()).hidden_when(|| self.hidden());
        if let Some(bytes) = self.memory_budget_bytes() {
            control = control.memory_budget_bytes(bytes as u64);
        }
        // Each report of progress analyses the whole record, so none is made unless it is wanted.
        if self.listening() {
            control.on_progress(|progress| self.progress(to_js(progress)))
        } else {
            control
        }
    }
}

impl From<GivenWeights> for QuantWeights {
    fn from(given: GivenWeights) -> Self {
        let Some(name) = given.name() else { return Self::Rows(given.values()) };
        let (rows, row_length) = (given.rows() as u64, given.row_length() as u64);
        let (format, gguf) = (given.format().unwrap_or_default(), given.gguf().unwrap_or_default());
        Self::Tensor(TensorRows { name, rows, row_length, format, gguf, values: given.values() })
    }
}

#[wasm_bindgen]
pub struct Engine(pub(super) Context);

#[wasm_bindgen]
impl Engine {
    pub async fn open() -> Result<Engine, Thrown> {
        Ok(Self(Context::new().await?))
    }

    pub async fn environment(&self) -> Result<JsValue, Thrown> {
        Ok(to_js(&self.0.environment().await?))
    }

    /// The roofs, for the whole module's engine to take over from the small one's.
    #[wasm_bindgen(js_name = measuredRoofs)]
    pub async fn measured_roofs(&self) -> Result<JsValue, Thrown> {
        Ok(to_js(&self.0.measured_roofs().await?))
    }

    #[cfg(feature = "js-api")]
    #[wasm_bindgen(js_name = reuseRoofs)]
    pub async fn reuse_roofs(&self, roofs: JsValue) -> Result<bool, Thrown> {
        Ok(self.0.reuse_roofs(from_js(roofs)?).await?)
    }

    #[wasm_bindgen(js_name = profileDevice)]
    pub async fn profile_device(&self, options: JsValue, caller: Caller) -> Result<JsValue, Thrown> {
        Ok(to_js(&self.0.profile_device_with(&from_js(options)?, caller.control()).await?))
    }

    #[wasm_bindgen(js_name = profileQuant)]
    pub async fn profile_quant(
        &self,
        options: JsValue,
        weights: Option<GivenWeights>,
        caller: Caller,
    ) -> Result<JsValue, Thrown> {
        let options =
            QuantOptions { weights: weights.map(Into::into).unwrap_or_default(), ..from_js(options)? };
        Ok(to_js(&self.0.profile_quant_with(&options, caller.control()).await?))
    }

    #[wasm_bindgen(js_name = measureBandwidth)]
    pub async fn measure_bandwidth(&self, bytes: f64, caller: Caller) -> Result<f64, Thrown> {
        Ok(MemoryBandwidthProfiler::new().measure_bytes(&self.0, bytes as u64, caller.control()).await?)
    }
}
