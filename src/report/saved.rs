//! Opens the record in a saved report. Its analysis is never read, because it is always worked out again.

use serde::Deserialize;
use serde_json::Value;

use super::SCHEMA_VERSION;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::json::{self, JsonFault};
use crate::base::units::{Bytes, MIB};
use crate::record::Record;

/// This is a hundred times the size of a `full` report.
const MOST_BYTES: u64 = 64 * MIB;
/// Times and costs are at most this, so that no figure made from them is infinite. In nanoseconds it is 30 years.
const LARGEST_FIGURE: f64 = 1e18;
/// No launch is quicker than this many nanoseconds.
const LEAST_TIME_NS: f64 = 1e-6;

const DAMAGED: &str = "The report is damaged";

fn refusal(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::BadReport, message)
}

fn not_a_report(found: &str) -> Error {
    refusal(format!("This is not a Ridgepoint report: {found}."))
}

pub(crate) fn from_text(text: &str) -> Result<Record> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Envelope {
        schema_version: Option<Value>,
    }
    if text.len() as u64 > MOST_BYTES {
        let size = Bytes(text.len() as u64);
        return Err(refusal(format!("The report is {size}, and the limit is {}.", Bytes(MOST_BYTES))));
    }
    if text.chars().take(8).any(|c| c == '\0') {
        return Err(refusal(
            "This file is UTF-16, which PowerShell's `>` writes. Save reports with --out, which writes UTF-8.",
        ));
    }
    let text = text.trim_start_matches(|c: char| c == '\u{feff}' || c.is_whitespace());
    if !text.starts_with('{') {
        return Err(not_a_report(if text.is_empty() { "it is empty" } else { "it is not a JSON object" }));
    }
    let envelope: Envelope = serde_json::from_str(text).map_err(|error| match error.is_eof() {
        true => {
            refusal(format!("The report is cut off at line {}. Save or download it again.", error.line()))
        }
        false => JsonFault::from(error).into_error(ErrorCode::BadReport, "The report is not valid JSON"),
    })?;
    check_version(envelope.schema_version.as_ref())?;
    checked(json::from_text(text))
}

pub(crate) fn from_value(value: Value) -> Result<Record> {
    let fields = value.as_object().ok_or_else(|| not_a_report("it is not a JSON object"))?;
    check_version(fields.get("schemaVersion"))?;
    checked(json::from_value(value))
}

fn check_version(version: Option<&Value>) -> Result<()> {
    let message = match version.and_then(Value::as_u64) {
        Some(1) => return Ok(()),
        Some(newer @ 2..) => format!(
            "The report is in format {newer}, and this release reads up to {SCHEMA_VERSION}. Use a newer Ridgepoint."
        ),
        _ => "This is JSON, but not a Ridgepoint report: it has no known schemaVersion.".to_owned(),
    };
    Err(refusal(message).at_field("schemaVersion"))
}

/// Refuses a record that no run could have made.
fn checked(read: Result<Record, JsonFault>) -> Result<Record> {
    let record = read.map_err(|fault| fault.into_error(ErrorCode::BadReport, DAMAGED))?;
    let mut sustained =
        record.sustained.iter().flat_map(|point| [point.at_seconds, point.gbps, point.gflops]);
    if !sustained.all(|figure| (LEAST_TIME_NS..=LARGEST_FIGURE).contains(&figure)) {
        return Err(refusal(format!("{DAMAGED}: a sustained speed is impossible.")).at_field("sustained"));
    }
    if let Some(cause) = record.capture.as_ref().and_then(|capture| capture.damage()) {
        return Err(refusal(format!("{DAMAGED}: {cause}.")).at_field("capture"));
    }
    let dispatches = record.capture.iter().flat_map(|capture| &capture.dispatches);
    for run in dispatches.filter_map(|dispatch| dispatch.replay.as_ref()?.run.as_deref()) {
        check_figures(run).map_err(|error| error.at_field("capture"))?;
    }
    check_figures(&record).map(|()| record)
}

fn check_figures(record: &Record) -> Result<()> {
    for (index, measurement) in record.measurements.iter().enumerate() {
        let times = measurement
            .trials()
            .flat_map(|trial| trial.timing.samples_ns.iter().chain([&trial.timing.resolution_ns]));
        let possible = |figure: &f64| *figure == 0.0 || (LEAST_TIME_NS..=LARGEST_FIGURE).contains(figure);
        if !times.chain([&measurement.flops, &measurement.bytes]).all(possible) {
            let message = format!("{DAMAGED}: {:?} has an impossible time or cost.", measurement.id);
            return Err(refusal(message).at_field(format!("measurements[{index}]")));
        }
    }
    Ok(())
}
