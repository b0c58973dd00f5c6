//! The kernel that measures peak floating-point arithmetic, with chains of fused multiply-adds.

use crate::base::shader_file::shader_file;
use crate::engine::built_in::{DISTINCT_STARTS, F32_ONE, exact_variant, real_type};
use crate::engine::case::{Case, Shader, Variant};
use crate::engine::check::Element;
use crate::record::{Arithmetic, Subject};

const SOURCE: &str = shader_file!("engine/fma.wgsl");

/// The rounds in a launch, of 16 steps each. A chain then counts to about 1,900, which f16 still holds exactly.
pub(crate) const ROUNDS: u32 = 116;
/// The operations of one invocation in one round: 16 chains of 16 multiply-adds, which count as two each.
pub(crate) const FLOPS_PER_ROUND: f64 = 512.0;

pub(crate) fn case(id: &str, arithmetic: Arithmetic, invocations: u32, rounds: u32, lanes: u32) -> Case {
    let (real, needs) = real_type(arithmetic);
    let variants = [1, 2].map(|unroll| {
        let shader = Shader::built_in(&[real, SOURCE], lanes, &[("UNROLL", unroll)]);
        // The sixteen chains begin at start + 0 to start + 15, and each step adds one.
        let reference = |start| (16 * (start + u64::from(rounds) * 16) + 120) as f64;
        let name = format!("unrolled {}", 16 * unroll);
        let fields = [("rounds", rounds), ("factor", F32_ONE), ("term", F32_ONE)];
        let variant =
            exact_variant(&name, shader, invocations, &fields, Element::F32, DISTINCT_STARTS, reference);
        Variant { arithmetic, needs: needs.clone(), tuned: unroll > 1, ..variant }
    });
    let flops = f64::from(invocations) * f64::from(rounds) * FLOPS_PER_ROUND;
    Case { id: id.to_owned(), subject: Subject::Compute, flops, variants: variants.into(), ..Case::default() }
}
