//! Q3_K: 16 groups of 16 three-bit codes. A weight is `unit * (multiplier - 32) * (code - 4)`.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 0..32 | the codes' top bits |
//! | 32..96 | the codes' low two bits |
//! | 96..104 | the six-bit multipliers' low nibbles |
//! | 104..108 | the multipliers' top two bits |
//! | 108..110 | the unit, as f16 |

use super::bit_plane::{BitPlane, pack, unpack};
use super::grid::Integers;
use super::scale_fit::ScaledGroups;
use super::{Family, Format, QuantKernel, half_scale};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "Q3_K",
    kernel: QuantKernel::Q3kGemv,
    family: Family::Affine,
    block_weights: 256,
    block_bytes: 110,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/q3_k.wgsl"),
    largest_weight: 4.0 * 32.0 * half_scale::LARGEST,
    encode,
    decode,
};

const GROUPS: ScaledGroups<Integers, 16> = ScaledGroups {
    grid: &Integers::signed(3),
    // The largest weight is tried near the lowest level, because the negative side has one more level.
    peak_levels: &[-4.0, -3.5, -4.5],
    multipliers: Integers::signed(6),
    unit_at: 108,
};
const MULTIPLIERS: &[BitPlane] =
    &[BitPlane { at: 96, bits: 4, shift: 0, lanes: 8 }, BitPlane { at: 104, bits: 2, shift: 4, lanes: 4 }];
const CODES: &[BitPlane] =
    &[BitPlane { at: 32, bits: 2, shift: 0, lanes: 32 }, BitPlane { at: 0, bits: 1, shift: 2, lanes: 32 }];

fn encode(weights: &[f32], block: &mut [u8]) {
    let (multipliers, codes) = GROUPS.encode(weights, block);
    pack(MULTIPLIERS, &multipliers, block);
    pack(CODES, &codes, block);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    GROUPS.decode(block, &unpack(MULTIPLIERS, block), &unpack(CODES, block), weights);
}
