//! A whole report as sections, which every output draws.

use super::{Report, subject};
use crate::base::table::{Section, row, text_column, with_conditions};
use crate::base::units::{Bytes, MS, Nanos};
use crate::decide::compare;
use crate::record::ClockSource;
use crate::suites::{capture, device, kernel, model, quant};

/// The sections of a report that have anything in them.
pub(crate) fn sections(report: &Report) -> Vec<Section> {
    let record = &report.record;
    let skipped = record.skipped.iter().map(|skip| row![skip.id, skip.message]).collect();
    let warnings = record.warnings.iter().map(|warning| row![warning.code, warning.message]).collect();
    let mut all = vec![environment(report)];
    let (shared, analysis) = (report.analysed(), &report.analysis);
    all.extend(kernel::tables::sections(shared, &analysis.verdicts, analysis.tuning.as_ref()));
    let models = || model::tables::sections(record, &analysis.models, analysis.model_choice.as_ref());
    match &record.model {
        Some(run) if !run.on_device => all = [vec![model::tables::no_device()], models()].concat(),
        Some(_) => all.extend(models()),
        None => all.extend(device::tables::sections(shared, analysis.round_trip_gbps)),
    }
    all.push(device::sustained::section(&record.sustained, analysis.sustained));
    all.extend(quant::tables::sections(shared, &analysis.quant, &analysis.recommendations));
    all.extend(analysis.against.iter().map(compare::tables::against));
    all.push(device::tables::cpu_baseline(shared));
    all.extend(analysis.capture.iter().flat_map(capture::tables::sections));
    all.push(Section::new("skipped", "Skipped", "", &[text_column("Case"), text_column("Reason")], skipped));
    all.push(Section::new(
        "warnings",
        "Warnings",
        "",
        &[text_column("Warning"), text_column("What it means")],
        warnings,
    ));
    all[0].rows.extend(subject::line(report).map(|line| row!["Subject", line]));
    all.retain(|section| !section.rows.is_empty());
    with_conditions(all, &analysis.conditions)
}

fn environment(report: &Report) -> Section {
    let record = &report.record;
    let (environment, clock) = (&record.environment, &record.clock);
    let software = if environment.software { " (SOFTWARE ADAPTER, not a GPU)" } else { "" };
    let mut rows = vec![
        row!["Adapter", environment.adapter_name() + software],
        row!["Browser", environment.browser_name()],
    ];
    if clock.step_ns > 0.0 {
        let source = if clock.source == ClockSource::Timestamp { "GPU timestamps" } else { "wall clock" };
        rows.push(row!["Clock", format!("{source}, in steps of {}", Nanos(clock.step_ns))]);
    }
    let unfinished = if record.complete { "" } else { ", unfinished" };
    let budget =
        record.memory_budget_bytes.map_or(String::new(), |bytes| format!(" (budget {})", Bytes(bytes)));
    rows.push(row![
        "Run",
        format!(
            "{}, at most {} of GPU memory{budget}{unfinished}",
            Nanos(record.duration_ms * MS),
            Bytes(record.peak_gpu_bytes)
        )
    ]);
    Section::new("environment", "Device", "", &[text_column(""), text_column("")], rows)
}
