//! Every place where wgpu is worked around by patching a browser object, each with its reason.
//!
//! A patch replaces one method of one object for the length of one synchronous call into wgpu, so no other
//! script can see it.

use js_sys::{Array, Object, Promise, Reflect};
use wasm_bindgen::prelude::*;

use super::browser::{BrowserDevice, GpuAdapter, GpuApi, settled};

/// Has wgpu wrap a device that the browser has already opened.
///
/// wgpu cannot adopt a device, and its own request will not do: it names limits that older browsers must
/// reject, and it leaves out features that it has no name for but that a user's shader may need. So its
/// `requestAdapter` and `requestDevice` calls are answered with ours.
pub(super) async fn adopt_device(
    api: &GpuApi,
    adapter: &GpuAdapter,
    device: &JsValue,
) -> Result<(wgpu::Device, wgpu::Queue), String> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let promised = |value: &JsValue| Promise::resolve(value).into();
    let options = wgpu::RequestAdapterOptions::default();
    let (asked, _) =
        with_answer(api, "requestAdapter", promised(adapter), || instance.request_adapter(&options));
    let wrapped = asked.await.map_err(|error| error.to_string())?;
    let descriptor = wgpu::DeviceDescriptor::default();
    let (asked, _) =
        with_answer(adapter, "requestDevice", promised(device), || wrapped.request_device(&descriptor));
    asked.await.map_err(|error| error.to_string())
}

/// Starts compiling the pipeline that `create` would make, on one of the browser's worker threads.
///
/// wgpu has only `createComputePipeline`, which compiles one pipeline at a time on the browser's GPU thread.
/// So `create` is called twice with that method patched: once to learn the descriptor, which goes to
/// `createComputePipelineAsync`, and once to have wgpu wrap the pipeline that this gives.
pub(super) fn compile_in_parallel(
    device: BrowserDevice,
    create: impl Fn() -> wgpu::ComputePipeline,
) -> impl Future<Output = Result<wgpu::ComputePipeline, String>> {
    const METHOD: &str = "createComputePipeline";
    let (_, descriptor) = with_answer(&device, METHOD, JsValue::NULL, &create);
    let compiled = settled(device.create_compute_pipeline_async(&descriptor));
    async move { Ok(with_answer(&device, METHOD, compiled.await?, create).0) }
}

/// Runs `call`, which must call `object[method]` once and at once, and gives it `answer` in place of what
/// the method would. It returns the call's result, and the argument that the method would have had.
fn with_answer<T>(object: &Object, method: &str, answer: JsValue, call: impl FnOnce() -> T) -> (T, JsValue) {
    let arguments = Array::new();
    let noted = arguments.clone();
    let replacement = Closure::<dyn Fn(JsValue) -> JsValue>::new(move |argument| {
        noted.push(&argument);
        answer.clone()
    });
    let key = JsValue::from_str(method);
    // A page may have put its own wrapper on this very object, and gets it back.
    let own = Object::has_own(object, &key).then(|| Reflect::get(object, &key).unwrap_or_default());
    // Setting and deleting fail only on a frozen object, and then the real method runs.
    let _ = Reflect::set(object, &key, replacement.as_ref());
    let result = call();
    let _ = match own {
        Some(original) => Reflect::set(object, &key, &original),
        None => Reflect::delete_property(object, &key),
    };
    (result, arguments.get(0))
}
