//! `MatMulNBits` with zero points. Each block of 32 also has a four-bit zero point, in an array after the scales, and
//! a weight is `scale * (code - zero)`. Two blocks share a byte of that array, so here they count as one block of 64.

use super::grid::{Grid, Integers};
use super::matmul_nbits::{self, decode_codes, encode_codes};
use super::{Format, QuantKernel};

pub(super) const FORMAT: Format = Format {
    name: "MatMulNBits_ZP",
    kernel: QuantKernel::MatMulNBitsZpGemv,
    block_weights: 64,
    block_bytes: 41,
    trailing_bytes: 9,
    encode,
    decode,
    ..matmul_nbits::FORMAT
};

const SCALES_AT: usize = 32;
const ZEROS_AT: usize = 40;

fn encode(weights: &[f32], block: &mut [u8]) {
    for (index, weights) in weights.chunks_exact(32).enumerate() {
        // The range always holds zero, because the zero point is one of its codes.
        let (least, most) = weights.iter().fold((0.0, 0.0), |(least, most), &weight| {
            (if weight < least { weight } else { least }, if weight > most { weight } else { most })
        });
        let scale = (most - least) / 15.0;
        let zero = if scale == 0.0 { 0 } else { Integers::unsigned(4).code(-least / scale) };
        encode_codes(weights, scale, zero, &mut block[index * 16..]);
        block[SCALES_AT + index * 4..][..4].copy_from_slice(&scale.to_le_bytes());
        block[ZEROS_AT] |= zero << (index * 4);
    }
}

fn decode(block: &[u8], weights: &mut [f32]) {
    for (index, weights) in weights.chunks_exact_mut(32).enumerate() {
        let zero = (block[ZEROS_AT] >> (index * 4)) & 15;
        decode_codes(&block[index * 16..], &block[SCALES_AT + index * 4..], zero, weights);
    }
}
