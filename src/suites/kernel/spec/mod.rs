//! A user's kernel as data: the spec, and the job that it makes with its shaders.

mod arithmetic;
mod binding;
mod bound;
mod contents;
mod draft;
mod fields;
mod job;
mod params;
mod problem;
mod random_integers;
mod resolve;
mod stage;
mod sweep;
#[cfg(test)]
mod tests;

use std::rc::Rc;

pub(crate) use bound::BoundResource;
pub(crate) use contents::Contents;
pub(crate) use draft::{draft, entry_points};
pub use fields::KernelSpec;
use fields::{BindingSpec, DispatchSpec};
pub(crate) use job::{KernelJob, Launch, Setting, Slot};
pub(crate) use random_integers::{IntegerRange, IntegerRanges};

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json;
use crate::base::units::{Bytes, MIB};
use crate::wgsl::declarations::Declarations;

/// This leaves room for a few million values written out. More can be given as typed arrays.
const MOST_SPEC_BYTES: u64 = 64 * MIB;
/// Generated shaders reach a few hundred KiB.
const MOST_SOURCE_BYTES: u64 = 4 * MIB;
/// A bitonic sort of a million keys takes about 200 dispatches.
const MOST_DISPATCHES: usize = 256;

/// A number, or arithmetic over the params.
type Amount = serde_json::Value;

/// The contents of a buffer as a JavaScript typed array holds them. Slices of numbers convert to one.
///
/// ```
/// let floats = ridgepoint::TypedArray::from([1.0f32, 2.0].as_slice());
/// let halves = ridgepoint::TypedArray::new("Float16Array", &[0x00, 0x3c]);
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TypedArray {
    /// Its constructor's name, such as `Float32Array`.
    pub(crate) kind: String,
    pub(crate) bytes: Rc<[u8]>,
}

/// A shader's text as a compiler accepts it, and where it came from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ShaderSource<'a> {
    /// The spec's `shader`, where it has one.
    pub file: Option<&'a str>,
    /// The field that holds the text, such as `source` or `reference.dispatches[1].source`.
    pub field: String,
    pub text: &'a str,
}

impl KernelSpec {
    /// Reads a spec, and refuses what is wrong whatever its shader says.
    ///
    /// # Errors
    /// When a key is unknown, a value cannot be used, or the spec has no `source`. The error names the field.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::read(text)?.validated(Vec::new())
    }

    /// Reads a spec in which a value of the form `{"$array": 0}` stands for the array at that index.
    ///
    /// # Errors
    /// As for [`KernelSpec::from_json`].
    pub fn from_value_and_arrays(value: serde_json::Value, arrays: Vec<TypedArray>) -> Result<Self> {
        json::from_value::<Self>(value).map_err(unusable)?.validated(arrays)
    }

    fn validated(self, arrays: Vec<TypedArray>) -> Result<Self> {
        let mut spec = self;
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
        json::from_text(text).map_err(unusable)
    }

    fn validate(&self) -> Result<()> {
        let count = self.dispatches.len();
        if count > MOST_DISPATCHES {
            let message = format!("The spec has {count} dispatches, and the limit is {MOST_DISPATCHES}.");
            return Err(Error::bad_input(message).at_field("dispatches"));
        }
        if let Some(tolerance) = self.tolerance.filter(|tolerance| *tolerance < 0.0) {
            let message = format!("`tolerance` is a share such as 1e-4, and not {tolerance}.");
            return Err(Error::bad_input(message).at_field("tolerance"));
        }
        self.check_sweep_size()?;
        self.stages().iter().try_for_each(|stage| {
            let ShaderSource { text, field, .. } = stage.source()?;
            within_limit("The shader", text, MOST_SOURCE_BYTES).map_err(|error| error.at_field(field))
        })
    }

    /// Its own name, or else that of its first shader's file, or else its entry point's.
    pub(crate) fn name(&self) -> String {
        let stage = self.stages()[0];
        let source = stage.source().ok();
        let file = source.as_ref().and_then(|source| source.file);
        let stem = file.and_then(|file| file.rsplit(['/', '\\']).next()?.split('.').next());
        let given = self.name.as_deref().or(stem).or(stage.entry_name().0.map(String::as_str));
        given.map(str::to_owned).unwrap_or_else(|| {
            let declarations = Declarations::read(source.map_or("", |source| source.text));
            declarations.entry_points().next().map_or("main", |entry| entry.name).to_owned()
        })
    }

    /// Each shader that it or its reference runs, once.
    pub(crate) fn sources(&self) -> Vec<ShaderSource<'_>> {
        let mut sources = Vec::<ShaderSource>::new();
        let reference = self.reference.as_deref().map(|reference| (reference, "reference."));
        for (spec, parent) in [(self, "")].into_iter().chain(reference) {
            for source in spec.stages().iter().flat_map(stage::Stage::source) {
                if sources.iter().all(|known| (known.file, known.text) != (source.file, source.text)) {
                    sources.push(ShaderSource { field: format!("{parent}{}", source.field), ..source });
                }
            }
        }
        sources
    }
}

fn unusable(fault: json::JsonFault) -> Error {
    fault.into_error(ErrorCode::BadInput, "The spec cannot be used")
}

fn within_limit(what: &str, text: &str, limit: u64) -> Result<()> {
    match text.len() as u64 {
        size if size > limit => {
            Err(Error::bad_input(format!("{what} is {}, and the limit is {}.", Bytes(size), Bytes(limit))))
        }
        _ => Ok(()),
    }
}
