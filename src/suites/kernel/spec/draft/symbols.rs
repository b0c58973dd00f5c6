//! Symbolic values, and the operations on them.

use std::rc::Rc;

use naga::{BinaryOperator, MathFunction};

use super::terms::{Operator, Term, TermId};
use super::trace::{Global, Guard};
use super::tracer::Tracer;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Symbol {
    /// An integer or a condition. An unknown one also stands for a vector, array or struct of unknowns.
    Integer(TermId),
    Float(TermId),
    /// The parts of a vector, matrix, array or struct.
    List(Rc<[Symbol]>),
    Pointer(Place),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place {
    pub root: Root,
    /// The index of each member or element on the way from the root.
    pub steps: Vec<TermId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Root {
    /// A local or private variable, by its place among the tracer's variables.
    Variable(usize),
    /// A binding, or workgroup memory.
    Global(Global),
}

/// Sizes and indices are held in small values. One with more numbers than this is taken as unknown.
pub(super) const MOST_LEAVES: usize = 256;

impl Symbol {
    pub fn list(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::List(parts.into_iter().collect())
    }

    /// Its numbers, in order.
    pub fn leaves(&self) -> Vec<TermId> {
        match self {
            Self::Integer(term) | Self::Float(term) => vec![*term],
            Self::List(parts) => parts.iter().flat_map(Self::leaves).collect(),
            Self::Pointer(_) => Vec::new(),
        }
    }

    /// One of its parts. A single number stands for each part of a vector.
    pub fn part(&self, index: usize) -> &Self {
        if let Self::List(parts) = self { parts.get(index).unwrap_or(&parts[0]) } else { self }
    }

    pub fn part_count(&self) -> Option<usize> {
        if let Self::List(parts) = self { Some(parts.len()) } else { None }
    }
}

impl Tracer<'_> {
    pub fn integer(&mut self, term: Term) -> Symbol {
        Symbol::Integer(self.trace.terms.add(term))
    }

    pub fn unknown(&mut self, from: &[&Symbol]) -> Symbol {
        let leaves: Vec<_> = from.iter().flat_map(|symbol| symbol.leaves()).collect();
        Symbol::Integer(self.trace.terms.unknown(&leaves))
    }

    pub fn term_of(&mut self, symbol: &Symbol) -> TermId {
        match symbol {
            Symbol::Integer(term) | Symbol::Float(term) => *term,
            other => self.trace.terms.unknown(&other.leaves()),
        }
    }

    pub fn index(&mut self, base: Symbol, index: TermId) -> Symbol {
        match (base, self.trace.terms.as_number(index)) {
            (Symbol::Pointer(mut place), _) => {
                place.steps.push(index);
                Symbol::Pointer(place)
            }
            (base, Some(index)) => base.part(index as usize).clone(),
            // Any part may be the one, as in a table of a stencil's offsets.
            (Symbol::List(parts), None) => {
                let either = self.trace.terms.unknown(&[]);
                parts.iter().fold(parts[0].clone(), |any, part| self.select(either, part, &any))
            }
            (other, None) => other,
        }
    }

    /// Changes each of a symbol's numbers.
    pub fn map(&mut self, symbol: &Symbol, change: &mut dyn FnMut(&mut Self, TermId) -> TermId) -> Symbol {
        self.zip(symbol, symbol, &mut |tracer, term, _, _| change(tracer, term))
    }

    /// Joins two symbols number by number. `join` is also told whether the numbers are floats.
    fn zip(
        &mut self,
        a: &Symbol,
        b: &Symbol,
        join: &mut dyn FnMut(&mut Self, TermId, TermId, bool) -> TermId,
    ) -> Symbol {
        // The shape of the smaller is taken, so that joining cannot make a symbol grow without limit.
        if let Some(count) = a.part_count().into_iter().chain(b.part_count()).min() {
            return Symbol::list((0..count).map(|index| self.zip(a.part(index), b.part(index), join)));
        }
        let is_float = matches!(a, Symbol::Float(_)) || matches!(b, Symbol::Float(_));
        let (a, b) = (self.term_of(a), self.term_of(b));
        convert(&Symbol::Integer(join(self, a, b, is_float)), is_float)
    }

    pub fn select(&mut self, condition: TermId, accept: &Symbol, reject: &Symbol) -> Symbol {
        if accept == reject {
            return accept.clone();
        }
        self.zip(accept, reject, &mut |tracer, a, b, _| {
            if a == b { a } else { tracer.trace.terms.add(Term::Select(condition, a, b)) }
        })
    }

    pub fn fold(&mut self, operator: Operator, parts: &Symbol) -> Symbol {
        let folded =
            parts.leaves().into_iter().reduce(|all, part| self.trace.terms.binary(operator, all, part));
        folded.map_or_else(|| self.unknown(&[]), Symbol::Integer)
    }

    pub fn unary(&mut self, operator: naga::UnaryOperator, value: &Symbol) -> Symbol {
        self.map(value, &mut |tracer, term| {
            let terms = &mut tracer.trace.terms;
            let zero = terms.number(0.0);
            match operator {
                naga::UnaryOperator::Negate => terms.binary(Operator::Subtract, zero, term),
                naga::UnaryOperator::LogicalNot => terms.add(Term::Not(term)),
                naga::UnaryOperator::BitwiseNot => terms.unknown(&[term]),
            }
        })
    }

    pub fn binary(&mut self, operator: BinaryOperator, left: &Symbol, right: &Symbol) -> Symbol {
        use BinaryOperator as Naga;
        if [left, right].iter().any(|side| side.part(0).part_count().is_some()) {
            // A product with a matrix does not go number by number.
            return self.unknown(&[left, right]);
        }
        self.zip(left, right, &mut |tracer, a, b, is_float| {
            let is_position =
                |term| matches!(tracer.trace.terms.get(term), Term::GlobalId(_) | Term::Counter(_));
            // Floats that are compared are mostly data, and bound the work only where one is a plain position.
            let may_bound = !is_float || is_position(a) || is_position(b);
            if operator == Naga::Divide && is_float && matches!(tracer.trace.terms.get(a), Term::GlobalId(_))
            {
                // A position over a size makes a coordinate from 0 to 1.
                tracer.imply(Guard { small: a, big: b, gap: 1 });
            }
            let terms = &mut tracer.trace.terms;
            match operator {
                Naga::Add => terms.binary(Operator::Add, a, b),
                Naga::Subtract => terms.binary(Operator::Subtract, a, b),
                Naga::Multiply => terms.binary(Operator::Multiply, a, b),
                Naga::Divide => {
                    terms.binary(if is_float { Operator::Ratio } else { Operator::Quotient }, a, b)
                }
                Naga::Modulo => terms.binary(Operator::Remainder, a, b),
                Naga::And | Naga::LogicalAnd => terms.binary(Operator::And, a, b),
                Naga::InclusiveOr | Naga::ExclusiveOr | Naga::LogicalOr => terms.binary(Operator::Or, a, b),
                Naga::ShiftLeft => terms.binary(Operator::ShiftLeft, a, b),
                Naga::ShiftRight => {
                    let one = terms.number(1.0);
                    let divisor = terms.binary(Operator::ShiftLeft, one, b);
                    terms.binary(Operator::Quotient, a, divisor)
                }
                Naga::Equal => terms.binary(Operator::Equal, a, b),
                Naga::NotEqual => {
                    let equal = terms.binary(Operator::Equal, a, b);
                    terms.add(Term::Not(equal))
                }
                Naga::Less if may_bound => terms.binary(Operator::Less, a, b),
                Naga::Greater if may_bound => terms.binary(Operator::Less, b, a),
                Naga::GreaterEqual | Naga::LessEqual if may_bound => {
                    let (small, big) = if operator == Naga::GreaterEqual { (a, b) } else { (b, a) };
                    let less = terms.binary(Operator::Less, small, big);
                    terms.add(Term::Not(less))
                }
                _ => terms.unknown(&[a, b]),
            }
        })
    }

    pub fn math(&mut self, function: MathFunction, arguments: &[Symbol]) -> Symbol {
        match (function, arguments) {
            (MathFunction::Min, [a, b]) => self.zip(a, b, &mut |tracer, a, b, is_float| {
                let (small, big) = if tracer.trace.terms.dependence(b).varies { (b, a) } else { (a, b) };
                if !is_float {
                    tracer.imply(Guard { small, big, gap: 0 });
                }
                tracer.trace.terms.binary(Operator::Min, a, b)
            }),
            (MathFunction::Max, [a, b]) => {
                self.zip(a, b, &mut |tracer, a, b, _| tracer.trace.terms.binary(Operator::Max, a, b))
            }
            (MathFunction::Clamp, [value, low, high]) => {
                let raised = self.math(MathFunction::Max, &[value.clone(), low.clone()]);
                self.math(MathFunction::Min, &[raised, high.clone()])
            }
            (MathFunction::Dot, [a, b]) => {
                let products = self.binary(BinaryOperator::Multiply, a, b);
                convert(&self.fold(Operator::Add, &products), matches!(products.part(0), Symbol::Float(_)))
            }
            (
                MathFunction::Floor | MathFunction::Ceil | MathFunction::Round | MathFunction::Trunc,
                [value],
            ) => value.clone(),
            _ => self.unknown(&arguments.iter().collect::<Vec<_>>()),
        }
    }

    /// Notes a bound that the code implies, if it bounds something that varies by something that does not.
    pub fn imply(&mut self, guard: Guard) {
        let varies = |term| self.trace.terms.dependence(term).varies;
        if self.recording && varies(guard.small) && !varies(guard.big) {
            self.trace.implied_guards.insert(guard);
        }
    }
}

/// The same numbers as floats, or as integers. Rounding is left out, since it does not change a size.
pub(super) fn convert(symbol: &Symbol, to_float: bool) -> Symbol {
    match symbol {
        Symbol::Integer(term) | Symbol::Float(term) if to_float => Symbol::Float(*term),
        Symbol::Integer(term) | Symbol::Float(term) => Symbol::Integer(*term),
        Symbol::List(parts) => Symbol::list(parts.iter().map(|part| convert(part, to_float))),
        Symbol::Pointer(_) => symbol.clone(),
    }
}
