//! Turns what the recorders saw in an app's frames and workers into a record.

use serde::Deserialize;
use serde_json::Value;

use super::join::join;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json;
use crate::record::capture::Capture;
use crate::record::{Clock, ClockSource, Environment, Record, RunKind, Warning};

const DAMAGED: &str = "The recording is damaged";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Recording {
    created_at: f64,
    duration_ms: f64,
    /// The environment of the thread's first device, if it opened one.
    environment: Option<Environment>,
    capture: Capture,
    #[serde(default)]
    warnings: Vec<Warning>,
    /// The recordings of the app's other threads.
    #[serde(default)]
    others: Vec<Recording>,
}

fn check(capture: &Capture) -> Result<()> {
    let replayed =
        capture.dispatches.iter().filter_map(|each| each.replay.as_ref()).any(|replay| replay.run.is_some());
    match capture.damage().or(replayed.then_some("it claims to hold a replay")) {
        Some(cause) => Err(Error::new(ErrorCode::BadReport, format!("{DAMAGED}: {cause}."))),
        None => Ok(()),
    }
}

/// The command line takes its recording from a page that is not ours, so nothing in it is trusted.
pub(crate) fn record_of(recording: Value) -> Result<Record> {
    let mut first: Recording =
        json::from_value(recording).map_err(|fault| fault.into_error(ErrorCode::BadReport, DAMAGED))?;
    let (threads, warnings) = (first.capture.threads, std::mem::take(&mut first.warnings));
    let mut all = std::mem::take(&mut first.others);
    all.insert(0, first);
    all.iter().try_for_each(|each| check(&each.capture))?;
    let created_at = all.iter().map(|each| each.created_at).fold(f64::MAX, f64::min);
    let duration_ms =
        all.iter().map(|each| each.created_at - created_at + each.duration_ms).fold(0.0, f64::max);
    let mut environment = all.iter_mut().find_map(|each| each.environment.take()).unwrap_or_default();
    environment.software |= environment.has_software_name();
    all[0].capture.threads = Default::default();
    let mut capture =
        join(all.into_iter().map(|each| (each.created_at - created_at, each.capture)).collect());
    capture.threads.left_out = capture.threads.left_out.saturating_add(threads.left_out);
    capture.threads.unreached_workers = threads.unreached_workers;
    check(&capture)?;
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
