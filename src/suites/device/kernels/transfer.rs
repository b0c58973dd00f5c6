//! Copies between host memory and the GPU. They have no shader.

use crate::engine::case::{Case, Variant, Work};
use crate::engine::check::{Element, Expected};
use crate::engine::resource::{Noise, Resource};
use crate::record::Subject;

#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    Upload,
    Download,
    Readback,
}

/// Moves `bytes`, rounded up to the whole words that WebGPU copies.
pub(crate) fn case(id: String, transfer: Transfer, bytes: u64) -> Case {
    let noise = Noise::seeded(3);
    let words = bytes.div_ceil(4);
    let sized = |mut resource: Resource| {
        (resource.bytes, resource.fills[0].length) = (words * 4, words * 4);
        resource.shared()
    };
    let resource = sized(match transfer {
        Transfer::Upload => Resource::poisoned("upload", bytes),
        Transfer::Download | Transfer::Readback => noise.floats("download", words),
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
