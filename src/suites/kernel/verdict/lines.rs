//! What each source line costs, and the faults that the counts show on it.

use serde::Serialize;

use super::limit::{bank_conflict_factor, sectors_a_request};
use super::resources::{self, ResourceTimes};
use super::{Advice, Limit};
use crate::base::stats::ratio;
use crate::base::units::{Figure, Share};
use crate::record::counts::{CountedWork, Counts, LineCounts};

/// Workgroup memory has bank conflicts when it takes this many times the passes that it needs.
pub(super) const CONFLICTED: f64 = 1.9;
/// A line diverges when no more of a group's lanes than this take part in it.
const DIVERGED: f64 = 0.6;
/// A line that needs less than this share of what the busiest part of the device needs is not worth changing.
const WORTH_CHANGING: f64 = 0.1;
/// Advice of one kind is given for this many lines. The counts hold the rest.
const MOST_LINES_A_KIND: usize = 5;

/// One source line's share of a kernel's work. The shares are derived from its counts.
///
/// ```
/// fn show_lines(verdict: &ridgepoint::Verdict) {
///     for line in &verdict.lines {
///         println!("{}: {:.0}% of the traffic", line.line, 100.0 * line.traffic_share);
///     }
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LineShare {
    /// The field of the spec that holds the shader: `source`, or one such as `dispatches[1].source`.
    pub source: String,
    /// The line's number, counted from 1.
    pub line: u32,
    /// The line's text, which is cut short if it is long.
    pub text: String,
    /// Its share of the bytes that storage buffers, textures and workgroup memory served, from 0 to 1.
    pub traffic_share: f64,
    /// Its share of the time that all arithmetic needs, from 0 to 1.
    pub arithmetic_share: f64,
    /// Its share of the time that all lines need, each of the part of the device that it needs most. It is estimated.
    pub cost_share: f64,
}

/// A line in a sentence. Its shader is named only where the kernel has several.
pub(super) fn name(line: &LineCounts, counts: &Counts) -> String {
    match counts.lines.iter().all(|other| other.source == line.source) {
        true => format!("line {}", line.line),
        false => format!("line {} of `{}`", line.line, line.source),
    }
}

fn busiest_part_ns(times: &ResourceTimes, line: &CountedWork) -> f64 {
    resources::PARTS.map(|part| times.line_ns(part, line)).into_iter().fold(0.0, f64::max)
}

pub(super) fn shares(times: &ResourceTimes) -> Vec<LineShare> {
    let lines = &times.counts.lines;
    let amounts = |line: &LineCounts| {
        [
            resources::traffic_bytes(&line.work),
            times.arithmetic_ns(&line.work),
            busiest_part_ns(times, &line.work),
        ]
    };
    let totals: [f64; 3] = std::array::from_fn(|kind| lines.iter().map(|line| amounts(line)[kind]).sum());
    let share = |line: &LineCounts| {
        let [traffic_share, arithmetic_share, cost_share] =
            std::array::from_fn(|kind| ratio(amounts(line)[kind], totals[kind]));
        LineShare {
            source: line.source.clone(),
            line: line.line,
            text: line.text.clone(),
            traffic_share,
            arithmetic_share,
            cost_share,
        }
    };
    lines.iter().map(share).collect()
}

/// Advice on the lines that `weight` gives most, leaving out those that it gives nothing.
fn on_worst_lines(
    counts: &Counts,
    code: &'static str,
    weight: impl Fn(&CountedWork) -> f64,
    message: impl Fn(&CountedWork, &str) -> String,
) -> Vec<Advice> {
    let mut lines: Vec<_> = counts.lines.iter().filter(|line| weight(&line.work) > 0.0).collect();
    lines.sort_by(|a, b| weight(&b.work).total_cmp(&weight(&a.work)));
    let advise = |line: &LineCounts| Advice {
        source: Some(line.source.clone()),
        line: Some(line.line),
        ..Advice::new(code, message(&line.work, &name(line, counts)))
    };
    lines.into_iter().take(MOST_LINES_A_KIND).map(advise).collect()
}

/// The races and the accesses out of bounds, which make a kernel's output wrong on some device.
pub(crate) fn faults(counts: &Counts) -> Vec<Advice> {
    let about = if counts.sampled_share < 1.0 { "about " } else { "" };
    let races = on_worst_lines(
        counts,
        "race",
        |line| line.races,
        |line, place| {
            format!(
                "On {place}, {about}{} words of workgroup memory are written by one invocation and touched by another, with no barrier between. Put a `workgroupBarrier()` between the write and the other access, or use atomics.",
                line.races
            )
        },
    );
    let out_of_bounds = on_worst_lines(
        counts,
        "out-of-bounds",
        |line| line.out_of_bounds,
        |line, place| {
            let times = match line.out_of_bounds {
                1.0 => "once".to_owned(),
                count => format!("{count} times"),
            };
            format!(
                "On {place}, a launch goes past the end of an array {times}. WebGPU clamps or drops such an access in silence, so the result can differ between devices. Guard the index, or check the sizes of its buffers."
            )
        },
    );
    [races, out_of_bounds].concat()
}

/// Advice on the lines that waste a noticeable part of what the kernel needs.
pub(super) fn waste(times: &ResourceTimes) -> Vec<Advice> {
    let most_ns = resources::PARTS.map(|part| times.launch_ns(part)).into_iter().fold(0.0, f64::max);
    let noticeable = |part, applies: fn(&CountedWork) -> bool| {
        move |line: &CountedWork| {
            let need_ns = times.line_ns(part, line);
            if applies(line) && need_ns >= WORTH_CHANGING * most_ns { need_ns } else { 0.0 }
        }
    };
    let scattered = on_worst_lines(
        times.counts,
        "scattered-access",
        noticeable(Limit::ScatteredAccess, resources::is_scattered),
        |line, place| {
            format!(
                "On {place}, a group touches {}, and uses {} of the bytes in the line's sectors. Have neighbouring invocations touch neighbouring elements, if need be by way of workgroup memory.",
                sectors_a_request(line),
                Share(ratio(resources::asked_bytes(line), resources::sector_bytes(line)))
            )
        },
    );
    let conflicts = on_worst_lines(
        times.counts,
        "bank-conflicts",
        noticeable(Limit::WorkgroupMemory, |line| bank_conflict_factor(line) >= CONFLICTED),
        |line, place| {
            format!(
                "On {place}, workgroup memory takes {} times the passes that it needs, because invocations meet in its 32 banks. Pad each row by one element, or have neighbouring invocations touch neighbouring words.",
                Figure(bank_conflict_factor(line))
            )
        },
    );
    let divergence = on_worst_lines(
        times.counts,
        "divergence",
        noticeable(Limit::Compute, |line| line.active_lane_share > 0.0 && line.active_lane_share <= DIVERGED),
        |line, place| {
            format!(
                "On {place}, only {} of a group's invocations take part, and the others wait. Give neighbouring invocations work that takes the same branches and the same number of steps.",
                Share(line.active_lane_share)
            )
        },
    );
    [scattered, conflicts, divergence].concat()
}
