//! The tables of a device's roofs, kernels and costs.

use super::{Column, Section, figures, numbers, or_dash, row, spelt, words};
use crate::analysis::Basis::{self, Derived, Estimated, Measured};
use crate::analysis::CaseAnalysis;
use crate::record::{Arithmetic, CheckStatus, Measurement, Subject};
use crate::report::Report;
use crate::units::{Bytes, Figure, Gbps, Gflops, Nanos, Share};

pub(super) fn sections(report: &Report) -> Vec<Section> {
    vec![headline(report), bandwidth(report), kernels(report), transfers(report), launch(report)]
}

/// A median with its uncertainty.
pub(super) fn timed(case: &CaseAnalysis) -> String {
    format!("{} ±{:.1}%", Nanos(case.time.median_ns), case.time.uncertainty() * 100.0)
}

/// A row for each measurement that `keep` accepts, `width` cells long. One with no speed says why.
pub(super) fn rows(
    report: &Report,
    width: usize,
    keep: impl Fn(&Measurement) -> bool,
    cells: impl Fn(&Measurement, &CaseAnalysis) -> Vec<String>,
) -> Vec<Vec<String>> {
    let row = |measurement: &Measurement| match report.analysis.case(&measurement.id) {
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
    report.record.measurements.iter().filter(|measurement| keep(measurement)).map(row).collect()
}

fn headline(report: &Report) -> Section {
    let mut rows = Vec::new();
    if let Some(roofline) = &report.analysis.roofline {
        let model = roofline.model;
        rows.push(row!["Memory bandwidth", Gbps(model.peak_memory_bandwidth_gbps.into()), "derived"]);
        for roof in &roofline.compute_roofs {
            let rate = Gflops(roof.gflops).to_string();
            let rate = if roof.arithmetic == Arithmetic::Int8 { rate.replace("FLOP", "OP") } else { rate };
            rows.push(row![format!("{} arithmetic", roof.arithmetic.name()), rate, "derived"]);
        }
        let intensity = |value: f64| format!("{} FLOP/B", Figure(value));
        rows.push(row!["Ridge point", intensity(roofline.ridge_point.into()), "derived"]);
        rows.extend(roofline.measured_knee.map(|knee| row!["Knee of the sweep", intensity(knee), "derived"]));
        rows.extend(
            roofline.saturation_invocations.map(|count| row!["Invocations to fill it", count, "derived"]),
        );
    }
    let note = "Each rate is a kernel's declared work over its measured time. Left of the ridge point, memory limits a kernel; right of it, arithmetic does.";
    Section::new("headline", "Roofs", note, &[words("Figure"), numbers("Value"), words("Basis")], rows)
}

fn bandwidth(report: &Report) -> Section {
    let columns = [
        words("Case"),
        figures("Time", Measured),
        figures("Bandwidth", Derived),
        numbers("Working set"),
        words("Cache"),
    ];
    let keep = |each: &Measurement| {
        matches!(each.subject, Subject::Bandwidth | Subject::WorkgroupMemory | Subject::WorkingSet)
    };
    let rows = rows(report, columns.len(), keep, |each, case| {
        row![
            each.id,
            timed(case),
            Gbps(case.gbps),
            or_dash((each.working_set_bytes > 0).then_some(Bytes(each.working_set_bytes))),
            spelt(each.cache)
        ]
    });
    Section::new(
        "bandwidth",
        "Bandwidth",
        "Bytes read and written count alike. A small working set is read from a cache.",
        &columns,
        rows,
    )
}

/// The columns of a kernel on the roofline. `by_bytes` is the basis of what rests on its bytes.
pub(super) fn placed_columns(by_bytes: Basis, last: &'static str) -> [Column; 8] {
    [
        words("Kernel"),
        figures("Time", Measured),
        figures("Bandwidth", by_bytes),
        figures("Arithmetic", Derived),
        figures("Of roof", by_bytes),
        words("Bound by"),
        figures("Occupancy", Estimated),
        words(last),
    ]
}

pub(super) fn placed(case: &CaseAnalysis, last: String) -> Vec<String> {
    row![
        case.id,
        timed(case),
        Gbps(case.gbps),
        or_dash((case.gflops > 0.0).then_some(Gflops(case.gflops))),
        or_dash(case.roofline.map(|placed| Share(f64::from(placed.efficiency) / 100.0))),
        or_dash(case.roofline.map(|placed| spelt(placed.bottleneck))),
        or_dash((case.metrics.occupancy > 0.0).then_some(Share(case.metrics.occupancy / 100.0))),
        last,
    ]
}

fn kernels(report: &Report) -> Section {
    let columns = placed_columns(Derived, "Variant");
    let keep = |each: &Measurement| {
        matches!(
            each.subject,
            Subject::Elementwise { .. }
                | Subject::Reduction { .. }
                | Subject::Matmul { .. }
                | Subject::Kernel
        )
    };
    let rows = rows(report, columns.len(), keep, |each, case| placed(case, each.best.variant.clone()));
    Section::new(
        "kernels",
        "Kernels",
        "The fastest variant of each whose output was right, and how near it comes to its roof.",
        &columns,
        rows,
    )
}

fn transfers(report: &Report) -> Section {
    let columns = [words("Case"), figures("Time", Measured), figures("Rate", Derived), words("Timed by")];
    let keep = |each: &Measurement| matches!(each.subject, Subject::Upload | Subject::Download);
    let rows = rows(report, columns.len(), keep, |each, case| {
        row![each.id, timed(case), Gbps(case.gbps), spelt(each.best.timing.method)]
    });
    Section::new(
        "transfers",
        "Upload and download",
        "Between WebAssembly memory and a GPU buffer.",
        &columns,
        rows,
    )
}

fn launch(report: &Report) -> Section {
    let costs = &report.analysis.launch;
    let parts = [
        ("A dispatch in a pass", costs.dispatch_ns, "measured"),
        ("A pass, beyond its dispatch", costs.pass_ns, "derived"),
        ("A submit, beyond its pass", costs.submit_ns, "derived"),
        ("Submit to completion", costs.round_trip_ns, "measured"),
        ("Reading back four bytes", costs.readback_ns, "measured"),
    ];
    let rows =
        parts.into_iter().filter_map(|(name, time, basis)| Some(row![name, Nanos(time?), basis])).collect();
    Section::new(
        "launch",
        "Launch costs",
        "What is paid however little work there is.",
        &[words("Cost"), numbers("Time"), words("Basis")],
        rows,
    )
}
