//! A report's cases as CSV, a row each, with plain numbers for a spreadsheet to work on.

use std::fmt::Display;

use super::Report;
use crate::base::table::csv::{kinds, text};
use crate::base::table::display_name;
use crate::record::Measurement;

/// Programs rely on these names, so a new one goes at the end.
const COLUMNS: [&str; 30] = [
    "id",
    "check",
    "variant",
    "cache",
    "samples",
    "median_ns",
    "median_low_ns",
    "median_high_ns",
    "mean_ns",
    "p95_ns",
    "flops",
    "bytes",
    "gbps",
    "gflops",
    "percent_of_roof",
    "bottleneck",
    "format",
    "bits_per_weight",
    "rmse",
    "product_error",
    "reason",
    "adapter",
    "software",
    "browser",
    "conditions",
    "copied",
    "limit",
    "weight_bytes",
    "speed_up",
    "over_floor",
];

pub(crate) fn render(report: &Report) -> String {
    let record = &report.record;
    let environment = &record.environment;
    let shared = [
        ("adapter", text(&environment.adapter_name())),
        ("software", environment.software.to_string()),
        ("browser", text(&environment.browser_name())),
        ("conditions", kinds(&report.analysis.conditions)),
    ];
    if let Some((capture, analysis)) = record.capture.as_ref().zip(report.analysis.capture.as_ref()) {
        return super::capture_csv::render(capture, analysis, &shared.map(|(_, cell)| cell).join(","));
    }
    let measured = record.measurements.iter().map(|measurement| cells(report, measurement));
    let skipped = record.skipped.iter().map(|skip| {
        vec![("id", text(&skip.id)), ("check", "skipped".to_owned()), ("reason", text(&skip.message))]
    });
    let line = |own: Vec<(&str, String)>| {
        let cell = |column| own.iter().chain(&shared).find(|(name, _)| *name == column);
        COLUMNS.map(|column| cell(column).map_or("", |(_, cell)| cell)).join(",") + "\r\n"
    };
    std::iter::once(COLUMNS.join(",") + "\r\n").chain(measured.chain(skipped).map(line)).collect()
}

/// A case's cells, each with the name of its column. They are the figures that the tables round.
fn cells(report: &Report, measurement: &Measurement) -> Vec<(&'static str, String)> {
    let (analysis, id) = (&report.analysis, &measurement.id);
    let case = analysis.case(id);
    let (time, shown) = (case.map(|case| &case.time), case.map(|case| case.shown));
    let quant = analysis.quant.iter().find(|quant| quant.id == *id);
    let verdict = analysis.verdicts.iter().find(|verdict| verdict.id == *id);
    vec![
        ("id", text(id)),
        ("check", display_name(measurement.best.check.status)),
        ("variant", text(&measurement.best.variant)),
        ("cache", display_name(measurement.cache)),
        ("samples", measurement.best.timing.samples_ns.len().to_string()),
        ("median_ns", or_empty(time.map(|time| time.median_ns))),
        ("median_low_ns", or_empty(time.map(|time| time.interval_ns[0]))),
        ("median_high_ns", or_empty(time.map(|time| time.interval_ns[1]))),
        ("mean_ns", or_empty(time.map(|time| time.mean_ns))),
        ("p95_ns", or_empty(time.map(|time| time.p95_ns))),
        ("flops", measurement.cost().flops.to_string()),
        ("bytes", measurement.cost().bytes.to_string()),
        ("gbps", or_empty(shown.map(|shown| shown.gbps))),
        ("gflops", or_empty(case.map(|case| case.gflops))),
        ("percent_of_roof", or_empty(shown.and_then(|shown| Some(shown.share_of_roof? * 100.0)))),
        ("bottleneck", or_empty(case.and_then(|case| Some(display_name(case.roofline?.bottleneck))))),
        ("format", or_empty(quant.map(|quant| quant.format))),
        ("bits_per_weight", or_empty(quant.map(|quant| quant.bits_per_weight))),
        ("rmse", or_empty(quant.map(|quant| quant.error.rmse))),
        ("product_error", or_empty(quant.map(|quant| quant.error.product_error))),
        ("copied", measurement.reused.to_string()),
        ("limit", or_empty(verdict.map(|verdict| display_name(verdict.limit)))),
        ("weight_bytes", or_empty(measurement.weight_bytes())),
        (
            "speed_up",
            or_empty(quant.map(|quant| quant.profile.compression_speedup).filter(|&ratio| ratio > 0.0)),
        ),
        ("over_floor", or_empty(quant.and_then(|quant| quant.over_floor))),
    ]
}

pub(super) fn or_empty(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::error::ErrorCode;
    use crate::record::{CheckStatus, Skip};

    #[test]
    fn each_case_is_a_row_and_a_wrong_one_has_no_speed() {
        let fixture = include_str!("../../tests/fixtures/reports/format-1-device.json");
        let mut record = Report::from_json(fixture).unwrap().record;
        record.measurements.truncate(2);
        record.measurements[0].bytes = 4000.0;
        record.measurements[0].best.timing.samples_ns = vec![2000.0; 7];
        record.measurements[1].best.check.status = CheckStatus::Failed;
        record.measurements.iter_mut().for_each(|each| each.best.variant = "plain".to_owned());
        record.skipped =
            vec![Skip { id: "a".to_owned(), code: ErrorCode::TooSlow, message: "Slow.".to_owned() }];
        let csv = render(&Report::new(record));
        let rows: Vec<Vec<&str>> = csv.lines().map(|line| line.split(',').collect()).collect();
        let column = |name| {
            let index = COLUMNS.iter().position(|each| *each == name).unwrap();
            rows[1..].iter().map(|row| row[index]).collect::<Vec<_>>()
        };
        assert!(rows.iter().all(|row| row.len() == COLUMNS.len()), "{csv}");
        assert_eq!(column("check")[1..], ["failed", "skipped"]);
        assert_eq!(column("median_ns"), ["2000", "", ""]);
        assert_eq!(column("gbps"), ["2", "", ""]);
        assert_eq!(column("reason"), ["", "", "Slow."]);
    }
}
