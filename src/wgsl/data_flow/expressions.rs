//! What each of naga's expressions does to the input integers that reach it.

use naga::{BinaryOperator, Expression, Handle, Literal, MathFunction, ScalarKind, TypeInner};

use super::traced_bits::TracedBits;
use super::{FunctionFlow, Holder, IntegerUse, Origin};

/// Structs of structs can have more members than can be followed. Those past this many are not.
const MOST_MEMBERS: usize = 256;

impl<'a> FunctionFlow<'a> {
    /// The value of an expression that is a plain integer, or a vector of one integer.
    fn constant(&self, handle: Handle<Expression>) -> Option<u32> {
        let (mut arena, mut handle) = (&self.function.expressions, handle);
        loop {
            (arena, handle) = match arena[handle] {
                Expression::Literal(Literal::U32(value)) => return Some(value),
                Expression::Literal(Literal::I32(value)) => return Some(value as u32),
                Expression::Splat { value, .. } => (arena, value),
                Expression::Constant(constant) => {
                    (&self.module.global_expressions, self.module.constants[constant].init)
                }
                _ => return None,
            }
        }
    }

    /// What a binding holds before any dispatch has run.
    fn first_contents(&mut self, variable: &naga::GlobalVariable) -> TracedBits {
        let mut bits = TracedBits::default();
        let (Some(binding), Some(_)) = (&variable.name, &variable.binding) else { return bits };
        let mut waiting = vec![(variable.ty, Vec::new())];
        for _ in 0..MOST_MEMBERS {
            let Some((ty, members)) = waiting.pop() else { break };
            let kind = match self.module.types[ty].inner {
                TypeInner::Array { base, .. } => {
                    waiting.push((base, members));
                    continue;
                }
                TypeInner::Struct { members: ref inner, .. } => {
                    let path = |index: usize, name: &Option<String>| {
                        [&members[..], &[(index as u32, name.clone().unwrap_or_default())]].concat()
                    };
                    waiting.extend(
                        inner.iter().enumerate().map(|(index, each)| (each.ty, path(index, &each.name))),
                    );
                    continue;
                }
                TypeInner::Atomic(scalar) => Some(scalar.kind),
                TypeInner::Image { class: naga::ImageClass::Sampled { kind, .. }, .. } => Some(kind),
                ref other => other.scalar_kind(),
            };
            if matches!(kind, Some(ScalarKind::Uint | ScalarKind::Sint))
                && variable.space != naga::AddressSpace::Uniform
            {
                let origin = Origin { binding: binding.clone(), members };
                let place =
                    self.flow.origins.iter().position(|known| *known == origin).unwrap_or_else(|| {
                        self.flow.origins.push(origin);
                        self.flow.uses.push(IntegerUse::default());
                        self.flow.uses.len() - 1
                    });
                bits.add(&TracedBits::whole(place));
            }
        }
        bits
    }

    /// Whether an expression is a struct or points to one.
    fn is_struct(&self, base: Handle<Expression>) -> bool {
        let mut steps = Vec::new();
        let mut handle = base;
        let root = loop {
            handle = match self.function.expressions[handle] {
                Expression::Load { pointer } => pointer,
                Expression::Access { base, .. } => {
                    steps.push(0);
                    base
                }
                Expression::AccessIndex { base, index } => {
                    steps.push(index);
                    base
                }
                Expression::GlobalVariable(global) => break Some(self.module.global_variables[global].ty),
                Expression::LocalVariable(local) => break Some(self.function.local_variables[local].ty),
                Expression::FunctionArgument(index) => {
                    break Some(self.function.arguments[index as usize].ty);
                }
                Expression::CallResult(function) => {
                    break self.module.functions[function].result.as_ref().map(|each| each.ty);
                }
                _ => break None,
            }
        };
        let inner = |ty: Handle<naga::Type>| match self.module.types[ty].inner {
            TypeInner::Pointer { base, .. } => &self.module.types[base].inner,
            ref other => other,
        };
        let reached = steps.into_iter().rev().try_fold(root, |ty, index| match inner(ty?) {
            TypeInner::Array { base, .. } => Some(Some(*base)),
            TypeInner::Struct { members, .. } => Some(members.get(index as usize).map(|member| member.ty)),
            _ => None,
        });
        matches!(reached.flatten().map(inner), Some(TypeInner::Struct { .. }))
    }

    pub(super) fn evaluate(&mut self, expression: &'a Expression) -> TracedBits {
        let all = |flow: &Self, handles: &[Handle<Expression>]| {
            TracedBits::union(handles.iter().map(|&each| flow.value(each)))
        };
        match *expression {
            Expression::GlobalVariable(global) => {
                let mut bits = self.first_contents(&self.module.global_variables[global]);
                self.root(expression).into_iter().for_each(|holder| bits.add(&self.held(&holder)));
                bits
            }
            Expression::LocalVariable(_) | Expression::FunctionArgument(_) => {
                self.root(expression).map(|holder| self.held(&holder)).unwrap_or_default()
            }
            Expression::CallResult(function) => self.held(&Holder::Returned(self.dispatch, function.index())),
            Expression::Access { base, index }
            | Expression::ImageLoad { image: base, coordinate: index, .. } => {
                self.controls(&self.value(index));
                let is_texel = matches!(expression, Expression::ImageLoad { .. });
                self.note(&self.value(base), |found, _, _| found.is_read |= is_texel);
                self.value(base)
            }
            Expression::AccessIndex { base, .. }
                if self.values[base.index()].is_empty() || !self.is_struct(base) =>
            {
                self.value(base)
            }
            Expression::AccessIndex { base, index } => self.value(base).member(index, &self.flow.origins),
            Expression::Load { pointer } => {
                self.note(&self.value(pointer), |found, _, _| found.is_read = true);
                self.value(pointer)
            }
            Expression::Splat { value, .. }
            | Expression::Swizzle { vector: value, .. }
            | Expression::Relational { argument: value, .. } => self.value(value),
            Expression::Compose { ref components, .. } => all(self, components).anywhere(),
            Expression::Select { accept, reject, .. } => all(self, &[accept, reject]),
            Expression::Unary { expr, .. } => self.value(expr).mixed(),
            Expression::As { expr, target } if target.kind == ScalarKind::Float => {
                self.measures(&self.value(expr));
                self.value(expr).mixed()
            }
            Expression::As { expr, .. } => self.value(expr),
            Expression::Bitcast { expr, ty } => {
                let (value, to_float) =
                    (self.value(expr), self.module.types[ty].inner.scalar_kind() == Some(ScalarKind::Float));
                self.note(&value, |found, _, _| {
                    (found.is_unpacked, found.holds_floats) = (true, found.holds_floats || to_float)
                });
                if to_float { TracedBits::default() } else { value }
            }
            Expression::Binary { op, left, right } => self.binary(op, left, right),
            Expression::Math { fun, arg, arg1, arg2, .. } => {
                let arguments: Vec<_> = [Some(arg), arg1, arg2].into_iter().flatten().collect();
                self.math(fun, &arguments, all(self, &arguments))
            }
            _ => TracedBits::default(),
        }
    }

    fn binary(
        &mut self,
        operator: BinaryOperator,
        left: Handle<Expression>,
        right: Handle<Expression>,
    ) -> TracedBits {
        use BinaryOperator::*;
        let (a, b) = (self.value(left), self.value(right));
        let both = TracedBits::union([a.clone(), b.clone()]);
        let number = self.constant(right).or(self.constant(left).filter(|_| operator == And));
        let takes_a_field = matches!(operator, Divide | Modulo)
            && number.is_some_and(|number| number.is_power_of_two() && number >= 16);
        if takes_a_field || matches!(operator, And | InclusiveOr | ExclusiveOr | ShiftLeft | ShiftRight) {
            self.unpacks(&both);
        }
        match (operator, number) {
            (And, Some(mask)) => both.masked(mask),
            (Modulo, Some(modulus)) => {
                a.masked(modulus.checked_next_power_of_two().map_or(u32::MAX, |above| above.wrapping_sub(1)))
            }
            (ShiftRight, Some(places)) if !a.has_mixed() => a.shifted(places),
            (Divide | Modulo | ShiftRight, _) => {
                // The result depends on whether an earlier sum has wrapped.
                self.measures(&a);
                a.mixed()
            }
            (Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual, _) => {
                if a.is_empty() || b.is_empty() || matches!(operator, Equal | NotEqual) {
                    self.measures(&both);
                }
                // What a counter is compared with may end a loop by way of a flag, which is not followed.
                let is_variable =
                    |side: &TracedBits, handle| side.is_empty() && self.constant(handle).is_none();
                if !matches!(operator, Equal | NotEqual) && (is_variable(&a, left) || is_variable(&b, right))
                {
                    self.controls(&both);
                }
                // A loop that shifts a word until it is zero ends within 32 turns.
                if number.is_some() { both.only_mixed() } else { both.mixed() }
            }
            _ => both.mixed(),
        }
    }

    fn math(
        &mut self,
        function: MathFunction,
        arguments: &[Handle<Expression>],
        value: TracedBits,
    ) -> TracedBits {
        use MathFunction::*;
        match function {
            Unpack2x16float => {
                self.note(&value, |found, _, _| (found.is_unpacked, found.holds_floats) = (true, true))
            }
            Unpack4x8snorm | Unpack4x8unorm | Unpack2x16snorm | Unpack2x16unorm | Unpack4xI8 | Unpack4xU8
            | Dot4I8Packed | Dot4U8Packed | CountOneBits | CountLeadingZeros | CountTrailingZeros
            | FirstLeadingBit | FirstTrailingBit => {
                self.unpacks(&value);
            }
            ExtractBits | InsertBits | ReverseBits => {
                self.unpacks(&value);
                let [offset, count] = [1, 2]
                    .map(|place| self.constant(*arguments.get(place).filter(|_| function == ExtractBits)?));
                let shifted = offset.map_or_else(|| value.mixed(), |offset| value.shifted(offset));
                return shifted.masked(
                    count.and_then(|count| 1u32.checked_shl(count)).map_or(u32::MAX, |above| above - 1),
                );
            }
            _ => {
                if arguments.iter().any(|&each| self.value(each).is_empty()) {
                    self.measures(&value);
                }
                return value.mixed();
            }
        }
        TracedBits::default()
    }
}
