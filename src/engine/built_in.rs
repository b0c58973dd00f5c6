//! What all built-in kernels share: how their shaders are assembled, bound and checked.

use std::rc::Rc;

use super::case::{Access, Binding, Dispatch, MAX_WORKGROUPS, Shader, Variant};
use super::check::{Element, Expected};
use super::resource::Resource;
use super::unroll::unrolled;
use crate::base::shader_file::shader_file;
use crate::record::Arithmetic;

// The names of the device and WGSL features that some variants need.
pub(crate) const F16: &str = "shader-f16";
pub(crate) const SUBGROUPS: &str = "subgroups";
pub(crate) const PACKED_DOT: &str = "packed_4x8_integer_dot_product";

/// The size of the largest workgroup that every device offers, outside compatibility mode. A lane is one invocation of a workgroup.
pub(crate) const LANES: u32 = 256;

/// The error that a few f32 roundings may add up to, as a share of the largest expected value.
pub(crate) const F32_TOLERANCE: f64 = 1e-4;

/// The arithmetic kernels start each invocation from its index modulo this number, so that neighbouring
/// invocations compute different values. Their shaders hold the same number.
pub(crate) const DISTINCT_STARTS: u64 = 61;

/// The bits of 1.0, for an `f32` field of a uniform.
pub(crate) const F32_ONE: u32 = 1f32.to_bits();

/// Returns the WGSL that declares a shader's type `Real`, and the features that this type needs.
pub(crate) fn real_type(arithmetic: Arithmetic) -> (&'static str, Vec<&'static str>) {
    match arithmetic {
        Arithmetic::F16 => ("enable f16;\nalias Real = f16;", vec![F16]),
        _ => ("alias Real = f32;", Vec::new()),
    }
}

impl Shader {
    /// Joins the WGSL files of a built-in kernel, and declares `LANES` and the other constants after them.
    pub fn built_in(parts: &[&str], lanes: u32, constants: &[(&str, u32)]) -> Self {
        let mut source = unrolled(&parts.join("\n"), constants) + shader_file!("engine/grid.wgsl");
        for (name, value) in [("LANES", lanes)].iter().chain(constants) {
            source += &format!("const {name} = {value}u;\n");
        }
        Self { source, entry: "main".to_owned(), workgroup_size: lanes, ..Self::default() }
    }

    /// Records how many bytes of workgroup memory the shader declares.
    pub fn using_memory(self, workgroup_memory: u32) -> Self {
        Self { workgroup_memory, ..self }
    }
}

/// The resources of a built-in kernel, each under the name that its shader declares.
///
/// They are numbered in this order, from binding 0 of group 0. A test parses every built-in shader, and fails
/// if a name or its place differs from the WGSL.
pub(crate) struct NamedBindings<'a> {
    /// The uniform's name, and the name and bits of each of its 32-bit fields.
    pub uniform: (&'static str, &'a [(&'static str, u32)]),
    pub inputs: &'a [(&'static str, &'a Rc<Resource>)],
    pub output: (&'static str, &'a Rc<Resource>),
}

impl Dispatch {
    /// Dispatches `groups` workgroups of a built-in kernel. A count that is too large for one dimension is
    /// spread over two, and `grid.wgsl` turns them back into one index.
    pub fn built_in(shader: Shader, named: NamedBindings, groups: u64) -> Self {
        let mut bindings = Vec::new();
        let mut bind = |access, (name, resource): (&str, &Rc<Resource>)| {
            let index = bindings.len() as u32;
            bindings.push(Binding { group: 0, index, access, resource: resource.bound_as(name) });
        };
        let (name, fields) = named.uniform;
        bind(Access::Uniform, (name, &Resource::uniform(name, fields).shared()));
        named.inputs.iter().for_each(|&input| bind(Access::Read, input));
        bind(Access::Write, named.output);

        let rows = groups.div_ceil(MAX_WORKGROUPS.into()).max(1);
        let workgroups = [groups.div_ceil(rows) as u32, rows as u32, 1];
        Self { shader: Rc::new(shader), bindings, workgroups }
    }
}

/// Makes a variant of a kernel that reads only its uniform `work`, and writes one value to `result` from each
/// invocation. The uniform's first field is `invocations`, and `fields` are the rest.
///
/// The value at `index` must be exactly `reference(index % period)`.
pub(crate) fn exact_variant(
    name: &str,
    shader: Shader,
    invocations: u32,
    fields: &[(&'static str, u32)],
    element: Element,
    period: u64,
    reference: impl Fn(u64) -> f64,
) -> Variant {
    let fields = [&[("invocations", invocations)], fields].concat();
    let invocations = u64::from(invocations);
    let values: Vec<f64> = (0..period).map(reference).collect();
    let result = Resource::poisoned("result", invocations * 4).shared();
    let expected = Expected::sample(element, invocations, 256, |index| values[(index % period) as usize]);
    let groups = invocations.div_ceil(shader.workgroup_size.into());
    let bindings = NamedBindings { uniform: ("work", &fields), inputs: &[], output: ("result", &result) };
    let dispatch = Dispatch::built_in(shader, bindings, groups);
    Variant::new(name, vec![dispatch], vec![expected.within(0.0, &result)])
}
