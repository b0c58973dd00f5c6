//! Captures: from the recorder's facts to a report, and from a report to a trace or kernel specs.

use serde::Deserialize;
use wasm_bindgen::prelude::*;

use super::{Thrown, json};
use crate::base::error::{Error, ErrorCode};
use crate::base::json;
use crate::engine::gpu::SOFTWARE_NAMES;
use crate::record::capture::Capture;
use crate::record::{Clock, ClockSource, Environment, Record, RunKind, Warning};
use crate::report::Report;
use crate::suites::capture::{export_spec as spec, export_trace as trace};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Recording {
    created_at: f64,
    duration_ms: f64,
    /// That of the first device.
    environment: Option<Environment>,
    capture: Capture,
    #[serde(default)]
    warnings: Vec<Warning>,
}

#[wasm_bindgen(js_name = captureReport)]
pub fn capture_report(recording: &str) -> Result<String, Thrown> {
    // The command line takes its recording from a page that is not ours.
    let refuse =
        |cause: &str| Error::new(ErrorCode::BadReport, format!("The recording is damaged: {cause}."));
    let Recording { created_at, duration_ms, environment, capture, warnings } = json::from_text(recording)
        .map_err(|fault| fault.into_error(ErrorCode::BadReport, "The recording is damaged"))?;
    if let Some(cause) = capture.damage() {
        return Err(refuse(cause).into());
    }
    let mut environment = environment.unwrap_or_default();
    let Environment { vendor, architecture, device, description, .. } = &environment;
    let names = format!("{vendor} {architecture} {device} {description}").to_lowercase();
    environment.software |= SOFTWARE_NAMES.iter().any(|name| names.contains(name));
    let step_ns = capture.step_ns();
    let source = if step_ns > 0.0 { ClockSource::Timestamp } else { ClockSource::Wall };
    let record = Record {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        kind: RunKind::Capture,
        created_at,
        duration_ms,
        complete: capture.devices.iter().all(|device| device.lost.is_none()),
        environment,
        clock: Clock { source, step_ns, ..Clock::default() },
        peak_gpu_bytes: capture.memory.iter().map(|point| point.peak_bytes).max().unwrap_or(0),
        capture: Some(capture),
        warnings,
        ..Record::default()
    };
    Ok(Report::new(record).to_json())
}

#[wasm_bindgen(js_name = captureTrace)]
pub fn capture_trace(report: &str) -> Result<String, Thrown> {
    Ok(json(&trace::trace(&Report::from_json(report)?.record)?))
}

#[wasm_bindgen(js_name = captureSpecs)]
pub fn capture_specs(report: &str, ids: &[usize]) -> Result<String, Thrown> {
    Ok(json(&spec::specs(&Report::from_json(report)?.record, ids)?))
}
