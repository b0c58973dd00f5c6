//! A capture of a running app: its analysis, its tables, and its export as a trace or as kernel specs.

pub(crate) mod analysis;
mod answer_tables;
pub(crate) mod export_spec;
pub(crate) mod export_trace;
mod join;
pub(crate) mod recording;
mod replay;
pub(crate) mod tables;
#[cfg(test)]
pub(crate) mod tests;

use crate::base::error::{Error, Result};
use crate::record::Record;
use crate::record::capture::Capture;

fn capture_of(record: &Record) -> Result<&Capture> {
    record.capture.as_ref().ok_or_else(|| Error::bad_input("This report is not a capture of an app."))
}
