//! Drafts a spec from what a shader does: its sizes fit together, and its grid covers its work.

use std::cell::RefCell;
use std::collections::BTreeMap;

use naga::{AddressSpace, ArraySize, EntryPoint, ImageClass, Module, TypeInner};
use serde_json::Value;

use super::formula::{Doublings, Formula};
use super::memory::{part_count, part_of};
use super::roles::{self, PLANE_SIDE, SymbolRole, VOLUME_SIDE};
use super::sizes::{Sizer, Sizes, Variable};
use super::trace::{Global, Input};
use super::{Proposal, tracer};
use crate::base::units::MIB;
use crate::suites::kernel::spec::BindingSpec;
use crate::suites::kernel::spec::params::WORKGROUP_SIDES;
use crate::wgsl::declarations::Declarations;
use crate::wgsl::resource::MAX_WORKGROUPS;
use crate::wgsl::texture::View;

/// The sides that are tried, as powers of two. A million invocations fill any GPU.
const SIDE_POWERS: std::ops::RangeInclusive<i32> = 2..=20;
const MOST_INVOCATIONS: f64 = (1 << 20) as f64;
/// The limit on invocations times the turns of their loops. A software adapter takes about a second for this many.
const MOST_STEPS: f64 = (1 << 27) as f64;
/// Half of what every device can bind.
const MOST_BINDING_BYTES: f64 = (64 * MIB) as f64;
/// The largest texel, which is taken for every texture.
const TEXEL_BYTES: f64 = 16.0;
/// What every device allows of a texture's width and height, and of its layers.
const LONGEST_TEXTURE_SIDES: [f64; 3] = [2048.0, 2048.0, 256.0];
/// The values that repeat through an array whose struct has sizes before it. Any type of number can hold them.
const FILLER: [u8; 7] = [3, 1, 4, 2, 7, 5, 6];

pub(super) fn propose(
    module: &Module,
    entry: &EntryPoint,
    declarations: &Declarations,
    bindings: &[&str],
) -> Proposal {
    let trace = tracer::trace(module, entry);
    let sizer = Sizer::new(&trace, roles::assign(&trace));
    let doublings = Doublings::new(&sizer, sizer.choice(largest_side(module, &sizer)));
    let mut writer =
        SpecWriter { module, sizer: &sizer, doublings, names: BTreeMap::new(), used: RefCell::default() };
    // The first writing finds the variables that are used, which can then be named.
    writer.proposal(bindings);
    writer.name_variables(declarations);
    writer.proposal(bindings)
}

/// The largest side for which the work stays within every limit that the side has a bearing on.
fn largest_side(module: &Module, sizer: &Sizer) -> f64 {
    let loads = |side: f64| shares_of_limits(module, &sizer.sizes(&sizer.choice(side)));
    let sides: Vec<f64> = SIDE_POWERS.map(|power| 2f64.powi(power)).collect();
    let least = loads(sides[0]);
    let fits = |side: &f64| loads(*side).iter().zip(least).all(|(load, least)| *load <= least.max(1.0));
    // A far larger side can seem to fit again, where a product overflows, so the first misfit ends the search.
    sides.iter().copied().take_while(fits).last().unwrap_or(sides[0])
}

fn shares_of_limits(module: &Module, sizes: &Sizes) -> [f64; 6] {
    let (mut bytes, mut texture_side) = (BTreeMap::new(), 0f64);
    for (&(binding, axis), &extent) in &sizes.extents {
        let stride = tail_stride(module, binding);
        *bytes.entry(binding).or_insert(stride.map_or(TEXEL_BYTES, f64::from)) *= extent;
        if stride.is_none() {
            texture_side = texture_side.max(extent / LONGEST_TEXTURE_SIDES[axis.min(2)]);
        }
    }
    [
        sizes.invocations() / MOST_INVOCATIONS,
        sizes.invocations() * sizes.turns / MOST_STEPS,
        sizes.groups.into_iter().fold(0.0, f64::max) / f64::from(MAX_WORKGROUPS),
        bytes.into_values().fold(0.0, f64::max) / MOST_BINDING_BYTES,
        sizes.inputs.iter().copied().fold(0.0, f64::max) / f64::from(i32::MAX),
        // A stencil reads a few texels past the edge.
        texture_side * 0.99,
    ]
}

/// The bytes of each element of the runtime-sized array that a binding is or ends in.
fn tail_stride(module: &Module, binding: Global) -> Option<u32> {
    let ty = match &module.types[module.global_variables[binding].ty].inner {
        TypeInner::Struct { members, .. } => &module.types[members.last()?.ty].inner,
        other => other,
    };
    if let TypeInner::Array { size: ArraySize::Dynamic, stride, .. } = *ty { Some(stride) } else { None }
}

struct SpecWriter<'a> {
    module: &'a Module,
    sizer: &'a Sizer<'a>,
    doublings: Doublings,
    names: BTreeMap<Variable, String>,
    /// The variables in the formulas that have been written, in the order of their first use.
    used: RefCell<Vec<Variable>>,
}

impl SpecWriter<'_> {
    fn proposal(&self, wanted: &[&str]) -> Proposal {
        let axes = (u8::BITS - self.sizer.axes.leading_zeros()).max(1) as usize;
        let mut workgroups: Vec<_> = (0..axes).map(|axis| self.groups(axis)).collect();
        while workgroups.len() > 1 && workgroups.pop_if(|count| *count == 1).is_some() {}
        let named = self
            .module
            .global_variables
            .iter()
            .filter_map(|(binding, each)| Some((each.name.clone()?, binding)));
        let bindings = named.filter(|(name, _)| wanted.contains(&name.as_str()));
        let bindings = bindings.map(|(name, binding)| (name, self.binding(binding, &workgroups))).collect();

        let (mut params, inputs) = (BTreeMap::new(), &self.sizer.trace.inputs);
        for (place, input) in inputs.iter().enumerate() {
            if let Input::Override { name, default: None, .. } = input {
                params.insert(name.clone(), self.input(place));
            }
        }
        for (variable, name) in &self.names {
            let has_default = matches!(variable, Variable::Input(place) if matches!(inputs[*place], Input::Override { default: Some(_), .. }));
            let value = Value::from(self.doublings.choice[variable] as u64);
            if !has_default && params.get(name).is_none_or(|written| written == name) {
                params.insert(name.clone(), value);
            }
        }
        Proposal { params, workgroups, bindings }
    }

    fn written(&self, formula: &Formula, divisor: Option<&str>) -> Value {
        let mut used = self.used.borrow_mut();
        let new: Vec<_> = formula.variables().filter(|variable| !used.contains(variable)).collect();
        used.extend(new);
        formula.written(|variable| self.names.get(&variable).cloned().unwrap_or_default(), divisor)
    }

    fn input(&self, place: usize) -> Value {
        match self.sizer.roles.of_inputs[place] {
            SymbolRole::Fixed(value) => (value as u64).into(),
            _ => self
                .doublings
                .formula(|sizes| Some(sizes.inputs[place]))
                .map_or(1.into(), |formula| self.written(&formula, None)),
        }
    }

    /// The workgroups along an axis, over the workgroup's side wherever they depend on it.
    fn groups(&self, axis: usize) -> Value {
        let formula = |size: &dyn Fn(&Sizes) -> f64| {
            self.doublings.formula(|sizes| Some(size(sizes))).map(Formula::without_remainder)
        };
        let (Some(groups), Some(invocations)) =
            (formula(&|sizes| sizes.groups[axis]), formula(&|sizes| sizes.invocations_along(axis)))
        else {
            return 1.into();
        };
        let side = self.doublings.sizes.workgroup_size[axis];
        // A workgroup that takes a tile as wide as itself, or some times that, takes a smaller one when it shrinks.
        let takes_a_tile = side > 1.0
            && (groups.is_over_a_multiple_of(side)
                || groups.variables().count() > invocations.variables().count());
        let is_single = groups.variables().next().is_none() && self.doublings.sizes.groups[axis] == 1.0;
        if self.sizer.axes & (1 << axis) == 0 || (is_single && axis > 0) {
            1.into()
        } else if self.sizer.counts_invocations(axis) || takes_a_tile {
            self.written(&invocations, Some(WORKGROUP_SIDES[axis]))
        } else {
            self.written(&groups, None)
        }
    }

    fn binding(&self, binding: Global, workgroups: &[Value]) -> BindingSpec {
        let (variable, trace) = (&self.module.global_variables[binding], self.sizer.trace);
        let ty = &self.module.types[variable.ty].inner;
        let mut drafted = BindingSpec::default();
        match (ty, variable.space) {
            (TypeInner::Image { dim, arrayed, class }, _) => {
                drafted.size = Some(self.texture_size(binding, View::of(*dim, *arrayed), *class));
            }
            (_, AddressSpace::Uniform) => drafted.value = Some(self.value(binding, ty, &[])),
            (_, AddressSpace::Storage { .. }) => {
                drafted.length = tail_stride(self.module, binding).map(|_| self.length(binding, workgroups));
                if self.has_sizes_under(binding, &[]) {
                    drafted.value = Some(self.value(binding, ty, &[]));
                } else if trace.atomics.contains(&binding) {
                    drafted.init = Some("zeros".into());
                } else if trace.accesses_of(binding).next().is_some()
                    && trace.accesses_of(binding).all(|access| access.writes)
                {
                    drafted.output = Some(true);
                }
            }
            _ => {}
        }
        drafted
    }

    fn length(&self, binding: Global, workgroups: &[Value]) -> Value {
        let needed = self.doublings.formula(|sizes| sizes.extents.get(&(binding, 0)).copied());
        let one_for_each_group = self.doublings.formula(|sizes| Some(sizes.groups[0]));
        if needed == one_for_each_group && self.doublings.sizes.workgroup_size[0] > 1.0 {
            return workgroups[0].clone();
        }
        // An array whose indices could be anything gets an element for each invocation, or as many as the longest array.
        let room = tail_stride(self.module, binding)
            .map_or(1.0, |stride| (MOST_BINDING_BYTES / f64::from(stride)).floor().max(1.0));
        let longest = |sizes: &Sizes| sizes.extents.values().copied().fold(sizes.invocations(), f64::max);
        let guessed = || match longest(&self.doublings.sizes) <= room {
            true => self.doublings.formula(|sizes| Some(longest(sizes))),
            false => self.doublings.formula(|_| Some(room)),
        };
        needed.or_else(guessed).map_or(1.into(), |formula| self.written(&formula, None))
    }

    fn texture_size(&self, binding: Global, view: View, class: ImageClass) -> Vec<Value> {
        let side = |axis: usize| {
            // The faces of a cube are square.
            let axis = if matches!(view, View::Cube | View::Cubes) && axis == 1 { 0 } else { axis };
            let within_limit = |sizes: &Sizes| sizes.extents.get(&(binding, axis)).copied();
            let fits = within_limit(&self.doublings.sizes)
                .is_some_and(|side| side <= 2.0 * LONGEST_TEXTURE_SIDES[axis]);
            match (self.doublings.formula(within_limit).filter(|_| fits), view) {
                (Some(formula), _) => self.written(&formula.without_remainder(), None),
                (None, View::Volume) => VOLUME_SIDE.into(),
                (None, _) if axis == 2 => {
                    if class.is_multisampled() || view == View::Planes { 1 } else { 6 }.into()
                }
                (None, _) => PLANE_SIDE.into(),
            }
        };
        (0..view.sides()).map(side).collect()
    }

    /// The inputs in a binding at or below a path that have a value of their own, with their paths.
    fn sizes_under(&self, binding: Global, prefix: &[u32]) -> impl Iterator<Item = (usize, &[u32])> {
        let trace = self.sizer.trace;
        trace.inputs.iter().enumerate().filter_map(move |(place, input)| match input {
            Input::Member { binding: own, path, .. } if *own == binding && path.starts_with(prefix) => {
                let is_size = trace.is_setting(binding, path)
                    && self.sizer.roles.of_inputs[place] != SymbolRole::Fixed(1.0);
                is_size.then_some((place, path.as_slice()))
            }
            _ => None,
        })
    }

    fn has_sizes_under(&self, binding: Global, prefix: &[u32]) -> bool {
        self.sizes_under(binding, prefix).next().is_some()
    }

    /// The value of the part of a binding at `path`. What sizes nothing is 1, which is safe to divide by.
    fn value(&self, binding: Global, ty: &TypeInner, path: &[u32]) -> Value {
        /// Structs nested deeper than this could be many, and one number fills each.
        const DEEPEST_STRUCT: usize = 1;
        /// A size that lies further into an array than this is not written out.
        const LONGEST_LIST: u32 = 256;
        let part = |index: u32| {
            let (inner, name) = part_of(self.module, ty, index)?;
            Some((
                name.unwrap_or_default().to_owned(),
                self.value(binding, &inner, &[path, &[index]].concat()),
            ))
        };
        let list =
            |count: u32| (0..count.min(LONGEST_LIST)).filter_map(part).map(|(_, value)| value).collect();
        let last_size = self.sizes_under(binding, path).max_by_key(|(_, own)| own.get(path.len()).copied());
        match (ty, last_size) {
            (TypeInner::Struct { members, .. }, _) if last_size.is_some() || path.len() <= DEEPEST_STRUCT => {
                (0..members.len() as u32).filter_map(part).collect()
            }
            (_, Some((place, own))) if own == path => self.input(place),
            (_, Some((_, own))) => list(part_count(ty).unwrap_or_else(|| {
                self.doublings
                    .sizes
                    .extents
                    .get(&(binding, 0))
                    .map_or(own[path.len()] + 1, |&length| length as u32)
            })),
            (TypeInner::Array { size: ArraySize::Dynamic, .. }, None) => FILLER.into(),
            (TypeInner::Matrix { columns, rows, .. }, None) => (0..*columns as u8)
                .map(|column| Value::from_iter((0..*rows as u8).map(|row| u8::from(row == column))))
                .collect(),
            _ => 1.into(),
        }
    }

    /// Names each variable after what the shader calls it. The only side of a kernel is `N`.
    fn name_variables(&mut self, declarations: &Declarations) {
        let (used, inputs) = (self.used.take(), &self.sizer.trace.inputs);
        let input_of = |variable: &Variable| {
            if let Variable::Input(place) = variable { Some(&inputs[*place]) } else { None }
        };
        let sides = used
            .iter()
            .filter(|variable| !matches!(input_of(variable), Some(Input::Override { .. })))
            .count();
        for variable in &used {
            let is_product = matches!(variable, Variable::Input(place) if matches!(self.sizer.roles.of_inputs[*place], SymbolRole::Product(_)));
            let stem = match (variable, input_of(variable)) {
                (_, Some(Input::Override { name, .. })) if !is_product => {
                    self.names.insert(*variable, name.clone());
                    continue;
                }
                (Variable::Axis(axis), _) if !self.sizer.counts_invocations(*axis) => {
                    ["GROUPS", "GROUPS_Y", "GROUPS_Z"][*axis].to_owned()
                }
                _ if sides == 1 => "N".to_owned(),
                _ if is_product => "ROWS".to_owned(),
                (_, Some(Input::Member { name, .. })) => in_capitals(name),
                (_, Some(Input::Extent { binding, .. })) if tail_stride(self.module, *binding).is_some() => {
                    "N".to_owned()
                }
                (Variable::Axis(0), _) if self.sizer.axes == 1 => "N".to_owned(),
                (Variable::Axis(axis), _) | (_, Some(Input::Extent { axis, .. })) => {
                    ["WIDTH", "HEIGHT", "DEPTH"][*axis].to_owned()
                }
                _ => "N".to_owned(),
            };
            // A param with the name of an override would set it, and one with the name of a const would hide it.
            let is_free = |name: &String| {
                declarations.get(name).is_none_or(|each| !matches!(each.keyword, "const" | "override"))
                    && !self.names.values().any(|taken| taken == name)
            };
            let name = std::iter::once(stem.clone())
                .chain((2..).map(|count| format!("{stem}_{count}")))
                .find(is_free);
            self.names.insert(*variable, name.unwrap_or(stem));
        }
    }
}

/// `numRows` or `num_rows` as `NUM_ROWS`.
fn in_capitals(name: &str) -> String {
    let before = std::iter::once('_').chain(name.chars());
    let starts_word = |(before, letter): (char, char)| before.is_lowercase() && letter.is_uppercase();
    let letters = before
        .zip(name.chars())
        .flat_map(|pair| starts_word(pair).then_some('_').into_iter().chain([pair.1]));
    letters.collect::<String>().to_uppercase()
}
