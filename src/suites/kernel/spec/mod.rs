//! A user's kernel as data: the spec, what its shader declares, and the job that the two make.

mod binding;
mod bound;
mod contents;
mod draft;
mod job;
mod params;
mod sweep;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use bound::BoundResource;
pub(crate) use contents::Contents;
pub(crate) use draft::draft;
pub(crate) use job::{KernelJob, Launch, Setting, Slot};

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json;
use crate::base::units::{Bytes, MIB};
use crate::wgsl::{declarations, token};

/// Room for a few million values written out. More can be given as typed arrays.
const MOST_SPEC_BYTES: u64 = 64 * MIB;
/// Generated shaders reach a few hundred KiB.
const MOST_SOURCE_BYTES: u64 = 4 * MIB;
const MOST_DISPATCHES: usize = 256;
const MOST_SETTINGS: u64 = 512;
/// Each may take a tenth of a second to compile.
const MOST_PIPELINES: u64 = 4096;

/// A number, or arithmetic over the params.
type Amount = Value;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub(crate) struct KernelSpec {
    name: Option<String>,
    /// The path that `source` was read from.
    shader: Option<String>,
    source: Option<String>,
    entry: Option<String>,
    params: BTreeMap<String, Amount>,
    workgroups: Option<Value>,
    dispatches: Vec<DispatchSpec>,
    bindings: BTreeMap<String, BindingSpec>,
    flops: Option<Amount>,
    bytes: Option<Amount>,
    reference: Option<Box<KernelSpec>>,
    pub tolerance: Option<f64>,
    sweep: BTreeMap<String, Vec<Amount>>,
    /// The typed arrays that values of the form `{"$array": index}` stand for.
    #[serde(skip)]
    arrays: Rc<[TypedArray]>,
}

/// What is left out is taken from the spec.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
struct DispatchSpec {
    shader: Option<String>,
    source: Option<String>,
    entry: Option<String>,
    params: BTreeMap<String, Amount>,
    workgroups: Option<Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
struct BindingSpec {
    length: Option<Amount>,
    bytes: Option<Amount>,
    size: Option<Vec<Amount>>,
    format: Option<String>,
    filter: Option<String>,
    init: Option<Value>,
    value: Option<Value>,
    words: Option<Vec<u32>>,
    output: Option<bool>,
    expected: Option<Value>,
    group: Option<u32>,
    binding: Option<u32>,
    kind: Option<String>,
    r#type: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct TypedArray {
    /// Its constructor's name, such as `Float32Array`.
    pub kind: String,
    pub bytes: Rc<[u8]>,
}

/// A shader's text as a compiler accepts it, and the file that it came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ShaderSource<'a> {
    pub file: Option<&'a str>,
    pub text: &'a str,
}

impl KernelSpec {
    /// Reads a spec, and refuses what is wrong whatever its shader says.
    pub fn parse(text: &str, arrays: Vec<TypedArray>) -> Result<Self> {
        let mut spec = Self::read(text)?;
        spec.arrays = arrays.into();
        spec.validate()?;
        if let Some(reference) = &mut spec.reference {
            reference.arrays = spec.arrays.clone();
            reference.validate().map_err(|error| error.within("In the reference", "reference"))?;
        }
        Ok(spec)
    }

    fn read(text: &str) -> Result<Self> {
        within_limit("The spec", text, MOST_SPEC_BYTES)?;
        json::from_text(text)
            .map_err(|fault| fault.into_error(ErrorCode::BadInput, "The spec cannot be used"))
    }

    fn validate(&self) -> Result<()> {
        if self.dispatches.len() > MOST_DISPATCHES {
            let count = self.dispatches.len();
            return Err(Error::bad_input(format!(
                "The spec has {count} dispatches, and the limit is {MOST_DISPATCHES}."
            )));
        }
        if let Some(tolerance) = self.tolerance.filter(|tolerance| *tolerance < 0.0) {
            return Err(Error::bad_input(format!(
                "`tolerance` is a share such as 1e-4, and not {tolerance}."
            )));
        }
        let settings =
            self.sweep.values().fold(1u64, |count, values| count.saturating_mul(values.len() as u64));
        if settings > MOST_SETTINGS {
            return Err(Error::bad_input(format!(
                "The sweep has {settings} settings, and the limit is {MOST_SETTINGS}."
            )));
        }
        if settings * self.stages().len() as u64 > MOST_PIPELINES {
            return Err(Error::bad_input(format!(
                "The sweep's settings times its dispatches pass the limit of {MOST_PIPELINES}."
            )));
        }
        self.stages()
            .iter()
            .try_for_each(|stage| within_limit("The shader", self.source_of(stage)?.text, MOST_SOURCE_BYTES))
    }

    /// Its dispatches. A spec that lists none is itself the one.
    fn stages(&self) -> &[DispatchSpec] {
        static ITSELF: [DispatchSpec; 1] = [DispatchSpec {
            shader: None,
            source: None,
            entry: None,
            params: BTreeMap::new(),
            workgroups: None,
        }];
        if self.dispatches.is_empty() { &ITSELF } else { &self.dispatches }
    }

    fn source_of<'a>(&'a self, stage: &'a DispatchSpec) -> Result<ShaderSource<'a>> {
        let own = stage.source.is_some() || stage.shader.is_some();
        match if own { (&stage.shader, &stage.source) } else { (&self.shader, &self.source) } {
            (file, Some(text)) => {
                Ok(ShaderSource { file: file.as_deref(), text: text.trim_start_matches('\u{feff}') })
            }
            (Some(path), None) => Err(Error::bad_input(format!(
                "`shader` names the file {path}, and only the command line reads files. Put the WGSL in `source`."
            ))),
            (None, None) => {
                Err(Error::bad_input("The spec needs `shader`, a path, or `source`, the WGSL itself."))
            }
        }
    }

    /// Its own, or else that of its first shader's file, or else its entry point's.
    pub fn name(&self) -> String {
        let stage = &self.stages()[0];
        let source = self.source_of(stage).ok();
        let stem = source.and_then(|source| source.file?.rsplit(['/', '\\']).next()?.split('.').next());
        let given = self.name.as_deref().or(stem).or(stage.entry.as_deref()).or(self.entry.as_deref());
        given.map(str::to_owned).unwrap_or_else(|| {
            let tokens = token::split(source.map_or("", |source| source.text));
            declarations::Module::read(&tokens)
                .entry_points()
                .next()
                .map_or("main", |entry| entry.name)
                .to_owned()
        })
    }

    /// Each shader that it or its reference runs, once.
    pub fn sources(&self) -> Vec<ShaderSource<'_>> {
        let mut sources = Vec::new();
        for spec in [self].into_iter().chain(self.reference.as_deref()) {
            for source in spec.stages().iter().flat_map(|stage| spec.source_of(stage)) {
                if !sources.contains(&source) {
                    sources.push(source);
                }
            }
        }
        sources
    }
}

fn within_limit(what: &str, text: &str, limit: u64) -> Result<()> {
    match text.len() as u64 {
        size if size > limit => {
            Err(Error::bad_input(format!("{what} is {}, and the limit is {}.", Bytes(size), Bytes(limit))))
        }
        _ => Ok(()),
    }
}

/// The error for a place in a spec, such as `bindings.x.length`.
fn at(place: &str) -> impl Fn(String) -> Error {
    move |cause| {
        let stop = if cause.ends_with(['?', '.']) { "" } else { "." };
        Error::bad_input(format!("`{place}` cannot be used: {cause}{stop}")).at_field(place)
    }
}
