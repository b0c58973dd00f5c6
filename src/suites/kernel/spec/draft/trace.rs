//! What one symbolic run of an entry point finds: its accesses to bindings, the guards on them, and its loops.

use std::collections::BTreeSet;

use naga::{GlobalVariable, Handle};

use super::terms::{Operator, Term, TermId, Terms};

pub(super) type Global = Handle<GlobalVariable>;

/// A number that the spec decides and the shader reads.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Input {
    /// A number in a binding, at a path of member and element indices.
    Member {
        binding: Global,
        path: Vec<u32>,
        name: String,
        is_float: bool,
    },
    /// The length of a binding's array, which is its axis 0, or a side of a texture.
    Extent {
        binding: Global,
        axis: usize,
    },
    Override {
        name: String,
        default: Option<f64>,
        is_integer: bool,
    },
}

/// That `small + gap <= big`, where `gap` is 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Guard {
    pub small: TermId,
    pub big: TermId,
    pub gap: u8,
}

/// A read or a write of a storage buffer's array or of a texture.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BindingAccess {
    pub binding: Global,
    /// The index into the runtime-sized array, or the texture's coordinates. It is empty where there is neither.
    pub indices: Vec<TermId>,
    pub writes: bool,
    /// What is known to hold where it happens.
    pub guards: Vec<Guard>,
}

/// A variable that a loop changes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Counter {
    pub start: TermId,
    pub change: CounterStep,
    /// The loop's place among the trace's loops.
    pub in_loop: usize,
}

/// What one turn of its loop does to a counter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CounterStep {
    Adds(TermId),
    Grows,
    Shrinks,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Loop {
    pub parent: Option<usize>,
    /// The counter that ends it, and the guard that holds while it goes on.
    pub condition: Option<(usize, Guard)>,
}

#[derive(Default)]
pub(super) struct ShaderTrace {
    pub terms: Terms,
    pub inputs: Vec<Input>,
    pub accesses: BTreeSet<BindingAccess>,
    pub counters: Vec<Counter>,
    pub loops: Vec<Loop>,
    /// Bounds that the code implies and does not branch on, such as the `n` of `min(i, n)` or a fixed array's length.
    pub implied_guards: BTreeSet<Guard>,
    /// The bindings that atomic operations change.
    pub atomics: BTreeSet<Global>,
    /// The members of storage structs that are read outside the struct's runtime-sized array, such as a matrix's shape.
    pub headers: BTreeSet<(Global, Option<u32>)>,
    /// The three sides of the workgroup.
    pub workgroup_size: Vec<TermId>,
}

impl ShaderTrace {
    pub fn accesses_of(&self, binding: Global) -> impl Iterator<Item = &BindingAccess> {
        self.accesses.iter().filter(move |access| access.binding == binding)
    }

    /// Adds the bounds that follow from an index into an array whose length is asked for, and from wrapping round.
    pub fn imply_guards(&mut self) {
        let terms = &self.terms;
        for access in &self.accesses {
            for (axis, &small) in access.indices.iter().enumerate() {
                let extent = self
                    .inputs
                    .iter()
                    .position(|input| *input == Input::Extent { binding: access.binding, axis });
                let big = extent.and_then(|input| terms.find(Term::Input(input)));
                let is_computed = |part| matches!(terms.get(part), Term::Unknown(_) | Term::Counter(_));
                let big = big.filter(|_| !terms.within([small]).into_iter().any(is_computed));
                self.implied_guards.extend(big.map(|big| Guard { small, big, gap: 1 }));
            }
        }
        for (_, term) in terms.iter() {
            if let Term::Binary(Operator::Remainder, small, big) = term
                && matches!((terms.get(small), terms.get(big)), (Term::GlobalId(_), Term::Input(_)))
                && !terms.iter().any(|(_, other)| matches!(other, Term::Binary(Operator::Quotient, whole, _) if whole == small))
            {
                self.implied_guards.insert(Guard { small, big, gap: 1 });
            }
        }
    }

    /// Every guard on an access or a loop, and every implied one.
    pub fn guards(&self) -> BTreeSet<Guard> {
        let of_accesses = self.accesses.iter().flat_map(|access| &access.guards).copied();
        let of_loops = self.loops.iter().filter_map(|each| Some(each.condition?.1));
        of_accesses.chain(of_loops).chain(self.implied_guards.iter().copied()).collect()
    }

    /// Whether the number at a path in a binding is a setting, and not one element of the data.
    pub fn is_setting(&self, binding: Global, path: &[u32]) -> bool {
        let is_fixed = |index: &TermId| self.terms.as_number(*index).is_some();
        self.headers.contains(&(binding, path.first().copied()))
            || self.accesses_of(binding).all(|access| !access.writes && access.indices.iter().all(is_fixed))
    }
}
