//! Symbolic numbers: how an index or a bound follows from the invocation's ids and from the shader's inputs.

use std::collections::{BTreeMap, BTreeSet};

/// Terms are evaluated by recursion. An index is seldom deeper than 20, and a deeper term is taken as unknown.
const MOST_DEPTH: u8 = 48;

/// A term's place in [`Terms`]. Equal terms share one, so a guard on `id.x` applies to every use of `id.x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TermId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    /// The division of integers, which drops the remainder.
    Quotient,
    Remainder,
    /// The division of floats.
    Ratio,
    /// The left side times 2 to the power of the right.
    ShiftLeft,
    Min,
    Max,
    /// These two serve for both bits and conditions.
    And,
    Or,
    Less,
    Equal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Term {
    /// The bits of an f64.
    Number(u64),
    /// A number that the spec decides, by its place among the trace's inputs.
    Input(usize),
    /// Each of these four holds an axis.
    GlobalId(usize),
    GroupId(usize),
    LocalId(usize),
    GroupCount(usize),
    /// A variable that a loop changes, by its place among the trace's counters.
    Counter(usize),
    /// An integer that was loaded from a buffer. The serial number keeps two loads apart.
    Loaded(usize),
    /// Anything else, also with a serial number.
    Unknown(usize),
    Binary(Operator, TermId, TermId),
    Not(TermId),
    /// A condition, the value where it holds, and the value where it does not.
    Select(TermId, TermId, TermId),
}

/// What a term depends on.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Dependence {
    /// The axes along which it differs between workgroups, as one bit each.
    pub axes: u8,
    /// Whether it can differ between invocations, or between the turns of a loop.
    pub varies: bool,
    depth: u8,
}

#[derive(Default)]
pub(super) struct Terms {
    all: Vec<(Term, Dependence)>,
    ids: BTreeMap<Term, TermId>,
}

impl Terms {
    pub fn get(&self, id: TermId) -> Term {
        self.all[id.0].0
    }

    pub fn dependence(&self, id: TermId) -> Dependence {
        self.all[id.0].1
    }

    pub fn find(&self, term: Term) -> Option<TermId> {
        self.ids.get(&term).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (TermId, Term)> {
        self.all.iter().enumerate().map(|(place, (term, _))| (TermId(place), *term))
    }

    pub fn number(&mut self, value: f64) -> TermId {
        self.add(Term::Number(value.to_bits()))
    }

    pub fn as_number(&self, id: TermId) -> Option<f64> {
        if let Term::Number(bits) = self.get(id) { Some(f64::from_bits(bits)) } else { None }
    }

    pub fn loaded(&mut self) -> TermId {
        self.add(Term::Loaded(self.all.len()))
    }

    /// A new unknown that was worked out from these terms.
    pub fn unknown(&mut self, from: &[TermId]) -> TermId {
        self.add_from(Term::Unknown(self.all.len()), from)
    }

    pub fn add(&mut self, term: Term) -> TermId {
        let parts = parts_of(term);
        if parts.iter().any(|&part| self.dependence(part).depth >= MOST_DEPTH) {
            return self.unknown(&parts);
        }
        self.add_from(term, &parts)
    }

    /// Adds a term that depends on what the terms `from` do.
    pub fn add_from(&mut self, term: Term, from: &[TermId]) -> TermId {
        if let Some(known) = self.find(term) {
            return known;
        }
        let mut own = match term {
            Term::GlobalId(axis) | Term::GroupId(axis) => {
                Dependence { axes: 1 << axis, varies: true, depth: 0 }
            }
            Term::LocalId(_) | Term::Counter(_) | Term::Loaded(_) | Term::Unknown(_) => {
                Dependence { varies: true, ..Dependence::default() }
            }
            _ => Dependence::default(),
        };
        for part in from.iter().map(|&part| self.dependence(part)) {
            (own.axes, own.varies) = (own.axes | part.axes, own.varies || part.varies);
            if !matches!(term, Term::Unknown(_)) {
                own.depth = own.depth.max(part.depth.saturating_add(1));
            }
        }
        self.all.push((term, own));
        *self.ids.entry(term).or_insert(TermId(self.all.len() - 1))
    }

    /// Adds a binary term in its simplest form.
    pub fn binary(&mut self, operator: Operator, left: TermId, right: TermId) -> TermId {
        use Operator::*;
        match (operator, self.as_number(left), self.as_number(right)) {
            (Add, Some(a), Some(b)) => self.number(a + b),
            (Subtract, Some(a), Some(b)) => self.number(a - b),
            (Multiply, Some(a), Some(b)) => self.number(a * b),
            (Multiply, Some(0.0), _)
            | (Add | Subtract, _, Some(0.0))
            | (Multiply | Quotient, _, Some(1.0)) => left,
            (Multiply, _, Some(0.0)) | (Add, Some(0.0), _) | (Multiply, Some(1.0), _) => right,
            (ShiftLeft, _, Some(places)) => {
                let factor = self.number(places.exp2());
                self.binary(Multiply, left, factor)
            }
            (Subtract, ..) if self.divisor_of_rounding(left, right).is_some() => {
                let divisor = self.divisor_of_rounding(left, right).unwrap_or(right);
                self.add(Term::Binary(Remainder, left, divisor))
            }
            _ => self.add(Term::Binary(operator, left, right)),
        }
    }

    /// The `d` for which `rounded` is `whole / d * d`. Generated shaders write a remainder as the difference of the two.
    fn divisor_of_rounding(&self, whole: TermId, rounded: TermId) -> Option<TermId> {
        let Term::Binary(Operator::Multiply, a, b) = self.get(rounded) else { return None };
        let fits =
            |&(quotient, divisor): &_| self.get(quotient) == Term::Binary(Operator::Quotient, whole, divisor);
        [(a, b), (b, a)].into_iter().find(fits).map(|(_, divisor)| divisor)
    }

    /// These terms and every term that they are made of.
    pub fn within(&self, roots: impl IntoIterator<Item = TermId>) -> BTreeSet<TermId> {
        let (mut found, mut waiting) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(id) = waiting.pop() {
            if found.insert(id) {
                // A condition only chooses between values, and is no part of them.
                let skipped = usize::from(matches!(self.get(id), Term::Select(..)));
                waiting.extend(parts_of(self.get(id)).into_iter().skip(skipped));
            }
        }
        found
    }

    /// The inputs that a term is made of.
    pub fn inputs_in(&self, id: TermId) -> Vec<usize> {
        let input = |part| if let Term::Input(input) = self.get(part) { Some(input) } else { None };
        self.within([id]).into_iter().filter_map(input).collect()
    }

    /// The input that a term is, apart from plain numbers, as `n` is in `n / 4 - 1`.
    pub fn lone_input(&self, id: TermId) -> Option<usize> {
        match self.get(id) {
            Term::Input(input) => Some(input),
            Term::Binary(_, left, right) if self.as_number(right).is_some() => self.lone_input(left),
            Term::Binary(Operator::Add | Operator::Multiply, left, right)
                if self.as_number(left).is_some() =>
            {
                self.lone_input(right)
            }
            _ => None,
        }
    }

    /// The terms that a sum adds up, in the order written. What it subtracts is left out.
    pub fn addends(&self, id: TermId) -> Vec<TermId> {
        /// A sum that doubles itself again and again would otherwise take for ever to list.
        const MOST_ADDENDS: usize = 32;
        let (mut found, mut waiting) = (Vec::new(), vec![id]);
        while let Some(id) = waiting.pop().filter(|_| found.len() < MOST_ADDENDS) {
            match self.get(id) {
                Term::Binary(Operator::Add, left, right) => waiting.extend([right, left]),
                Term::Binary(Operator::Subtract, left, _) => waiting.push(left),
                _ => found.push(id),
            }
        }
        found
    }
}

fn parts_of(term: Term) -> Vec<TermId> {
    match term {
        Term::Binary(_, left, right) => vec![left, right],
        Term::Not(inner) => vec![inner],
        Term::Select(condition, accept, reject) => vec![condition, accept, reject],
        _ => Vec::new(),
    }
}
