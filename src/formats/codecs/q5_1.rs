//! Q5_1: an f16 scale, an f16 offset, the top bits of 32 five-bit codes, then their low nibbles.
//! A weight is `scale * code + offset`.

use super::bit_plane::{BitPlane, pack, unpack};
use super::grid::Integers;
use super::offset_fit::{decode_range, encode_to_range};
use super::{Family, Format, QuantKernel, half_scale};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "Q5_1",
    kernel: QuantKernel::Q51Gemv,
    family: Family::Affine,
    block_weights: 32,
    block_bytes: 24,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/q5_1.wgsl"),
    largest_weight: half_scale::LARGEST,
    encode,
    decode,
};

const GRID: Integers = Integers::unsigned(5);
const CODES: &[BitPlane] =
    &[BitPlane { at: 8, bits: 4, shift: 0, lanes: 16 }, BitPlane { at: 4, bits: 1, shift: 4, lanes: 1 }];

fn encode(weights: &[f32], block: &mut [u8]) {
    let codes = encode_to_range(&GRID, weights, block);
    pack(CODES, &codes, block);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    decode_range(&GRID, block, &unpack(CODES, block), weights);
}
