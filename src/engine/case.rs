//! Describes work for the GPU as plain data. Built-in kernels and users' kernels both become cases.

use std::rc::Rc;

use super::check::Output;
use super::resource::Resource;
use crate::record::{Arithmetic, Cache, Check, LaunchShape, Limits, Measurement, Subject, Trial};
pub(crate) use crate::wgsl::resource::{Access, MAX_WORKGROUPS};

/// One job to measure. Its variants are different ways to do that job, and the fastest correct one is
/// reported.
#[derive(Clone, Default)]
pub(crate) struct Case {
    pub id: String,
    pub subject: Subject,
    pub flops: f64,
    pub bytes: f64,
    pub working_set_bytes: u64,
    pub cache: Cache,
    pub variants: Vec<Variant>,
}

impl Case {
    /// Returns the case's measurement as it stands before any variant has run.
    pub fn untimed(&self) -> Measurement {
        Measurement {
            id: self.id.clone(),
            subject: self.subject.clone(),
            flops: self.flops,
            bytes: self.bytes,
            working_set_bytes: self.working_set_bytes,
            cache: self.cache,
            best: self.variants.first().map(Variant::untimed).unwrap_or_default(),
            ..Measurement::default()
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Variant {
    pub name: String,
    pub arithmetic: Arithmetic,
    /// The device and WGSL features that the variant cannot run without.
    pub needs: Vec<&'static str>,
    /// True when the variant is tuned beyond the portable one, even if any device could run it.
    pub tuned: bool,
    pub work: Work,
    pub outputs: Vec<Output>,
    /// The check of a variant that has been launched and judged already. It takes the place of `outputs`.
    pub prior_check: Option<Check>,
    /// Launches take turns through this many copies of each rotating resource. Both 0 and 1 mean a single
    /// copy.
    pub copies: u32,
    /// How many of its first dispatches only restore its inputs. Their time is measured alone and taken away.
    pub resets: usize,
}

impl Variant {
    pub fn new(name: impl Into<String>, dispatches: Vec<Dispatch>, outputs: Vec<Output>) -> Self {
        Self {
            name: name.into(),
            work: Work::Kernel(dispatches, Packing::OnePass),
            outputs,
            ..Self::default()
        }
    }

    pub fn untimed(&self) -> Trial {
        Trial {
            variant: self.name.clone(),
            portable: self.is_portable(),
            arithmetic: self.arithmetic,
            launch: self.launch_shape(),
            ..Trial::default()
        }
    }

    pub fn dispatches(&self) -> &[Dispatch] {
        match &self.work {
            Work::Kernel(dispatches, _) => dispatches,
            Work::Upload(..) | Work::Download(_) | Work::Readback(_) => &[],
        }
    }

    /// Lists every resource that the variant uses. A resource may appear more than once.
    pub fn resources(&self) -> Vec<&Rc<Resource>> {
        match &self.work {
            Work::Kernel(dispatches, _) => dispatches
                .iter()
                .flat_map(|dispatch| &dispatch.bindings)
                .map(|binding| &binding.resource)
                .collect(),
            Work::Upload(resource, _) | Work::Download(resource) | Work::Readback(resource) => vec![resource],
        }
    }

    pub fn launch_shape(&self) -> LaunchShape {
        let own = &self.dispatches()[self.resets..];
        let shapes = own.iter().map(|dispatch| LaunchShape {
            dispatches: own.len() as u32,
            workgroups: dispatch.workgroup_count(),
            workgroup_size: dispatch.shader.workgroup_size,
            workgroup_memory_bytes: dispatch.shader.workgroup_memory,
        });
        shapes.max_by_key(LaunchShape::invocations).unwrap_or_default()
    }

    /// Whether the size and the memory of every workgroup stay within `limits`.
    pub fn fits(&self, limits: &Limits) -> bool {
        self.dispatches().iter().all(|Dispatch { shader, .. }| {
            shader.workgroup_size <= limits.lanes()
                && shader.workgroup_memory <= limits.max_compute_workgroup_storage_size
        })
    }

    /// Whether the variant's time depends on the GPU's speed, and not on the cost of sending work and
    /// waiting.
    pub fn is_device_bound(&self) -> bool {
        matches!(self.work, Work::Kernel(_, Packing::OnePass))
    }

    pub fn is_portable(&self) -> bool {
        !self.tuned && self.needs.is_empty() && self.fits(&Limits::default())
    }
}

/// What one launch does.
#[derive(Clone)]
#[cfg_attr(
    not(target_arch = "wasm32"),
    allow(dead_code, reason = "only the browser's device reads the pattern of an upload")
)]
pub(crate) enum Work {
    Kernel(Vec<Dispatch>, Packing),
    /// Writes this pattern, repeated, over the whole resource from host memory.
    Upload(Rc<Resource>, Rc<[u8]>),
    /// Copies the whole resource into host memory.
    Download(Rc<Resource>),
    /// A download that measures latency, so each one is waited for before the next starts.
    Readback(Rc<Resource>),
}

impl Default for Work {
    fn default() -> Self {
        Self::Kernel(Vec::new(), Packing::OnePass)
    }
}

/// How a batch of launches reaches the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    OnePass,
    PassEach,
    SubmitEach,
    /// Each launch is submitted alone, and is waited for before the next.
    WaitEach,
}

#[derive(Clone)]
pub(crate) struct Dispatch {
    pub shader: Rc<Shader>,
    pub bindings: Vec<Binding>,
    pub workgroups: [u32; 3],
}

impl Dispatch {
    pub fn workgroup_count(&self) -> u64 {
        self.workgroups.iter().map(|&count| u64::from(count)).product()
    }
}

#[derive(Clone)]
#[cfg_attr(
    not(target_arch = "wasm32"),
    allow(dead_code, reason = "only the browser's device reads the place of a binding")
)]
pub(crate) struct Binding {
    pub group: u32,
    pub index: u32,
    pub access: Access,
    pub resource: Rc<Resource>,
}

/// One entry point of a shader, with values for its overrides.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Shader {
    pub source: String,
    pub entry: String,
    pub overrides: Vec<(String, f64)>,
    pub workgroup_size: u32,
    pub workgroup_memory: u32,
}
