//! The public Rust API.

#[cfg(target_arch = "wasm32")]
pub(crate) mod context;
