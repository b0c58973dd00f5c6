//! Q2_K: 16 groups of 16 two-bit codes. A weight is `scale_unit * scale * code - min_unit * min`.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 0..16 | each group's scale (low nibble) and min (high nibble) |
//! | 16..80 | the codes |
//! | 80..84 | the scale unit and the min unit, as f16 |

use super::bit_plane::{BitPlane, pack, unpack};
use super::grid::Integers;
use super::offset_fit::{Multipliers, OffsetGroups};
use super::{Family, Format, QuantKernel, half_scale};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "Q2_K",
    kernel: QuantKernel::Q2kGemv,
    family: Family::Affine,
    block_weights: 256,
    block_bytes: 84,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/q2_k.wgsl"),
    largest_weight: 15.0 * half_scale::LARGEST,
    encode,
    decode,
};

const GROUPS: OffsetGroups<16> =
    OffsetGroups { grid: Integers::unsigned(2), multipliers: Integers::unsigned(4), units_at: 80 };
const CODES: &[BitPlane] = &[BitPlane { at: 16, bits: 2, shift: 0, lanes: 32 }];

fn encode(weights: &[f32], block: &mut [u8]) {
    let (groups, codes) = GROUPS.encode(weights, block);
    for (byte, group) in block.iter_mut().zip(groups) {
        *byte = group.scale | (group.min << 4);
    }
    pack(CODES, &codes, block);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    let groups =
        std::array::from_fn(|index| Multipliers { scale: block[index] & 15, min: block[index] >> 4 });
    GROUPS.decode(block, &groups, &unpack(CODES, block), weights);
}
