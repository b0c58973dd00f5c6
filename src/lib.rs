//! A WebGPU profiler that runs in a browser: how fast is this on this GPU, and how fast could it be?
//!
//! On `wasm32`, a `Context` opens the browser's GPU and measures it. A [`Report`] holds the results, and
//! opens again anywhere, with no GPU. It gives out a [`RooflineModel`], [`KernelMetrics`] for each kernel, a
//! [`QuantProfile`] for each weight format, and [`ComputeProfileSamples`].

#![warn(missing_docs)]
// The measuring half is reached only from a browser, through the npm package's exports. It is built
// everywhere so that it can be tested natively, and dead code is caught in the build that has those exports.
#![cfg_attr(not(all(target_arch = "wasm32", feature = "js-api")), allow(dead_code, unused_imports))]

mod analysis;
mod error;
mod export;
mod gguf;
#[cfg(target_arch = "wasm32")]
mod gpu;
mod kernels;
mod measure;
mod plan;
mod profiler;
mod quant;
mod record;
mod report;
mod request;
#[cfg(test)]
mod schema;
mod spec;
mod stats;
mod tensor_file;
mod units;
#[cfg(all(target_arch = "wasm32", feature = "js-api"))]
mod web;

pub use analysis::{
    Bottleneck, ComputeProfileSamples, KernelMetrics, KernelStats, QuantProfile, RooflineAnalysis,
    RooflineModel,
};
pub use error::{Error, ErrorCode};
pub use profiler::MemoryBandwidthProfiler;
#[cfg(target_arch = "wasm32")]
pub use profiler::context::Context;
pub use quant::QuantKernel;
pub use report::Report;
pub use request::Preset;
