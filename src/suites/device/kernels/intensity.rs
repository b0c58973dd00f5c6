//! A kernel with a chosen number of operations per byte. A sweep of it traces the roofline across its ridge.

use std::rc::Rc;

use crate::base::shader_file::shader_file;
use crate::engine::built_in::{F32_ONE, F32_TOLERANCE, NamedBindings};
use crate::engine::case::{Case, Dispatch, Shader, Variant};
use crate::engine::check::{Element, Expected};
use crate::engine::resource::{Noise, Resource};
use crate::record::Subject;

const SOURCE: &str = shader_file!("device/intensity.wgsl");

/// Reads the first `bytes` of `source`, which holds `noise`, and puts each float through `steps` multiply-adds.
pub(crate) fn case(
    id: String,
    noise: &Noise,
    source: &Rc<Resource>,
    bytes: u64,
    steps: u32,
    lanes: u32,
) -> Case {
    // The term is a power of two, so that adding it seldom rounds.
    let term: f32 = 1.0 / 1024.0;
    let shader = Shader::built_in(&[SOURCE], lanes, &[("STEPS", steps)]);
    let lanes = u64::from(lanes);
    let groups = bytes / (lanes * 64);
    let sums = Resource::poisoned("sums", groups * 4).shared();
    let expected = Expected::sample(Element::F32, groups, 256, |group| {
        let first = group * lanes * 4 + group % lanes;
        let read: f64 = (0..4).flat_map(|load| noise.values_from((first + load * lanes) * 4).take(4)).sum();
        read + f64::from(term * 16.0 * steps as f32)
    });
    let fields = [
        ("groups", groups as u32),
        ("unlikely_sum", 1e30f32.to_bits()),
        ("factor", F32_ONE),
        ("term", term.to_bits()),
    ];
    let bindings =
        NamedBindings { uniform: ("work", &fields), inputs: &[("source", source)], output: ("sums", &sums) };
    let dispatch = Dispatch::built_in(shader, bindings, groups);
    Case {
        id,
        subject: Subject::Intensity,
        flops: (bytes / 4) as f64 * f64::from(2 * steps + 1),
        bytes: bytes as f64,
        working_set_bytes: bytes,
        variants: vec![Variant::new("4 loads", vec![dispatch], vec![expected.within(F32_TOLERANCE, &sums)])],
        ..Case::default()
    }
}
