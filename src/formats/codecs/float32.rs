//! F32: IEEE single precision, little-endian.

use super::{Family, Format, QuantKernel};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "F32",
    kernel: QuantKernel::F32Gemv,
    family: Family::Dense,
    block_weights: 1,
    block_bytes: 4,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/f32.wgsl"),
    largest_weight: f32::MAX,
    encode,
    decode,
};

fn encode(weights: &[f32], block: &mut [u8]) {
    block.copy_from_slice(&weights[0].to_le_bytes());
}

fn decode(block: &[u8], weights: &mut [f32]) {
    weights[0] = f32::from_le_bytes([block[0], block[1], block[2], block[3]]);
}
