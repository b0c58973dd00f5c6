//! The kernel that finds how many invocations it takes to keep the whole device busy.

use crate::base::shader_file::shader_file;
use crate::engine::built_in::{DISTINCT_STARTS, F32_ONE, exact_variant};
use crate::engine::case::{Case, Shader};
use crate::engine::check::Element;
use crate::record::Subject;

const SOURCE: &str = shader_file!("roofline/saturation.wgsl");

pub(crate) fn case(id: String, invocations: u32, rounds: u32) -> Case {
    // The workgroups are small, so that even a small launch spreads over many cores.
    let shader = Shader::built_in(&[SOURCE], 64, &[]);
    let reference = |start| (start + u64::from(rounds) * 16) as f64;
    let fields = [("rounds", rounds), ("factor", F32_ONE), ("term", F32_ONE)];
    let variant =
        exact_variant("1 chain", shader, invocations, &fields, Element::F32, DISTINCT_STARTS, reference);
    // A round is 16 multiply-adds.
    let flops = f64::from(invocations) * f64::from(rounds) * 32.0;
    Case { id, subject: Subject::Saturation, flops, variants: vec![variant], ..Case::default() }
}
