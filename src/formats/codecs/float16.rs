//! F16: IEEE half precision, little-endian.

use super::{Family, Format, QuantKernel, half_scale};
use crate::base::shader_file::shader_file;

pub(super) const FORMAT: Format = Format {
    name: "F16",
    kernel: QuantKernel::F16Gemv,
    family: Family::Dense,
    block_weights: 1,
    block_bytes: 2,
    trailing_bytes: 0,
    wgsl: shader_file!("quant/formats/f16.wgsl"),
    largest_weight: half_scale::LARGEST,
    encode,
    decode,
};

fn encode(weights: &[f32], block: &mut [u8]) {
    half_scale::store_nearest(weights[0], block);
}

fn decode(block: &[u8], weights: &mut [f32]) {
    weights[0] = half_scale::load(block);
}
