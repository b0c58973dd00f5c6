//! A spec with every number worked out.

use std::collections::BTreeMap;

use serde_json::Value;

use super::binding::Site;
use super::bound::BoundResource;
use super::params::Params;
use super::{Amount, BindingSpec, DispatchSpec, KernelSpec, at};
use crate::base::error::{Error, Result, suggestion};
use crate::record::Arithmetic;
use crate::wgsl::declarations::{Declaration, Module};
use crate::wgsl::expr::Names;
use crate::wgsl::resource::MAX_WORKGROUPS;
use crate::wgsl::resource::{Access, Form};
use crate::wgsl::shader::ResolvedShader;
use crate::wgsl::texture::SamplerKind;
use crate::wgsl::{token, trial};

/// One value of each swept param.
pub(crate) type Setting = BTreeMap<String, f64>;
pub(crate) type Layer = BTreeMap<String, Amount>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct KernelJob {
    pub name: String,
    pub launches: Vec<Launch>,
    pub resources: Vec<BoundResource>,
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
    pub arithmetic: Arithmetic,
    pub reference: Option<Box<KernelJob>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Launch {
    pub source: String,
    /// What to run in place of `source` while only part of the grid is launched, where that differs.
    pub trial_source: Option<String>,
    pub entry: String,
    /// Under the keys that a pipeline knows them by.
    pub overrides: Vec<(String, f64)>,
    pub workgroups: [u32; 3],
    /// 0 where it could not be worked out.
    pub workgroup_size: u32,
    pub workgroup_memory: u32,
    pub slots: Vec<Slot>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slot {
    pub group: u32,
    pub index: u32,
    pub access: Access,
    /// Its place in the job's resources.
    pub resource: usize,
}

impl KernelJob {
    pub fn writes(&self, resource: usize) -> bool {
        self.launches
            .iter()
            .flat_map(|launch| &launch.slots)
            .any(|slot| slot.resource == resource && slot.access.writes())
    }

    pub fn place_of(&self, name: &str) -> Option<usize> {
        self.resources.iter().position(|bound| bound.name == name)
    }
}

impl KernelSpec {
    /// The job at a setting, with its reference. The empty setting leaves the spec's own params.
    pub fn job(&self, setting: &Setting) -> Result<KernelJob> {
        let setting: Layer = setting.iter().map(|(name, value)| (name.clone(), (*value).into())).collect();
        let mut job = self.resolve(&[&setting], None)?;
        if let Some(reference) = &self.reference {
            let reference = reference.resolve(&[&setting, &self.params], Some(&job));
            job.reference =
                Some(Box::new(reference.map_err(|error| error.within("In the reference", "reference"))?));
        }
        Ok(job)
    }

    /// `over` are params that go before its own. `like` is the job that this is the reference of.
    fn resolve(&self, over: &[&Layer], like: Option<&KernelJob>) -> Result<KernelJob> {
        // A param that only the sweep names starts at its first value.
        let firsts: Layer = self
            .sweep
            .iter()
            .filter_map(|(name, values)| Some((name.clone(), values.first()?.clone())))
            .collect();
        let mut job = KernelJob { name: self.name(), ..KernelJob::default() };
        let mut declared = Vec::new();
        for stage in self.stages() {
            let source = self.source_of(stage)?;
            let tokens = token::split(source.text);
            let module = Module::read(&tokens);
            declared.extend(module.bindings().map(|variable| variable.name.to_owned()));
            let mut firsts = firsts.clone();
            firsts.retain(|name, _| module.get(name).is_none_or(|each| each.body.is_empty()));
            // What a reference's shader fixes as a const is not for the kernel's params to change.
            let mut over: Vec<Layer> = over.iter().map(|&layer| layer.clone()).collect();
            let is_fixed =
                |name: &str| like.is_some() && module.get(name).is_some_and(|each| each.keyword == "const");
            over.iter_mut().for_each(|layer| layer.retain(|name, _| !is_fixed(name)));
            let layers: Vec<&Layer> = [&over[0], &stage.params]
                .into_iter()
                .chain(&over[1..])
                .chain([&self.params, &firsts])
                .collect();
            let (shader, overrides) = with_overrides(&module, &layers)?;
            let params = Params::new(&layers, &shader);
            let entry = self.entry_of(stage, &module)?;
            if job.launches.is_empty() {
                (job.flops, job.bytes) =
                    (cost("flops", &self.flops, &params)?, cost("bytes", &self.bytes, &params)?);
            }
            let used = module.names_used_by(entry);
            if used.contains("dot4I8Packed") || used.contains("dot4U8Packed") {
                job.arithmetic = Arithmetic::Int8;
            } else if ["f16", "vec2h", "vec3h", "vec4h"].iter().any(|name| used.contains(name))
                && job.arithmetic == Arithmetic::F32
            {
                job.arithmetic = Arithmetic::F16;
            }
            let shared = module
                .all("var")
                .filter(|each| each.template.first() == Some(&"workgroup") && used.contains(each.name));
            let memory = shared
                .flat_map(|each| shader.layout(each.ty))
                .map(|layout| u32::try_from(layout.size).unwrap_or(u32::MAX));
            let lanes = shader
                .workgroup_size(entry)
                .map_or(0, |sides| sides.into_iter().fold(1, u64::saturating_mul));
            let workgroups = match stage.workgroups.as_ref().or(self.workgroups.as_ref()) {
                Some(Value::Array(sides)) => params.grid(sides, MAX_WORKGROUPS),
                Some(count) => params.grid(std::slice::from_ref(count), MAX_WORKGROUPS),
                None => {
                    Err("it is missing; give the number to launch, such as [\"ceil(N / 64)\"]".to_owned())
                }
            };
            let workgroups = workgroups.map_err(at("workgroups"))?;
            let launch = Launch {
                trial_source: trial::with_fixed_grid(source.text, &shader, entry, workgroups),
                source: source.text.to_owned(),
                entry: entry.name.to_owned(),
                overrides,
                workgroups,
                workgroup_size: lanes.try_into().unwrap_or(u32::MAX),
                workgroup_memory: memory.fold(0, |sum, size| {
                    sum.saturating_add(size.checked_next_multiple_of(16).unwrap_or(size))
                }),
                slots: Vec::new(),
            };
            // An output that the kernel forgot to write must still be there to be found wrong.
            let last = like.is_none() && job.launches.len() + 1 == self.stages().len();
            let forgotten = module.bindings().filter(|each| {
                last && !used.contains(each.name) && job.place_of(each.name).is_none() && self.promises(each)
            });
            let variables: Vec<_> =
                module.bindings().filter(|each| used.contains(each.name)).chain(forgotten).collect();
            // A misspelt name is the likelier cause of a binding that lacks its size.
            let slots = self.slots(variables.into_iter(), &shader, &params, &mut job.resources, like);
            if slots.is_err() && self.stages().len() == 1 {
                self.check_names(&declared)?;
            }
            job.launches.push(Launch { slots: slots?, ..launch });
        }
        self.check_names(&declared)?;
        if job.arithmetic == Arithmetic::F32
            && job.resources.iter().any(|bound| bound.form == Form::Buffer && bound.holds_f16())
        {
            job.arithmetic = Arithmetic::F16;
        }
        Ok(job)
    }

    /// Whether the spec means a binding to be written and checked.
    fn promises(&self, variable: &Declaration) -> bool {
        let writable =
            variable.template.iter().chain(variable.ty).any(|word| ["read_write", "write"].contains(word));
        let checked = |given: &BindingSpec| {
            let sized = given.length.is_some() || given.bytes.is_some() || given.size.is_some();
            given.expected.is_some() || given.output == Some(true) || (sized && self.reference.is_some())
        };
        writable && self.bindings.get(variable.name).is_some_and(checked)
    }

    fn entry_of<'a>(&self, stage: &DispatchSpec, module: &'a Module<'a>) -> Result<&'a Declaration<'a>> {
        let all: Vec<_> = module.entry_points().collect();
        let names = all.iter().map(|entry| entry.name).collect::<Vec<_>>();
        match (stage.entry.as_ref().or(self.entry.as_ref()), all.as_slice()) {
            (_, []) => Err(Error::bad_input("The shader has no @compute entry point.")),
            (None, [only]) => Ok(only),
            (None, _) => {
                Err(at("entry")(format!("it is missing, and the shader has several: {}", names.join(", "))))
            }
            (Some(name), _) => all.iter().copied().find(|entry| entry.name == name).ok_or_else(|| {
                at("entry")(format!(
                    "there is no `{name}` among {}.{}",
                    names.join(", "),
                    suggestion(name, names.clone())
                ))
            }),
        }
    }

    fn check_names(&self, declared: &[String]) -> Result<()> {
        match self.bindings.iter().find(|(name, given)| given.binding.is_none() && !declared.contains(name)) {
            Some((name, _)) => {
                let near = suggestion(name, declared.iter().map(String::as_str));
                Err(Error::bad_input(format!(
                    "The shader has no binding `{name}`.{near} It has: {}.",
                    declared.join(", ")
                )))
            }
            None => Ok(()),
        }
    }

    /// One dispatch's bindings. A resource is sized and filled by the first dispatch that binds it.
    fn slots<'a>(
        &'a self,
        variables: impl Iterator<Item = &'a Declaration<'a>>,
        shader: &'a ResolvedShader<'a>,
        params: &Params,
        resources: &mut Vec<BoundResource>,
        like: Option<&KernelJob>,
    ) -> Result<Vec<Slot>> {
        let nothing = BindingSpec::default();
        // Explicit bindings go first, and so stand in for whatever is declared in their slots.
        let explicit = self
            .bindings
            .iter()
            .filter(|(name, given)| given.binding.is_some() && shader.module.get(name).is_none());
        let names = explicit
            .map(|(name, _)| (name.as_str(), None))
            .chain(variables.map(|each| (each.name, Some(each))));
        let mut slots = Vec::<Slot>::new();
        for (name, declared) in names {
            let site = Site { name, declared, given: self.bindings.get(name).unwrap_or(&nothing), shader };
            let (group, index) = site.slot()?;
            if slots.iter().any(|slot| (slot.group, slot.index) == (group, index)) {
                continue;
            }
            // A uniform is worked out again for each dispatch, whose params and type may be its own.
            let own_uniform = site.access()? == Access::Uniform;
            let shared =
                resources.iter().position(|bound| bound.name == name && !(own_uniform && bound.uniform));
            let resource = match shared {
                Some(place) => place,
                None => {
                    let like = like.and_then(|job| Some(&job.resources[job.place_of(name)?]));
                    resources.push(site.resolve(params, &self.arrays, like)?);
                    resources.len() - 1
                }
            };
            slots.push(Slot { group, index, access: site.access()?, resource });
        }
        let linear =
            slots.iter().any(|slot| resources[slot.resource].form == Form::Sampler(SamplerKind::Linear));
        for slot in &mut slots {
            if let Access::Sampled { filtered } = &mut slot.access {
                *filtered = linear;
            }
        }
        Ok(slots)
    }
}

/// The shader with the overrides that params name, and those as a pipeline takes them.
fn with_overrides<'a>(
    module: &'a Module<'a>,
    layers: &[&Layer],
) -> Result<(ResolvedShader<'a>, Vec<(String, f64)>)> {
    let plain = ResolvedShader::new(module, BTreeMap::new());
    let params = Params::new(layers, &plain);
    let (mut named, mut keyed) = (BTreeMap::new(), Vec::new());
    for each in module.all("override") {
        let key =
            plain.attribute(each, "id").ok().flatten().map_or(each.name.to_owned(), |id| id.to_string());
        let Some(amount) = params.given(each.name).or(params.given(&key)) else { continue };
        let place = format!("params.{}", each.name);
        let value = params.number(amount).map_err(at(&place))?;
        let alone = ResolvedShader::new(module, [(each.name, value)].into());
        if value.fract() != 0.0 && alone.value_of(each.name).is_ok_and(|number| number.integer) {
            return Err(at(&place)(format!("it is {value}, and the override is an integer")));
        }
        named.insert(each.name, value);
        keyed.push((key, value));
    }
    Ok((ResolvedShader::new(module, named), keyed))
}

fn cost(key: &str, amount: &Option<Amount>, params: &Params) -> Result<Option<f64>> {
    let checked = |amount| match params.number(amount)? {
        value if value == 0.0 || (1.0..=1e18).contains(&value) => Ok(value),
        value => Err(format!("it is {value}, and must be 0, or from 1 to 1e18")),
    };
    amount.as_ref().map(|amount| checked(amount).map_err(at(key))).transpose()
}
