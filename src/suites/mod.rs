//! The things that can be profiled. Each folder holds one suite's plan, run, analysis and tables.

#[cfg(all(test, not(target_arch = "wasm32")))]
mod binding_tests;
pub(crate) mod capture;
pub(crate) mod device;
#[cfg(all(test, target_arch = "wasm32"))]
mod gpu_tests;
pub(crate) mod kernel;
#[cfg(test)]
pub(crate) mod matrix_mock;
pub(crate) mod model;
pub(crate) mod quant;
