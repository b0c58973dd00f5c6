//! What a spec says that a binding holds, or should hold.

use std::rc::Rc;

use serde_json::Value;

use super::params::Params;
use super::problem::Problem;
use super::{IntegerRange, IntegerRanges, TypedArray};
use crate::base::error::suggestion;
use crate::wgsl::layout::{Layout, Shape};
use crate::wgsl::scalar::Scalar;

/// Random integers that may be indices or the bounds of loops go up to this.
pub(crate) const LARGEST_SMALL_INTEGER: u32 = 255;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Contents {
    /// Floats from -1 to 1, and small integers.
    Random,
    /// The same floats, with integers from these ranges.
    RandomIntegers(IntegerRanges),
    Zeros,
    Iota,
    /// A pattern that no kernel writes, so that the parts of an output that are never written show.
    Poison,
    /// Numbers in order, with padding skipped.
    Numbers(Rc<[f64]>),
    /// Bytes as they would be uploaded.
    Bytes(Rc<[u8]>),
}

/// Reads the values that a spec gives for a binding of this layout.
pub(super) struct ValueReader<'a> {
    pub params: &'a Params<'a>,
    pub arrays: &'a [TypedArray],
    pub layout: &'a Layout,
}

impl ValueReader<'_> {
    pub fn init(&self, init: &Value) -> Result<Contents, Problem> {
        let Value::String(name) = init else { return self.values(init) };
        match name.trim().to_lowercase().as_str() {
            "random" => Ok(Contents::Random),
            "random-small" => Ok(Contents::RandomIntegers(IntegerRanges::Same(IntegerRange::Small))),
            "random-bits" => Ok(Contents::RandomIntegers(IntegerRanges::Same(IntegerRange::Bits(u32::MAX)))),
            "zeros" => Ok(Contents::Zeros),
            "iota" => Ok(Contents::Iota),
            _ => self.values(init).map_err(|problem| {
                let near = suggestion(name, ["random", "random-small", "random-bits", "zeros", "iota"]);
                problem.or_cause(format!(
                    "it is `{name}`, and must be random, zeros, iota or a list of values.{near}"
                ))
            }),
        }
    }

    /// A typed array, a list of numbers, or a value shaped like the type.
    pub fn values(&self, value: &Value) -> Result<Contents, Problem> {
        if let Some(index) = value.get("$array").and_then(Value::as_u64) {
            return self.typed(self.arrays.get(index as usize).ok_or("its typed array is missing")?);
        }
        if value.get("$file").is_some() {
            return Err("it names a file, and only the command line reads files; give a typed array".into());
        }
        let mut numbers = Vec::new();
        self.gather(value, self.layout, &mut numbers)?;
        if numbers.is_empty() {
            Err("it holds no value".into())
        } else {
            Ok(Contents::Numbers(numbers.into()))
        }
    }

    /// Floats are converted where the binding has none of their width. Anything else is taken as its bytes.
    fn typed(&self, TypedArray { kind, bytes }: &TypedArray) -> Result<Contents, Problem> {
        let has_f32 = self.layout.with_count(1).any(|scalar| scalar == Scalar::F32);
        Ok(match kind.as_str() {
            _ if bytes.is_empty() => return Err("the typed array is empty".into()),
            "Float64Array" => {
                Contents::Numbers(bytes.chunks_exact(8).map(bytemuck::pod_read_unaligned).collect())
            }
            "Float32Array" if !has_f32 => {
                Contents::Numbers(bytes.chunks_exact(4).map(|each| Scalar::F32.read(each)).collect())
            }
            _ => Contents::Bytes(bytes.clone()),
        })
    }

    /// Adds the numbers of `value`, which has this layout.
    fn gather(&self, value: &Value, layout: &Layout, numbers: &mut Vec<f64>) -> Result<(), Problem> {
        let in_item = |index: usize| move |problem: Problem| problem.in_part(&format!("[{index}]"));
        match (value, &layout.shape) {
            (Value::Object(fields), Shape::Struct(members)) => {
                let names = || members.iter().map(|member| member.name.as_str());
                if let Some(key) = fields.keys().find(|key| names().all(|name| name != *key)) {
                    let cause = format!("the struct has no member `{key}`.{}", suggestion(key, names()));
                    return Err(Problem::from(cause).in_part(&format!(".{key}")));
                }
                for member in members.iter() {
                    let zero = Value::from(0);
                    self.gather_part(fields.get(&member.name).unwrap_or(&zero), &member.layout, numbers)
                        .map_err(|problem| problem.in_part(&format!(".{}", member.name)))?;
                }
            }
            (Value::Array(items), Shape::Array { element, .. })
                if items.iter().any(|item| item.is_array() || item.is_object()) =>
            {
                for (index, item) in items.iter().enumerate() {
                    self.gather_part(item, element, numbers).map_err(in_item(index))?;
                }
            }
            (Value::Array(items), _) => {
                for (index, item) in items.iter().enumerate() {
                    numbers.push(self.params.number(item).map_err(in_item(index))?);
                }
            }
            (single, _) => numbers.push(self.params.number(single)?),
        }
        Ok(())
    }

    /// Adds a member or an element, made whole so that the next starts in its place. One number fills it, and a
    /// short list ends in zeros.
    fn gather_part(&self, value: &Value, layout: &Layout, numbers: &mut Vec<f64>) -> Result<(), Problem> {
        let start = numbers.len();
        self.gather(value, layout, numbers)?;
        if layout.scalars > 0 {
            let given = (numbers.len() - start) as u64;
            if given > layout.scalars || start as u64 + layout.scalars > MOST_NUMBERS {
                return Err(format!("{given} values are given for {}", layout.scalars).into());
            }
            let filler = if value.is_array() { 0.0 } else { numbers[numbers.len() - 1] };
            numbers.resize(start + layout.scalars as usize, filler);
        }
        Ok(())
    }
}

/// What a value shaped like its type may come to. Larger contents are given as flat lists or typed arrays.
const MOST_NUMBERS: u64 = 1 << 24;
