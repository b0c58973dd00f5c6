//! What each input is for, judged by where it stands in the shader's indices, guards and loops.

use std::collections::BTreeSet;

use super::terms::{Operator, Term, TermId};
use super::trace::{CounterStep, Guard, Input, ShaderTrace};
use crate::suites::kernel::spec::contents::LARGEST_SMALL_INTEGER;

/// The turns of a loop that indexes nothing, such as a fractal's. It is enough for the loop to be the kernel's cost.
const ITERATIONS: f64 = 64.0;
/// The width or the radius of a filter's window.
const WINDOW: f64 = 3.0;
/// An override that has no default and no other role is most often a workgroup's or a tile's size.
const UNSET_OVERRIDE: f64 = 64.0;
/// The same for a side of a workgroup of several dimensions, whose product must stay within 256.
const UNSET_SIDE_OF_A_PLANE: f64 = 8.0;

/// The sides of a flat texture and of a volume that nothing in the shader sizes.
pub(super) const PLANE_SIDE: u32 = 1024;
pub(super) const VOLUME_SIDE: u32 = 64;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum SymbolRole {
    /// It keeps this value whatever the size of the work.
    Fixed(f64),
    /// A side of the work, such as a count of particles or of rows.
    Side,
    /// A side that bounds the same index as this other input, and so must equal it.
    SameAs(usize),
    /// The distance between rows. It must span the sum of these terms, under these guards.
    Stride(Vec<TermId>, Vec<Guard>),
    /// The bound of an index that is put together from sides or strides, which it must span.
    Total(TermId, Vec<Guard>),
    /// The bound of an index that division takes apart into coordinates, so the product of their sides.
    Product(TermId),
}

pub(super) struct Roles {
    /// In the order of the trace's inputs.
    pub of_inputs: Vec<SymbolRole>,
    /// Bounds that follow from rows being laid out one after another, as `x < width` does from `y * width + x`.
    pub row_guards: BTreeSet<Guard>,
}

/// One product in a sum that indexes rows: its fixed factor, and the addends that lie within one row.
struct Row {
    stride: TermId,
    inner: Vec<TermId>,
    guards: Vec<Guard>,
}

pub(super) fn assign(trace: &ShaderTrace) -> Roles {
    let terms = &trace.terms;
    let varies = |term| terms.dependence(term).varies;
    let bounds: Vec<Guard> = trace.guards().into_iter().filter(|guard| varies(guard.small)).collect();
    let indexing = indexing_terms(trace, &bounds);
    let rows = rows(trace);
    let mut roles: Vec<Option<SymbolRole>> = trace.inputs.iter().map(|input| preset(trace, input)).collect();
    let is_open: Vec<bool> = roles.iter().map(Option::is_none).collect();
    let is_scaled = |term: TermId| {
        terms.within([term]).into_iter().any(|part| match terms.get(part) {
            Term::Binary(Operator::Multiply, a, b) => [(a, b), (b, a)].into_iter().any(|(a, b)| {
                varies(a) && !varies(b) && terms.inputs_in(b).iter().any(|&input| is_open[input])
            }),
            _ => false,
        })
    };
    let added: Vec<_> =
        indexing.iter().filter(|&&term| varies(term)).flat_map(|&term| offsets(trace, term)).collect();
    let offsets: BTreeSet<_> = added.iter().filter_map(|&term| terms.lone_input(term)).collect();
    // The first role that an input is given stands, so the surer signs come first.
    let mut give = |input: usize, role: SymbolRole| _ = roles[input].get_or_insert(role);

    let lone = || bounds.iter().filter_map(|guard| Some((terms.lone_input(guard.big)?, guard.small)));
    let on_work = |&(_, term): &(usize, TermId)| terms.dependence(term).axes != 0;
    for (input, term) in lone().filter(on_work).filter(|(_, term)| is_divided(trace, *term, &is_open)) {
        give(input, SymbolRole::Product(term));
    }
    for (input, term) in lone().filter(on_work).filter(|(_, term)| !is_scaled(*term)) {
        let first =
            lone().find(|&(other, bounded)| bounded == term && is_open[other]).map(|(other, _)| other);
        give(input, first.filter(|&first| first != input).map_or(SymbolRole::Side, SymbolRole::SameAs));
    }
    for (counter, guard) in trace.loops.iter().filter_map(|each| each.condition) {
        if let Some(input) = terms.lone_input(guard.big).filter(|_| !is_scaled(guard.small)) {
            let role = loop_bound_role(trace, counter, &indexing);
            // A count of turns that also shifts an index is the width of a filter.
            give(
                input,
                if role != SymbolRole::Side && offsets.contains(&input) {
                    SymbolRole::Fixed(WINDOW)
                } else {
                    role
                },
            );
        }
    }
    for (input, term) in
        lone().filter(|(_, term)| indexing.contains(term) || terms.dependence(*term).axes != 0)
    {
        let guarded =
            trace.accesses.iter().find(|access| access.guards.iter().any(|guard| guard.small == term));
        let mut guards = guarded.map(|access| access.guards.clone()).unwrap_or_default();
        guards.retain(|guard| guard.small != term);
        let is_own_factor = terms.inputs_in(term).contains(&input);
        give(
            input,
            if is_scaled(term) && !is_own_factor {
                SymbolRole::Total(term, guards)
            } else {
                SymbolRole::Side
            },
        );
    }
    // What is added to an index is an offset, even where it is also added to a bound.
    let factors = bounds.iter().filter(|guard| !varies(guard.big) || terms.dependence(guard.small).axes == 0);
    for input in factors.flat_map(|guard| terms.inputs_in(guard.big)).filter(|input| !offsets.contains(input))
    {
        give(input, SymbolRole::Side);
    }
    for &term in &indexing {
        if let Term::Binary(Operator::Quotient | Operator::Remainder, whole, divisor) = terms.get(term) {
            let remainder = terms.find(Term::Binary(Operator::Remainder, whole, divisor));
            let divided = remainder
                .filter(|&rest| terms.lone_input(divisor).is_some() && is_divided(trace, rest, &is_open));
            let is_shift = matches!(terms.get(divisor), Term::Binary(Operator::ShiftLeft, ..));
            for input in terms.inputs_in(divisor).into_iter().filter(|_| varies(whole) && !is_shift) {
                give(input, divided.map_or(SymbolRole::Side, SymbolRole::Product));
            }
        }
    }
    for Row { stride, inner, guards } in &rows {
        match terms.get(*stride) {
            Term::Input(input) => give(input, SymbolRole::Stride(inner.clone(), guards.clone())),
            _ => terms.inputs_in(*stride).into_iter().for_each(|input| give(input, SymbolRole::Side)),
        }
    }
    let starts = trace.guards().into_iter().filter(|guard| terms.dependence(guard.big).axes != 0);
    let added = added.iter().flat_map(|&term| terms.inputs_in(term));
    for input in added.chain(starts.filter_map(|guard| terms.lone_input(guard.small))) {
        give(input, SymbolRole::Fixed(0.0));
    }

    let finish = |(role, input): (Option<SymbolRole>, &Input)| match (role, input) {
        (Some(SymbolRole::Fixed(_) | SymbolRole::Stride(..)) | None, &Input::Extent { binding, .. }) => {
            let has_axis = |axis| trace.inputs.contains(&Input::Extent { binding, axis });
            match (has_axis(1), has_axis(2)) {
                (_, true) => SymbolRole::Fixed(VOLUME_SIDE.into()),
                (true, false) => SymbolRole::Fixed(PLANE_SIDE.into()),
                (false, false) => SymbolRole::Side,
            }
        }
        (Some(role), _) => role,
        (None, Input::Override { is_integer: true, .. }) => SymbolRole::Fixed(UNSET_OVERRIDE),
        (None, _) => SymbolRole::Fixed(1.0),
    };
    let of_inputs: Vec<SymbolRole> = roles.into_iter().zip(&trace.inputs).map(finish).collect();
    let is_derived = |stride| {
        terms.inputs_in(stride).iter().any(|&input| matches!(of_inputs[input], SymbolRole::Stride(..)))
    };
    let row_guards = rows.iter().filter(|row| !is_derived(row.stride));
    let row_guards =
        row_guards.flat_map(|row| row.inner.iter().map(|&small| Guard { small, big: row.stride, gap: 1 }));
    Roles { row_guards: row_guards.collect(), of_inputs }
}

/// The role of an input whose value is not free to choose.
fn preset(trace: &ShaderTrace, input: &Input) -> Option<SymbolRole> {
    let terms = &trace.terms;
    let sizes_workgroup =
        |side: &TermId| terms.inputs_in(*side).iter().any(|&each| trace.inputs[each] == *input);
    match input {
        Input::Override { default: Some(default), .. } => Some(SymbolRole::Fixed(*default)),
        Input::Override { .. } if trace.workgroup_size.iter().any(sizes_workgroup) => {
            let sides =
                trace.workgroup_size.iter().filter(|&&side| terms.as_number(side) != Some(1.0)).count();
            Some(SymbolRole::Fixed(
                [UNSET_OVERRIDE, UNSET_SIDE_OF_A_PLANE, UNSET_SIDE_OF_A_PLANE / 2.0][sides.max(1) - 1],
            ))
        }
        // An element of an array of data is random, like the rest of that array.
        Input::Member { binding, path, .. } if !trace.is_setting(*binding, path) => {
            Some(SymbolRole::Fixed(LARGEST_SMALL_INTEGER.into()))
        }
        _ => None,
    }
}

/// Every term that is part of an index or of something that is bounded, also by way of a counter.
fn indexing_terms(trace: &ShaderTrace, bounds: &[Guard]) -> BTreeSet<TermId> {
    let on_work =
        bounds.iter().map(|guard| guard.small).filter(|&term| trace.terms.dependence(term).axes != 0);
    let mut found =
        trace.terms.within(trace.accesses.iter().flat_map(|access| access.indices.clone()).chain(on_work));
    // A counter is made of earlier counters, so going backwards finds them all.
    for (place, counter) in trace.counters.iter().enumerate().rev() {
        if trace.terms.find(Term::Counter(place)).is_some_and(|term| found.contains(&term)) {
            let step = if let CounterStep::Adds(step) = counter.change { Some(step) } else { None };
            found.extend(trace.terms.within(step.into_iter().chain([counter.start])));
        }
    }
    found
}

/// Whether a term is divided by a size that is still to be chosen, as a flat index is to give its row.
fn is_divided(trace: &ShaderTrace, whole: TermId, is_open: &[bool]) -> bool {
    trace.terms.iter().any(|(_, term)| match term {
        Term::Binary(Operator::Quotient, left, divisor) if left == whole => {
            let is_shift = matches!(trace.terms.get(divisor), Term::Binary(Operator::ShiftLeft, ..));
            !is_shift && trace.terms.inputs_in(divisor).iter().any(|&input| is_open[input])
        }
        _ => false,
    })
}

/// What is added to a term or taken from it, and is the same for every invocation.
fn offsets(trace: &ShaderTrace, term: TermId) -> Vec<TermId> {
    let parts = match trace.terms.get(term) {
        Term::Binary(Operator::Subtract, _, taken) => vec![taken],
        Term::Counter(place) => vec![trace.counters[place].start],
        _ => trace.terms.addends(term),
    };
    parts.into_iter().filter(|&part| !trace.terms.dependence(part).varies).collect()
}

/// A loop's bound is a side where its counter walks through data, and small where it does not.
fn loop_bound_role(trace: &ShaderTrace, counter: usize, indexing: &BTreeSet<TermId>) -> SymbolRole {
    let terms = &trace.terms;
    let in_loop = trace.counters[counter].in_loop;
    let is_own = |term: &TermId| matches!(terms.get(*term), Term::Counter(place) if trace.counters[place].in_loop == in_loop);
    let is_position = |term: &TermId| {
        matches!(
            terms.get(*term),
            Term::GlobalId(_) | Term::Binary(Operator::Quotient | Operator::Remainder, ..)
        )
    };
    let has_rows = |term: &TermId| matches!(terms.get(*term), Term::Binary(Operator::Multiply, ..));
    let is_window =
        |sum: Vec<TermId>| sum.iter().any(is_own) && sum.iter().any(is_position) && !sum.iter().any(has_rows);
    let starts_below_zero =
        matches!(terms.get(trace.counters[counter].start), Term::Binary(Operator::Subtract, ..));
    let walks = |term: &TermId| {
        terms.dependence(*term).axes == 0
            && matches!(trace.counters[counter].change, CounterStep::Adds(step) if terms.as_number(step) == Some(1.0))
    };
    let own_term = terms.find(Term::Counter(counter)).filter(walks);
    if starts_below_zero
        || (own_term.is_some() && indexing.iter().any(|&term| is_window(terms.addends(term))))
    {
        SymbolRole::Fixed(WINDOW)
    } else if indexing.iter().any(is_own) {
        SymbolRole::Side
    } else {
        SymbolRole::Fixed(ITERATIONS)
    }
}

/// The rows in every index. Writes come first, since their strides matter most.
fn rows(trace: &ShaderTrace) -> Vec<Row> {
    let terms = &trace.terms;
    let varies = |term| terms.dependence(term).varies;
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    let (writes, reads): (Vec<_>, Vec<_>) = trace.accesses.iter().partition(|access| access.writes);
    for access in writes.into_iter().chain(reads) {
        let mut sums = access.indices.clone();
        while let Some(sum) = sums.pop() {
            if !seen.insert(sum) {
                continue;
            }
            let (mut inner, mut products) = (Vec::new(), Vec::new());
            for addend in terms.addends(sum).into_iter().filter(|&addend| varies(addend)) {
                match terms.get(addend) {
                    Term::Binary(Operator::Multiply, row, stride)
                    | Term::Binary(Operator::Multiply, stride, row)
                        if !varies(stride) =>
                    {
                        products.push((addend, stride));
                        sums.push(row);
                    }
                    Term::Select(_, a, b) | Term::Binary(Operator::Min | Operator::Max, a, b) => {
                        inner.push(addend);
                        sums.extend([a, b]);
                    }
                    Term::Counter(place) => {
                        inner.push(addend);
                        sums.push(trace.counters[place].start);
                    }
                    _ => inner.push(addend),
                }
            }
            // A plain number is a small stride. Among the rest, x runs fastest, and then whatever is written last.
            products.reverse();
            products.sort_by_key(|&(addend, stride)| {
                let number = terms.as_number(stride);
                (number.is_none(), number.map(f64::to_bits), terms.dependence(addend).axes)
            });
            for (addend, stride) in products {
                found.push(Row { stride, inner: inner.clone(), guards: access.guards.clone() });
                inner.push(addend);
            }
        }
    }
    found
}
