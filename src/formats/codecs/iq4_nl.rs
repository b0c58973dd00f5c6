//! IQ4_NL: an f16 scale, then 32 four-bit codes. A weight is `scale * LEVELS[code]`.

use super::bit_plane::{BitPlane, pack, unpack};
use super::grid::{Grid, LevelTable};
use super::scale_fit::best_scale;
use super::{Family, Format, QuantKernel, half_scale};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "IQ4_NL",
    kernel: QuantKernel::Iq4NlGemv,
    family: Family::Table,
    block_weights: 32,
    block_bytes: 18,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/iq4_nl.wgsl"),
    largest_weight: 113.0 * half_scale::LARGEST,
    encode,
    decode,
};

pub(super) const LEVELS: LevelTable = LevelTable::new([
    -127.0, -104.0, -83.0, -65.0, -49.0, -35.0, -22.0, -10.0, 1.0, 13.0, 25.0, 38.0, 53.0, 69.0, 89.0, 113.0,
]);
/// The largest weight is tried near both ends of the table. The table is not symmetric, so each sign of the
/// scale offers different levels.
pub(super) const PEAK_LEVELS: &[f32] = &[-127.0, -118.0, -136.0, 113.0, 122.0];
const CODES: &[BitPlane] = &[BitPlane { at: 2, bits: 4, shift: 0, lanes: 16 }];

fn encode(weights: &[f32], block: &mut [u8]) {
    let ideal = best_scale(&LEVELS, PEAK_LEVELS, weights);
    let mut scale = half_scale::store(ideal, block);
    // No level is zero. For vanishingly small weights, even the least f16 scale can be worse than a scale of
    // zero.
    let error = |scale| LEVELS.squared_error(weights, scale, 0.0);
    if scale.abs() > 2.0 * ideal.abs() && error(0.0) < error(scale) {
        scale = half_scale::store(0.0, block);
    }
    let mut codes = [0; 32];
    LEVELS.encode(weights, scale, 0.0, &mut codes);
    pack(CODES, &codes, block);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    LEVELS.decode(&unpack::<32>(CODES, block), half_scale::load(block), 0.0, weights);
}
