//! A record with its analysis: how it is saved, opened and shown. Its public methods are in `api`.

pub(crate) mod analysis;
mod capture_csv;
pub(crate) mod csv;
pub(crate) mod saved;
mod subject;
pub(crate) mod tables;
#[cfg(test)]
mod tests;
mod warnings;

use serde::Serialize;

use self::analysis::Analysis;
use crate::record::{Record, Warning};
use crate::roofline::AnalysedRecord;

/// The format that this release writes, and the newest that it reads.
const SCHEMA_VERSION: u32 = 1;

/// What a run measured, and what follows from it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The version of this format.
    schema_version: u32,
    #[serde(flatten)]
    pub(crate) record: Record,
    pub(crate) analysis: Analysis,
}

impl Report {
    /// Analyses a record of any kind.
    pub(crate) fn new(record: Record) -> Self {
        let analysis = Analysis::of(&record);
        let warnings = warnings::of_suites(&record, &analysis);
        Self::assemble(record, analysis, warnings)
    }

    /// Gives the same as [`Report::new`] for a device profile or a quantization profile, with less code.
    pub(crate) fn of_built_in_cases(record: Record) -> Self {
        let analysis = Analysis::of_built_in_cases(&record);
        Self::assemble(record, analysis, Vec::new())
    }

    fn assemble(mut record: Record, analysis: Analysis, mut derived: Vec<Warning>) -> Self {
        record.warnings.retain(|warning| !warning.derived);
        derived.extend(warnings::of_measurements(&record, &analysis));
        record.warnings.splice(0..0, derived);
        Self { schema_version: SCHEMA_VERSION, record, analysis }
    }

    fn analysed(&self) -> AnalysedRecord<'_> {
        self.analysis.beside(&self.record)
    }
}
