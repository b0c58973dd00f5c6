//! MXFP4: a shared exponent byte, then 32 four-bit floats (a sign, two exponent bits and a mantissa bit).
//! A weight is `2^(exponent - 127) * float`.

use super::bit_plane::{BitPlane, pack, unpack};
use super::grid::{Grid, LevelTable, peak};
use super::{Family, Format, QuantKernel};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "MXFP4",
    kernel: QuantKernel::Mxfp4Gemv,
    family: Family::Float4,
    block_weights: 32,
    block_bytes: 17,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/mxfp4.wgsl"),
    largest_weight: 6.0 * power_of_two(LARGEST_EXPONENT),
    encode,
    decode,
};

const LEVELS: LevelTable =
    LevelTable::new([-6.0, -4.0, -3.0, -2.0, -1.5, -1.0, -0.5, 0.0, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0]);
/// The four-bit float of each of `LEVELS`. Both zeros are written without a sign.
const FLOAT_OF_LEVEL: [u8; 16] = [15, 14, 13, 12, 11, 10, 9, 0, 0, 1, 2, 3, 4, 5, 6, 7];
const LEVEL_OF_FLOAT: [u8; 16] = [8, 9, 10, 11, 12, 13, 14, 15, 7, 6, 5, 4, 3, 2, 1, 0];
const FLOATS: &[BitPlane] = &[BitPlane { at: 1, bits: 4, shift: 0, lanes: 16 }];
/// With any larger exponent, the top levels would overflow an f32.
const LARGEST_EXPONENT: u8 = 252;

fn encode(weights: &[f32], block: &mut [u8]) {
    // This puts the peak between 4 and 8. Past 6 it is clipped, and the next exponent may then do better.
    let fine = ((peak(weights).to_bits() >> 23) as u8).saturating_sub(2).max(1);
    let coarse = (fine + 1).min(LARGEST_EXPONENT);
    // The errors are compared in units of the finer scale, so that their squares neither overflow nor vanish.
    let scaled: [f32; 32] = std::array::from_fn(|index| weights[index] / power_of_two(fine));
    let coarse_wins = LEVELS.squared_error(&scaled, 2.0, 0.0) < LEVELS.squared_error(&scaled, 1.0, 0.0);
    block[0] = if coarse_wins { coarse } else { fine };

    let mut levels = [0; 32];
    LEVELS.encode(weights, power_of_two(block[0]), 0.0, &mut levels);
    pack(FLOATS, &levels.map(|level| FLOAT_OF_LEVEL[usize::from(level)]), block);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    let levels = unpack::<32>(FLOATS, block).map(|float| LEVEL_OF_FLOAT[usize::from(float)]);
    LEVELS.decode(&levels, power_of_two(block[0]), 0.0, weights);
}

/// Returns `2^(exponent - 127)`. The format reserves 255 for NaN. Here it gives infinity, which is also
/// refused.
const fn power_of_two(exponent: u8) -> f32 {
    if exponent == 0 { f32::MIN_POSITIVE / 2.0 } else { f32::from_bits((exponent as u32) << 23) }
}
