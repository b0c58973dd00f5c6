//! Opens a device with everything that its adapter offers.
//!
//! The browser is asked directly, and wgpu is handed the answers. wgpu's own request names limits that
//! older browsers must reject, and leaves out features that it has no name for but a user's shader may need.

use std::cell::RefCell;
use std::rc::Rc;

use js_sys::{Array, Object, Promise, Reflect};
use wasm_bindgen::prelude::*;

use super::Gpu;
use super::patches::{call_async, intercept, object, property};
use crate::base::error::{Error, ErrorCode, Result};
use crate::engine::device::MOST_BATCHES;
use crate::record::{Environment, Limits};

/// Parts of the names under which adapters that run on the CPU go.
pub(crate) const SOFTWARE_NAMES: [&str; 4] = ["swiftshader", "llvmpipe", "lavapipe", "basic render"];

fn unavailable(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::NoWebgpu, format!("WebGPU is not available: {cause}."))
}

impl Gpu {
    pub async fn open() -> Result<Self> {
        let navigator = property(&js_sys::global(), "navigator");
        let api = property(&navigator, "gpu");
        // wgpu panics anywhere but in a window or a worker.
        let hosted = ["Window", "WorkerGlobalScope"]
            .iter()
            .any(|name| !property(&js_sys::global(), name).is_undefined());
        if !api.is_object() || !hosted {
            return Err(unavailable("it needs a browser that has it, and a page on https or localhost"));
        }
        // An adapter makes one device only, so each opening asks for a new one.
        let options = object([("powerPreference", "high-performance".into())]);
        let adapter = call_async(&api, "requestAdapter", &options).await.map_err(unavailable)?;
        if !adapter.is_object() {
            return Err(unavailable(
                "the browser offers no adapter; hardware acceleration may be off, or the GPU blocked",
            ));
        }
        let wanted = object([
            ("requiredFeatures", Array::from(&property(&adapter, "features")).into()),
            ("requiredLimits", limits_of(&adapter)),
        ]);
        let raw = call_async(&adapter, "requestDevice", &wanted).await.map_err(unavailable)?;
        let (device, queue) = adopt(&api, &adapter, &raw).await?;

        let lost = Rc::new(RefCell::new(None));
        let noted = lost.clone();
        let note = Closure::once_into_js(move |info: JsValue| {
            let words = property(&info, "message").as_string().filter(|words| !words.is_empty());
            noted.replace(Some(words.unwrap_or_else(|| "the browser gave no reason".to_owned())));
        });
        drop(call_async(&property(&raw, "lost"), "then", &note));

        let environment = describe(&navigator, &adapter, &raw);
        let queries = environment.has("timestamp-query").then(|| {
            device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: 2 * MOST_BATCHES as u32,
            })
        });
        Ok(Self {
            device,
            queue,
            environment,
            performance: property(&js_sys::global(), "performance").unchecked_into(),
            lost,
            queries,
            pipelines: Default::default(),
            memory: Default::default(),
            loaded: Vec::new(),
            turn: 0,
            host: Vec::new(),
            staging: Vec::new(),
        })
    }
}

async fn adopt(api: &JsValue, adapter: &JsValue, device: &JsValue) -> Result<(wgpu::Device, wgpu::Queue)> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let given = |value| Promise::resolve(value).into();
    let options = wgpu::RequestAdapterOptions::default();
    let (asked, _) = intercept(api.unchecked_ref(), "requestAdapter", given(adapter), || {
        instance.request_adapter(&options)
    });
    let wrapped = asked.await.map_err(unavailable)?;
    let descriptor = wgpu::DeviceDescriptor::default();
    let (asked, _) = intercept(adapter.unchecked_ref(), "requestDevice", given(device), || {
        wrapped.request_device(&descriptor)
    });
    asked.await.map_err(unavailable)
}

/// The limits that this browser knows, at the adapter's values. They are getters on a prototype.
fn limits_of(adapter: &JsValue) -> JsValue {
    let limits = property(adapter, "limits");
    let known = Object::new();
    for holder in [Object::get_prototype_of(&limits), limits.clone().unchecked_into()] {
        for name in Object::keys(&holder) {
            let value = Reflect::get(&limits, &name).unwrap_or_default();
            if value.as_f64().is_some() {
                let _ = Reflect::set(&known, &name, &value);
            }
        }
    }
    known.into()
}

fn describe(navigator: &JsValue, adapter: &JsValue, device: &JsValue) -> Environment {
    let info = property(adapter, "info");
    let text = |object: &JsValue, name| property(object, name).as_string().unwrap_or_default();
    let names = ["vendor", "architecture", "device", "description"].map(|name| text(&info, name));
    let all_names = names.join(" ").to_lowercase();
    let fallback = [&info, adapter].iter().any(|holder| property(holder, "isFallbackAdapter").is_truthy());

    let sets = [property(device, "features"), property(&property(navigator, "gpu"), "wgslLanguageFeatures")];
    let listed = sets.iter().filter(|set| set.is_object()).flat_map(Array::from);
    let mut features: Vec<String> = listed.filter_map(|name| name.as_string()).collect();
    features.sort_unstable();

    let limit = |name| property(&property(device, "limits"), name).as_f64().unwrap_or_default();
    let size = |name| property(&info, name).as_f64().map(|size| size as u32).filter(|&size| size > 0);
    let [vendor, architecture, device, description] = names;
    Environment {
        vendor,
        architecture,
        device,
        description,
        software: fallback || SOFTWARE_NAMES.iter().any(|name| all_names.contains(name)),
        user_agent: text(navigator, "userAgent"),
        features,
        subgroup_sizes: size("subgroupMinSize").zip(size("subgroupMaxSize")).map(Into::into),
        limits: Limits {
            max_buffer_size: limit("maxBufferSize") as u64,
            max_storage_buffer_binding_size: limit("maxStorageBufferBindingSize") as u64,
            max_compute_workgroup_storage_size: limit("maxComputeWorkgroupStorageSize") as u32,
            max_compute_invocations_per_workgroup: limit("maxComputeInvocationsPerWorkgroup") as u32,
            max_compute_workgroup_size_x: limit("maxComputeWorkgroupSizeX") as u32,
        },
    }
}
