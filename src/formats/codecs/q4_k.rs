//! Q4_K: 8 groups of 32 four-bit codes. A weight is `scale_unit * scale * code - min_unit * min`.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 0..4 | the scale unit and the min unit, as f16 |
//! | 4..8 | the six-bit scales of groups 0 to 3, under the top two bits of the scales of groups 4 to 7 |
//! | 8..12 | the same for the mins |
//! | 12..16 | the low four bits of the scale (low nibble) and min (high nibble) of groups 4 to 7 |
//! | 16..144 | the codes |

use super::bit_plane::{BitPlane, pack, unpack};
use super::grid::Integers;
use super::offset_fit::{Multipliers, OffsetGroups};
use super::{Family, Format, QuantKernel, half_scale};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "Q4_K",
    kernel: QuantKernel::Q4kGemv,
    family: Family::Affine,
    block_weights: 256,
    block_bytes: 144,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/q4_k.wgsl"),
    largest_weight: 63.0 * half_scale::LARGEST,
    encode,
    decode,
};

const GROUPS: OffsetGroups<8> =
    OffsetGroups { grid: Integers::unsigned(4), multipliers: Integers::unsigned(6), units_at: 0 };
const CODES: &[BitPlane] = &[BitPlane { at: 16, bits: 4, shift: 0, lanes: 32 }];

fn encode(weights: &[f32], block: &mut [u8]) {
    let (groups, codes) = GROUPS.encode(weights, block);
    pack_multipliers(&groups, block);
    pack(CODES, &codes, block);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    GROUPS.decode(block, &unpack_multipliers(block), &unpack(CODES, block), weights);
}

pub(super) fn pack_multipliers(groups: &[Multipliers; 8], block: &mut [u8]) {
    for index in 0..4 {
        let (whole, split) = (groups[index], groups[index + 4]);
        block[4 + index] = whole.scale | (split.scale >> 4 << 6);
        block[8 + index] = whole.min | (split.min >> 4 << 6);
        block[12 + index] = (split.scale & 15) | (split.min << 4);
    }
}

pub(super) fn unpack_multipliers(block: &[u8]) -> [Multipliers; 8] {
    let mut groups = [Multipliers::default(); 8];
    for index in 0..4 {
        let (scales, mins, nibbles) = (block[4 + index], block[8 + index], block[12 + index]);
        groups[index] = Multipliers { scale: scales & 63, min: mins & 63 };
        groups[index + 4] = Multipliers {
            scale: (nibbles & 15) | (scales >> 6 << 4),
            min: (nibbles >> 4) | (mins >> 6 << 4),
        };
    }
    groups
}
