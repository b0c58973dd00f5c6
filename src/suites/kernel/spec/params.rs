//! A spec's params, and the numbers that are worked out from them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use serde_json::Value;

use super::Amount;
use super::arithmetic::{self, Names};
use super::problem::Problem;
use crate::base::error::suggestion;
use crate::wgsl::declarations::Declaration;
use crate::wgsl::shader::ResolvedShader;

/// The names by which arithmetic reaches the sides of the entry point's workgroup.
pub(super) const WORKGROUP_SIDES: [&str; 3] = ["workgroup_size.x", "workgroup_size.y", "workgroup_size.z"];

/// A param as it was written, and the field of the spec that holds it.
#[derive(Clone, Debug)]
pub(super) struct Param {
    pub amount: Amount,
    pub field: String,
}

/// Evaluates the amounts of one dispatch.
pub(super) struct Params<'a> {
    given: &'a BTreeMap<String, Param>,
    /// Its constants and overrides stand in where no param has their name.
    pub shader: &'a ResolvedShader<'a>,
    entry: &'a Declaration<'a>,
    /// Each name is worked out once, so that names defined by pairs of names cannot take for ever.
    known: RefCell<BTreeMap<String, Result<f64, Problem>>>,
    depth: Cell<u32>,
}

impl Names for Params<'_> {
    fn value_of(&self, name: &str) -> Result<f64, Problem> {
        if let Some(outcome) = self.known.borrow().get(name) {
            return outcome.clone();
        }
        self.known.borrow_mut().insert(name.to_owned(), Err(format!("`{name}` is defined by itself").into()));
        let outcome = self.look_up(name);
        self.known.borrow_mut().insert(name.to_owned(), outcome.clone());
        outcome
    }

    fn depth(&self) -> &Cell<u32> {
        &self.depth
    }
}

impl<'a> Params<'a> {
    pub fn new(
        given: &'a BTreeMap<String, Param>,
        shader: &'a ResolvedShader<'a>,
        entry: &'a Declaration<'a>,
    ) -> Self {
        Self { given, shader, entry, known: RefCell::default(), depth: Cell::new(0) }
    }

    fn look_up(&self, name: &str) -> Result<f64, Problem> {
        if let Some(Param { amount, field }) = self.given.get(name) {
            return self.number(amount).map_err(|problem| problem.in_field(field.clone()));
        }
        let declared = name.split(['.', '[']).next().and_then(|whole| self.shader.declarations.get(whole));
        let constant = declared.filter(|each| matches!(each.keyword, "const" | "override"));
        let axis = WORKGROUP_SIDES.iter().position(|side| *side == name);
        match (constant.map(|_| self.shader.number(name)), axis) {
            (Some(Ok(value)), _) => Ok(value),
            (_, Some(axis)) => Ok(self.shader.workgroup_size(self.entry)?[axis] as f64),
            (Some(Err(error)), None) => Err(error.into()),
            (None, None) => {
                let known = self.given.keys().map(String::as_str).chain(WORKGROUP_SIDES);
                Err(format!("there is no param `{name}`.{}", suggestion(name, known)).into())
            }
        }
    }

    pub fn number(&self, amount: &Amount) -> Result<f64, Problem> {
        match amount {
            Value::String(text) => arithmetic::evaluate(text, self),
            Value::Bool(flag) => Ok((*flag).into()),
            other => other.as_f64().ok_or_else(|| "it must be a number, or arithmetic in a string".into()),
        }
    }

    /// A whole number from 1 to `most`.
    pub fn count(&self, amount: &Amount, most: u64) -> Result<u64, Problem> {
        let cause = match self.number(amount)? {
            value if value > most as f64 => format!("it is {value}, and the limit is {most}"),
            value if value < 1.0 => format!("it is {value}, and must be at least 1"),
            value if value.fract() != 0.0 => format!("it is {value}, and must be whole; ceil() rounds up"),
            value => return Ok(value as u64),
        };
        Err(cause.into())
    }

    /// One to three whole numbers from 1 to `most`, with 1 for each that is left out.
    pub fn grid(&self, sides: &[Amount], most: u32) -> Result<[u32; 3], Problem> {
        if !(1..=3).contains(&sides.len()) {
            return Err(format!("it has {} numbers, and takes 1 to 3", sides.len()).into());
        }
        let mut grid = [1; 3];
        for (axis, amount) in sides.iter().enumerate() {
            let count = self.count(amount, most.into());
            grid[axis] = count.map_err(|problem| problem.in_part(&format!("[{axis}]")))? as u32;
        }
        Ok(grid)
    }
}
