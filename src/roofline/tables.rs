//! The cells and rows that the tables of several suites share.

use super::{AnalysedRecord, CaseAnalysis};
use crate::base::table::Basis::{self, Derived, Estimated, Measured};
use crate::base::table::{Column, number_column, or_dash, row, text_column};
use crate::base::units::{Gbps, Gflops, Nanos, Share};
use crate::record::{CheckStatus, Measurement};

/// Formats a median with its uncertainty.
pub(crate) fn timed(case: &CaseAnalysis) -> String {
    format!("{} ±{:.1}%", Nanos(case.time.median_ns), case.time.uncertainty() * 100.0)
}

/// Makes a row of `width` cells for each measurement that `keep` accepts. A row with no speed gives the
/// reason.
pub(crate) fn rows(
    analysed: AnalysedRecord,
    width: usize,
    keep: impl Fn(&Measurement) -> bool,
    cells: impl Fn(&Measurement, &CaseAnalysis) -> Vec<String>,
) -> Vec<Vec<String>> {
    let row = |measurement: &Measurement| match analysed.case(&measurement.id) {
        Some(case) => cells(measurement, case),
        None => {
            let mut row = row![
                measurement.id,
                if measurement.best.check.status == CheckStatus::Failed { "WRONG" } else { "not timed" }
            ];
            row.resize(width, "–".to_owned());
            row
        }
    };
    analysed.record.measurements.iter().filter(|measurement| keep(measurement)).map(row).collect()
}

/// Returns the columns of a kernel on the roofline. `by_bytes` is the basis of the figures that depend on its
/// bytes.
pub(crate) fn placed_columns(by_bytes: Basis, last: &'static str) -> [Column; 8] {
    [
        text_column("Kernel"),
        number_column("Time", Measured),
        number_column("Bandwidth", by_bytes),
        number_column("Arithmetic", Derived),
        number_column("Of roof", by_bytes),
        text_column("Bound by"),
        number_column("Occupancy", Estimated),
        text_column(last),
    ]
}

pub(crate) fn placed(case: &CaseAnalysis, bound_by: Option<String>, last: String) -> Vec<String> {
    row![
        case.id,
        timed(case),
        Gbps(case.shown.gbps),
        or_dash((case.gflops > 0.0).then_some(Gflops(case.gflops))),
        or_dash(case.shown.share_of_roof.map(Share)),
        or_dash(bound_by),
        or_dash((case.metrics.occupancy > 0.0).then_some(Share(case.metrics.occupancy / 100.0))),
        last,
    ]
}
