//! The symbolic value of each of naga's expressions.

use std::rc::Rc;

use naga::{Arena, BinaryOperator, Expression, Handle, Literal, MathFunction, ScalarKind, TypeInner};

use super::terms::{Operator, Term, TermId};
use super::trace::{Global, Guard, Input};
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

    fn part_count(&self) -> Option<usize> {
        if let Self::List(parts) = self { Some(parts.len()) } else { None }
    }
}

/// One run of a function.
pub(super) struct Frame<'a> {
    expressions: &'a Arena<Expression>,
    values: Vec<Option<Symbol>>,
    arguments: Vec<Symbol>,
    /// The place of its first local among the tracer's variables.
    first_local: usize,
    pub returned: Option<Symbol>,
}

impl<'a> Frame<'a> {
    pub fn new(expressions: &'a Arena<Expression>, arguments: Vec<Symbol>, first_local: usize) -> Self {
        Self { expressions, values: vec![None; expressions.len()], arguments, first_local, returned: None }
    }

    pub fn set(&mut self, handle: Handle<Expression>, value: Symbol) {
        self.values[handle.index()] = Some(value);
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

    /// An expression comes after those that it uses, so one pass in order evaluates them all.
    pub fn evaluate_constants(&mut self) {
        let mut frame = Frame::new(&self.module.global_expressions, Vec::new(), 0);
        for (handle, _) in self.module.global_expressions.iter() {
            let value = self.value(&mut frame, handle);
            self.constants.push(value);
        }
    }

    pub fn constant(&mut self, handle: Handle<Expression>) -> Symbol {
        self.constants.get(handle.index()).cloned().unwrap_or_else(|| self.unknown(&[]))
    }

    /// Evaluates an expression afresh, as each turn of a loop does.
    pub fn emit(&mut self, frame: &mut Frame, handle: Handle<Expression>) {
        let value = self.evaluate(frame, handle);
        frame.set(handle, value);
    }

    pub fn value(&mut self, frame: &mut Frame, handle: Handle<Expression>) -> Symbol {
        frame.values[handle.index()].clone().unwrap_or_else(|| {
            let value = self.evaluate(frame, handle);
            frame.set(handle, value.clone());
            value
        })
    }

    fn evaluate(&mut self, frame: &mut Frame, handle: Handle<Expression>) -> Symbol {
        match frame.expressions[handle] {
            Expression::Literal(literal) => self.literal(literal),
            Expression::Constant(constant) => self.constant(self.module.constants[constant].init),
            Expression::Override(handle) => self.override_value(&self.module.overrides[handle]),
            Expression::ZeroValue(ty) => self.zero(ty),
            Expression::FunctionArgument(index) => frame.arguments[index as usize].clone(),
            Expression::GlobalVariable(global) => Symbol::Pointer(self.place_of(global)),
            Expression::LocalVariable(local) => Symbol::Pointer(Place {
                root: Root::Variable(frame.first_local + local.index()),
                steps: Vec::new(),
            }),
            Expression::Compose { ty, ref components } => {
                let parts: Vec<_> = components.iter().map(|&each| self.value(frame, each)).collect();
                self.compose(&self.module.types[ty].inner, parts)
            }
            Expression::Splat { size, value } => Symbol::list(vec![self.value(frame, value); size as usize]),
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.value(frame, vector);
                Symbol::list(pattern[..size as usize].iter().map(|&each| vector.part(each as usize).clone()))
            }
            Expression::AccessIndex { base, index } => {
                let (base, index) = (self.value(frame, base), self.trace.terms.number(index.into()));
                self.index(base, index)
            }
            Expression::Access { base, index } => {
                let (base, index) = (self.value(frame, base), self.value(frame, index));
                let index = self.term_of(&index);
                self.index(base, index)
            }
            Expression::Unary { op, expr } => {
                let value = self.value(frame, expr);
                self.unary(op, &value)
            }
            Expression::Binary { op, left, right } => {
                let (left, right) = (self.value(frame, left), self.value(frame, right));
                self.binary(op, &left, &right)
            }
            Expression::Select { condition, accept, reject } => {
                let [condition, accept, reject] =
                    [condition, accept, reject].map(|each| self.value(frame, each));
                let condition = self.term_of(&condition);
                if let Term::Binary(Operator::Less, small, big) = self.trace.terms.get(condition) {
                    self.imply(Guard { small, big, gap: 1 });
                }
                self.select(condition, &accept, &reject)
            }
            Expression::Relational { fun, argument } => {
                let operator =
                    if fun == naga::RelationalFunction::All { Operator::And } else { Operator::Or };
                let parts = self.value(frame, argument);
                self.fold(operator, &parts)
            }
            Expression::Math { fun, arg, arg1, arg2, .. } => {
                let arguments = [Some(arg), arg1, arg2].into_iter().flatten();
                let arguments: Vec<_> = arguments.map(|each| self.value(frame, each)).collect();
                self.math(fun, &arguments)
            }
            Expression::As { expr, target } => {
                convert(&self.value(frame, expr), target.kind == ScalarKind::Float)
            }
            Expression::Bitcast { expr, ty } => match self.value(frame, expr) {
                same @ Symbol::Integer(_)
                    if self.module.types[ty].inner.scalar_kind() != Some(ScalarKind::Float) =>
                {
                    same
                }
                other => self.unknown(&[&other]),
            },
            ref other => self.read(frame, other),
        }
    }

    fn literal(&mut self, literal: Literal) -> Symbol {
        let (value, is_float) = match literal {
            Literal::U32(value) => (value.into(), false),
            Literal::I32(value) => (value.into(), false),
            Literal::Bool(value) => (value.into(), false),
            Literal::F32(value) => (value.into(), true),
            _ => return self.unknown(&[]),
        };
        convert(&Symbol::Integer(self.trace.terms.number(value)), is_float)
    }

    /// An override is an input, unless its default follows from other overrides.
    fn override_value(&mut self, declared: &naga::Override) -> Symbol {
        let given = declared.init.map(|init| self.constant(init));
        let default = given.as_ref().and_then(|given| self.trace.terms.as_number(*given.leaves().first()?));
        match (given, &declared.name) {
            (Some(given), name) if default.is_none() || name.is_none() => given,
            (_, name) => {
                let kind = self.module.types[declared.ty].inner.scalar_kind();
                let is_integer = matches!(kind, Some(ScalarKind::Uint | ScalarKind::Sint));
                let input = self.input(Input::Override {
                    name: name.clone().unwrap_or_default(),
                    default,
                    is_integer,
                });
                convert(&input, kind == Some(ScalarKind::Float))
            }
        }
    }

    fn compose(&mut self, ty: &TypeInner, mut parts: Vec<Symbol>) -> Symbol {
        if let TypeInner::Vector { size, .. } = *ty {
            // An unknown stands for as many numbers as the other parts leave room for.
            let mut missing =
                (size as usize).saturating_sub(parts.iter().map(|part| part.part_count().unwrap_or(1)).sum());
            let flatten = |part: Symbol| match part {
                Symbol::List(inner) => inner.to_vec(),
                Symbol::Integer(term) if matches!(self.trace.terms.get(term), Term::Unknown(_)) => {
                    vec![part; 1 + std::mem::take(&mut missing)]
                }
                number => vec![number],
            };
            parts = parts.into_iter().flat_map(flatten).collect();
        }
        let whole = Symbol::list(parts);
        if (1..=MOST_LEAVES).contains(&whole.leaves().len()) { whole } else { self.unknown(&[]) }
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

    fn fold(&mut self, operator: Operator, parts: &Symbol) -> Symbol {
        let folded =
            parts.leaves().into_iter().reduce(|all, part| self.trace.terms.binary(operator, all, part));
        folded.map_or_else(|| self.unknown(&[]), Symbol::Integer)
    }

    fn unary(&mut self, operator: naga::UnaryOperator, value: &Symbol) -> Symbol {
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

    fn binary(&mut self, operator: BinaryOperator, left: &Symbol, right: &Symbol) -> Symbol {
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

    fn math(&mut self, function: MathFunction, arguments: &[Symbol]) -> Symbol {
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
