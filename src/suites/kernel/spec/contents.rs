//! What a spec says that a binding holds, or should hold.

use std::rc::Rc;

use serde_json::Value;

use super::TypedArray;
use super::params::Params;
use crate::base::error::suggestion;
use crate::wgsl::expr::Outcome;
use crate::wgsl::layout::{Layout, Shape};
use crate::wgsl::scalar::Scalar;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Contents {
    Random,
    Zeros,
    Iota,
    /// For an output, so that what is never written shows.
    Poison,
    /// In order, with padding skipped.
    Numbers(Rc<[f64]>),
    /// As they would be uploaded.
    Bytes(Rc<[u8]>),
}

pub(crate) struct Reader<'a> {
    pub params: &'a Params<'a>,
    pub arrays: &'a [TypedArray],
    pub layout: &'a Layout,
}

impl Reader<'_> {
    pub fn init(&self, init: &Value) -> Outcome<Contents> {
        let Value::String(name) = init else { return self.values(init) };
        match name.trim().to_lowercase().as_str() {
            "random" => Ok(Contents::Random),
            "zeros" => Ok(Contents::Zeros),
            "iota" => Ok(Contents::Iota),
            _ => self.values(init).map_err(|_| {
                let near = suggestion(name, ["random", "zeros", "iota"]);
                format!("it is `{name}`, and must be random, zeros, iota or a list of values.{near}")
            }),
        }
    }

    /// A typed array, a list of numbers, or a value shaped like the type.
    pub fn values(&self, value: &Value) -> Outcome<Contents> {
        if let Some(index) = value.get("$array").and_then(Value::as_u64) {
            return self.typed(self.arrays.get(index as usize).ok_or("its typed array is missing")?);
        }
        let mut numbers = Vec::new();
        self.gather(value, self.layout, "", &mut numbers)?;
        if numbers.is_empty() {
            Err("it holds no value".to_owned())
        } else {
            Ok(Contents::Numbers(numbers.into()))
        }
    }

    /// Floats are converted where the binding has none of their width. Anything else is taken as its bytes.
    fn typed(&self, TypedArray { kind, bytes }: &TypedArray) -> Outcome<Contents> {
        let has_f32 = self.layout.with_count(1).any(|scalar| scalar == Scalar::F32);
        Ok(match kind.as_str() {
            _ if bytes.is_empty() => return Err("the typed array is empty".to_owned()),
            "Float64Array" => {
                Contents::Numbers(bytes.chunks_exact(8).map(bytemuck::pod_read_unaligned).collect())
            }
            "Float32Array" if !has_f32 => {
                Contents::Numbers(bytes.chunks_exact(4).map(|each| Scalar::F32.read(each)).collect())
            }
            _ => Contents::Bytes(bytes.clone()),
        })
    }

    /// Adds the numbers of `value`, which is the part of the binding at `path`.
    fn gather(&self, value: &Value, layout: &Layout, path: &str, numbers: &mut Vec<f64>) -> Outcome<()> {
        let here = |cause: String| {
            if path.is_empty() {
                cause
            } else {
                format!("at `{}`, {cause}", &path[usize::from(path.starts_with('.'))..])
            }
        };
        let start = numbers.len();
        match (value, &layout.shape) {
            (Value::Object(fields), Shape::Struct(members)) => {
                let names = || members.iter().map(|member| member.name.as_str());
                if let Some(key) = fields.keys().find(|key| names().all(|name| name != *key)) {
                    return Err(here(format!(
                        "the struct has no member `{key}`.{}",
                        suggestion(key, names())
                    )));
                }
                for member in members.iter() {
                    let zero = Value::from(0);
                    let given = fields.get(&member.name).unwrap_or(&zero);
                    self.gather(given, &member.layout, &format!("{path}.{}", member.name), numbers)?;
                }
            }
            (Value::Array(items), Shape::Array { element, .. })
                if items.iter().any(|item| item.is_array() || item.is_object()) =>
            {
                for (index, item) in items.iter().enumerate() {
                    self.gather(item, element, &format!("{path}[{index}]"), numbers)?;
                }
            }
            (Value::Array(items), _) => {
                for item in items {
                    numbers.push(self.params.number(item).map_err(here)?);
                }
            }
            (single, _) => numbers.push(self.params.number(single).map_err(here)?),
        }
        // A part must be whole for the next to start in its place. One number fills it, and a list ends in zeros.
        if !path.is_empty() && layout.scalars > 0 {
            let given = (numbers.len() - start) as u64;
            if given > layout.scalars || start as u64 + layout.scalars > MOST_NUMBERS {
                return Err(here(format!("{given} values are given for {}", layout.scalars)));
            }
            let filler = if value.is_array() { 0.0 } else { numbers[numbers.len() - 1] };
            numbers.resize(start + layout.scalars as usize, filler);
        }
        Ok(())
    }
}

/// What a value shaped like its type may come to. Larger contents are given as flat lists or typed arrays.
const MOST_NUMBERS: u64 = 1 << 24;
