//! Q6_K: 16 groups of 16 six-bit codes. A weight is `unit * multiplier * (code - 32)`.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 0..128 | the codes' low nibbles |
//! | 128..192 | the codes' top two bits |
//! | 192..208 | the multipliers, as signed bytes |
//! | 208..210 | the unit, as f16 |

use super::bit_plane::{BitPlane, pack, unpack};
use super::grid::Integers;
use super::scale_fit::ScaledGroups;
use super::{Family, Format, QuantKernel, half_scale};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "Q6_K",
    kernel: QuantKernel::Q6kGemv,
    family: Family::Affine,
    block_weights: 256,
    block_bytes: 210,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/q6_k.wgsl"),
    largest_weight: 32.0 * 128.0 * half_scale::LARGEST,
    encode,
    decode,
};

const GROUPS: ScaledGroups<Integers, 16> = ScaledGroups {
    grid: &Integers::signed(6),
    // Clipping does not help on a grid this fine. The trials still help, because each rounds the weights
    // differently.
    peak_levels: &[-32.0, -31.3, -30.6, -29.9],
    multipliers: Integers::signed(8),
    unit_at: 208,
};
const CODES: &[BitPlane] =
    &[BitPlane { at: 0, bits: 4, shift: 0, lanes: 64 }, BitPlane { at: 128, bits: 2, shift: 4, lanes: 32 }];
const MULTIPLIERS_AT: usize = 192;
/// Turns a multiplier's code into two's complement, and back.
const SIGN_BIT: u8 = 0x80;

fn encode(weights: &[f32], block: &mut [u8]) {
    let (multipliers, codes) = GROUPS.encode(weights, block);
    for (byte, multiplier) in block[MULTIPLIERS_AT..].iter_mut().zip(multipliers) {
        *byte = multiplier ^ SIGN_BIT;
    }
    pack(CODES, &codes, block);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    let multipliers = std::array::from_fn(|index| block[MULTIPLIERS_AT + index] ^ SIGN_BIT);
    GROUPS.decode(block, &multipliers, &unpack(CODES, block), weights);
}
