//! The tables that answer why an app is slow: its problems, its limit, what to change, and its frames.

use super::analysis::CaptureAnalysis;
use crate::base::table::Basis::Measured;
use crate::base::table::{Section, display_name, number_column, row, text_column};
use crate::base::units::{MS, Nanos};

pub(super) fn problems(analysis: &CaptureAnalysis) -> Section {
    let rows = analysis.problems.iter().map(|each| {
        let times = if each.count > 1 { format!(" ({} times)", each.count) } else { String::new() };
        row![
            each.code.replace('-', " ") + &times,
            each.message.split_whitespace().collect::<Vec<_>>().join(" ")
        ]
    });
    let note = "Fix these first, since they can keep work from running at all.";
    let columns = [text_column("Problem"), text_column("Message")];
    Section::new("capture-problems", "The app's own problems", note, &columns, rows.collect())
}

pub(super) fn verdict(analysis: &CaptureAnalysis) -> Section {
    let rows = vec![row![display_name(analysis.verdict.limit), analysis.verdict.summary]];
    Section::new("capture-verdict", "What limits the app", "", &[text_column(""), text_column("")], rows)
}

pub(super) fn gains(analysis: &CaptureAnalysis) -> Section {
    let rows = analysis.verdict.gains.iter().map(|gain| {
        row![format!("{} ({:.0}%)", Nanos(gain.at_most_ns), 100.0 * gain.at_most_share), gain.message]
    });
    let whole =
        analysis.frames.as_ref().map_or("the run".to_owned(), |frames| format!("a {}", frames.kind.noun()));
    let note = format!("Each gain is an estimate of the most that the change alone could take off {whole}.");
    let columns = [text_column("Gains at most"), text_column("Change")];
    Section::new("capture-gains", "What to change first", &note, &columns, rows.collect())
}

/// The rows that the headline gives to frames or steps.
pub(super) fn frame_figures(analysis: &CaptureAnalysis) -> Vec<Vec<String>> {
    let Some(frames) = &analysis.frames else { return Vec::new() };
    let noun = frames.kind.noun();
    vec![
        row![format!("Median {noun}"), Nanos(frames.median_ns), "measured"],
        row!["99th percentile", Nanos(frames.p99_ns), "measured"],
        row![format!("Worst of {} {noun}s", frames.count), Nanos(frames.worst_ns), "measured"],
        row![format!("Dispatches a {noun}"), frames.dispatches_per_frame, "measured"],
    ]
}

pub(super) fn slow_frames(analysis: &CaptureAnalysis) -> Option<Section> {
    let frames = analysis.frames.as_ref()?;
    let rows = frames.slow.iter().map(|slow| {
        let causes: Vec<&str> = slow.causes.iter().map(|cause| cause.message.as_str()).collect();
        row![slow.index + 1, Nanos(slow.start_ms * MS), Nanos(slow.duration_ns), causes.join(" ")]
    });
    let columns = [
        text_column("Number"),
        number_column("Began at", Measured),
        number_column("Took", Measured),
        text_column("What happened in it"),
    ];
    let title = format!("Slow {}s", frames.kind.noun());
    let note = format!("These took much longer than the median of {}.", Nanos(frames.median_ns));
    Some(Section::new("capture-slow-frames", &title, &note, &columns, rows.collect()))
}
