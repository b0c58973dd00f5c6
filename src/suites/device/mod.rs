//! A device's profile: its roofs, the costs of reaching it, and built-in kernels of each kind.

pub(crate) mod bandwidth;
#[cfg(target_arch = "wasm32")]
pub(crate) mod cpu_baseline;
pub(crate) mod kernels;
pub(crate) mod options;
pub(crate) mod plan;
pub(crate) mod run;
pub(crate) mod samples;
mod sustain;
pub(crate) mod sustained;
pub(crate) mod tables;
