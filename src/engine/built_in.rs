//! The kernels with which the engine finds a device's speed and the cost of reaching it.

pub(crate) mod arithmetic;
pub(crate) mod host;
pub(crate) mod read;

pub(crate) const F16: &str = "shader-f16";
pub(crate) const SUBGROUPS: &str = "subgroups";
pub(crate) const PACKED_DOT: &str = "packed_4x8_integer_dot_product";

/// The largest workgroup that every device offers.
pub(crate) const LANES: u32 = 256;

/// What a few f32 roundings may add up to, as a share of the largest value.
pub(crate) const F32_TOLERANCE: f64 = 1e-4;

use crate::record::Arithmetic;

/// The lines that give a shader its type `Real`, and the features that they need.
pub(crate) fn real_type(arithmetic: Arithmetic) -> (&'static str, Vec<&'static str>) {
    match arithmetic {
        Arithmetic::F16 => ("enable f16;\nalias Real = f16;", vec![F16]),
        Arithmetic::F32 | Arithmetic::Int8 => ("alias Real = f32;", Vec::new()),
    }
}
