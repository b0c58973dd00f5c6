//! A kernel that does almost nothing, so that its time is the cost of launching it.

use crate::base::shader_file::shader_file;
use crate::engine::built_in::NamedBindings;
use crate::engine::case::{Case, Dispatch, Packing, Shader, Variant, Work};
use crate::engine::check::{Element, Expected};
use crate::engine::resource::Resource;
use crate::record::Subject;

const SOURCE: &str = shader_file!("engine/launch.wgsl");

/// The packing decides which cost is measured: that of a dispatch, a pass, a submit or a whole round trip.
pub(crate) fn case(id: &str, packing: Packing) -> Case {
    let value = 0x5eed;
    let result = Resource::poisoned("result", 4).shared();
    let bindings =
        NamedBindings { uniform: ("value", &[("value", value)]), inputs: &[], output: ("result", &result) };
    let dispatch = Dispatch::built_in(Shader::built_in(&[SOURCE], 1, &[]), bindings, 1);
    let outputs = vec![Expected::sample(Element::U32, 1, 1, |_| value.into()).within(0.0, &result)];
    let variant = Variant {
        name: "1 invocation".into(),
        work: Work::Kernel(vec![dispatch], packing),
        outputs,
        ..Variant::default()
    };
    Case { id: id.to_owned(), subject: Subject::Launch, variants: vec![variant], ..Case::default() }
}
