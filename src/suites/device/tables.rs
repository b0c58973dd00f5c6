//! The tables of a device's roofs, kernels and costs.

use crate::base::table::Basis::{Derived, Measured};
use crate::base::table::{
    Section, display_name, number_column, or_dash, plain_number_column, row, text_column,
};
use crate::base::units::{Bytes, Figure, Gbps, Gflops, Nanos};
use crate::record::{Measurement, Subject};
use crate::roofline::AnalysedRecord;
use crate::roofline::tables::{placed, placed_columns, rows, timed};

pub(crate) fn sections(analysed: AnalysedRecord, round_trip_gbps: Option<f64>) -> Vec<Section> {
    vec![
        headline(analysed),
        bandwidth(analysed),
        kernels(analysed),
        transfers(analysed, round_trip_gbps),
        launch(analysed),
    ]
}

fn headline(analysed: AnalysedRecord) -> Section {
    let mut rows = Vec::new();
    if let Some(roofline) = analysed.roofline {
        let model = roofline.model;
        rows.push(row!["Memory bandwidth", Gbps(model.peak_memory_bandwidth_gbps.into()), "derived"]);
        for roof in &roofline.compute_roofs {
            let rate = Gflops(roof.gflops).to_string();
            let rate = if roof.arithmetic.is_integer() { rate.replace("FLOP", "OP") } else { rate };
            let flag = if roof.needs_flag { " (needs a browser flag)" } else { "" };
            rows.push(row![format!("{} arithmetic{flag}", roof.arithmetic.name()), rate, "derived"]);
        }
        let intensity = |value: f64| format!("{} FLOP/B", Figure(value));
        rows.push(row!["Ridge point", intensity(roofline.ridge_point.into()), "derived"]);
        rows.extend(roofline.measured_knee.map(|knee| row!["Knee of the sweep", intensity(knee), "derived"]));
        rows.extend(
            roofline.saturation_invocations.map(|count| row!["Invocations to fill it", count, "derived"]),
        );
    }
    let note = "Each rate is a kernel's declared work over its measured time. Left of the ridge point, memory limits a kernel; right of it, arithmetic does.";
    Section::new(
        "headline",
        "Roofs",
        note,
        &[text_column("Figure"), plain_number_column("Value"), text_column("Basis")],
        rows,
    )
}

fn bandwidth(analysed: AnalysedRecord) -> Section {
    let columns = [
        text_column("Case"),
        number_column("Time", Measured),
        number_column("Bandwidth", Derived),
        plain_number_column("Working set"),
        text_column("Cache"),
    ];
    let keep = |each: &Measurement| {
        matches!(each.subject, Subject::Bandwidth | Subject::WorkgroupMemory | Subject::WorkingSet)
    };
    let rows = rows(analysed, columns.len(), keep, |each, case| {
        row![
            each.id,
            timed(case),
            Gbps(case.gbps),
            or_dash((each.working_set_bytes > 0).then_some(Bytes(each.working_set_bytes))),
            display_name(each.cache)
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

fn kernels(analysed: AnalysedRecord) -> Section {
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
    let rows = rows(analysed, columns.len(), keep, |each, case| {
        placed(case, case.roofline.map(|placed| display_name(placed.bottleneck)), each.best.variant.clone())
    });
    Section::new(
        "kernels",
        "Kernels",
        "The fastest variant of each whose output was right, and how near it comes to its roof.",
        &columns,
        rows,
    )
}

fn transfers(analysed: AnalysedRecord, round_trip_gbps: Option<f64>) -> Section {
    let columns = [
        text_column("Case"),
        number_column("Time", Measured),
        number_column("Rate", Derived),
        text_column("Timed by"),
    ];
    let keep = |each: &Measurement| matches!(each.subject, Subject::Upload | Subject::Download);
    let rows = rows(analysed, columns.len(), keep, |each, case| {
        row![each.id, timed(case), Gbps(case.gbps), display_name(each.best.timing.method)]
    });
    let round_trip = round_trip_gbps.map(|gbps| {
        format!(" To the GPU and back, data moves at up to {}, derived from these times.", Gbps(gbps))
    });
    Section::new(
        "transfers",
        "Upload and download",
        &format!("Between WebAssembly memory and a GPU buffer.{}", round_trip.unwrap_or_default()),
        &columns,
        rows,
    )
}

fn launch(analysed: AnalysedRecord) -> Section {
    let costs = analysed.launch;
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
        &[text_column("Cost"), plain_number_column("Time"), text_column("Basis")],
        rows,
    )
}

pub(crate) fn cpu_baseline(analysed: AnalysedRecord) -> Section {
    let columns = [
        text_column("Case"),
        number_column("Time", Measured),
        number_column("Bandwidth", Derived),
        number_column("Arithmetic", Derived),
    ];
    let rows = rows(
        analysed,
        columns.len(),
        |each| each.subject == Subject::Cpu,
        |each, case| row![each.id, timed(case), Gbps(case.gbps), Gflops(case.gflops)],
    );
    let note = "WebAssembly SIMD on one thread: what a job must beat to be worth sending to the GPU.";
    Section::new("cpu", "CPU baseline", note, &columns, rows)
}
