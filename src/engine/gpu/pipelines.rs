//! Compiles shaders side by side, and keeps the pipelines.

use std::cell::RefCell;
use std::rc::Rc;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared};
use serde::Serialize;

use super::browser::{GpuCompilationInfo, browser_device, descriptor, settled};
use super::patches;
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

#[derive(Serialize)]
struct ShaderModuleRequest<'a> {
    code: &'a str,
}

/// The compiler's errors in a shader. The browser is asked directly, because wgpu turns columns into bytes.
pub(super) async fn diagnose(device: &wgpu::Device, code: &str) -> Vec<Diagnostic> {
    let scope = ErrorScope::open(device);
    let module = browser_device(device).create_shader_module(&descriptor(&ShaderModuleRequest { code }));
    let caught = scope.close();
    let info = settled::<GpuCompilationInfo>(module.and_then(|module| module.compilation_info())).await;
    let errors = info.iter().flat_map(GpuCompilationInfo::messages).filter(|each| each.kind() == "error");
    let mut found: Vec<_> = errors
        .map(|error| Diagnostic {
            line: error.line(),
            column: error.column(),
            length: error.length(),
            message: error.message().trim().to_owned(),
            ..Diagnostic::default()
        })
        .collect();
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
            (Form::Texture(described), access) => texture::binding_type(described, access),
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

/// Starts compiling at once, side by side with any other pipeline.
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

    let compiled = patches::compile_in_parallel(browser_device(&device), move || {
        let constants: Vec<_> =
            shader.overrides.iter().map(|(name, value)| (name.as_str(), *value)).collect();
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
    });
    async move {
        let refused = |message: String| Error::new(ErrorCode::CompileError, message);
        caught.await.map_err(|error| refused(error.message))?;
        let pipeline = compiled.await.map_err(|message| {
            refused(format!("The browser could not build the pipeline: {}", message.trim()))
        })?;
        Ok(Rc::new(Pipeline { pipeline, layouts }))
    }
}
