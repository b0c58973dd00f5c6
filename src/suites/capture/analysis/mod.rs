//! Where a running app's time and memory went.

mod advice;
mod kernels;
mod time;
mod timeline;

use serde::Serialize;

pub(crate) use advice::warnings;
pub(crate) use kernels::describe;
pub(crate) use time::{GpuTime, resolves};
pub(crate) use timeline::placed;

use crate::base::stats::ratio;
use crate::record::capture::{Capture, ResourceGroup, Tally};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CaptureAnalysis {
    /// The number of dispatches that were submitted.
    pub dispatch_count: u64,
    /// The GPU time of all timed passes together.
    pub gpu_time: Option<GpuTime>,
    /// The summed clock readings of the compute passes that mix pipelines.
    #[serde(skip)]
    pub unattributed_ns: f64,
    /// The app's kernels, with the costliest first.
    pub kernels: Vec<kernels::CapturedKernel>,
    /// Render passes, and compute passes that mix pipelines.
    pub passes: Vec<kernels::PassAnalysis>,
    pub timeline: timeline::Timeline,
    pub memory: MemoryUse,
    /// This is null except in the detailed mode.
    pub overhead: Option<Overhead>,
    pub advice: Vec<advice::CaptureAdvice>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct MemoryUse {
    /// The most memory that buffers and textures held at once.
    pub peak_bytes: u64,
    /// The memory still held at the end by buffers and textures that were never destroyed.
    pub live_bytes: u64,
    pub never_destroyed_count: u64,
    /// The resources grouped by label, with the highest peak first.
    pub by_label: Vec<ResourceGroup>,
}

/// The cost that the detailed mode added by timing each dispatch in a pass of its own.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Overhead {
    pub added_passes: u64,
    /// The GPU time in the gaps between the parts of split passes.
    pub gpu_time: Option<GpuTime>,
    /// The time in those gaps, divided by the time of the passes themselves.
    pub gpu_share: Option<f64>,
    pub host_ms: f64,
}

fn sum(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

impl MemoryUse {
    pub fn of(capture: &Capture) -> Self {
        let mut by_label = capture.resources.clone();
        by_label.sort_by_key(|group| std::cmp::Reverse(group.peak_bytes));
        Self {
            peak_bytes: capture.memory.iter().map(|point| point.peak_bytes).max().unwrap_or(0),
            live_bytes: sum(by_label.iter().map(|group| group.live_bytes)),
            never_destroyed_count: sum(by_label.iter().map(|group| group.live_count)),
            by_label,
        }
    }
}

impl CaptureAnalysis {
    pub fn of(capture: &Capture) -> Self {
        let tallies = capture
            .pipelines
            .iter()
            .map(|each| each.timed)
            .chain(capture.passes.iter().map(|each| each.timed));
        let all = Tally {
            passes: sum(tallies.clone().map(|tally| tally.passes)),
            launches: sum(tallies.clone().map(|tally| tally.launches)),
            total_ns: tallies.map(|tally| tally.total_ns).sum(),
            ..Tally::default()
        };
        let gpu_time = GpuTime::of(&all, capture.step_ns());
        let overhead = capture.detailed.then(|| {
            let (added_passes, total_ns) = (capture.splitting.added_passes, capture.splitting.gap_ns);
            let gaps = Tally { passes: added_passes, launches: added_passes, total_ns, ..Tally::default() };
            let gpu_time = gpu_time.and(GpuTime::of(&gaps, capture.step_ns()));
            let gpu_share = gpu_time.and_then(|time| time.total_ns).map(|ns| ratio(ns, all.total_ns));
            Overhead { added_passes, gpu_time, gpu_share, host_ms: capture.splitting.host_ms }
        });
        let mixed = capture.passes.iter().filter(|pass| !pass.render);
        let mut analysis = Self {
            dispatch_count: sum(capture.pipelines.iter().map(|pipeline| pipeline.launch_count)),
            gpu_time,
            unattributed_ns: mixed.map(|pass| pass.timed.total_ns).sum(),
            kernels: kernels::kernels(capture, all.total_ns),
            passes: kernels::passes(capture, all.total_ns),
            timeline: timeline::Timeline::of(capture, gpu_time),
            memory: MemoryUse::of(capture),
            overhead,
            advice: Vec::new(),
        };
        analysis.advice = advice::advice(&analysis);
        analysis
    }
}
