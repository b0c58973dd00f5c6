//! A user's job as a variant that the sampler can take.

mod error_scale;
mod fill;
pub(crate) mod inspect;
pub(crate) mod readback;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use super::spec::{BoundResource, Contents, KernelJob, Launch, Slot};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::units::Bytes;
use crate::engine::case::{Binding, Dispatch, Shader, Variant};
use crate::engine::resource::Resource;
use crate::record::Limits;
use crate::wgsl::resource::Form;

/// Makes each distinct resource once, so that a sweep's settings and a kernel's rival meet the very same memory.
#[derive(Default)]
pub(crate) struct ResourceCache(Vec<(BoundResource, Rc<Resource>)>);

impl ResourceCache {
    fn resource(&mut self, bound: &BoundResource) -> Result<Rc<Resource>> {
        if let Some((_, resource)) = self.0.iter().find(|(known, _)| known == bound) {
            return Ok(resource.clone());
        }
        let rotates = !bound.uniform && !matches!(bound.form, Form::Sampler(_));
        let resource = Resource {
            rotates,
            form: bound.form.clone(),
            ..Resource::new(&bound.name, bound.bytes, fill::fills(bound)?)
        };
        self.0.push((bound.clone(), resource.shared()));
        self.resource(bound)
    }

    /// A buffer that no kernel binds, and so keeps the first contents of this one.
    fn first_contents(&mut self, bound: &BoundResource) -> Result<Rc<Resource>> {
        let key = BoundResource { name: format!("{} (first contents)", bound.name), ..bound.clone() };
        if self.0.iter().all(|(known, _)| *known != key) {
            let resource = Resource::new(&key.name, bound.bytes, self.resource(bound)?.fills.clone());
            self.0.push((key.clone(), resource.shared()));
        }
        self.resource(&key)
    }
}

/// A job with its resources made.
pub(crate) struct PreparedJob {
    pub job: KernelJob,
    /// In the order of the job's.
    pub resources: Vec<Rc<Resource>>,
    pub variant: Variant,
    /// For each binding that is reset between launches, a buffer with its first contents, and the binding's own.
    pub resets: Vec<[Rc<Resource>; 2]>,
    pub reference: Option<Box<PreparedJob>>,
}

impl PreparedJob {
    pub fn new(mut job: KernelJob, limits: &Limits, cache: &mut ResourceCache) -> Result<Self> {
        for bound in &job.resources {
            let limit =
                if bound.form == Form::Buffer { limits.binding_bytes() } else { limits.max_buffer_size };
            if bound.bytes > limit {
                let (name, size, limit) = (&bound.name, Bytes(bound.bytes), Bytes(limit));
                let message =
                    format!("`{name}` is {size}, and this device's limit for a binding is {limit}.");
                return Err(Error::new(ErrorCode::Unsupported, message).at_field(format!("bindings.{name}")));
            }
        }
        let resources =
            job.resources.iter().map(|bound| cache.resource(bound)).collect::<Result<Vec<_>>>()?;
        let binding = |&Slot { group, index, access, resource }: &Slot| Binding {
            group,
            index,
            access,
            resource: resources[resource].clone(),
        };
        let dispatch = |launch: &Launch| Dispatch {
            shader: Rc::new(Shader {
                source: launch.source.clone(),
                entry: launch.entry.clone(),
                overrides: launch.overrides.clone(),
                workgroup_size: launch.workgroup_size,
                workgroup_memory: launch.workgroup_memory,
            }),
            bindings: launch.slots.iter().map(binding).collect(),
            workgroups: launch.workgroups,
        };
        let variant = Variant::new(&job.name, job.launches.iter().map(dispatch).collect(), Vec::new());
        // Nothing tells which features it needs, so it is never called portable.
        let variant = Variant { arithmetic: job.arithmetic, tuned: true, ..variant };
        let reference =
            job.reference.take().map(|reference| Self::new(*reference, limits, cache).map(Box::new));
        let reference =
            reference.transpose().map_err(|error| error.within("In the reference", "reference"))?;
        let reset =
            job.resources.iter().enumerate().filter(|(place, bound)| bound.reset && job.writes(*place));
        let resets = reset
            .map(|(place, bound)| Ok([cache.first_contents(bound)?, resources[place].clone()]))
            .collect::<Result<_>>()?;
        Ok(Self { job, resources, variant, resets, reference })
    }

    /// The variant to launch in part, to find what the whole would cost.
    pub fn trial(&self) -> Variant {
        let fixed = |(dispatch, launch): (&Dispatch, &Launch)| {
            let source = launch.trial_source.as_ref().unwrap_or(&launch.source).clone();
            Dispatch {
                shader: Rc::new(Shader { source, ..Shader::clone(&dispatch.shader) }),
                ..dispatch.clone()
            }
        };
        Variant::new(
            "",
            self.variant.dispatches().iter().zip(&self.job.launches).map(fixed).collect(),
            Vec::new(),
        )
    }

    fn data(&self) -> impl Iterator<Item = (usize, &BoundResource)> {
        self.job.resources.iter().enumerate().filter(|(_, bound)| !bound.uniform)
    }

    pub fn working_set_bytes(&self) -> u64 {
        self.data().map(|(_, bound)| bound.packed_bytes()).sum()
    }

    pub fn input_bytes(&self) -> u64 {
        self.data().filter(|(place, _)| !self.job.writes(*place)).map(|(_, bound)| bound.packed_bytes()).sum()
    }

    /// Each binding is taken to be crossed once, and twice if it is written and not marked as an output.
    pub fn estimated_bytes(&self) -> f64 {
        let crossings = |place, bound: &BoundResource| {
            1 + u64::from(self.job.writes(place) && bound.contents != Contents::Poison)
        };
        self.data().map(|(place, bound)| bound.packed_bytes() * crossings(place, bound)).sum::<u64>() as f64
    }
}
