//! Turns a spec and one setting into a job.

use std::collections::BTreeSet;

use super::binding::BindingSite;
use super::job::{KernelJob, Launch, Setting, Slot};
use super::params::Params;
use super::problem::refusal;
use super::stage::{Stage, StageScope};
use super::{Amount, BindingSpec, KernelSpec};
use crate::base::error::{Error, Result, suggestion};
use crate::record::Arithmetic;
use crate::wgsl::declarations::{Declaration, Declarations};
use crate::wgsl::resource::{Access, Form};
use crate::wgsl::shader::SizingError;
use crate::wgsl::trial;

impl KernelSpec {
    /// The job at a setting, with its reference. The empty setting leaves the spec's own params.
    pub(crate) fn job(&self, setting: &Setting) -> Result<KernelJob> {
        let mut job = JobBuilder::build(self, setting, None)?;
        if let Some(reference) = &self.reference {
            let reference = JobBuilder::build(reference, setting, Some((self, &job)));
            job.reference = Some(Box::new(reference.map_err(|error| self.blame_reference(error))?));
        }
        self.find_scratch(&mut job);
        self.choose_integer_ranges(&mut job);
        Ok(job)
    }

    /// Places an error in the reference, unless it is about a param that the reference took from this spec.
    fn blame_reference(&self, error: Error) -> Error {
        match error.field.as_deref().and_then(|field| field.split_once('.')) {
            Some(("params", name)) if self.params.contains_key(name) => error,
            Some(("sweep", name)) if self.sweep.contains_key(name) => error,
            _ => error.within("In the reference", "reference"),
        }
    }
}

struct JobBuilder<'a> {
    spec: &'a KernelSpec,
    /// The kernel that `spec` is the reference of, and its job.
    kernel: Option<(&'a KernelSpec, &'a KernelJob)>,
    job: KernelJob,
}

impl<'a> JobBuilder<'a> {
    fn build(
        spec: &'a KernelSpec,
        setting: &Setting,
        kernel: Option<(&'a KernelSpec, &'a KernelJob)>,
    ) -> Result<KernelJob> {
        let mut builder = Self { spec, kernel, job: KernelJob { name: spec.name(), ..KernelJob::default() } };
        let stages = spec.stages();
        let sources = stages.iter().map(|stage| Ok(stage.source()?.text)).collect::<Result<BTreeSet<_>>>()?;
        let shaders: Vec<_> = sources.iter().map(|&text| (text, Declarations::read(text))).collect();
        // A misspelt name would otherwise show as a binding that lacks its size, so names are checked first.
        builder.check_binding_names(shaders.iter().map(|(_, declarations)| declarations))?;
        for (place, stage) in stages.iter().enumerate() {
            let text = stage.source()?.text;
            let (text, declarations) = &shaders[shaders.partition_point(|(other, _)| *other < text)];
            let scope = stage.scope(declarations, setting, kernel.map(|(spec, _)| spec))?;
            builder.add_launch(stage, text, &scope, place + 1 == stages.len())?;
        }
        let mut job = builder.job;
        let holds_f16 = job.resources.iter().any(|bound| bound.form == Form::Buffer && bound.holds_f16());
        if holds_f16 && job.arithmetic == Arithmetic::F32 {
            job.arithmetic = Arithmetic::F16;
        }
        Ok(job)
    }

    fn check_binding_names<'s>(&self, shaders: impl Iterator<Item = &'s Declarations<'s>>) -> Result<()> {
        let declared: Vec<_> = shaders.flat_map(Declarations::bindings).map(|each| each.name).collect();
        let mut named = self.spec.bindings.iter().filter(|(_, given)| given.binding.is_none());
        let Some((name, _)) = named.find(|(name, _)| !declared.contains(&name.as_str())) else {
            return Ok(());
        };
        let (near, all) = (suggestion(name, declared.iter().copied()), declared.join(", "));
        let message = format!("The shader has no binding `{name}`.{near} It has: {all}.");
        Err(Error::bad_input(message).at_field(format!("bindings.{name}")))
    }

    fn add_launch<'s>(
        &mut self,
        stage: &Stage,
        source: &'s str,
        scope: &StageScope<'s>,
        is_last: bool,
    ) -> Result<()> {
        let StageScope { shader, entry, overrides, .. } = scope;
        let (declarations, params) = (shader.declarations, scope.params());
        let used = declarations.names_used_by(entry);
        if self.job.launches.is_empty() {
            self.job.flops = cost("flops", &self.spec.flops, &params)?;
            self.job.bytes = cost("bytes", &self.spec.bytes, &params)?;
        }
        self.note_arithmetic(&used);
        check_overrides_are_set(scope, &used)?;
        let workgroups = stage.workgroups(&params)?;

        // An output that the kernel forgot to write must still be bound, so that it is found to be wrong.
        let is_forgotten = |each: &&Declaration| {
            is_last
                && self.kernel.is_none()
                && !used.contains(each.name)
                && self.job.place_of(each.name).is_none()
                && self.is_checked_output(each)
        };
        let bound = declarations.bindings().filter(|each| used.contains(each.name));
        let variables = bound.chain(declarations.bindings().filter(is_forgotten)).collect();
        let slots = self.bind(variables, &params)?;
        self.job.launches.push(Launch {
            source: source.to_owned(),
            trial_source: trial::with_fixed_grid(source, declarations, entry, workgroups),
            entry: entry.name.to_owned(),
            overrides: overrides.clone(),
            workgroups,
            workgroup_size: shader.invocations(entry).try_into().unwrap_or(u32::MAX),
            workgroup_memory: shader.workgroup_memory(&used),
            slots,
        });
        Ok(())
    }

    /// Chooses the compute roof that the job is judged against, from the names that a dispatch uses.
    fn note_arithmetic(&mut self, used: &BTreeSet<&str>) {
        let uses = |names: &[&str]| names.iter().any(|name| used.contains(name));
        if uses(&["subgroupMatrixMultiply", "subgroupMatrixMultiplyAccumulate"]) && uses(&["i8", "u8", "f16"])
        {
            self.job.arithmetic =
                if uses(&["i8", "u8"]) { Arithmetic::MatrixInt8 } else { Arithmetic::MatrixF16 };
        } else if uses(&["dot4I8Packed", "dot4U8Packed"]) && !self.job.arithmetic.is_on_matrix_units() {
            self.job.arithmetic = Arithmetic::Int8;
        } else if uses(&["f16", "vec2h", "vec3h", "vec4h"]) && self.job.arithmetic == Arithmetic::F32 {
            self.job.arithmetic = Arithmetic::F16;
        }
    }

    /// Whether the spec means a binding to be written and checked.
    fn is_checked_output(&self, variable: &Declaration) -> bool {
        let writable =
            variable.template.iter().chain(&variable.ty).any(|word| ["read_write", "write"].contains(word));
        let checked = |given: &BindingSpec| {
            let sized = given.length.is_some() || given.bytes.is_some() || given.size.is_some();
            given.expected.is_some() || given.output == Some(true) || (sized && self.spec.reference.is_some())
        };
        writable && self.spec.bindings.get(variable.name).is_some_and(checked)
    }

    /// One dispatch's slots. A resource is sized and filled by the first dispatch that binds it.
    fn bind<'s>(&mut self, variables: Vec<&'s Declaration<'s>>, params: &'s Params<'s>) -> Result<Vec<Slot>>
    where
        'a: 's,
    {
        let (spec, resources, nothing) = (self.spec, &mut self.job.resources, BindingSpec::default());
        // Bindings that only the spec describes go first, and so stand in for whatever is declared in their slots.
        let undeclared = spec.bindings.iter().filter(|(name, given)| {
            given.binding.is_some() && params.shader.declarations.get(name).is_none()
        });
        let undeclared = undeclared.map(|(name, _)| (name.as_str(), None));
        let mut slots = Vec::<Slot>::new();
        for (name, declared) in undeclared.chain(variables.into_iter().map(|each| (each.name, Some(each)))) {
            let site =
                BindingSite { name, declared, given: spec.bindings.get(name).unwrap_or(&nothing), params };
            let (group, index) = site.slot()?;
            if slots.iter().any(|slot| (slot.group, slot.index) == (group, index)) {
                continue;
            }
            // A uniform is worked out again for each dispatch, whose params and type may be its own.
            let access = site.access()?;
            let shared = resources
                .iter()
                .position(|bound| bound.name == name && !(access == Access::Uniform && bound.uniform));
            if shared.is_none() {
                let in_kernel = self.kernel.and_then(|(_, job)| Some(&job.resources[job.place_of(name)?]));
                resources.push(site.resolve(&spec.arrays, in_kernel)?);
            }
            slots.push(Slot { group, index, access, resource: shared.unwrap_or(resources.len() - 1) });
        }
        let linear = slots
            .iter()
            .any(|slot| matches!(resources[slot.resource].form, Form::Sampler(sampler) if sampler.filters()));
        for slot in &mut slots {
            if let Access::Sampled { filtered } = &mut slot.access {
                *filtered = linear;
            }
        }
        Ok(slots)
    }
}

/// Refuses an override that the entry point needs and that has no value. The browser would, but could name no field.
fn check_overrides_are_set(scope: &StageScope, used: &BTreeSet<&str>) -> Result<()> {
    let StageScope { shader, entry, .. } = scope;
    let needed = shader.declarations.all("override").filter(|each| used.contains(each.name));
    let errors = needed.filter(|each| each.body.is_empty()).filter_map(|each| shader.number(each.name).err());
    let mut errors = errors.chain(shader.workgroup_size(entry).err());
    errors
        .find(|error| matches!(error, SizingError::UnsetOverride(_)))
        .map_or(Ok(()), |error| Err(refusal("params", error)))
}

fn cost(field: &str, amount: &Option<Amount>, params: &Params) -> Result<Option<f64>> {
    let checked = |amount| match params.number(amount).map_err(|problem| problem.at(field))? {
        value if value == 0.0 || (1.0..=1e18).contains(&value) => Ok(value),
        value => Err(refusal(field, format!("it is {value}, and must be 0, or from 1 to 1e18"))),
    };
    amount.as_ref().map(checked).transpose()
}
