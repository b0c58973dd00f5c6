//! The kernels that measure roofs, apart from those that the engine also calibrates with.

pub(crate) mod matrix;
pub(crate) mod packed_dot;
pub(crate) mod saturation;
pub(crate) mod workgroup_memory;
