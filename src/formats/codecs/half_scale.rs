//! Block scales stored as f16.

use half::f16;

use super::grid::{greater, lesser};

/// The largest finite f16, which bounds the weights of every format with an f16 scale.
pub(super) const LARGEST: f32 = f16::MAX.to_f32_const();

/// Writes `scale` as an f16 at the start of `bytes`. Returns the stored value, which the codes must be chosen
/// for.
///
/// A subnormal is rounded away from zero. Subnormals are so coarse that the nearest one could clip the
/// block's largest weights, or be zero and lose the whole block.
pub(super) fn store(scale: f32, bytes: &mut [u8]) -> f32 {
    let mut stored = f16::from_f32(lesser(greater(scale, -LARGEST), LARGEST));
    if !stored.is_normal() && stored.to_f32().abs() < scale.abs() {
        stored = f16::from_bits(stored.to_bits() + 1);
    }
    bytes[..2].copy_from_slice(&stored.to_le_bytes());
    stored.to_f32()
}

/// Writes the f16 nearest to `value`, which must be in range, and returns it.
pub(super) fn store_nearest(value: f32, bytes: &mut [u8]) -> f32 {
    let stored = f16::from_f32(value);
    bytes[..2].copy_from_slice(&stored.to_le_bytes());
    stored.to_f32()
}

/// The f16 at the start of `bytes`.
pub(super) fn load(bytes: &[u8]) -> f32 {
    f16::from_le_bytes([bytes[0], bytes[1]]).to_f32()
}
