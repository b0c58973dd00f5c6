//! The stages joined: plan, measure, record, analyse.

mod bandwidth;
#[cfg(target_arch = "wasm32")]
mod baseline;
#[cfg(target_arch = "wasm32")]
pub(crate) mod context;
mod kernel;
pub(crate) mod model;
pub(crate) mod run;
pub(crate) mod session;
mod steps;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod tune;
pub(crate) mod weights;

pub use bandwidth::MemoryBandwidthProfiler;
