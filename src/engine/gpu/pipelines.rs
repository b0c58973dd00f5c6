//! Compiles shaders side by side, and keeps the pipelines.

use std::cell::RefCell;
use std::rc::Rc;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared};
use wasm_bindgen::JsValue;

use super::patches::{call_async, intercept, object, property};
use super::texture;
use super::wait::ErrorScope;
use crate::base::error::{Diagnostic, Error, ErrorCode, Result};
use crate::engine::case::{Access, Dispatch, Shader};
use crate::wgsl::resource::Form;

/// More than a full run compiles. Past this the oldest go, so a long-lived profiler stays bounded.
const MOST_KEPT: usize = 400;

pub(super) struct Pipeline {
    pub pipeline: wgpu::ComputePipeline,
    /// By group index.
    pub layouts: Vec<wgpu::BindGroupLayout>,
}

pub(super) type Compiling = Shared<LocalBoxFuture<'static, Result<Rc<Pipeline>>>>;
/// A shader, and the layout entries of each of its groups.
type Key = (Rc<Shader>, Vec<Vec<wgpu::BindGroupLayoutEntry>>);

#[derive(Default)]
pub(super) struct Pipelines(RefCell<Vec<(Key, Compiling)>>);

impl Pipelines {
    pub fn make_room(&mut self) {
        let kept = self.0.get_mut();
        kept.drain(..kept.len().saturating_sub(MOST_KEPT));
    }

    /// Starts compiling at once, unless that has been done.
    pub fn get(&self, device: &wgpu::Device, dispatch: &Dispatch) -> Compiling {
        let key = (dispatch.shader.clone(), layout_entries(dispatch));
        let mut kept = self.0.borrow_mut();
        if let Some((_, compiling)) = kept.iter().find(|(known, _)| *known == key) {
            return compiling.clone();
        }
        let compiling = compile(device.clone(), key.clone()).boxed_local().shared();
        kept.push((key, compiling.clone()));
        compiling
    }
}

/// The browser is asked directly, since wgpu turns its columns into bytes.
pub(super) async fn diagnose(device: &wgpu::Device, source: &str) -> Vec<Diagnostic> {
    let scope = ErrorScope::open(device);
    let raw: JsValue = device.as_webgpu().map(JsValue::from).unwrap_or_default();
    let module = call_async(&raw, "createShaderModule", &object([("code", source.into())]));
    let caught = scope.close();
    let info = call_async(&module.await.unwrap_or_default(), "getCompilationInfo", &JsValue::UNDEFINED).await;
    let messages = info.map(|info| js_sys::Array::from(&property(&info, "messages"))).unwrap_or_default();
    let diagnostic = |message: JsValue| {
        let [line, column, length] = ["lineNum", "linePos", "length"]
            .map(|name| property(&message, name).as_f64().unwrap_or(0.0) as u32);
        let message = property(&message, "message").as_string().unwrap_or_default().trim().to_owned();
        Diagnostic { line, column, length, message, ..Diagnostic::default() }
    };
    let mut found: Vec<_> =
        messages.iter().filter(|message| property(message, "type") == "error").map(diagnostic).collect();
    if let (Err(Error { message, .. }), []) = (caught.await, found.as_slice()) {
        found.push(Diagnostic { message, ..Diagnostic::default() });
    }
    found
}

/// Layouts are explicit, since an automatic one refuses a binding that the shader declares and never uses.
fn layout_entries(dispatch: &Dispatch) -> Vec<Vec<wgpu::BindGroupLayoutEntry>> {
    let groups = dispatch.bindings.iter().map(|binding| binding.group + 1).max().unwrap_or(0);
    let mut entries = vec![Vec::new(); groups as usize];
    for binding in &dispatch.bindings {
        let buffer = |ty| wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        let ty = match (&binding.resource.form, binding.access) {
            (Form::Texture(described), access) if crate::WHOLE => texture::binding_type(described, access),
            (Form::Sampler(sampler), _) => texture::sampler_type(*sampler),
            (_, Access::Uniform) => buffer(wgpu::BufferBindingType::Uniform),
            (_, access) => buffer(wgpu::BufferBindingType::Storage { read_only: !access.writes() }),
        };
        let visibility = wgpu::ShaderStages::COMPUTE;
        entries[binding.group as usize].push(wgpu::BindGroupLayoutEntry {
            binding: binding.index,
            visibility,
            ty,
            count: None,
        });
    }
    entries
}

/// wgpu makes pipelines one at a time on the browser's GPU thread. So it is asked twice: once to learn the
/// descriptor, which goes to the browser's asynchronous call, and once to wrap the pipeline that this gives.
fn compile(device: wgpu::Device, (shader, entries): Key) -> impl Future<Output = Result<Rc<Pipeline>>> {
    let scope = ErrorScope::open(&device);
    let source = wgpu::ShaderSource::Wgsl(shader.source.as_str().into());
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let group = |entries: &Vec<_>| {
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
    };
    let layouts: Vec<_> = entries.iter().map(group).collect();
    let bind_group_layouts = &layouts.iter().map(Some).collect::<Vec<_>>();
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts,
        immediate_size: 0,
    });
    let caught = scope.close();

    let raw: JsValue = device.as_webgpu().map(JsValue::from).unwrap_or_default();
    let target = js_sys::Object::from(raw.clone());
    let create = move |answer| {
        let constants: Vec<_> =
            shader.overrides.iter().map(|(name, value)| (name.as_str(), *value)).collect();
        intercept(&target, "createComputePipeline", answer, || {
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&layout),
                module: &module,
                entry_point: Some(&shader.entry),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &constants,
                    ..Default::default()
                },
                cache: None,
            })
        })
    };
    let compiled = call_async(&raw, "createComputePipelineAsync", &create(JsValue::NULL).1);
    async move {
        let refused = |message: String| Error::new(ErrorCode::CompileError, message);
        caught.await.map_err(|error| refused(error.message))?;
        let ready = compiled.await.map_err(|message| {
            refused(format!("The browser could not build the pipeline: {}", message.trim()))
        })?;
        Ok(Rc::new(Pipeline { pipeline: create(ready).0, layouts }))
    }
}
