//! The kernels of a device's profile. Each file gives its variants, its declared cost and its CPU reference.

#[cfg(target_arch = "wasm32")]
pub(crate) mod cpu;
mod fold;
pub(crate) mod intensity;
pub(crate) mod matmul;
pub(crate) mod reduce;
pub(crate) mod softmax;
pub(crate) mod stream;
pub(crate) mod transfer;
pub(crate) mod transpose;
