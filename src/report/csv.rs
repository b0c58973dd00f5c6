//! A report's cases as CSV, a row each, with plain numbers for a spreadsheet to work on.

use std::fmt::Display;

use super::Report;
use crate::base::table::display_name;
use crate::base::table::text::plain;
use crate::record::Measurement;

/// Programs rely on these names, so a new one goes at the end.
const COLUMNS: [&str; 24] = [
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
];
/// The columns before the three that name the device.
const OWN: usize = COLUMNS.len() - 3;

pub(crate) fn render(report: &Report) -> String {
    let record = &report.record;
    let environment = &record.environment;
    let device = [
        text(&environment.adapter_name()),
        environment.software.to_string(),
        text(&environment.browser_name()),
    ];
    if let Some((capture, analysis)) = record.capture.as_ref().zip(report.analysis.capture.as_ref()) {
        return super::capture_csv::render(capture, analysis, &device.join(","));
    }
    let measured = record.measurements.iter().map(|measurement| cells(report, measurement));
    let skipped = record.skipped.iter().map(|skip| {
        let mut cells: [String; OWN] = Default::default();
        (cells[0], cells[1], cells[OWN - 1]) = (text(&skip.id), "skipped".to_owned(), text(&skip.message));
        cells
    });
    let rows = measured.chain(skipped).map(|cells| format!("{},{}\r\n", cells.join(","), device.join(",")));
    std::iter::once(COLUMNS.join(",") + "\r\n").chain(rows).collect()
}

fn cells(report: &Report, measurement: &Measurement) -> [String; OWN] {
    let case = report.analysis.case(&measurement.id);
    let (time, placed) = (case.map(|case| &case.time), case.and_then(|case| case.roofline));
    let quant = report.analysis.quant.iter().find(|quant| quant.id == measurement.id);
    [
        text(&measurement.id),
        display_name(measurement.best.check.status),
        text(&measurement.best.variant),
        display_name(measurement.cache),
        measurement.best.timing.samples_ns.len().to_string(),
        or_empty(time.map(|time| time.median_ns)),
        or_empty(time.map(|time| time.interval_ns[0])),
        or_empty(time.map(|time| time.interval_ns[1])),
        or_empty(time.map(|time| time.mean_ns)),
        or_empty(time.map(|time| time.p95_ns)),
        measurement.cost().flops.to_string(),
        measurement.cost().bytes.to_string(),
        or_empty(case.map(|case| case.gbps)),
        or_empty(case.map(|case| case.gflops)),
        or_empty(placed.map(|placed| placed.efficiency)),
        or_empty(placed.map(|placed| display_name(placed.bottleneck))),
        or_empty(quant.map(|quant| quant.format)),
        or_empty(quant.map(|quant| quant.bits_per_weight)),
        or_empty(quant.map(|quant| quant.error.rmse)),
        or_empty(quant.map(|quant| quant.error.product_error)),
        String::new(),
    ]
}

pub(super) fn or_empty(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A cell that stays one cell of text. A spreadsheet runs what begins like a formula even in quotes, but not after
/// an apostrophe. Some locales part cells at a semicolon, so what follows one is guarded too.
pub(super) fn text(text: &str) -> String {
    let guard = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{part}", if formula { "'" } else { "" })
    };
    let guarded = plain(text).split(';').map(guard).collect::<Vec<_>>().join(";");
    if guarded.contains([',', '"', ';']) { format!("\"{}\"", guarded.replace('"', "\"\"")) } else { guarded }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::error::ErrorCode;
    use crate::record::{CheckStatus, Skip};

    #[test]
    fn text_stays_one_cell_of_text() {
        for (given, expected) in [
            ("bandwidth/read", "bandwidth/read"),
            ("=1+1", "'=1+1"),
            ("\t@SUM(A1)", "' @SUM(A1)"),
            ("-2", "'-2"),
            ("a;+b", "\"a;'+b\""),
            ("say \"a\",\r\nb", "\"say \"\"a\"\",  b\""),
        ] {
            assert_eq!(text(given), expected);
        }
    }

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
