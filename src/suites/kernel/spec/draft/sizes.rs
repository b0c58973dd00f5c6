//! Works out every input, the grid and the size of every binding from the sides of the work.

use std::collections::{BTreeMap, BTreeSet};

use super::ranges::Ranges;
use super::roles::{Roles, SymbolRole};
use super::terms::{Operator, Term, TermId};
use super::trace::{BindingAccess, Global, Guard, Input, ShaderTrace};

/// Strides follow from the grid and the grid from sizes, so both are worked out again until they have settled.
const ROUNDS: usize = 4;
/// A guard that this many workgroups along an axis do not reach is taken not to bound that axis.
const FARTHEST_GROUP: u32 = 1 << 22;

/// A number that a draft is free to choose, or that its user may change. Each becomes a param.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Variable {
    Input(usize),
    /// The length of an axis that nothing in the shader bounds.
    Axis(usize),
}

pub(super) type Choice = BTreeMap<Variable, f64>;

/// Everything that follows from one choice.
#[derive(Clone, Debug)]
pub(super) struct Sizes {
    pub inputs: Vec<f64>,
    pub groups: [f64; 3],
    pub workgroup_size: [f64; 3],
    /// The length or sides that each binding needs. One is absent where an index could be anything.
    pub extents: BTreeMap<(Global, usize), f64>,
    /// The turns of the costliest nest of loops, in one invocation.
    pub turns: f64,
}

impl Sizes {
    pub fn invocations_along(&self, axis: usize) -> f64 {
        self.groups[axis] * self.workgroup_size[axis]
    }

    pub fn invocations(&self) -> f64 {
        (0..3).map(|axis| self.invocations_along(axis)).product()
    }
}

pub(super) struct Sizer<'a> {
    pub trace: &'a ShaderTrace,
    pub roles: Roles,
    guards: BTreeSet<Guard>,
    /// The terms that the shader's indices and guards are made of.
    used: BTreeSet<TermId>,
    /// The axes along which workgroups reach different data, as one bit each.
    pub axes: u8,
}

impl<'a> Sizer<'a> {
    pub fn new(trace: &'a ShaderTrace, roles: Roles) -> Self {
        let guards = trace.guards();
        let indices = trace.accesses.iter().flat_map(|access| access.indices.clone());
        let starts = trace.counters.iter().map(|counter| counter.start);
        let roots: Vec<_> = indices.chain(guards.iter().map(|guard| guard.small)).collect();
        let mut axes = roots.iter().fold(0, |axes, &term| axes | trace.terms.dependence(term).axes);
        // With no array to index, as when every invocation adds to one counter, any size is as right as another.
        if trace
            .accesses
            .iter()
            .all(|access| access.indices.is_empty() && trace.atomics.contains(&access.binding))
        {
            axes |= 1;
        }
        let used = trace.terms.within(roots.into_iter().chain(starts));
        Self { trace, roles, guards, used, axes }
    }

    /// The choice in which every side of the work is `side`.
    pub fn choice(&self, side: f64) -> Choice {
        let inputs = self.roles.of_inputs.iter().zip(&self.trace.inputs).enumerate();
        let inputs = inputs.filter_map(|(place, role_and_input)| match role_and_input {
            (SymbolRole::Side | SymbolRole::Product(_), _) => Some((Variable::Input(place), side)),
            (SymbolRole::Fixed(value), Input::Override { is_integer: true, .. }) if *value > 0.0 => {
                Some((Variable::Input(place), *value))
            }
            _ => None,
        });
        inputs.chain((0..3).map(|axis| (Variable::Axis(axis), side))).collect()
    }

    /// Whether the shader counts an axis in invocations, and not only in workgroups.
    pub fn counts_invocations(&self, axis: usize) -> bool {
        let uses = |term| self.trace.terms.find(term).is_some_and(|id| self.used.contains(&id));
        uses(Term::GlobalId(axis)) || !uses(Term::GroupId(axis))
    }

    pub fn sizes(&self, choice: &Choice) -> Sizes {
        let first = |(place, role): (usize, &SymbolRole)| match role {
            SymbolRole::Fixed(value) => choice.get(&Variable::Input(place)).copied().unwrap_or(*value),
            _ => choice.get(&Variable::Input(place)).copied().unwrap_or(1.0),
        };
        let mut inputs: Vec<f64> = self.roles.of_inputs.iter().enumerate().map(first).collect();
        let mut groups = [1.0; 3];
        for _ in 0..ROUNDS {
            let before = (inputs.clone(), groups);
            for place in 0..inputs.len() {
                inputs[place] = self.derived(place, choice, &inputs, groups).unwrap_or(inputs[place]);
            }
            groups = [1.0; 3];
            for axis in (0..3).filter(|axis| self.axes & (1 << axis) != 0) {
                groups[axis] = self.groups_along(axis, choice, &inputs, groups);
            }
            if before == (inputs.clone(), groups) {
                break;
            }
        }
        let mut ranges = Ranges::new(self.trace, &inputs, groups, &[]);
        let (workgroup_size, turns) =
            ([0, 1, 2].map(|axis| ranges.workgroup_side(axis)), ranges.most_turns());
        Sizes { extents: self.extents(&inputs, groups), inputs, groups, workgroup_size, turns }
    }

    /// The value of an input that follows from the others.
    fn derived(&self, place: usize, choice: &Choice, inputs: &[f64], groups: [f64; 3]) -> Option<f64> {
        let span = |terms: &[TermId], guards| {
            let mut ranges = Ranges::new(self.trace, inputs, groups, guards);
            let span = terms.iter().map(|&term| ranges.of(term).high).sum::<f64>().floor() + 1.0;
            Some(span).filter(|span| span.is_finite() && *span >= 1.0)
        };
        match &self.roles.of_inputs[place] {
            SymbolRole::Fixed(_) | SymbolRole::Side => None,
            SymbolRole::SameAs(other) => Some(inputs[*other]),
            SymbolRole::Stride(inner, guards) => span(inner, guards),
            SymbolRole::Total(term, guards) => span(&[*term], guards),
            SymbolRole::Product(term) => Some(self.product(*term, choice[&Variable::Input(place)], inputs)),
        }
    }

    /// The count of values that a flat index takes, where its outermost coordinate takes `outermost` unless it is bounded.
    fn product(&self, index: TermId, outermost: f64, inputs: &[f64]) -> f64 {
        let terms = &self.trace.terms;
        let mut ranges = Ranges::new(self.trace, inputs, [1.0; 3], &[]);
        let (mut index, mut factor) = (index, 1.0);
        loop {
            let quotients = self.used.iter().filter_map(|&id| match terms.get(id) {
                Term::Binary(Operator::Quotient, whole, divisor)
                    if whole == index && !terms.inputs_in(divisor).is_empty() =>
                {
                    Some((id, ranges.of(divisor).high)).filter(|(_, divisor)| divisor.is_finite())
                }
                _ => None,
            });
            let Some((quotient, divisor)) = quotients.max_by(|a, b| a.1.total_cmp(&b.1)) else {
                return factor * outermost;
            };
            (index, factor) = (quotient, factor * divisor.max(1.0));
            let bound = self
                .guards
                .iter()
                .find(|guard| guard.small == quotient && !terms.dependence(guard.big).varies);
            let modulus = self.used.iter().find_map(|&id| match terms.get(id) {
                Term::Binary(Operator::Remainder, whole, modulus) if whole == quotient => Some(modulus),
                _ => None,
            });
            let is_divided_again = |&id: &TermId| matches!(terms.get(id), Term::Binary(Operator::Quotient, whole, _) if whole == quotient);
            if let Some(side) =
                bound.map(|guard| guard.big).or(modulus.filter(|_| !self.used.iter().any(is_divided_again)))
            {
                return factor * ranges.of(side).high.clamp(1.0, u32::MAX.into());
            }
        }
    }

    /// The workgroups along an axis that cover the work, and no more.
    fn groups_along(&self, axis: usize, choice: &Choice, inputs: &[f64], groups: [f64; 3]) -> f64 {
        let terms = &self.trace.terms;
        let limits: BTreeMap<Guard, f64> = (self.guards.iter().chain(&self.roles.row_guards))
            .filter_map(|guard| Some((*guard, self.groups_within(guard, axis, inputs, groups)?)))
            .collect();
        let writes = || self.trace.accesses.iter().filter(|access| access.writes);
        // A plain number bounds the whole kernel only if every write is bounded. Otherwise it picks out a special case.
        let numbers_count =
            writes().all(|access| access.guards.iter().any(|guard| limits.contains_key(guard)));
        let limit_of = |access: &BindingAccess| {
            let guards =
                access.guards.iter().filter(|guard| numbers_count || terms.as_number(guard.big).is_none());
            guards.filter_map(|guard| limits.get(guard).copied()).reduce(f64::min)
        };
        let implied = |guards: &BTreeSet<Guard>| {
            guards.iter().filter_map(|guard| limits.get(guard).copied()).reduce(f64::max)
        };
        let bounded = (writes().filter_map(limit_of).reduce(f64::max))
            .or_else(|| self.trace.accesses.iter().filter_map(limit_of).reduce(f64::max))
            .or_else(|| implied(&self.trace.implied_guards))
            .or_else(|| implied(&self.roles.row_guards));
        bounded.unwrap_or_else(|| {
            let (by_invocation, side) = (self.counts_invocations(axis), choice[&Variable::Axis(axis)]);
            if self.only_continues_x(axis) {
                return 1.0;
            }
            let id = terms.find(if by_invocation { Term::GlobalId(axis) } else { Term::GroupId(axis) });
            let length = id.map_or(side, |id| self.product(id, side, inputs));
            let workgroup_side = Ranges::new(self.trace, inputs, groups, &[]).workgroup_side(axis);
            if by_invocation { (length / workgroup_side).ceil() } else { length }
        })
    }

    /// Whether an axis is only there to get past the limit on workgroups along x, as in `y * num_workgroups.x + x`.
    fn only_continues_x(&self, axis: usize) -> bool {
        let terms = &self.trace.terms;
        let count = terms.find(Term::GroupCount(0));
        axis > 0 && count.is_some_and(|count| self.used.contains(&count))
    }

    /// The workgroups along an axis in which some invocation passes a guard, if the guard bounds that axis.
    fn groups_within(&self, guard: &Guard, axis: usize, inputs: &[f64], groups: [f64; 3]) -> Option<f64> {
        let terms = &self.trace.terms;
        let follows_grid = |input: usize| matches!(self.roles.of_inputs[input], SymbolRole::Total(..));
        if terms.dependence(guard.small).axes & (1 << axis) == 0
            || terms.dependence(guard.big).varies
            || terms.inputs_in(guard.big).into_iter().any(follows_grid)
        {
            return None;
        }
        let last_passes = |count: u32| {
            let mut groups = groups;
            groups[axis] = count.into();
            let mut ranges = Ranges::new(self.trace, inputs, groups, &[]).of_last_group(axis);
            ranges.of(guard.small).low + f64::from(guard.gap) <= ranges.of(guard.big).high
        };
        let (mut passing, mut failing) = (1, Some(FARTHEST_GROUP).filter(|&count| !last_passes(count))?);
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            *(if last_passes(middle) { &mut passing } else { &mut failing }) = middle;
        }
        Some(passing.into())
    }

    fn extents(&self, inputs: &[f64], groups: [f64; 3]) -> BTreeMap<(Global, usize), f64> {
        let mut extents = BTreeMap::new();
        for access in &self.trace.accesses {
            let mut ranges = Ranges::new(self.trace, inputs, groups, &access.guards);
            for (axis, &index) in access.indices.iter().enumerate() {
                let extent = extents.entry((access.binding, axis)).or_insert(1f64);
                *extent = extent.max(ranges.of(index).high.floor() + 1.0);
            }
        }
        extents.retain(|_, extent| extent.is_finite());
        // An extent that the shader asks for is what the rest was worked out from.
        for (input, &value) in self.trace.inputs.iter().zip(inputs) {
            if let Input::Extent { binding, axis } = *input {
                extents.insert((binding, axis), value);
            }
        }
        extents
    }
}
