//! NF4, as bitsandbytes lays it out: 64 four-bit codes a block, the first of each pair in the high nibble.
//! Each block's largest magnitude is an f32 in an array after all the codes.
//! A weight is `magnitude * LEVELS[code]`.

use super::grid::{Grid, LevelTable, peak};
use super::{Family, Format, QuantKernel};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "NF4",
    kernel: QuantKernel::Nf4Gemv,
    family: Family::Table,
    block_weights: 64,
    block_bytes: 36,
    trailing_bytes: 4,
    wgsl: shader_file!("quant/formats/nf4.wgsl"),
    largest_weight: f32::MAX,
    encode,
    decode,
};

/// Quantiles of the normal distribution, scaled to end at -1 and 1, with an exact zero.
const LEVELS: LevelTable = LevelTable::new([
    -1.0,
    -0.6961928,
    -0.52507305,
    -0.3949175,
    -0.28444138,
    -0.18477343,
    -0.091050036,
    0.0,
    0.0795803,
    0.1609302,
    0.2461123,
    0.33791524,
    0.44070983,
    0.562617,
    0.72295684,
    1.0,
]);
const CODE_BYTES: usize = 32;

fn encode(weights: &[f32], block: &mut [u8]) {
    let magnitude = peak(weights).abs();
    // This divides, because the reciprocal of a subnormal magnitude would overflow.
    let code = |weight: f32| LEVELS.code(if magnitude > 0.0 { weight / magnitude } else { 0.0 });
    for (byte, pair) in block.iter_mut().zip(weights.chunks_exact(2)) {
        *byte = (code(pair[0]) << 4) | code(pair[1]);
    }
    block[CODE_BYTES..].copy_from_slice(&magnitude.to_le_bytes());
}

fn decode(block: &[u8], weights: &mut [f32]) {
    let magnitude = f32::from_le_bytes(std::array::from_fn(|index| block[CODE_BYTES + index]));
    for (byte, pair) in block.iter().zip(weights.chunks_exact_mut(2)) {
        pair[0] = magnitude * LEVELS.level(byte >> 4);
        pair[1] = magnitude * LEVELS.level(byte & 15);
    }
}
