//! Lists the distinct dispatches of one kernel, and scales their times from the launches that were timed.

use std::collections::BTreeMap;

use serde::Serialize;

use super::sum;
use super::time::{GpuTime, mean_ns, total};
use crate::base::stats::ratio;
use crate::record::capture::{Capture, CapturedDispatch, CapturedPipeline};

/// Dispatches of one size are one row when this many of their sets of values do not recur from frame to frame.
const PASSING_VALUE_SETS: usize = 4;
/// They are also one row when there are more sets than this, since nobody reads so many one by one.
const MOST_VALUE_SETS: usize = 16;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct DispatchAnalysis {
    /// The dispatch's index in `capture.dispatches`. Pass it to `exportDispatch`.
    pub id: usize,
    /// This is null for an indirect dispatch whose counts were not read.
    pub workgroups: Option<[u32; 3]>,
    /// The number of different uniform values that the row stands for. `id` is the costliest of them.
    pub value_sets: usize,
    pub launch_count: u64,
    pub time: Option<GpuTime>,
    /// Whether the capture kept the source and the values that exporting the dispatch needs.
    pub exportable: bool,
}

/// A dispatch with its index in `capture.dispatches`.
pub(super) type Indexed<'a> = (usize, &'a CapturedDispatch);

/// The time to expect of a pipeline's launches in the passes that were left whole. Each dispatch is scaled from
/// its own sample, because the early launches, which are all timed, may be of another size than the later ones.
pub(super) fn expected_ns(pipeline: &CapturedPipeline, dispatches: &[Indexed]) -> f64 {
    let sampled = dispatches.iter().map(|(_, each)| each).filter(|each| each.timed.launches > 0);
    let launches = sum(sampled.clone().map(|each| each.unsplit_launches));
    let sampled_ns = sampled.map(|each| each.unsplit_launches as f64 * mean_ns(&each.timed)).sum();
    let each_ns = if launches > 0 { ratio(sampled_ns, launches as f64) } else { mean_ns(&pipeline.timed) };
    each_ns * pipeline.unsplit_launches as f64
}

/// Makes the rows of one kernel. `scale` turns an expected time into its part of the measured one.
pub(super) fn rows(capture: &Capture, dispatches: &[Indexed], scale: f64) -> Vec<DispatchAnalysis> {
    let mut by_size: BTreeMap<_, Vec<Indexed>> = BTreeMap::new();
    for &(id, each) in dispatches {
        let bindings: Vec<_> = each
            .bindings
            .iter()
            .map(|one| (one.group, one.binding, one.bytes, &one.size, &one.format))
            .collect();
        let workgroups = (!each.indirect).then_some(each.workgroups);
        by_size.entry((workgroups, bindings)).or_default().push((id, each));
    }
    let frames = capture.frames.as_ref().map_or(0, |frames| frames.count);
    let mut rows = Vec::new();
    for sets in by_size.values() {
        let passing = sets.iter().filter(|(_, each)| each.launch_count <= (frames / 2).max(1)).count();
        let merged = passing >= PASSING_VALUE_SETS || sets.len() > MOST_VALUE_SETS;
        rows.extend(
            sets.chunks(if merged { sets.len() } else { 1 }).filter_map(|sets| row(capture, sets, scale)),
        );
    }
    rows.sort_by_key(|row| row.id);
    rows
}

fn row(capture: &Capture, sets: &[Indexed], scale: f64) -> Option<DispatchAnalysis> {
    let all = || sets.iter().map(|(_, each)| each);
    let &(id, costliest) = sets.iter().rev().max_by(|(_, a), (_, b)| {
        a.values_read.cmp(&b.values_read).then(a.timed.total_ns.total_cmp(&b.timed.total_ns))
    })?;
    let unsplit_ns: f64 = all().map(|each| each.unsplit_launches as f64 * mean_ns(&each.timed)).sum();
    let time = GpuTime::of(&total(all().map(|each| each.timed)), capture.step_ns());
    Some(DispatchAnalysis {
        id,
        workgroups: (costliest.values_read || !costliest.indirect).then_some(costliest.workgroups),
        value_sets: sets.len(),
        launch_count: sum(all().map(|each| each.launch_count)),
        time: time
            .map(|time| time.extended(sum(all().map(|each| each.unsplit_launches)), unsplit_ns * scale)),
        exportable: costliest.values_read && capture.pipelines[costliest.pipeline].source.is_some(),
    })
}
