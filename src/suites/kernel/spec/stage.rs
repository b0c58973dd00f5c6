//! One dispatch of a spec. It takes what it leaves out from the spec, and knows which field each part came from.

use std::collections::BTreeMap;

use serde_json::Value;

use super::arithmetic::Names;
use super::params::{Param, Params};
use super::problem::{Problem, refusal};
use super::{Amount, DispatchSpec, KernelSpec, Setting, ShaderSource};
use crate::base::error::{Error, Result, suggestion};
use crate::wgsl::declarations::{Declaration, Declarations};
use crate::wgsl::resource::MAX_WORKGROUPS;
use crate::wgsl::scalar::Scalar;
use crate::wgsl::shader::ResolvedShader;

#[derive(Clone, Copy)]
pub(super) struct Stage<'a> {
    spec: &'a KernelSpec,
    /// Its place among the spec's `dispatches`, and what it says. `None` if the spec lists none.
    listed: Option<(usize, &'a DispatchSpec)>,
}

/// A stage's shader and params at one setting.
pub(super) struct StageScope<'a> {
    pub shader: ResolvedShader<'a>,
    pub entry: &'a Declaration<'a>,
    /// The overrides that params set, under the keys that a pipeline knows them by.
    pub overrides: Vec<(String, f64)>,
    given: BTreeMap<String, Param>,
}

impl StageScope<'_> {
    pub fn params(&self) -> Params<'_> {
        Params::new(&self.given, &self.shader, self.entry)
    }
}

impl KernelSpec {
    /// Its dispatches, of which there is at least one: a spec that lists none is itself the one.
    pub(super) fn stages(&self) -> Vec<Stage<'_>> {
        let listed = self.dispatches.iter().enumerate().map(Some);
        let itself = self.dispatches.is_empty().then_some(None);
        listed.chain(itself).map(|listed| Stage { spec: self, listed }).collect()
    }
}

impl<'a> Stage<'a> {
    /// The path of one of its keys.
    fn field(&self, key: &str) -> String {
        self.listed.map_or_else(|| key.to_owned(), |(place, _)| format!("dispatches[{place}].{key}"))
    }

    /// The value of a key, from the dispatch or else from the spec, and its path.
    fn inherited<T>(
        &self,
        key: &str,
        own: impl FnOnce(&'a DispatchSpec) -> &'a Option<T>,
        shared: &'a Option<T>,
    ) -> (Option<&'a T>, String) {
        match (self.listed.and_then(|(_, dispatch)| own(dispatch).as_ref()), shared) {
            (None, Some(shared)) => (Some(shared), key.to_owned()),
            (own, _) => (own, self.field(key)),
        }
    }

    pub fn source(&self) -> Result<ShaderSource<'a>> {
        let own = self.listed.filter(|(_, dispatch)| dispatch.source.is_some() || dispatch.shader.is_some());
        let owner = Self { listed: own, ..*self };
        match own.map_or((&self.spec.shader, &self.spec.source), |(_, own)| (&own.shader, &own.source)) {
            (file, Some(text)) => Ok(ShaderSource {
                file: file.as_deref(),
                field: owner.field("source"),
                text: text.trim_start_matches('\u{feff}'),
            }),
            (Some(path), None) => Err(Error::bad_input(format!(
                "`shader` names the file {path}, and only the command line reads files. Put the WGSL in `source`."
            ))
            .at_field(owner.field("shader"))),
            (None, None) => {
                let message = "The spec needs `shader`, a path, or `source`, the WGSL itself.";
                Err(Error::bad_input(message).at_field(self.field("source")))
            }
        }
    }

    pub fn entry_name(&self) -> (Option<&'a String>, String) {
        self.inherited("entry", |dispatch| &dispatch.entry, &self.spec.entry)
    }

    pub fn entry<'s>(&self, declarations: &'s Declarations<'s>) -> Result<&'s Declaration<'s>> {
        let all: Vec<_> = declarations.entry_points().collect();
        let names = || all.iter().map(|entry| entry.name);
        let listed = names().collect::<Vec<_>>().join(", ");
        let (name, field) = self.entry_name();
        match (name, all.as_slice()) {
            (_, []) => {
                Err(Error::bad_input("The shader has no @compute entry point.")
                    .at_field(self.source()?.field))
            }
            (None, [only]) => Ok(only),
            (None, _) => Err(refusal(&field, format!("it is missing, and the shader has several: {listed}"))),
            (Some(name), _) => all.iter().copied().find(|entry| entry.name == name).ok_or_else(|| {
                refusal(&field, format!("there is no `{name}` among {listed}.{}", suggestion(name, names())))
            }),
        }
    }

    pub fn workgroups(&self, params: &Params) -> Result<[u32; 3]> {
        let (given, field) =
            self.inherited("workgroups", |dispatch| &dispatch.workgroups, &self.spec.workgroups);
        let grid = match given {
            Some(Value::Array(sides)) => params.grid(sides, MAX_WORKGROUPS),
            Some(count) => params.count(count, MAX_WORKGROUPS.into()).map(|count| [count as u32, 1, 1]),
            None => Err("it is missing; give the number to launch, such as [\"ceil(N / 64)\"]".into()),
        };
        grid.map_err(|problem| problem.at(&field))
    }

    /// Its shader with the overrides set. `kernel` is the spec that this stage's spec is the reference of.
    pub fn scope<'s>(
        &self,
        declarations: &'s Declarations<'s>,
        setting: &Setting,
        kernel: Option<&KernelSpec>,
    ) -> Result<StageScope<'s>> {
        let (entry, given) = (self.entry(declarations)?, self.params(declarations, setting, kernel));
        let defaults = ResolvedShader::new(declarations, BTreeMap::new());
        let params = Params::new(&given, &defaults, entry);
        let (mut by_name, mut overrides) = (BTreeMap::new(), Vec::new());
        for each in declarations.all("override") {
            let key = defaults.override_key(each);
            let Some((name, param)) = given.get_key_value(each.name).or(given.get_key_value(&key)) else {
                continue;
            };
            let value = params.value_of(name).and_then(|value| fitting(value, defaults.override_type(each)));
            let value = value.map_err(|problem| problem.at(&param.field))?;
            by_name.insert(each.name, value);
            overrides.push((key, value));
        }
        Ok(StageScope { shader: ResolvedShader::new(declarations, by_name), entry, overrides, given })
    }

    /// The value of the amount at `field`, with the spec's own params and with every override at its default.
    pub fn number_at_defaults(
        &self,
        declarations: &Declarations,
        amount: &Amount,
        field: &str,
    ) -> Result<f64> {
        let given = Self { listed: None, ..*self }.params(declarations, &Setting::new(), None);
        let defaults = ResolvedShader::new(declarations, BTreeMap::new());
        let params = Params::new(&given, &defaults, self.entry(declarations)?);
        params.number(amount).map_err(|problem| problem.at(field))
    }

    /// The params in force. The setting comes first, then the dispatch's own, then the kernel's, then the spec's.
    fn params(
        &self,
        declarations: &Declarations,
        setting: &Setting,
        kernel: Option<&KernelSpec>,
    ) -> BTreeMap<String, Param> {
        let mut given = BTreeMap::new();
        let mut add = |field: &str, name: &String, amount: &Amount| {
            let param = || Param { amount: amount.clone(), field: format!("{field}.{name}") };
            given.entry(name.clone()).or_insert_with(param);
        };
        // What a reference's shader fixes as a const is not for the kernel's params to change.
        let may_change = |name: &str| {
            kernel.is_none() || declarations.get(name).is_none_or(|each| each.keyword != "const")
        };
        for (name, value) in setting.iter().filter(|(name, _)| may_change(name)) {
            add("sweep", name, &Amount::from(*value));
        }
        for (name, amount) in self.listed.iter().flat_map(|(_, dispatch)| &dispatch.params) {
            add(&self.field("params"), name, amount);
        }
        let inherited = kernel.iter().flat_map(|kernel| &kernel.params).filter(|(name, _)| may_change(name));
        for (name, amount) in inherited.chain(&self.spec.params) {
            add("params", name, amount);
        }
        // A param that only the sweep names starts at its first value.
        for (name, values) in &self.spec.sweep {
            let has_no_default = declarations.get(name).is_none_or(|each| each.body.is_empty());
            values.first().filter(|_| has_no_default).into_iter().for_each(|first| add("sweep", name, first));
        }
        given
    }
}

/// The value, if an override of this type can hold it.
fn fitting(value: f64, ty: Option<naga::Scalar>) -> Result<f64, Problem> {
    match ty.filter(|ty| *ty != naga::Scalar::BOOL).and_then(Scalar::of) {
        Some(scalar) if !scalar.holds(value) => {
            Err(format!("it is {value}, and the override is an integer that cannot hold that").into())
        }
        _ => Ok(value),
    }
}
