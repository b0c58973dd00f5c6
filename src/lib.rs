//! A WebGPU profiler that runs in a browser: how fast is this on this GPU, and how fast could it be?
//!
//! On `wasm32`, a `Context` opens the browser's GPU and measures it. A [`Report`] holds the results, and
//! opens again anywhere, with no GPU. It gives out a [`RooflineModel`], [`KernelMetrics`] for each kernel, a
//! [`QuantProfile`] for each weight format, and [`ComputeProfileSamples`].

#![warn(missing_docs)]
// The measuring half is reached only from a browser, through the npm package's exports. It is built
// everywhere so that it can be tested natively, and dead code is caught in the build that has those exports.
#![cfg_attr(not(all(target_arch = "wasm32", feature = "js-api")), allow(dead_code, unused_imports))]

mod api;
mod base;
mod decide;
mod engine;
mod formats;
mod record;
mod report;
mod roofline;
#[cfg(test)]
mod schema;
mod suites;
#[cfg(all(target_arch = "wasm32", feature = "js-device"))]
mod web;
mod wgsl;

/// False in the npm package's small module, which profiles only devices and formats. Code that no such run
/// reaches is put behind this, so that the compiler leaves it out.
const WHOLE: bool = cfg!(feature = "js-api") || !cfg!(feature = "js-device");

#[cfg(target_arch = "wasm32")]
pub use api::context::Context;
pub use base::error::{Diagnostic, Error, ErrorCode, SourcePosition};
pub use formats::codecs::QuantKernel;
pub use report::Report;
pub use roofline::{Bottleneck, KernelMetrics, KernelStats, RooflineAnalysis, RooflineModel};
pub use suites::device::bandwidth::MemoryBandwidthProfiler;
pub use suites::device::options::Preset;
pub use suites::device::samples::ComputeProfileSamples;
pub use suites::quant::analysis::QuantProfile;
