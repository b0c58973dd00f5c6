//! Two tiny kernels whose outputs are right only on a device that behaves as most do.

use crate::base::shader_file::shader_file;
use crate::engine::built_in::{SUBGROUPS, exact_variant};
use crate::engine::case::{Shader, Variant};
use crate::engine::check::Element;

const SOURCE: &str = shader_file!("engine/probe.wgsl");
/// Every device allows this many invocations, and they span at least one whole subgroup.
const INVOCATIONS: u32 = 128;

fn variant(name: &str, observe: &str, reference: fn(u64) -> f64) -> Variant {
    let shader = Shader::built_in(&[observe, SOURCE], INVOCATIONS, &[]);
    // The lower half is the least subnormal, 2^-24. It comes from a uniform, so that no compiler folds it.
    exact_variant(name, shader, INVOCATIONS, &[("halves", 1)], Element::U32, INVOCATIONS.into(), reference)
}

/// Its output is right where `unpack2x16float` keeps subnormals.
pub(crate) fn subnormals() -> Variant {
    let observe = "fn observe(lane: u32) -> u32 { return u32(unpack2x16float(work.halves).x * 16777216.0); }";
    variant("subnormals", observe, |_| 1.0)
}

/// Its output is right where each four neighbouring invocations are neighbours in one subgroup too.
pub(crate) fn neighbours() -> Variant {
    let observe = "enable subgroups;
        fn observe(lane: u32) -> u32 { return subgroupShuffleXor(lane, 1u) * 256u + subgroupShuffleXor(lane, 2u); }";
    Variant {
        needs: vec![SUBGROUPS],
        ..variant("neighbours", observe, |lane| ((lane ^ 1) * 256 + (lane ^ 2)) as f64)
    }
}
