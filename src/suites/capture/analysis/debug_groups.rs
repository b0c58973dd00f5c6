//! Adds up GPU time by the debug groups that the app opens.

use std::collections::BTreeMap;

use serde::Serialize;

use super::sum;
use super::time::{GpuTime, mean_ns};
use crate::base::stats::ratio;
use crate::record::capture::{Capture, Tally};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct DebugGroupTime {
    /// The labels of the groups around this one, and then its own, joined by ` / `.
    pub label: String,
    /// The number of groups around this one.
    pub depth: usize,
    /// The number of dispatches and render passes in the group and in those inside it.
    pub launch_count: u64,
    pub time: Option<GpuTime>,
    /// The group's share of all GPU time.
    pub share: Option<f64>,
}

#[derive(Default)]
struct Totals {
    launch_count: u64,
    timed: Tally,
    unsplit_launches: u64,
    unsplit_ns: f64,
}

/// Lists the groups, with the costliest first. A group's time includes that of the groups inside it.
pub(super) fn debug_groups(capture: &Capture, gpu_ns: f64) -> Vec<DebugGroupTime> {
    let groups = &capture.debug_groups;
    let expected: Vec<f64> =
        groups.iter().map(|group| group.unsplit_launches as f64 * mean_ns(&group.timed)).collect();
    let scale = ratio(capture.sampling.mixed_groups_ns, expected.iter().sum());
    let mut totals: BTreeMap<&[String], Totals> = BTreeMap::new();
    for (group, expected_ns) in groups.iter().zip(expected) {
        for length in 1..=group.path.len() {
            let total = totals.entry(&group.path[..length]).or_default();
            total.launch_count = sum([total.launch_count, group.launch_count]);
            total.timed = super::time::total([total.timed, group.timed].into_iter());
            total.unsplit_launches = sum([total.unsplit_launches, group.unsplit_launches]);
            total.unsplit_ns += expected_ns * scale;
        }
    }
    let row = |(path, total): (&[String], Totals)| {
        let time = GpuTime::of(&total.timed, capture.step_ns());
        let time = time.map(|time| time.extended(total.unsplit_launches, total.unsplit_ns));
        let share = time.and_then(|time| time.total_ns).map(|ns| ratio(ns, gpu_ns));
        let (label, depth) = (path.join(" / "), path.len() - 1);
        DebugGroupTime { label, depth, launch_count: total.launch_count, time, share }
    };
    let mut rows: Vec<_> = totals.into_iter().map(row).filter(|row| row.launch_count > 0).collect();
    rows.sort_by(|a, b| GpuTime::reading(b.time).total_cmp(&GpuTime::reading(a.time)));
    rows
}
