//! The loads and stores of a symbolic run. Those that reach a binding are recorded.

use naga::{
    AddressSpace, ArraySize, Expression, Handle, ImageDimension, ImageQuery, Module, ScalarKind, TypeInner,
};

use super::expressions::Frame;
use super::symbols::{MOST_LEAVES, Place, Root, Symbol, convert};
use super::terms::{Term, TermId};
use super::trace::{BindingAccess, Global, Guard, Input};
use super::tracer::Tracer;

/// Unrolled code has thousands of accesses, and the first few hundred to a binding show its pattern.
const MOST_ACCESSES_TO_A_BINDING: usize = 256;

/// The type and the name of one of a type's parts. An element has no name.
pub(super) fn part_of<'a>(
    module: &'a Module,
    ty: &'a TypeInner,
    index: u32,
) -> Option<(TypeInner, Option<&'a str>)> {
    Some(match *ty {
        TypeInner::Vector { scalar, .. } => (TypeInner::Scalar(scalar), None),
        TypeInner::Matrix { rows, scalar, .. } => (TypeInner::Vector { size: rows, scalar }, None),
        TypeInner::Array { base, .. } => (module.types[base].inner.clone(), None),
        TypeInner::Struct { ref members, .. } => {
            let member = members.get(index as usize)?;
            (module.types[member.ty].inner.clone(), member.name.as_deref())
        }
        _ => return None,
    })
}

/// How many parts a type has, or `None` for a single number or an array whose length is not fixed.
pub(super) fn part_count(ty: &TypeInner) -> Option<u32> {
    match *ty {
        TypeInner::Vector { size, .. } | TypeInner::Matrix { columns: size, .. } => Some(size.into()),
        TypeInner::Array { size: ArraySize::Constant(count), .. } => Some(count.get()),
        TypeInner::Struct { ref members, .. } => Some(members.len() as u32),
        _ => None,
    }
}

/// A part of a variable, with the indices that lead to it and a name for it.
#[derive(Clone)]
struct VariablePart {
    ty: TypeInner,
    path: Vec<u32>,
    name: String,
}

impl VariablePart {
    fn inner(&self, module: &Module, index: u32) -> Option<Self> {
        let (ty, member) = part_of(module, &self.ty, index)?;
        let name = match (member, &self.ty) {
            (Some(member), _) => member.to_owned(),
            (None, TypeInner::Vector { .. }) => {
                format!("{}_{}", self.name, ["x", "y", "z", "w"].get(index as usize)?)
            }
            (None, _) => format!("{}_{index}", self.name),
        };
        Some(Self { ty, path: [&self.path[..], &[index]].concat(), name })
    }
}

impl Tracer<'_> {
    pub fn input(&mut self, input: Input) -> Symbol {
        let inputs = &mut self.trace.inputs;
        let place = inputs.iter().position(|known| *known == input).unwrap_or_else(|| {
            inputs.push(input);
            inputs.len() - 1
        });
        self.integer(Term::Input(place))
    }

    pub fn zero(&mut self, ty: Handle<naga::Type>) -> Symbol {
        let whole =
            VariablePart { ty: self.module.types[ty].inner.clone(), path: Vec::new(), name: String::new() };
        self.filled(&whole, &mut { MOST_LEAVES }, &mut |tracer, _, _| tracer.integer(Term::Number(0)))
    }

    /// A value of a part's type whose numbers `leaf` makes. `room` counts down the parts that it may still have.
    fn filled(
        &mut self,
        part: &VariablePart,
        room: &mut usize,
        leaf: &mut dyn FnMut(&mut Self, &VariablePart, bool) -> Symbol,
    ) -> Symbol {
        match (
            &part.ty,
            part_count(&part.ty).and_then(|count| room.checked_sub(count as usize).map(|left| (count, left))),
        ) {
            (TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar), _) => {
                let is_float = scalar.kind == ScalarKind::Float;
                convert(&leaf(self, part, is_float), is_float)
            }
            (_, Some((count @ 1.., left))) => {
                *room = left;
                let parts: Vec<_> = (0..count).filter_map(|index| part.inner(self.module, index)).collect();
                Symbol::list(parts.iter().map(|inner| self.filled(inner, room, leaf)))
            }
            _ => self.unknown(&[]),
        }
    }

    /// Evaluates an expression that reads memory or asks for its size.
    pub fn read(&mut self, frame: &mut Frame, expression: &Expression) -> Symbol {
        match *expression {
            Expression::Load { pointer } => {
                if let Symbol::Pointer(place) = self.value(frame, pointer) {
                    return self.load(&place);
                }
            }
            Expression::ArrayLength(array) => {
                if let Some(binding) = self.binding(frame, array) {
                    return self.input(Input::Extent { binding, axis: 0 });
                }
            }
            Expression::ImageQuery { image, query } => {
                if let Some(binding) = self.binding(frame, image) {
                    return self.query_texture(binding, query);
                }
            }
            Expression::ImageLoad { image, coordinate, array_index, .. } => {
                self.access_texture(frame, image, [Some(coordinate), array_index], false);
            }
            Expression::ImageSample { image, .. } => self.access_texture(frame, image, [None; 2], false),
            _ => {}
        }
        self.unknown(&[])
    }

    fn binding(&mut self, frame: &mut Frame, pointer: Handle<Expression>) -> Option<Global> {
        match self.value(frame, pointer) {
            Symbol::Pointer(Place { root: Root::Global(binding), .. }) => Some(binding),
            _ => None,
        }
    }

    fn query_texture(&mut self, binding: Global, query: ImageQuery) -> Symbol {
        let ty = &self.module.types[self.module.global_variables[binding].ty].inner;
        let mut side = |axis| self.input(Input::Extent { binding, axis });
        match (query, ty) {
            (ImageQuery::Size { .. }, TypeInner::Image { dim: ImageDimension::D1, .. }) => side(0),
            (ImageQuery::Size { .. }, TypeInner::Image { dim: ImageDimension::D3, .. }) => {
                Symbol::list((0..3).map(side))
            }
            (ImageQuery::Size { .. }, _) => Symbol::list((0..2).map(side)),
            (ImageQuery::NumLayers, _) => side(2),
            _ => self.integer(Term::Number(1f64.to_bits())),
        }
    }

    pub fn access_texture(
        &mut self,
        frame: &mut Frame,
        image: Handle<Expression>,
        at: [Option<Handle<Expression>>; 2],
        writes: bool,
    ) {
        let indices = at.into_iter().flatten().flat_map(|each| self.value(frame, each).leaves()).collect();
        if let Some(binding) = self.binding(frame, image) {
            self.record(binding, indices, writes);
        }
    }

    fn record(&mut self, binding: Global, indices: Vec<TermId>, writes: bool) {
        let earlier = self.trace.accesses_of(binding).filter(|access| access.writes == writes).count();
        if self.recording && earlier < MOST_ACCESSES_TO_A_BINDING {
            self.trace.accesses.insert(BindingAccess {
                binding,
                indices,
                writes,
                guards: self.guards.clone(),
            });
        }
    }

    fn load(&mut self, place: &Place) -> Symbol {
        let binding = match place.root {
            Root::Global(binding) => binding,
            Root::Variable(slot) => {
                let Some(whole) = self.variables.get(slot).cloned() else { return self.unknown(&[]) };
                return place.steps.iter().fold(whole, |base, &step| self.index(base, step));
            }
        };
        let Some(part) = self.access_buffer(binding, &place.steps, false) else { return self.unknown(&[]) };
        let is_fixed = place.steps.iter().all(|&step| self.trace.terms.as_number(step).is_some());
        self.filled(&part, &mut { MOST_LEAVES }, &mut |tracer, VariablePart { path, name, .. }, is_float| {
            match is_float {
                _ if is_fixed => {
                    tracer.input(Input::Member { binding, path: path.clone(), name: name.clone(), is_float })
                }
                true => tracer.unknown(&[]),
                false => Symbol::Integer(tracer.trace.terms.loaded()),
            }
        })
    }

    pub fn store(&mut self, place: &Place, value: Symbol) {
        match place.root {
            Root::Global(binding) => drop(self.access_buffer(binding, &place.steps, true)),
            Root::Variable(slot) => {
                let Some(whole) = self.variables.get(slot).cloned() else { return };
                self.variables[slot] = self.replaced(&whole, &place.steps, value);
                self.stored.insert(slot);
            }
        }
    }

    fn replaced(&mut self, whole: &Symbol, steps: &[TermId], value: Symbol) -> Symbol {
        let Some((&step, rest)) = steps.split_first() else { return value };
        match (whole, self.trace.terms.as_number(step)) {
            (Symbol::List(parts), Some(index)) if (index as usize) < parts.len() => {
                let mut parts = parts.to_vec();
                parts[index as usize] = self.replaced(&parts[index as usize], rest, value);
                Symbol::list(parts)
            }
            _ => self.unknown(&[whole, &value]),
        }
    }

    /// Records an access to a buffer, and gives the part that it reaches. Workgroup memory gives `None`.
    fn access_buffer(&mut self, binding: Global, steps: &[TermId], writes: bool) -> Option<VariablePart> {
        let variable = &self.module.global_variables[binding];
        let name = variable.name.clone().filter(|_| variable.binding.is_some())?;
        let mut part =
            VariablePart { ty: self.module.types[variable.ty].inner.clone(), path: Vec::new(), name };
        let mut indices = Vec::new();
        for &step in steps {
            match (&part.ty, part_count(&part.ty)) {
                (TypeInner::Array { .. }, None) => indices.push(step),
                (TypeInner::Array { .. }, Some(count)) => {
                    let big = self.trace.terms.number(count.into());
                    self.imply(Guard { small: step, big, gap: 1 });
                }
                _ => {}
            }
            part = part.inner(self.module, self.trace.terms.as_number(step).unwrap_or(0.0) as u32)?;
        }
        let is_header =
            matches!(self.module.types[variable.ty].inner, TypeInner::Struct { .. }) && indices.is_empty();
        if is_header && !writes {
            self.trace.headers.insert((binding, part.path.first().copied()));
        }
        if variable.space != AddressSpace::Uniform {
            self.record(binding, indices, writes);
        }
        Some(part)
    }
}
