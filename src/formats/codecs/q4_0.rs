//! Q4_0: an f16 scale, then 32 four-bit codes. A weight is `scale * (code - 8)`.

use super::bit_plane::{BitPlane, pack, unpack};
use super::grid::{Grid, Integers};
use super::scale_fit::encode_to_peak;
use super::{Family, Format, QuantKernel, half_scale};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "Q4_0",
    kernel: QuantKernel::Q4Gemv,
    family: Family::Affine,
    block_weights: 32,
    block_bytes: 18,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/q4_0.wgsl"),
    largest_weight: 8.0 * half_scale::LARGEST,
    encode,
    decode,
};

const GRID: Integers = Integers::signed(4);
const CODES: &[BitPlane] = &[BitPlane { at: 2, bits: 4, shift: 0, lanes: 16 }];

fn encode(weights: &[f32], block: &mut [u8]) {
    let codes = encode_to_peak(&GRID, weights, block);
    pack(CODES, &codes, block);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    GRID.decode(&unpack::<32>(CODES, block), half_scale::load(block), 0.0, weights);
}
