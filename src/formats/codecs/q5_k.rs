//! Q5_K: 8 groups of 32 five-bit codes. A weight is `scale_unit * scale * code - min_unit * min`.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 0..16 | the units, scales and mins, as in Q4_K |
//! | 16..48 | the codes' top bits |
//! | 48..176 | the codes' low nibbles |

use super::bit_plane::{BitPlane, pack, unpack};
use super::grid::Integers;
use super::offset_fit::OffsetGroups;
use super::q4_k::{pack_multipliers, unpack_multipliers};
use super::{Family, Format, QuantKernel, half_scale};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "Q5_K",
    kernel: QuantKernel::Q5kGemv,
    family: Family::Affine,
    block_weights: 256,
    block_bytes: 176,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/q5_k.wgsl"),
    largest_weight: 63.0 * half_scale::LARGEST,
    encode,
    decode,
};

const GROUPS: OffsetGroups<8> =
    OffsetGroups { grid: Integers::unsigned(5), multipliers: Integers::unsigned(6), units_at: 0 };
const CODES: &[BitPlane] =
    &[BitPlane { at: 48, bits: 4, shift: 0, lanes: 32 }, BitPlane { at: 16, bits: 1, shift: 4, lanes: 32 }];

fn encode(weights: &[f32], block: &mut [u8]) {
    let (groups, codes) = GROUPS.encode(weights, block);
    pack_multipliers(&groups, block);
    pack(CODES, &codes, block);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    GROUPS.decode(block, &unpack_multipliers(block), &unpack(CODES, block), weights);
}
