//! The least and greatest value of a term, once the inputs and the grid are numbers.

use std::collections::BTreeMap;

use super::terms::{Operator, Term, TermId};
use super::trace::{CounterStep, Guard, ShaderTrace};
use crate::suites::kernel::spec::contents::LARGEST_SMALL_INTEGER;

/// Past this, a 32-bit integer has wrapped, as a hash does, and could be anything.
const LARGEST: f64 = u32::MAX as f64;
/// Guards and counters lead from term to term. This keeps that recursion within wasm's stack.
const MOST_DEPTH: u32 = 192;
/// The turns that a loop is taken to make where they cannot be worked out, as in a halving loop.
const UNKNOWN_TURNS: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ValueRange {
    pub low: f64,
    pub high: f64,
}

impl ValueRange {
    const ANY: Self = Self { low: 0.0, high: f64::INFINITY };

    fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    /// The range of an operation whose extremes lie at the corners.
    fn corners(self, other: Self, apply: fn(f64, f64) -> f64) -> Self {
        let values = [self.low, self.high].map(|a| [other.low, other.high].map(|b| apply(a, b)));
        let values = || values.into_iter().flatten();
        Self::new(values().fold(f64::INFINITY, f64::min), values().fold(f64::NEG_INFINITY, f64::max))
    }

    fn apply(self, operator: Operator, other: Self) -> Self {
        match operator {
            Operator::Add => self.corners(other, |a, b| a + b),
            Operator::Subtract => self.corners(other, |a, b| a - b),
            Operator::Multiply => self.corners(other, |a, b| a * b),
            Operator::ShiftLeft => self.corners(other, |a, b| a * b.exp2()),
            Operator::Quotient => self.corners(other, |a, b| (a / b.max(1.0)).trunc()),
            Operator::Ratio if other.low > 0.0 => self.corners(other, |a, b| a / b),
            Operator::Ratio => Self::ANY,
            Operator::Min => self.corners(other, f64::min),
            Operator::Max => self.corners(other, f64::max),
            Operator::Remainder if self.low >= 0.0 && self.high < other.low => self,
            Operator::Remainder => Self::new(0.0, other.high - 1.0),
            Operator::And => Self::new(0.0, self.high.min(other.high)),
            Operator::Or => Self::new(0.0, (self.high.max(other.high) + 1.0).log2().ceil().exp2() - 1.0),
            Operator::Less | Operator::Equal if self.low < self.high || other.low < other.high => {
                Self::new(0.0, 1.0)
            }
            Operator::Less => Self::point((self.low < other.low).into()),
            Operator::Equal => Self::point((self.low == other.low).into()),
        }
    }
}

/// Evaluates terms at one place in the shader.
pub(super) struct Ranges<'a> {
    trace: &'a ShaderTrace,
    inputs: &'a [f64],
    /// The workgroups along each axis.
    groups: [f64; 3],
    /// An axis along which only the last workgroup is looked at.
    last_along: Option<usize>,
    guards: &'a [Guard],
    known: BTreeMap<TermId, ValueRange>,
    depth: u32,
}

impl<'a> Ranges<'a> {
    pub fn new(trace: &'a ShaderTrace, inputs: &'a [f64], groups: [f64; 3], guards: &'a [Guard]) -> Self {
        Self { trace, inputs, groups, last_along: None, guards, known: BTreeMap::new(), depth: 0 }
    }

    pub fn of_last_group(self, axis: usize) -> Self {
        Self { last_along: Some(axis), ..self }
    }

    pub fn of(&mut self, id: TermId) -> ValueRange {
        if let Some(known) = self.known.get(&id) {
            return *known;
        }
        if self.depth >= MOST_DEPTH {
            return ValueRange::ANY;
        }
        self.depth += 1;
        // A guard can lead back to the term that it is on, which then finds what is known so far.
        self.known.insert(id, ValueRange::ANY);
        let mut range = self.unguarded(id);
        if !(range.high <= LARGEST && range.low <= range.high) {
            range = ValueRange::new(if range.low.abs() <= LARGEST { range.low } else { 0.0 }, f64::INFINITY);
        }
        self.known.insert(id, range);
        let varies = self.trace.terms.dependence(id).varies;
        for guard in self.guards.iter().filter(|_| varies) {
            if guard.small == id {
                range.high = range.high.min(self.of(guard.big).high - f64::from(guard.gap)).max(range.low);
            } else if guard.big == id {
                range.low = range.low.max(self.of(guard.small).low + f64::from(guard.gap)).min(range.high);
            }
        }
        self.known.insert(id, range);
        self.depth -= 1;
        range
    }

    pub fn workgroup_side(&mut self, axis: usize) -> f64 {
        self.of(self.trace.workgroup_size[axis]).high.clamp(1.0, LARGEST)
    }

    fn unguarded(&mut self, id: TermId) -> ValueRange {
        let first_group = |axis| if self.last_along == Some(axis) { self.groups[axis] - 1.0 } else { 0.0 };
        match self.trace.terms.get(id) {
            Term::Number(bits) => ValueRange::point(f64::from_bits(bits)),
            Term::Input(input) => ValueRange::point(self.inputs[input]),
            Term::GroupCount(axis) => ValueRange::point(self.groups[axis]),
            Term::GroupId(axis) => ValueRange::new(first_group(axis), self.groups[axis] - 1.0),
            Term::LocalId(axis) => ValueRange::new(0.0, self.workgroup_side(axis) - 1.0),
            Term::GlobalId(axis) => {
                let (first, side) = (first_group(axis), self.workgroup_side(axis));
                ValueRange::new(first * side, self.groups[axis] * side - 1.0)
            }
            Term::Loaded(_) => ValueRange::new(0.0, LARGEST_SMALL_INTEGER.into()),
            Term::Unknown(_) => ValueRange::ANY,
            Term::Not(inner) => self.of(inner).apply(Operator::Equal, ValueRange::point(0.0)),
            Term::Binary(operator, left, right) => self.of(left).apply(operator, self.of(right)),
            Term::Select(condition, _, reject) if self.of(condition).high == 0.0 => self.of(reject),
            Term::Select(condition, accept, _) if self.of(condition).low > 0.0 => self.of(accept),
            Term::Select(_, accept, reject) => {
                let (a, b) = (self.of(accept), self.of(reject));
                ValueRange::new(a.low.min(b.low), a.high.max(b.high))
            }
            Term::Counter(place) => {
                let counter = self.trace.counters[place];
                let start = self.of(counter.start);
                match (counter.change, self.known_turns(counter.in_loop)) {
                    (CounterStep::Adds(step), Some(turns)) => {
                        let moved =
                            self.of(step).apply(Operator::Multiply, ValueRange::new(0.0, turns - 1.0));
                        start.apply(Operator::Add, moved)
                    }
                    (CounterStep::Adds(_) | CounterStep::Grows, _) => {
                        ValueRange::new(start.low, f64::INFINITY)
                    }
                    (CounterStep::Shrinks, _) => ValueRange::new(0.0, start.high),
                    (CounterStep::Unknown, _) => ValueRange::ANY,
                }
            }
        }
    }

    /// The most turns that a loop makes, where it counts up to a bound.
    fn known_turns(&mut self, in_loop: usize) -> Option<f64> {
        let (counter, guard) = self.trace.loops[in_loop].condition?;
        let counter = self.trace.counters[counter];
        let CounterStep::Adds(step) = counter.change else { return None };
        let start = self.of(counter.start);
        // In `for (i = start; i < start + n; i++)` the bound moves with the start.
        let bound_moves = self.trace.terms.dependence(guard.big).axes
            & self.trace.terms.dependence(counter.start).axes
            != 0;
        let distance =
            self.of(guard.big).high - f64::from(guard.gap) - if bound_moves { start.high } else { start.low };
        let step = self.of(step).low;
        Some((distance / step).floor().max(0.0) + 1.0).filter(|turns| step > 0.0 && turns.is_finite())
    }

    /// The turns of the innermost loop of the costliest nest, in one invocation.
    pub fn most_turns(&mut self) -> f64 {
        let mut nested: Vec<f64> = Vec::new();
        for (place, each) in self.trace.loops.iter().enumerate() {
            let outer = each.parent.map_or(1.0, |parent| nested[parent]);
            nested.push(outer * self.known_turns(place).unwrap_or(UNKNOWN_TURNS));
        }
        nested.into_iter().fold(1.0, f64::max)
    }
}
