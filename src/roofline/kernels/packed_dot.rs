//! The kernel that measures peak int8 arithmetic, with chains of packed dot products.

use crate::base::shader_file::shader_file;
use crate::engine::built_in::{DISTINCT_STARTS, PACKED_DOT, exact_variant};
use crate::engine::case::{Case, Shader, Variant};
use crate::engine::check::Element;
use crate::engine::kernels::fma::ROUNDS;
use crate::record::{Arithmetic, Subject};

const SOURCE: &str = shader_file!("roofline/packed_dot.wgsl");

pub(crate) fn case(id: &str, invocations: u32, lanes: u32) -> Case {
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
    let shader = Shader::built_in(&[SOURCE], lanes, &[]);
    let fields = [("rounds", ROUNDS), ("factors", bytemuck::cast(factors))];
    let variant =
        exact_variant("8 chains", shader, invocations, &fields, Element::U32, DISTINCT_STARTS, reference);
    let variants = vec![Variant { arithmetic: Arithmetic::Int8, needs: vec![PACKED_DOT], ..variant }];
    // A round is 64 dot products of four multiply-adds.
    let flops = f64::from(invocations) * f64::from(ROUNDS) * 512.0;
    Case { id: id.to_owned(), subject: Subject::Compute, flops, variants, ..Case::default() }
}
