//! Q8_0: an f16 scale, then 32 signed bytes. A weight is `scale * byte`.

use super::grid::{Grid, Integers, peak};
use super::{Family, Format, QuantKernel, half_scale};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "Q8_0",
    kernel: QuantKernel::Q8Gemv,
    family: Family::Affine,
    block_weights: 32,
    block_bytes: 34,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/q8_0.wgsl"),
    largest_weight: 127.0 * half_scale::LARGEST,
    encode,
    decode,
};

const GRID: Integers = Integers::signed(8);
/// Turns a code of `GRID` into two's complement, and back.
const SIGN_BIT: u8 = 0x80;

fn encode(weights: &[f32], block: &mut [u8]) {
    // The largest weight maps to 127 or -127, because integer kernels may negate a byte and -128 has no
    // negative.
    let scale = half_scale::store(peak(weights).abs() / GRID.highest, block);
    let codes = &mut block[2..];
    GRID.encode(weights, scale, 0.0, codes);
    codes.iter_mut().for_each(|code| *code ^= SIGN_BIT);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    let codes: [u8; 32] = std::array::from_fn(|index| block[2 + index] ^ SIGN_BIT);
    GRID.decode(&codes, half_scale::load(block), 0.0, weights);
}
