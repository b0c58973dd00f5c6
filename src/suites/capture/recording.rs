//! Turns what the recorder saw in a page into a record.

use serde::Deserialize;
use serde_json::Value;

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json;
use crate::record::capture::Capture;
use crate::record::{Clock, ClockSource, Environment, Record, RunKind, Warning};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Recording {
    created_at: f64,
    duration_ms: f64,
    /// The environment of the app's first device, if it opened one.
    environment: Option<Environment>,
    capture: Capture,
    #[serde(default)]
    warnings: Vec<Warning>,
}

/// The command line takes its recording from a page that is not ours, so nothing in it is trusted.
pub(crate) fn record_of(recording: Value) -> Result<Record> {
    const DAMAGED: &str = "The recording is damaged";
    let Recording { created_at, duration_ms, environment, capture, warnings } =
        json::from_value(recording).map_err(|fault| fault.into_error(ErrorCode::BadReport, DAMAGED))?;
    if let Some(cause) = capture.damage() {
        return Err(Error::new(ErrorCode::BadReport, format!("{DAMAGED}: {cause}.")));
    }
    if capture.dispatches.iter().any(|each| each.replay.as_ref().is_some_and(|replay| replay.run.is_some())) {
        return Err(Error::new(ErrorCode::BadReport, format!("{DAMAGED}: it claims to hold a replay.")));
    }
    let mut environment = environment.unwrap_or_default();
    environment.software |= environment.has_software_name();
    let step_ns = capture.step_ns();
    let source = if step_ns > 0.0 { ClockSource::Timestamp } else { ClockSource::Wall };
    Ok(Record {
        created_at,
        duration_ms,
        complete: capture.devices.iter().all(|device| device.lost.is_none()),
        environment,
        clock: Clock { source, step_ns, ..Clock::default() },
        peak_gpu_bytes: capture.memory.iter().map(|point| point.peak_bytes).max().unwrap_or(0),
        capture: Some(capture),
        warnings,
        ..Record::begun(RunKind::Capture)
    })
}
