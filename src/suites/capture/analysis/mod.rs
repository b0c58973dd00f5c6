//! Where a running app's time and memory went.

mod advice;
mod debug_groups;
mod dispatches;
mod frames;
mod kernels;
mod memory;
mod time;
mod timeline;
mod verdict;

use serde::Serialize;

pub(crate) use advice::warnings;
pub(crate) use dispatches::DispatchAnalysis;
pub(crate) use kernels::describe;
pub(crate) use memory::MemoryUse;
pub(crate) use time::{GpuTime, resolves};
pub(crate) use timeline::placed;
pub(crate) use verdict::AppLimit;

use crate::base::stats::ratio;
use crate::record::capture::{AppProblem, Capture, Tally};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CaptureAnalysis {
    /// The app's own errors.
    pub problems: Vec<AppProblem>,
    /// What limits the app, and what to change first.
    pub verdict: verdict::AppVerdict,
    /// This is null if the app repeats nothing.
    pub frames: Option<frames::FrameAnalysis>,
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
    /// GPU time by debug group, with the costliest first.
    pub debug_groups: Vec<debug_groups::DebugGroupTime>,
    pub timeline: timeline::Timeline,
    pub memory: MemoryUse,
    /// This is null except in the detailed mode.
    pub overhead: Option<Overhead>,
    pub advice: Vec<advice::CaptureAdvice>,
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

fn sum(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}

/// Lists what the recorder and the driver saw go wrong, and then the devices that were lost.
fn problems(capture: &Capture) -> Vec<AppProblem> {
    let mut all = capture.problems.clone();
    for reason in capture.devices.iter().filter_map(|device| device.lost.as_ref()) {
        match all.iter_mut().find(|each| each.code == "device-lost" && each.message == *reason) {
            Some(known) => known.count = known.count.saturating_add(1),
            None => {
                all.push(AppProblem { code: "device-lost".to_owned(), message: reason.clone(), count: 1 })
            }
        }
    }
    all
}

impl CaptureAnalysis {
    pub fn of(capture: &Capture) -> Self {
        let tallies = capture
            .pipelines
            .iter()
            .map(|each| each.timed)
            .chain(capture.passes.iter().map(|each| each.timed));
        let all = time::total(tallies.chain([capture.sampling.mixed_pipelines]));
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
            problems: problems(capture),
            verdict: verdict::AppVerdict::default(),
            frames: frames::FrameAnalysis::of(capture),
            debug_groups: debug_groups::debug_groups(capture, all.total_ns),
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
        super::replay::add_to(&mut analysis, capture);
        analysis.verdict = verdict::AppVerdict::of(capture, &analysis);
        analysis.advice = advice::advice(&analysis);
        analysis
    }
}
