//! The 4-bit weights of ONNX Runtime's `MatMulNBits`: blocks of 32 codes, the first of each pair in the low nibble.
//! Each block's scale is an f32 in an array after all the codes. A weight is `scale * (code - 8)`.

use super::grid::{Grid, Integers, peak};
use super::{Family, Format, QuantKernel};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "MatMulNBits",
    kernel: QuantKernel::MatMulNBitsGemv,
    family: Family::Affine,
    block_weights: 32,
    block_bytes: 20,
    trailing_bytes: 4,
    wgsl: shader_file!("quant/formats/matmul_nbits.wgsl"),
    largest_weight: f32::MAX / 4.0,
    encode,
    decode,
};

const GRID: Integers = Integers::unsigned(4);

/// Writes the codes of one block of 32 weights.
pub(super) fn encode_codes(weights: &[f32], scale: f32, zero: u8, bytes: &mut [u8]) {
    // This divides, because the reciprocal of a subnormal scale would overflow.
    let code = |weight: f32| if scale == 0.0 { zero } else { GRID.code(weight / scale + f32::from(zero)) };
    for (byte, pair) in bytes.iter_mut().zip(weights.chunks_exact(2)) {
        *byte = code(pair[0]) | (code(pair[1]) << 4);
    }
}

/// Reads the codes of one block of 32 weights. `scale` starts with the bytes of its scale.
pub(super) fn decode_codes(bytes: &[u8], scale: &[u8], zero: u8, weights: &mut [f32]) {
    let scale = f32::from_le_bytes(std::array::from_fn(|index| scale[index]));
    let weight = |code: u8| scale * (f32::from(code) - f32::from(zero));
    for (byte, pair) in bytes.iter().zip(weights.chunks_exact_mut(2)) {
        pair.copy_from_slice(&[weight(byte & 15), weight(byte >> 4)]);
    }
}

fn encode(weights: &[f32], block: &mut [u8]) {
    let scale = peak(weights) / -8.0;
    encode_codes(weights, scale, 8, block);
    block[16..].copy_from_slice(&scale.to_le_bytes());
}

fn decode(block: &[u8], weights: &mut [f32]) {
    decode_codes(block, &block[16..], 8, weights);
}
