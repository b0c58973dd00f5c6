//! What it costs to reach the GPU at all: launches and transfers.

use crate::engine::case::{Case, Dispatch, Packing, Shader, Variant, Work};
use crate::engine::check::{Element, Expected};
use crate::engine::resource::{Noise, Resource};
use crate::record::Subject;

const SOURCE: &str = include_str!("../../../shaders/engine/launch.wgsl");

/// A kernel that does next to nothing, sent to the GPU in the given way.
pub(crate) fn launch(id: &str, packing: Packing) -> Case {
    let value = 0x5eed;
    let result = Resource::poisoned(4).shared();
    let dispatch = Dispatch::new(Shader::built_in(&[SOURCE], 1, &[]), &[value], &[], &result, 1);
    let outputs = vec![Expected::sample(Element::U32, 1, 1, |_| value.into()).within(0.0, &result)];
    let variant = Variant {
        name: "1 invocation".into(),
        work: Work::Kernel(vec![dispatch], packing),
        outputs,
        ..Variant::default()
    };
    Case { id: id.to_owned(), subject: Subject::Launch, variants: vec![variant], ..Case::default() }
}

#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    Upload,
    Download,
    Readback,
}

/// Moves `bytes`, rounded up to the whole words that WebGPU copies.
pub(crate) fn transfer(id: String, transfer: Transfer, bytes: u64) -> Case {
    let noise = Noise::seeded(3);
    let words = bytes.div_ceil(4);
    let sized = |mut resource: Resource| {
        (resource.bytes, resource.fills[0].length) = (words * 4, words * 4);
        resource.shared()
    };
    let resource = sized(match transfer {
        Transfer::Upload => Resource::poisoned(bytes),
        Transfer::Download | Transfer::Readback => noise.floats(words),
    });
    let outputs =
        vec![Expected::sample(Element::F32, words, 1, |index| noise.at(index).into()).within(0.0, &resource)];
    let (subject, name, work) = match transfer {
        Transfer::Upload => (Subject::Upload, "writeBuffer", Work::Upload(resource, noise.pattern())),
        Transfer::Download => (Subject::Download, "copy and map", Work::Download(resource)),
        Transfer::Readback => (Subject::Launch, "copy and map", Work::Readback(resource)),
    };
    let variants = vec![Variant { name: name.into(), work, outputs, ..Variant::default() }];
    Case { id, subject, bytes: bytes as f64, working_set_bytes: bytes, variants, ..Case::default() }
}
