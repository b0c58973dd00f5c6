//! A spec's params, and the numbers that are worked out from them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Amount;
use crate::base::error::suggestion;
use crate::wgsl::expr::{KnownValues, Names, Number, Outcome};
use crate::wgsl::shader::ResolvedShader;
use crate::wgsl::token;

/// Far longer than anyone writes.
const LONGEST_EXPRESSION: usize = 4096;

pub(crate) struct Params<'a> {
    /// The first that has a name decides it.
    layers: &'a [&'a BTreeMap<String, Amount>],
    /// Its constants and overrides stand in where no param has their name.
    shader: &'a ResolvedShader<'a>,
    memory: KnownValues,
}

impl Names for Params<'_> {
    const WGSL: bool = false;

    fn memory(&self) -> &KnownValues {
        &self.memory
    }

    fn define(&self, name: &str) -> Outcome<Number> {
        let declared =
            self.shader.module.get(name.split('.').next().unwrap_or(name)).map(|each| each.keyword);
        match self.given(name) {
            Some(amount) => self.number(amount),
            None if matches!(declared, Some("const" | "override")) => {
                self.shader.value_of(name).map(|number| number.value)
            }
            None => {
                let known = self.layers.iter().flat_map(|layer| layer.keys()).map(String::as_str);
                Err(format!("there is no param `{name}`.{}", suggestion(name, known)))
            }
        }
        .map(Number::from)
    }
}

impl<'a> Params<'a> {
    pub fn new(layers: &'a [&'a BTreeMap<String, Amount>], shader: &'a ResolvedShader<'a>) -> Self {
        Self { layers, shader, memory: KnownValues::default() }
    }

    pub fn given(&self, name: &str) -> Option<&'a Amount> {
        self.layers.iter().find_map(|layer| layer.get(name))
    }

    pub fn number(&self, amount: &Amount) -> Outcome<f64> {
        match amount {
            Value::String(text) if text.len() > LONGEST_EXPRESSION => {
                Err(format!("it is longer than the limit of {LONGEST_EXPRESSION} characters"))
            }
            Value::String(text) => Ok(self.evaluate(&token::split(text))?.value),
            Value::Bool(flag) => Ok(u8::from(*flag).into()),
            other => {
                other.as_f64().ok_or_else(|| "it must be a number, or arithmetic in a string".to_owned())
            }
        }
    }

    /// A whole number from 1 to `most`.
    pub fn count(&self, amount: &Amount, most: u64) -> Outcome<u64> {
        match self.number(amount)? {
            value if value > most as f64 => Err(format!("it is {value}, and the limit is {most}")),
            value if value < 1.0 => Err(format!("it is {value}, and must be at least 1")),
            value if value.fract() != 0.0 => {
                Err(format!("it is {value}, and must be whole; ceil() rounds up"))
            }
            value => Ok(value as u64),
        }
    }

    /// One to three such numbers, and 1 for each that is left out.
    pub fn grid(&self, sides: &[Amount], most: u32) -> Outcome<[u32; 3]> {
        if !(1..=3).contains(&sides.len()) {
            return Err(format!("it has {} numbers, and takes 1 to 3", sides.len()));
        }
        let mut grid = [1; 3];
        for (side, amount) in grid.iter_mut().zip(sides) {
            *side = self.count(amount, most.into())? as u32;
        }
        Ok(grid)
    }
}
