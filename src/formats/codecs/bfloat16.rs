//! BF16: the upper 16 bits of an f32, rounded to nearest, little-endian.

use half::bf16;

use super::{Family, Format, QuantKernel};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "BF16",
    kernel: QuantKernel::Bf16Gemv,
    family: Family::Dense,
    block_weights: 1,
    block_bytes: 2,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/bf16.wgsl"),
    largest_weight: bf16::MAX.to_f32_const(),
    encode,
    decode,
};

fn encode(weights: &[f32], block: &mut [u8]) {
    block.copy_from_slice(&bf16::from_f32(weights[0]).to_le_bytes());
}

fn decode(block: &[u8], weights: &mut [f32]) {
    weights[0] = bf16::from_le_bytes([block[0], block[1]]).to_f32();
}
