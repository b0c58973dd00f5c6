//! Element-wise kernels: write, copy and triad bandwidth, and add, multiply and activation.

use crate::base::shader_file::shader_file;
use crate::engine::built_in::{F32_TOLERANCE, LANES, NamedBindings};
use crate::engine::case::{Case, Dispatch, Shader, Variant};
use crate::engine::check::{Element, Expected};
use crate::engine::resource::{Noise, Resource};
use crate::record::Subject;

const SOURCE: &str = shader_file!("device/stream.wgsl");
const TRIAD_FACTOR: f32 = 3.0;
/// `Write` scales a small table of this many floats, which is 64 vectors.
const TABLE_LENGTH: u64 = 256;

/// The order here must match the constants in the shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StreamOperation {
    Write,
    Copy,
    Triad,
    Add,
    Multiply,
    Silu,
}

impl StreamOperation {
    /// Returns how many arrays the operation reads in full, and its arithmetic operations on each element.
    fn cost(self) -> (u64, f64) {
        match self {
            Self::Write => (0, 0.0),
            Self::Copy => (1, 0.0),
            Self::Triad => (2, 2.0),
            Self::Add | Self::Multiply => (2, 1.0),
            Self::Silu => (1, 4.0),
        }
    }

    fn reference(self, a: &Noise, b: &Noise, index: u64) -> f64 {
        let (x, y) = (f64::from(a.at(index)), f64::from(b.at(index)));
        match self {
            Self::Write => {
                let hash = ((index / 4) as u32).wrapping_mul(2_654_435_761) >> 8;
                f64::from(a.at(index % TABLE_LENGTH)) * f64::from(hash)
            }
            Self::Copy => x,
            Self::Triad => x + f64::from(TRIAD_FACTOR) * y,
            Self::Add => x + y,
            Self::Multiply => x * y,
            Self::Silu => x / (1.0 + (-x).exp()),
        }
    }
}

/// Applies `operation` to `elements` floats. The count must be a multiple of 4.
pub(crate) fn case(id: &str, operation: StreamOperation, elements: u64) -> Case {
    let (reads, flops) = operation.cost();
    let (a, b) = (Noise::seeded(1), Noise::seeded(2));
    let input = |name, noise: &Noise, read: bool| match read {
        true => noise.floats(name, elements).rotating(),
        false => noise.floats(name, TABLE_LENGTH).shared(),
    };
    let inputs = [("a", &input("a", &a, reads > 0)), ("b", &input("b", &b, reads > 1))];
    let result = Resource::poisoned("result", elements * 4).rotating();
    let expected = Expected::sample(Element::F32, elements, 8, |index| operation.reference(&a, &b, index));
    let output = expected.within(F32_TOLERANCE, &result);

    let variants = [(LANES, 1), (LANES, 4), (128, 2)].map(|(lanes, steps)| {
        let shader = Shader::built_in(&[SOURCE], lanes, &[("STEPS", steps), ("OPERATION", operation as u32)]);
        let bindings = NamedBindings {
            uniform: ("size", &[("length", (elements / 4) as u32), ("factor", TRIAD_FACTOR.to_bits())]),
            inputs: &inputs,
            output: ("result", &result),
        };
        let groups = (elements / 4).div_ceil((lanes * steps).into());
        let dispatch = Dispatch::built_in(shader, bindings, groups);
        let name = format!("{lanes} lanes × {steps} vec4");
        Variant { tuned: steps > 1, ..Variant::new(name, vec![dispatch], vec![output.clone()]) }
    });
    let subject = match operation {
        StreamOperation::Write | StreamOperation::Copy | StreamOperation::Triad => Subject::Bandwidth,
        StreamOperation::Add | StreamOperation::Multiply | StreamOperation::Silu => {
            Subject::Elementwise { elements }
        }
    };
    let bytes = (reads + 1) * elements * 4;
    Case {
        id: id.to_owned(),
        subject,
        flops: flops * elements as f64,
        bytes: bytes as f64,
        working_set_bytes: bytes,
        variants: variants.into(),
        ..Case::default()
    }
}
