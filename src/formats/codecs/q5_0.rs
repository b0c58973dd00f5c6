//! Q5_0: an f16 scale, the top bits of 32 five-bit codes, then their low nibbles.
//! A weight is `scale * (code - 16)`.

use super::bit_plane::{BitPlane, pack, unpack};
use super::grid::{Grid, Integers};
use super::scale_fit::encode_to_peak;
use super::{Family, Format, QuantKernel, half_scale};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "Q5_0",
    kernel: QuantKernel::Q5Gemv,
    family: Family::Affine,
    block_weights: 32,
    block_bytes: 22,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/q5_0.wgsl"),
    largest_weight: 16.0 * half_scale::LARGEST,
    encode,
    decode,
};

const GRID: Integers = Integers::signed(5);
const CODES: &[BitPlane] =
    &[BitPlane { at: 6, bits: 4, shift: 0, lanes: 16 }, BitPlane { at: 2, bits: 1, shift: 4, lanes: 1 }];

fn encode(weights: &[f32], block: &mut [u8]) {
    let codes = encode_to_peak(&GRID, weights, block);
    pack(CODES, &codes, block);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    GRID.decode(&unpack::<32>(CODES, block), half_scale::load(block), 0.0, weights);
}
