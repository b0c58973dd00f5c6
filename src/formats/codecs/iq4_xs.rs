//! IQ4_XS: 8 groups of 32 four-bit codes on the levels of IQ4_NL.
//! A weight is `unit * (multiplier - 32) * LEVELS[code]`.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 0..2 | the unit, as f16 |
//! | 2..4 | the six-bit multipliers' top two bits |
//! | 4..8 | the multipliers' low nibbles |
//! | 8..136 | the codes |

use super::bit_plane::{BitPlane, pack, unpack};
use super::grid::{Integers, LevelTable};
use super::iq4_nl::{LEVELS, PEAK_LEVELS};
use super::scale_fit::ScaledGroups;
use super::{Family, Format, QuantKernel, half_scale};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "IQ4_XS",
    kernel: QuantKernel::Iq4XsGemv,
    family: Family::Table,
    block_weights: 256,
    block_bytes: 136,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/iq4_xs.wgsl"),
    largest_weight: 113.0 * 31.0 * half_scale::LARGEST,
    encode,
    decode,
};

const GROUPS: ScaledGroups<LevelTable, 8> =
    ScaledGroups { grid: &LEVELS, peak_levels: PEAK_LEVELS, multipliers: Integers::signed(6), unit_at: 0 };
const MULTIPLIERS: &[BitPlane] =
    &[BitPlane { at: 4, bits: 4, shift: 0, lanes: 1 }, BitPlane { at: 2, bits: 2, shift: 4, lanes: 1 }];
const CODES: &[BitPlane] = &[BitPlane { at: 8, bits: 4, shift: 0, lanes: 16 }];

fn encode(weights: &[f32], block: &mut [u8]) {
    let (multipliers, codes) = GROUPS.encode(weights, block);
    pack(MULTIPLIERS, &multipliers, block);
    pack(CODES, &codes, block);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    GROUPS.decode(block, &unpack(MULTIPLIERS, block), &unpack(CODES, block), weights);
}
