//! The tables of a capture.

use super::analysis::{CaptureAnalysis, GpuTime};
use crate::base::stats::ratio;
use crate::base::table::Basis::{Derived, Measured};
use crate::base::table::{Section, number_column, or_dash, plain_number_column, row, text_column};
use crate::base::units::{Bytes, MS, Nanos, Share};
use crate::record::capture::Activity;

/// A table shows this many rows. The report holds them all.
const MOST_ROWS: usize = 40;

pub(crate) fn sections(analysis: &CaptureAnalysis) -> Vec<Section> {
    let advice = analysis.advice.iter().map(|advice| row![advice.code, advice.message]).collect();
    let advice = Section::new(
        "capture-advice",
        "Advice",
        "",
        &[text_column("About"), text_column("What to try")],
        advice,
    );
    let tables =
        [kernels(analysis), passes(analysis), dispatches(analysis), timeline(analysis), memory(analysis)];
    [headline(analysis), advice]
        .into_iter()
        .chain(super::replay::sections(analysis))
        .chain(tables.map(shortened))
        .collect()
}

fn shortened(mut section: Section) -> Section {
    if section.rows.len() > MOST_ROWS {
        section.note += &format!(" These are the first {MOST_ROWS} of {}.", section.rows.len());
        section.rows.truncate(MOST_ROWS);
    }
    section
}

/// Formats a time divided by `parts`, with its uncertainty. A time that is mostly rounding is shown as a
/// bound.
fn timed(time: Option<GpuTime>, parts: impl Fn(&GpuTime) -> u64) -> String {
    or_dash(time.map(|time| {
        let part = |ns: f64| Nanos(ratio(ns, parts(&time) as f64));
        match time.total_ns {
            Some(ns) if time.uncertainty_ns < ns / 2000.0 => part(ns).to_string(),
            Some(ns) => format!("{} ±{:.1}%", part(ns), time.uncertainty_ns / ns * 100.0),
            None => format!("under {}", part(time.at_most_ns)),
        }
    }))
}

fn total(time: Option<GpuTime>) -> String {
    timed(time, |_| 1)
}

fn each(time: Option<GpuTime>) -> String {
    timed(time, |time| time.launches)
}

fn label_or_placeholder(label: &str) -> &str {
    if label.is_empty() { "(no label)" } else { label }
}

fn headline(analysis: &CaptureAnalysis) -> Section {
    let mut rows = vec![
        row!["Dispatches", analysis.dispatch_count, "measured"],
        row!["GPU time", total(analysis.gpu_time), "measured"],
        row!["Active time", Nanos(analysis.timeline.active_ms * MS), "measured"],
        row!["Peak memory", Bytes(analysis.memory.peak_bytes), "derived"],
        row!["Never destroyed", Bytes(analysis.memory.live_bytes), "derived"],
    ];
    let note = analysis.overhead.as_ref().map_or_else(String::new, |overhead| {
        let share = overhead.gpu_share.map(|share| format!(" ({} of the GPU time)", Share(share)));
        rows.push(row!["GPU overhead", total(overhead.gpu_time), "measured"]);
        rows.push(row!["Page overhead", Nanos(overhead.host_ms * MS), "measured"]);
        format!(
            "Timing each dispatch alone added {} passes. The GPU overhead is the gaps between them{}. Each time also holds the few microseconds that a pass costs.",
            overhead.added_passes,
            share.unwrap_or_default()
        )
    });
    Section::new(
        "capture",
        "Capture",
        &note,
        &[text_column("Figure"), plain_number_column("Value"), text_column("Basis")],
        rows,
    )
}

fn kernels(analysis: &CaptureAnalysis) -> Section {
    let columns = [
        text_column("Kernel"),
        number_column("Launches", Measured),
        number_column("Timed", Measured),
        number_column("Total", Measured),
        number_column("Each", Derived),
        number_column("Of GPU time", Derived),
    ];
    let rows = analysis.kernels.iter().map(|kernel| {
        let (stats, share) = (&kernel.stats, or_dash(kernel.share.map(Share)));
        row![
            stats.name,
            kernel.launch_count,
            stats.launch_count,
            total(kernel.time),
            each(kernel.time),
            share
        ]
    });
    let note = "Times cover the launches that shared their pass with no other pipeline.";
    Section::new("capture-kernels", "Kernels", note, &columns, rows.collect())
}

fn passes(analysis: &CaptureAnalysis) -> Section {
    let columns = [
        text_column("Pass"),
        text_column("Kind"),
        number_column("Count", Measured),
        number_column("Total", Measured),
        number_column("Of GPU time", Derived),
    ];
    let rows = analysis.passes.iter().map(|pass| {
        let kind = if pass.render { "render" } else { "mixed compute" };
        row![
            label_or_placeholder(&pass.label),
            kind,
            pass.count,
            total(pass.time),
            or_dash(pass.share.map(Share))
        ]
    });
    Section::new(
        "capture-passes",
        "Passes",
        "GPU time that belongs to no one kernel.",
        &columns,
        rows.collect(),
    )
}

fn dispatches(analysis: &CaptureAnalysis) -> Section {
    let columns = [
        text_column("Id"),
        text_column("Kernel"),
        plain_number_column("Workgroups"),
        number_column("Launches", Measured),
        number_column("Each", Derived),
    ];
    let all =
        analysis.kernels.iter().flat_map(|kernel| kernel.dispatches.iter().map(move |one| (kernel, one)));
    let mut all: Vec<_> = all.filter(|(_, dispatch)| dispatch.exportable).collect();
    all.sort_by(|(_, a), (_, b)| GpuTime::reading(b.time).total_cmp(&GpuTime::reading(a.time)));
    let rows = all.into_iter().map(|(kernel, dispatch)| {
        let grid = or_dash(dispatch.workgroups.map(|[x, y, z]| format!("{x} × {y} × {z}")));
        row![dispatch.id, kernel.stats.name, grid, dispatch.launch_count, each(dispatch.time)]
    });
    let note = "Launches with the same sizes and uniform values, the costliest first. Each exports as a kernel spec.";
    Section::new("capture-dispatches", "Dispatches", note, &columns, rows.collect())
}

fn timeline(analysis: &CaptureAnalysis) -> Section {
    let columns = [
        text_column("Activity"),
        number_column("Count", Measured),
        number_column("Data", Measured),
        plain_number_column("Time"),
        number_column("Of active time", Derived),
        text_column("Basis"),
    ];
    let rows = analysis.timeline.activities.iter().map(|activity| {
        row![
            activity.title,
            activity.count,
            or_dash((activity.bytes > 0).then_some(Bytes(activity.bytes))),
            or_dash(activity.busy_ms.map(|ms| Nanos(ms * MS))),
            or_dash(activity.share.map(Share)),
            if activity.kind == Activity::Compile { "estimated" } else { "measured" },
        ]
    });
    let note = "Activities overlap: a readback or a wait lasts until the work before it is done.";
    Section::new("capture-timeline", "Where the time went", note, &columns, rows.collect())
}

fn memory(analysis: &CaptureAnalysis) -> Section {
    let columns = [
        text_column("Label"),
        text_column("Kind"),
        number_column("Created", Measured),
        number_column("Peak", Derived),
        number_column("Never destroyed", Measured),
        number_column("Live at the end", Derived),
    ];
    let rows = analysis.memory.by_label.iter().map(|group| {
        row![
            label_or_placeholder(&group.label),
            if group.texture { "texture" } else { "buffer" },
            group.created_count,
            Bytes(group.peak_bytes),
            group.live_count,
            Bytes(group.live_bytes),
        ]
    });
    let note = "Sizes are those that the app asked for, without the driver's padding.";
    Section::new("capture-memory", "Memory by label", note, &columns, rows.collect())
}
