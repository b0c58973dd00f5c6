//! A WebAssembly crate that measures the browser's GPU with Ridgepoint's five core types, and profiles a kernel of its own.

pub mod own_kernel;

use ridgepoint::{
    ComputeProfileSamples, Context, KernelMetrics, MemoryBandwidthProfiler, Preset, QuantProfile,
    RooflineModel,
};
use wasm_bindgen::prelude::*;

/// Measures the GPU, and gives a line of text for each finding.
#[wasm_bindgen]
pub async fn describe() -> Result<String, JsError> {
    let context = Context::new().await?;
    let report = context.profile_device(Preset::Quick).await?;

    let roofs: RooflineModel = report.roofline().ok_or_else(|| JsError::new("No roofs were measured."))?;
    let mut lines = vec![format!(
        "Roofs: {:.1} GB/s and {:.1} GFLOP/s",
        roofs.peak_memory_bandwidth_gbps, roofs.peak_compute_gflops
    )];

    for (stats, metrics) in report.kernels() {
        let KernelMetrics { execution_time, memory_bandwidth, flops, .. } = metrics;
        if *flops > 0.0 && *memory_bandwidth > 0.0 {
            let intensity = flops / (memory_bandwidth * 1e9);
            let bottleneck = roofs.analyze_kernel(stats, intensity as f32).bottleneck;
            lines.push(format!("{}: {execution_time:.1?}, bound by {bottleneck:?}", stats.name));
        }
    }

    for QuantProfile { kernel, compression_speedup, .. } in report.quant() {
        lines.push(format!("{kernel:?}: {compression_speedup:.2} times as fast as f32"));
    }

    let ComputeProfileSamples { launch_ticks, .. } = report.samples();
    lines.push(format!("Launch samples in microseconds: {launch_ticks:?}"));

    let mut transfers = MemoryBandwidthProfiler::new();
    for floats in [1 << 18, 1 << 20] {
        transfers.measure_bandwidth::<f32>(&context, floats).await?;
    }
    lines.push(format!("To the GPU and back: at best {:.2} GB/s", transfers.peak_bandwidth()));

    Ok(lines.join("\n"))
}

/// Profiles this crate's own kernel twice, with a cancelled run between, and gives the findings as text.
#[wasm_bindgen]
pub async fn describe_own_kernel() -> Result<String, JsError> {
    let context = Context::new().await?;
    let mut lines = Vec::new();
    let first = own_kernel::profile(&context, |step| lines.push(step)).await?;
    lines.extend(first.verdicts().iter().map(|verdict| verdict.summary.clone()));
    lines.extend(first.warnings().iter().map(|warning| format!("Warning: {}", warning.message)));

    if let Err(ended) = own_kernel::profile_until_the_roofs(&context).await {
        lines.push(format!("The second run ended early: {ended}"));
    }

    let last = own_kernel::profile(&context, drop).await?;
    lines.push(own_kernel::compare_with_saved(&first.to_json(), &last)?.tables().to_text());
    Ok(lines.join("\n"))
}
