//! Kernels bound by the cores: peak arithmetic, saturation, workgroup memory, and the sweep across the knee.

use std::rc::Rc;

use super::{F32_TOLERANCE, LANES, PACKED_DOT, real_type};
use crate::engine::case::{Case, Dispatch, Shader, Variant};
use crate::engine::check::{Element, Expected};
use crate::engine::resource::{Noise, Resource};
use crate::record::{Arithmetic, Subject};

const FMA: &str = include_str!("../../../shaders/engine/fma.wgsl");
const DOT: &str = include_str!("../../../shaders/roofline/packed_dot.wgsl");
const SATURATION: &str = include_str!("../../../shaders/roofline/saturation.wgsl");
const INTENSITY: &str = include_str!("../../../shaders/device/intensity.wgsl");
const WORKGROUP_MEMORY: &str = include_str!("../../../shaders/roofline/workgroup_memory.wgsl");

/// Rounds of 16 steps. A chain then counts to about 1,900, which f16 still holds exactly.
pub(crate) const ROUNDS: u32 = 116;
/// Operations of one invocation in one round of the FMA kernel: 16 chains of 16 multiply-adds.
pub(crate) const FLOPS_A_ROUND: f64 = 512.0;
/// Chains start from the invocation's index modulo this, so neighbours differ.
const STARTS: u64 = 61;
const ONE: u32 = 1f32.to_bits();

/// A variant in which each invocation writes one value, which must be exactly `reference(index % period)`.
fn exact(
    name: &str,
    shader: Shader,
    uniform: [u32; 4],
    scalar: Element,
    period: u64,
    reference: impl Fn(u64) -> f64,
) -> Variant {
    let invocations = u64::from(uniform[0]);
    let values: Vec<f64> = (0..period).map(reference).collect();
    let result = Resource::poisoned(invocations * 4).shared();
    let expected = Expected::sample(scalar, invocations, 256, |index| values[(index % period) as usize]);
    let groups = invocations.div_ceil(shader.workgroup_size.into());
    let dispatch = Dispatch::new(shader, &uniform, &[], &result, groups);
    Variant::new(name, vec![dispatch], vec![expected.within(0.0, &result)])
}

pub(crate) fn fma(id: &str, arithmetic: Arithmetic, invocations: u32, rounds: u32) -> Case {
    let (real, needs) = real_type(arithmetic);
    let variants = [1, 2].map(|unroll| {
        let shader = Shader::built_in(&[real, FMA], LANES, &[("UNROLL", unroll)]);
        // Sixteen chains start at start + 0 to start + 15, and each step adds one.
        let reference = |start| (16 * (start + u64::from(rounds) * 16) + 120) as f64;
        let name = format!("unrolled {}", 16 * unroll);
        let variant = exact(&name, shader, [invocations, rounds, ONE, ONE], Element::F32, STARTS, reference);
        Variant { arithmetic, needs: needs.clone(), tuned: unroll > 1, ..variant }
    });
    let flops = f64::from(invocations) * f64::from(rounds) * FLOPS_A_ROUND;
    Case { id: id.to_owned(), subject: Subject::Compute, flops, variants: variants.into(), ..Case::default() }
}

pub(crate) fn packed_dot(id: &str, invocations: u32) -> Case {
    let factors: [i8; 4] = [3, -5, 7, 11];
    let step = |x: i32, _| {
        let products =
            x.to_le_bytes().into_iter().zip(factors).map(|(a, b)| i32::from(a as i8) * i32::from(b));
        x.wrapping_add(products.sum())
    };
    let reference = |start: u64| {
        let chains = (1..=8).map(|chain| (0..ROUNDS * 8).fold(start as i32 + chain, step));
        f64::from(chains.fold(0, i32::wrapping_add) as u32)
    };
    let uniform = [invocations, ROUNDS, bytemuck::cast(factors), 0];
    let variant =
        exact("8 chains", Shader::built_in(&[DOT], LANES, &[]), uniform, Element::U32, STARTS, reference);
    let variants = vec![Variant { arithmetic: Arithmetic::Int8, needs: vec![PACKED_DOT], ..variant }];
    // A round is 64 dot products of four multiply-adds.
    let flops = f64::from(invocations) * f64::from(ROUNDS) * 512.0;
    Case { id: id.to_owned(), subject: Subject::Compute, flops, variants, ..Case::default() }
}

pub(crate) fn saturation(id: String, invocations: u32, rounds: u32) -> Case {
    // Small workgroups spread over the cores before they stack up on one.
    let shader = Shader::built_in(&[SATURATION], 64, &[]);
    let reference = |start| (start + u64::from(rounds) * 16) as f64;
    let variants =
        vec![exact("1 chain", shader, [invocations, rounds, ONE, ONE], Element::F32, STARTS, reference)];
    let flops = f64::from(invocations) * f64::from(rounds) * 32.0;
    Case { id, subject: Subject::Saturation, flops, variants, ..Case::default() }
}

pub(crate) fn workgroup_memory(id: &str, invocations: u32) -> Case {
    let (bands, width, stride) = (8, 64, 8);
    let reference = |lane: u64| {
        let columns = (0..ROUNDS).map(|round| (lane as u32 + round * stride) % width);
        let places = columns.flat_map(|column| (0..bands).map(move |band| band * width + column));
        f64::from(places.fold(0u32, |sum, at| sum.wrapping_add(at * at * 16)))
    };
    let shader = Shader::built_in(&[WORKGROUP_MEMORY], LANES, &[]).using_memory(bands * width * 16);
    let uniform = [invocations, ROUNDS, stride, 0];
    let variants = vec![exact("vec4 reads", shader, uniform, Element::U32, width.into(), reference)];
    let bytes = f64::from(invocations) * f64::from(ROUNDS * bands * 16);
    Case { id: id.to_owned(), subject: Subject::WorkgroupMemory, bytes, variants, ..Case::default() }
}

/// Reads the first `bytes` of `source`, which holds `noise`, and puts each float through `steps` multiply-adds.
pub(crate) fn intensity(id: String, noise: &Noise, source: &Rc<Resource>, bytes: u64, steps: u32) -> Case {
    // A power of two, so that adding it rounds seldom.
    let term = 1.0 / 1024.0;
    let lanes = u64::from(LANES);
    let groups = bytes / (lanes * 64);
    let sums = Resource::poisoned(groups * 4).shared();
    let expected = Expected::sample(Element::F32, groups, 256, |group| {
        let first = group * lanes * 4 + group % lanes;
        let read: f64 = (0..4).flat_map(|load| noise.onward((first + load * lanes) * 4).take(4)).sum();
        read + f64::from(term * 16.0 * steps as f32)
    });
    let uniform = [groups as u32, 1e30f32.to_bits(), ONE, f32::to_bits(term)];
    let shader = Shader::built_in(&[INTENSITY], LANES, &[("STEPS", steps)]);
    let dispatch = Dispatch::new(shader, &uniform, &[source], &sums, groups);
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
