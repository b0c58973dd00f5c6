//! Follows a pointer back to its variable, to say where it points and what a load or store of it moves.

use std::collections::BTreeMap;
use std::ops::Range;

use naga::proc::Alignment;
use naga::valid::FunctionInfo;
use naga::{AddressSpace, Arena, ArraySize, Expression, GlobalVariable, Handle, Module, TypeInner};

use super::plan::{Address, Memory, SECTOR_BYTES, placeholder};
use super::{CountResult, CountedBinding};

/// The most scalars and vectors in one load or store. All the workgroup memory of any GPU has fewer.
const MOST_PIECES: usize = 1 << 15;

/// Where the shader's global variables lie.
pub(super) struct Globals<'a> {
    pub bound: BTreeMap<Handle<GlobalVariable>, &'a CountedBinding>,
    /// The offset of each workgroup variable.
    pub workgroup: BTreeMap<Handle<GlobalVariable>, u32>,
    pub workgroup_bytes: u32,
}

impl<'a> Globals<'a> {
    pub fn new(module: &Module, resources: &'a [CountedBinding]) -> CountResult<Self> {
        let mut globals = Self { bound: BTreeMap::new(), workgroup: BTreeMap::new(), workgroup_bytes: 0 };
        for (handle, variable) in module.global_variables.iter() {
            if let Some(slot) = &variable.binding {
                let resource =
                    resources.iter().find(|each| (each.group, each.index) == (slot.group, slot.binding));
                let name = variable.name.as_deref().unwrap_or_default();
                globals
                    .bound
                    .insert(handle, resource.ok_or_else(|| format!("nothing is bound to `{name}`"))?);
            } else if variable.space == AddressSpace::WorkGroup {
                globals.workgroup.insert(handle, globals.workgroup_bytes);
                let size = module.types[variable.ty].inner.size(module.to_ctx());
                globals.workgroup_bytes = globals.workgroup_bytes.saturating_add(size.next_multiple_of(16));
            }
        }
        Ok(globals)
    }

    fn all_sectors(&self) -> Range<u32> {
        0..self.bound.values().map(|resource| resource.sectors().end).max().unwrap_or(0)
    }
}

impl CountedBinding {
    fn sectors(&self) -> Range<u32> {
        self.first_sector..self.first_sector + self.bytes.div_ceil(SECTOR_BYTES)
    }
}

/// The variable that holds where an argument of a function points. WGSL has no recursion, so one is enough.
pub(super) fn pointer_variable(function: usize, argument: usize) -> String {
    format!("count__pointer_{function}_{argument}")
}

/// A pointer, followed back to its variable.
pub(super) struct Pointer {
    pub address: Address,
    /// `None` for memory whose traffic is not counted: a uniform, or an invocation's own variable.
    pub memory: Option<Memory>,
    /// The indices that the address's placeholders stand for.
    pub indices: Vec<Handle<Expression>>,
    /// Whether it is the same place on every run of the code.
    pub is_fixed: bool,
}

/// The expressions of one function, with their types.
#[derive(Clone, Copy)]
pub(super) struct Expressions<'a> {
    pub module: &'a Module,
    pub globals: &'a Globals<'a>,
    /// The function's place in the module.
    pub function: usize,
    pub arena: &'a Arena<Expression>,
    pub info: &'a FunctionInfo,
}

impl<'a> Expressions<'a> {
    pub fn type_of(&self, expression: Handle<Expression>) -> &'a TypeInner {
        self.info[expression].ty.inner_with(&self.module.types)
    }

    /// The type that a pointer points to, or a value's own type.
    pub fn pointee(&self, expression: Handle<Expression>) -> TypeInner {
        let ty = self.type_of(expression);
        ty.pointer_base_type().map_or(ty.clone(), |base| base.inner_with(&self.module.types).clone())
    }

    /// The stride and the number of elements of what can be indexed. A runtime-sized array has no number.
    pub fn elements(&self, expression: Handle<Expression>) -> Option<(u32, Option<u32>)> {
        match self.pointee(expression) {
            TypeInner::Array { stride, size: ArraySize::Constant(length), .. } => {
                Some((stride, Some(length.get())))
            }
            TypeInner::Array { stride, .. } => Some((stride, None)),
            TypeInner::Vector { size, scalar } => Some((scalar.width.into(), Some(size as u32))),
            TypeInner::Matrix { columns, rows, scalar } => {
                Some((Alignment::from(rows) * u32::from(scalar.width), Some(columns as u32)))
            }
            _ => None,
        }
    }

    pub fn follow(&self, expression: Handle<Expression>) -> Pointer {
        let (base, index) = match self.arena[expression] {
            Expression::Access { base, index } => (base, Err(index)),
            Expression::AccessIndex { base, index } => (base, Ok(index)),
            _ => return self.root(expression),
        };
        let mut pointer = self.follow(base);
        let Address { offset, end, inside, .. } = &mut pointer.address;
        let Some((stride, length)) = self.elements(base) else {
            if let (TypeInner::Struct { members, .. }, Ok(member)) = (self.pointee(base), index) {
                *offset += &format!(" + {}u", members[member as usize].offset);
            }
            return pointer;
        };
        let (position, bytes) = match index {
            // An offset this large is out of bounds, and must only not overflow while the shader is compiled.
            Ok(fixed) => {
                (format!("{fixed}u"), format!("{}u", fixed.saturating_mul(stride).min(i32::MAX as u32)))
            }
            Err(computed) => {
                let position = format!("u32({})", placeholder(pointer.indices.len()));
                pointer.indices.push(computed);
                pointer.is_fixed = false;
                (position.clone(), format!("{position} * {stride}u"))
            }
        };
        if index.is_err() || length.is_none() {
            let length =
                length.map_or(format!("({end} - ({offset})) / {stride}u"), |length| format!("{length}u"));
            let earlier = inside.take().map_or(String::new(), |earlier| earlier + " & ");
            *inside = Some(format!("{earlier}({position} < {length})"));
        }
        *offset += &format!(" + {bytes}");
        pointer
    }

    fn root(&self, expression: Handle<Expression>) -> Pointer {
        let fixed = |offset: u32, end: u32| Address {
            offset: format!("{offset}u"),
            end: format!("{end}u"),
            first_sector: "0u".to_owned(),
            inside: None,
        };
        let passed = |argument: u32| {
            let variable = pointer_variable(self.function, argument as usize);
            let [offset, end, first_sector] = ["x", "y", "z"].map(|part| format!("{variable}.{part}"));
            Address { offset, end, first_sector, inside: Some(format!("({variable}.w != 0u)")) }
        };
        let root = &self.arena[expression];
        let (address, memory) = match (root, self.type_of(expression).pointer_space()) {
            (Expression::GlobalVariable(global), Some(AddressSpace::Storage { .. })) => {
                let resource = self.globals.bound[global];
                (fixed(0, resource.bytes), Some(Memory::Storage(resource.sectors())))
            }
            (Expression::GlobalVariable(global), Some(AddressSpace::WorkGroup)) => {
                (fixed(self.globals.workgroup[global], 0), Some(Memory::Workgroup))
            }
            (Expression::FunctionArgument(argument), Some(AddressSpace::Storage { .. })) => {
                (passed(*argument), Some(Memory::Storage(self.globals.all_sectors())))
            }
            (Expression::FunctionArgument(argument), Some(AddressSpace::WorkGroup)) => {
                (passed(*argument), Some(Memory::Workgroup))
            }
            _ => (fixed(0, 0), None),
        };
        Pointer {
            address,
            memory,
            indices: Vec::new(),
            is_fixed: matches!(root, Expression::GlobalVariable(_)),
        }
    }

    /// The pieces of a loaded value that are used. A struct that is loaded only for some of its members moves
    /// those members alone, as it does once compiled. `parts` holds the constant accesses into each value.
    pub fn used_pieces(&self, value: Handle<Expression>, parts: &Parts) -> CountResult<Vec<Range<u32>>> {
        let ty = self.type_of(value);
        let taken = parts.get(&value).filter(|taken| taken.len() == self.info[value].ref_count);
        let Some(taken) = taken.filter(|_| !matches!(ty, TypeInner::Vector { .. })) else {
            return self.pieces(ty);
        };
        let mut pieces = Vec::new();
        for &(index, part) in taken {
            let offset = match ty {
                TypeInner::Struct { members, .. } => members[index as usize].offset,
                _ => index * self.elements(value).map_or(0, |(stride, _)| stride),
            };
            pieces.extend(
                self.used_pieces(part, parts)?.iter().map(|piece| piece.start + offset..piece.end + offset),
            );
        }
        pieces.sort_by_key(|piece| piece.start);
        pieces.dedup();
        Ok(pieces)
    }

    /// The scalars and vectors of a type, in order.
    pub fn pieces(&self, ty: &TypeInner) -> CountResult<Vec<Range<u32>>> {
        let mut pieces = Vec::new();
        self.add_pieces(ty, 0, &mut pieces).map(|()| pieces)
    }

    fn add_pieces(&self, ty: &TypeInner, offset: u32, pieces: &mut Vec<Range<u32>>) -> CountResult<()> {
        let types = &self.module.types;
        match *ty {
            _ if pieces.len() >= MOST_PIECES => {
                Err(format!("it moves over {MOST_PIECES} values in one statement"))
            }
            TypeInner::Struct { ref members, .. } => members.iter().try_for_each(|member| {
                self.add_pieces(&types[member.ty].inner, offset + member.offset, pieces)
            }),
            TypeInner::Array { base, size: ArraySize::Constant(length), stride } => (0..length.get())
                .try_for_each(|index| self.add_pieces(&types[base].inner, offset + index * stride, pieces)),
            TypeInner::Matrix { columns, rows, scalar } => (0..columns as u32).try_for_each(|column| {
                let stride = Alignment::from(rows) * u32::from(scalar.width);
                self.add_pieces(&TypeInner::Vector { size: rows, scalar }, offset + column * stride, pieces)
            }),
            _ => {
                pieces.push(offset..offset + ty.size(self.module.to_ctx()));
                Ok(())
            }
        }
    }
}

/// For each value, the expressions that take a member or element of it at a constant index.
pub(super) type Parts = BTreeMap<Handle<Expression>, Vec<(u32, Handle<Expression>)>>;
