//! A WebGPU profiler that runs in a browser: how fast is this on this GPU, and how fast could it be?
//!
//! A [`Context`] opens the browser's GPU. It profiles the device, weight formats, your own kernel or a model, and
//! each run gives a [`Report`]. A [`RunControl`] follows a run's progress and can cancel it.
//!
//! ```no_run
//! use ridgepoint::{Context, KernelOptions, KernelSpec, RunControl};
//!
//! # async fn example(source: &str) -> Result<(), ridgepoint::Error> {
//! let spec = KernelSpec::builder(source).workgroups([4096, 1, 1]).length("y", 1 << 20).build()?;
//! let control = RunControl::new().on_progress(|progress| println!("{}", progress.label));
//! let report = Context::new().await?.profile_kernel(&spec, &KernelOptions::default(), control).await?;
//! for verdict in report.verdicts() {
//!     println!("{}", verdict.summary);
//! }
//! # Ok(()) }
//! ```
//!
//! Measuring needs `wasm32` and a browser. Everything else also works natively, with no GPU: opening a saved
//! report, [`compare`], [`Contract::check`], [`merge`], [`route`], [`ModelSet::inspect`] and the exports.

#![warn(missing_docs)]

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

pub use api::*;
