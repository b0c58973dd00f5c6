//! Opens a device with every feature and limit that its adapter offers.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use js_sys::{Object, Reflect};
use serde::Serialize;
use wgpu::webgpu::GpuDevice;

use super::browser::{
    GlobalScope, GpuAdapter, GpuAdapterInfo, GpuMatrixConfig, descriptor, names_in, settled,
};
use super::wait::ErrorScope;
use super::{Gpu, patches};
use crate::base::error::{Error, ErrorCode, Result};
use crate::engine::budget::MemoryBudget;
use crate::engine::device::MOST_BATCHES;
use crate::record::{Environment, Limits, MatrixConfig};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AdapterRequest {
    power_preference: &'static str,
    feature_level: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DeviceRequest {
    required_features: Vec<String>,
    required_limits: BTreeMap<String, f64>,
}

fn unavailable(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::NoWebgpu, format!("WebGPU is not available: {cause}."))
}

/// Older phones and laptops have an adapter only in compatibility mode, which must be asked for by name.
async fn request_adapter(scope: &GlobalScope) -> Result<GpuAdapter> {
    for feature_level in ["core", "compatibility"] {
        let request = descriptor(&AdapterRequest { power_preference: "high-performance", feature_level });
        let adapter: GpuAdapter = settled(scope.gpu.request_adapter(&request)).await.map_err(unavailable)?;
        if adapter.is_object() {
            return Ok(adapter);
        }
    }
    Err(unavailable("the browser offers no adapter; hardware acceleration may be off, or the GPU blocked"))
}

pub(super) async fn open() -> Result<Gpu> {
    let scope = GlobalScope::current()
        .ok_or_else(|| unavailable("it needs a browser that has it, and a page on https or localhost"))?;
    // An adapter makes one device only, so each opening asks for a new one.
    let adapter = request_adapter(&scope).await?;
    let request = descriptor(&DeviceRequest {
        required_features: names_in(&adapter.features()),
        required_limits: every_limit(&adapter),
    });
    let opened: GpuDevice = settled(adapter.request_device(&request)).await.map_err(unavailable)?;
    let (device, queue) = patches::adopt_device(&scope.gpu, &adapter, &opened).await.map_err(unavailable)?;

    let lost = Rc::new(RefCell::new(None));
    let (noted, loss) = (lost.clone(), opened.lost());
    wasm_bindgen_futures::spawn_local(async move {
        let words = loss.await.ok().map(|info| info.message()).filter(|words| !words.is_empty());
        noted.replace(Some(words.unwrap_or_else(|| "the browser gave no reason".to_owned())));
    });

    let environment = describe(&scope, &adapter, &opened);
    // A query set that the device refuses is invalid, which the check of the clocks finds at its first use.
    let refusal = ErrorScope::open(&device);
    let queries = environment.has("timestamp-query").then(|| {
        device.create_query_set(&wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: 2 * MOST_BATCHES as u32,
        })
    });
    drop(refusal.close());
    Ok(Gpu {
        budget: MemoryBudget::by_default(&environment),
        device,
        queue,
        environment,
        performance: scope.performance,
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

/// Every limit that this browser knows, at the adapter's value. They are listed and not named here, because
/// a browser rejects a name that it does not know. They are getters on the prototype.
fn every_limit(adapter: &GpuAdapter) -> BTreeMap<String, f64> {
    let (limits, mut known) = (adapter.limits(), BTreeMap::new());
    for name in Object::keys(&Object::get_prototype_of(&limits)).into_iter().chain(Object::keys(&limits)) {
        let value = Reflect::get(&limits, &name).ok().and_then(|value| value.as_f64());
        known.extend(name.as_string().zip(value));
    }
    known
}

fn describe(scope: &GlobalScope, adapter: &GpuAdapter, device: &GpuDevice) -> Environment {
    let info = adapter.info();
    let name = |get: fn(&GpuAdapterInfo) -> Option<String>| info.as_ref().and_then(get).unwrap_or_default();
    let size = |get: fn(&GpuAdapterInfo) -> Option<u32>| info.as_ref().and_then(get).filter(|&size| size > 0);
    let fallback =
        [info.as_ref().and_then(GpuAdapterInfo::is_fallback_adapter), adapter.is_fallback_adapter()];

    let mut features = names_in(&device.features());
    features.extend(scope.gpu.wgsl_language_features().iter().flat_map(|set| names_in(set)));
    features.sort_unstable();

    let limits = device.limits();
    let configs = info.as_ref().and_then(GpuAdapterInfo::subgroup_matrix_configs).unwrap_or_default();
    let mut environment = Environment {
        vendor: name(GpuAdapterInfo::vendor),
        architecture: name(GpuAdapterInfo::architecture),
        device: name(GpuAdapterInfo::device),
        description: name(GpuAdapterInfo::description),
        software: fallback.contains(&Some(true)),
        user_agent: scope.user_agent.clone(),
        features,
        system_memory_gib: scope.system_memory_gib,
        subgroup_sizes: size(GpuAdapterInfo::subgroup_min_size)
            .zip(size(GpuAdapterInfo::subgroup_max_size))
            .map(Into::into),
        subgroup_matrix_configs: configs.iter().filter_map(matrix_config).collect(),
        limits: Limits {
            max_buffer_size: limits.max_buffer_size() as u64,
            max_storage_buffer_binding_size: limits.max_storage_buffer_binding_size() as u64,
            max_compute_workgroup_storage_size: limits.max_compute_workgroup_storage_size(),
            max_compute_invocations_per_workgroup: limits.max_compute_invocations_per_workgroup(),
            max_compute_workgroup_size_x: limits.max_compute_workgroup_size_x(),
        },
    };
    environment.software |= environment.has_software_name();
    environment
}

fn matrix_config(listed: &GpuMatrixConfig) -> Option<MatrixConfig> {
    Some(MatrixConfig {
        component_type: listed.component_type()?,
        result_component_type: listed.result_component_type()?,
        m: listed.m()?,
        n: listed.n()?,
        k: listed.k()?,
    })
}
