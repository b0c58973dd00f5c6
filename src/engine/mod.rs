//! Measures cases on a device: it loads them, checks their outputs, and samples their times.

pub(crate) mod built_in;
pub(crate) mod case;
pub(crate) mod check;
pub(crate) mod clock;
pub(crate) mod device;
mod elimination;
#[cfg(target_arch = "wasm32")]
pub(crate) mod gpu;
pub(crate) mod kernels;
pub(crate) mod resource;
pub(crate) mod run;
pub(crate) mod sampler;
pub(crate) mod scale;
mod series;
pub(crate) mod session;
#[cfg(all(test, not(target_arch = "wasm32")))]
pub(crate) mod simulated;
pub(crate) mod step;
pub(crate) mod stop;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod watchdog;
