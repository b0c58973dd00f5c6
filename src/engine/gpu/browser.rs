//! What the engine needs of the browser beyond wgpu, as typed bindings.
//!
//! Everything but WebGPU comes from `web-sys`. Its WebGPU types need a `--cfg` flag that every crate which
//! depends on this one would have to set, so the few that are needed are declared here. A getter gives an
//! `Option` where some browser lacks the property.

use js_sys::{Array, Object, Promise};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Performance, Window, WorkerGlobalScope};

#[wasm_bindgen]
extern "C" {
    /// The `navigator` of a window or of a worker.
    type NavigatorGpu;
    #[wasm_bindgen(method, getter)]
    fn gpu(this: &NavigatorGpu) -> Option<GpuApi>;
    #[wasm_bindgen(method, getter, js_name = deviceMemory)]
    fn device_memory(this: &NavigatorGpu) -> Option<f64>;

    #[wasm_bindgen(extends = Object)]
    pub(super) type GpuApi;
    #[wasm_bindgen(method, catch, js_name = requestAdapter)]
    pub fn request_adapter(this: &GpuApi, options: &JsValue) -> Result<Promise, JsValue>;
    #[wasm_bindgen(method, getter, js_name = wgslLanguageFeatures)]
    pub fn wgsl_language_features(this: &GpuApi) -> Option<Object>;

    #[wasm_bindgen(extends = Object)]
    pub(super) type GpuAdapter;
    #[wasm_bindgen(method, catch, js_name = requestDevice)]
    pub fn request_device(this: &GpuAdapter, descriptor: &JsValue) -> Result<Promise, JsValue>;
    #[wasm_bindgen(method, getter)]
    pub fn features(this: &GpuAdapter) -> Object;
    #[wasm_bindgen(method, getter)]
    pub fn limits(this: &GpuAdapter) -> Object;
    #[wasm_bindgen(method, getter)]
    pub fn info(this: &GpuAdapter) -> Option<GpuAdapterInfo>;
    /// Older browsers have this here, and newer ones in `info`.
    #[wasm_bindgen(method, getter, js_name = isFallbackAdapter)]
    pub fn is_fallback_adapter(this: &GpuAdapter) -> Option<bool>;

    pub(super) type GpuAdapterInfo;
    #[wasm_bindgen(method, getter)]
    pub fn vendor(this: &GpuAdapterInfo) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    pub fn architecture(this: &GpuAdapterInfo) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    pub fn device(this: &GpuAdapterInfo) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    pub fn description(this: &GpuAdapterInfo) -> Option<String>;
    #[wasm_bindgen(method, getter, js_name = isFallbackAdapter)]
    pub fn is_fallback_adapter(this: &GpuAdapterInfo) -> Option<bool>;
    #[wasm_bindgen(method, getter, js_name = subgroupMinSize)]
    pub fn subgroup_min_size(this: &GpuAdapterInfo) -> Option<u32>;
    #[wasm_bindgen(method, getter, js_name = subgroupMaxSize)]
    pub fn subgroup_max_size(this: &GpuAdapterInfo) -> Option<u32>;
    #[wasm_bindgen(method, getter, js_name = subgroupMatrixConfigs)]
    pub fn subgroup_matrix_configs(this: &GpuAdapterInfo) -> Option<Vec<GpuMatrixConfig>>;

    pub(super) type GpuMatrixConfig;
    #[wasm_bindgen(method, getter, js_name = componentType)]
    pub fn component_type(this: &GpuMatrixConfig) -> Option<String>;
    #[wasm_bindgen(method, getter, js_name = resultComponentType)]
    pub fn result_component_type(this: &GpuMatrixConfig) -> Option<String>;
    #[wasm_bindgen(method, getter, js_name = M)]
    pub fn m(this: &GpuMatrixConfig) -> Option<u32>;
    #[wasm_bindgen(method, getter, js_name = N)]
    pub fn n(this: &GpuMatrixConfig) -> Option<u32>;
    #[wasm_bindgen(method, getter, js_name = K)]
    pub fn k(this: &GpuMatrixConfig) -> Option<u32>;

    /// The calls of a device whose descriptors wgpu's own copy of the `web-sys` types keeps private.
    #[wasm_bindgen(extends = Object)]
    #[derive(Clone)]
    pub(super) type BrowserDevice;
    #[wasm_bindgen(method, catch, js_name = createComputePipelineAsync)]
    pub fn create_compute_pipeline_async(
        this: &BrowserDevice,
        descriptor: &JsValue,
    ) -> Result<Promise, JsValue>;
    #[wasm_bindgen(method, catch, js_name = createShaderModule)]
    pub fn create_shader_module(
        this: &BrowserDevice,
        descriptor: &JsValue,
    ) -> Result<GpuShaderModule, JsValue>;

    pub(super) type GpuShaderModule;
    #[wasm_bindgen(method, catch, js_name = getCompilationInfo)]
    pub fn compilation_info(this: &GpuShaderModule) -> Result<Promise, JsValue>;

    pub(super) type GpuCompilationInfo;
    #[wasm_bindgen(method, getter)]
    pub fn messages(this: &GpuCompilationInfo) -> Vec<GpuCompilationMessage>;

    pub(super) type GpuCompilationMessage;
    #[wasm_bindgen(method, getter, js_name = type)]
    pub fn kind(this: &GpuCompilationMessage) -> String;
    #[wasm_bindgen(method, getter)]
    pub fn message(this: &GpuCompilationMessage) -> String;
    #[wasm_bindgen(method, getter, js_name = lineNum)]
    pub fn line(this: &GpuCompilationMessage) -> u32;
    #[wasm_bindgen(method, getter, js_name = linePos)]
    pub fn column(this: &GpuCompilationMessage) -> u32;
    #[wasm_bindgen(method, getter)]
    pub fn length(this: &GpuCompilationMessage) -> u32;
}

/// What a window and a worker both offer.
pub(super) struct GlobalScope {
    pub gpu: GpuApi,
    pub performance: Performance,
    pub user_agent: String,
    pub system_memory_gib: Option<f64>,
}

impl GlobalScope {
    /// `None` without WebGPU, and anywhere but in a window or a worker, where wgpu would panic.
    pub fn current() -> Option<Self> {
        let (navigator, performance, user_agent): (NavigatorGpu, _, _) = match js_sys::global()
            .dyn_into::<Window>()
        {
            Ok(window) => {
                (window.navigator().unchecked_into(), window.performance(), window.navigator().user_agent())
            }
            Err(global) => {
                let worker = global.dyn_into::<WorkerGlobalScope>().ok()?;
                (worker.navigator().unchecked_into(), worker.performance(), worker.navigator().user_agent())
            }
        };
        Some(Self {
            gpu: navigator.gpu()?,
            performance: performance?,
            user_agent: user_agent.unwrap_or_default(),
            system_memory_gib: navigator.device_memory().filter(|gib| gib.is_finite() && *gib > 0.0),
        })
    }
}

/// Whether this is a window whose tab is out of sight. A worker cannot tell.
pub(crate) fn tab_is_hidden() -> bool {
    web_sys::window().and_then(|window| window.document()).is_some_and(|document| document.hidden())
}

/// The device behind wgpu's handle.
pub(super) fn browser_device(device: &wgpu::Device) -> BrowserDevice {
    device.as_webgpu().map(JsValue::from).unwrap_or_default().unchecked_into()
}

/// The names in a set of features.
pub(super) fn names_in(set: &JsValue) -> Vec<String> {
    Array::from(set).iter().filter_map(|name| name.as_string()).collect()
}

/// A descriptor as the plain object that the browser takes.
pub(super) fn descriptor(fields: &impl serde::Serialize) -> JsValue {
    let serializer = serde_wasm_bindgen::Serializer::json_compatible();
    fields.serialize(&serializer).expect("a descriptor holds only text and floats")
}

/// Follows a call's promise from now on. The future gives its value, or the message of what the call threw.
pub(super) fn settled<T: JsCast>(
    call: Result<Promise, JsValue>,
) -> impl Future<Output = Result<T, String>> + use<T> {
    let pending = call.map(|promise| JsFuture::from(Promise::resolve(&JsValue::from(promise))));
    async move {
        let message = |thrown: JsValue| match thrown.dyn_into::<js_sys::Error>() {
            Ok(error) => error.message().into(),
            Err(other) => other.as_string().unwrap_or_default(),
        };
        async { pending?.await }.await.map(JsCast::unchecked_into).map_err(message)
    }
}
