//! Works out the symbolic value of each of naga's expressions.

use naga::{Arena, Expression, Handle, Literal, ScalarKind, TypeInner};

use super::symbols::{MOST_LEAVES, Place, Root, Symbol, convert};
use super::terms::{Operator, Term};
use super::trace::{Guard, Input};
use super::tracer::Tracer;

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
}
