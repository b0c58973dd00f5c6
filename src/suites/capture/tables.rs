//! The tables of a capture.

use super::analysis::{CaptureAnalysis, GpuTime};
use super::answer_tables;
use crate::base::stats::ratio;
use crate::base::table::Basis::{Derived, Measured};
use crate::base::table::{
    Section, display_name, number_column, or_dash, plain_number_column, row, text_column,
};
use crate::base::units::{Bytes, MS, Nanos, Share};
use crate::record::capture::Activity;

pub(crate) fn sections(analysis: &CaptureAnalysis) -> Vec<Section> {
    let advice = analysis.advice.iter().map(|advice| row![advice.code, advice.message]).collect();
    let advice = Section::new(
        "capture-advice",
        "Advice",
        "",
        &[text_column("About"), text_column("What to try")],
        advice,
    );
    let mut all = vec![
        answer_tables::problems(analysis),
        answer_tables::verdict(analysis),
        answer_tables::gains(analysis),
        headline(analysis),
        advice,
        kernels(analysis),
    ];
    all.extend(super::replay::sections(analysis));
    all.extend([passes(analysis), debug_groups(analysis)]);
    all.extend(answer_tables::slow_frames(analysis));
    all.extend([timeline(analysis), memory(analysis), dispatches(analysis)]);
    all
}

/// What a table says when any of its times is an estimate.
pub(super) const SAMPLE_NOTE: &str =
    " A time marked ≈ is estimated: it is scaled from the launches that were timed alone.";

fn sample_note(mut times: impl Iterator<Item = Option<GpuTime>>) -> &'static str {
    match times.any(|time| time.is_some_and(|time| time.scaled)) {
        true => SAMPLE_NOTE,
        false => "",
    }
}

/// Formats a time divided by `parts`, with its uncertainty. A time that is mostly rounding is shown as a
/// bound.
fn timed(time: Option<GpuTime>, parts: impl Fn(&GpuTime) -> u64) -> String {
    or_dash(time.map(|time| {
        let part = |ns: f64| Nanos(ratio(ns, parts(&time) as f64));
        let text = match time.total_ns {
            Some(ns) if time.uncertainty_ns < ns / 2000.0 => part(ns).to_string(),
            Some(ns) => format!("{} ±{:.1}%", part(ns), time.uncertainty_ns / ns * 100.0),
            None => format!("under {}", part(time.at_most_ns)),
        };
        if time.scaled { format!("≈{text}") } else { text }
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
    let mut rows = answer_tables::frame_figures(analysis);
    rows.extend([
        row!["Dispatches", analysis.dispatch_count, "measured"],
        row!["GPU time", total(analysis.gpu_time), "measured"],
        row!["Active time", Nanos(analysis.timeline.active_ms * MS), "measured"],
        row!["Peak memory", Bytes(analysis.memory.peak_bytes), "derived"],
        row!["Never destroyed", Bytes(analysis.memory.live_bytes), "derived"],
    ]);
    if let (Some(bytes @ 1.0..), Some(frames)) = (analysis.memory.growth_bytes_per_frame, &analysis.frames) {
        rows.push(row![format!("Growth a {}", frames.kind.noun()), Bytes(bytes as u64), "derived"]);
    }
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
    let note = "Timed launches are those that shared their pass with no other pipeline.".to_owned()
        + sample_note(analysis.kernels.iter().map(|kernel| kernel.time));
    Section::new("capture-kernels", "Kernels", &note, &columns, rows.collect())
}

fn passes(analysis: &CaptureAnalysis) -> Section {
    let columns = [
        text_column("Pass"),
        text_column("Kind"),
        text_column("Named by"),
        plain_number_column("Target"),
        number_column("Draws each", Derived),
        number_column("Count", Measured),
        number_column("Total", Measured),
        number_column("Each", Derived),
        number_column("Of GPU time", Derived),
    ];
    let rows = analysis.passes.iter().map(|pass| {
        let kind = if pass.render { "render" } else { "mixed compute" };
        row![
            label_or_placeholder(&pass.label),
            kind,
            or_dash(pass.named_by.map(display_name).or((!pass.label.is_empty()).then(|| "label".to_owned()))),
            or_dash(pass.target.map(|[width, height]| format!("{width} × {height}"))),
            or_dash(pass.draws_per_pass.map(|draws| (draws * 10.0).round() / 10.0)),
            pass.count,
            total(pass.time),
            timed(pass.time, |time| if pass.render { time.launches } else { pass.count }),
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

fn debug_groups(analysis: &CaptureAnalysis) -> Section {
    let columns = [
        text_column("Debug group"),
        number_column("Launches", Measured),
        number_column("Total", Measured),
        number_column("Of GPU time", Derived),
    ];
    let groups = || analysis.debug_groups.iter();
    let rows = groups().map(|group| {
        row![group.label, group.launch_count, total(group.time), or_dash(group.share.map(Share))]
    });
    let note = "A group includes those inside it.".to_owned() + sample_note(groups().map(|group| group.time));
    Section::new("capture-debug-groups", "Debug groups", &note, &columns, rows.collect())
}

fn dispatches(analysis: &CaptureAnalysis) -> Section {
    let columns = [
        text_column("Id"),
        text_column("Kernel"),
        plain_number_column("Workgroups"),
        number_column("Sets of values", Measured),
        number_column("Launches", Measured),
        number_column("Each", Derived),
    ];
    let all =
        analysis.kernels.iter().flat_map(|kernel| kernel.dispatches.iter().map(move |one| (kernel, one)));
    let mut all: Vec<_> = all.filter(|(_, dispatch)| dispatch.exportable).collect();
    all.sort_by(|(_, a), (_, b)| GpuTime::reading(b.time).total_cmp(&GpuTime::reading(a.time)));
    let sampled = sample_note(all.iter().map(|(_, dispatch)| dispatch.time));
    let rows = all.into_iter().map(|(kernel, dispatch)| {
        let grid = or_dash(dispatch.workgroups.map(|[x, y, z]| format!("{x} × {y} × {z}")));
        row![
            dispatch.id,
            kernel.stats.name,
            grid,
            dispatch.value_sets,
            dispatch.launch_count,
            each(dispatch.time)
        ]
    });
    let note = "Launches with the same sizes, the costliest first. Uniform values that keep changing share a row. Each row exports as a kernel spec.".to_owned() + sampled;
    Section::new("capture-dispatches", "Dispatches", &note, &columns, rows.collect())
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
    let note = "Sizes are those that the app asked for, without the driver's padding. Labels that keep growing come first.";
    Section::new("capture-memory", "Memory by label", note, &columns, rows.collect())
}
