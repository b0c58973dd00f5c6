//! Breaks GPU time down by pipeline and by distinct dispatch, and lists the passes that belong to no one
//! pipeline.

use std::collections::BTreeMap;

use serde::Serialize;

use super::dispatches::{self, DispatchAnalysis};
use super::time::{GpuTime, resolves};
use crate::base::stats::ratio;
use crate::record::capture::{Capture, CapturedPipeline, PassNaming};
use crate::roofline::KernelStats;
use crate::roofline::metrics::duration;
use crate::suites::capture::replay::KernelReplay;
use crate::wgsl::outline::{Outline, outlines};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CapturedKernel {
    /// The pipeline's label or, if it has none, its entry point and a hash of its source.
    pub label: String,
    /// The number of dispatches that were submitted, whether or not they were timed.
    pub launch_count: u64,
    /// This is null when the pipeline was never alone in a timed pass. It says if it is scaled from a sample.
    pub time: Option<GpuTime>,
    /// The kernel's share of all GPU time.
    pub share: Option<f64>,
    /// Statistics of the timed launches, under a name that no other kernel has. A figure that is not known is
    /// 0.
    pub stats: KernelStats,
    /// The kernel's distinct dispatches, with the costliest first.
    pub dispatches: Vec<DispatchAnalysis>,
    /// Its costliest dispatch, run again alone on the app's own data.
    pub replay: Option<KernelReplay>,
    /// Why `replay` is null, if it is.
    pub not_replayed: Option<String>,
    /// Whether a replay was tried, and gave nothing.
    #[serde(skip)]
    pub replay_failed: bool,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct PassAnalysis {
    pub label: String,
    /// True for a render pass, and false for a compute pass that mixes pipelines.
    pub render: bool,
    /// Where `label` comes from, or null if it is the pass's own.
    pub named_by: Option<PassNaming>,
    pub count: u64,
    /// The mean number of draws in one of these render passes.
    pub draws_per_pass: Option<f64>,
    /// The width and height of their largest target.
    pub target: Option<[u32; 2]>,
    pub time: Option<GpuTime>,
    pub share: Option<f64>,
}

/// Returns six hex digits of the FNV-1a hash, which is the same in every release and on every machine.
fn hash(source: &str) -> String {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{:06x}", source.bytes().fold(0x811c_9dc5, step) >> 8)
}

/// A pipeline's names, and the outline of its shader.
pub(crate) struct PipelineDescription {
    pub label: String,
    /// The label, made unique by adding the shader's label, the shader's hash or a number.
    pub unique: String,
    pub outline: Outline,
}

pub(crate) fn describe(capture: &Capture) -> Vec<PipelineDescription> {
    let mut users = vec![Vec::new(); capture.sources.len()];
    for pipeline in &capture.pipelines {
        if let Some(source) = pipeline.source {
            users[source].push((pipeline.entry.as_deref(), &pipeline.constants));
        }
    }
    // Each source is parsed once, and yields the outlines of its pipelines in their order.
    let read = |(source, stages): (&String, Vec<_>)| outlines(source, stages.into_iter()).into_iter();
    let mut outlines: Vec<_> = capture.sources.iter().zip(users).map(read).collect();
    let hashes: Vec<String> = capture.sources.iter().map(|source| hash(source)).collect();
    let mut uses: BTreeMap<&str, usize> = BTreeMap::new();
    for pipeline in &capture.pipelines {
        *uses.entry(&pipeline.label).or_default() += 1;
    }
    let mut seen: BTreeMap<String, usize> = BTreeMap::new();
    let name = |pipeline: &CapturedPipeline| {
        let outline = pipeline.source.and_then(|source| outlines[source].next()).unwrap_or_default();
        let entry = pipeline.entry.as_ref().unwrap_or(&outline.entry);
        let label = match (pipeline.label.as_str(), pipeline.source) {
            ("", Some(source)) => format!("{entry}#{}", hashes[source]),
            ("", None) => format!("{entry}#unknown"),
            (label, _) => label.to_owned(),
        };
        let fuller = match (pipeline.label.as_str(), pipeline.source) {
            ("", _) => format!("{label} {}", pipeline.shader_label).trim_end().to_owned(),
            (given, Some(source)) if uses[given] > 1 => format!("{label}#{}", hashes[source]),
            _ => label.clone(),
        };
        let count = *seen.entry(fuller.clone()).and_modify(|count| *count += 1).or_insert(1);
        let unique = if count == 1 { fuller } else { format!("{fuller} ({count})") };
        PipelineDescription { label, unique, outline }
    };
    capture.pipelines.iter().map(name).collect()
}

fn share(time: Option<GpuTime>, gpu_ns: f64) -> Option<f64> {
    Some(ratio(time?.total_ns?, gpu_ns))
}

/// Sorts by time, with the longest first. Equal times are sorted by their number of launches.
fn rank<T>(items: &mut [T], cost: impl Fn(&T) -> (Option<GpuTime>, u64)) {
    items.sort_by(|a, b| {
        let ((a_time, a_count), (b_time, b_count)) = (cost(a), cost(b));
        GpuTime::reading(b_time).total_cmp(&GpuTime::reading(a_time)).then(b_count.cmp(&a_count))
    });
}

pub(crate) fn kernels(capture: &Capture, gpu_ns: f64) -> Vec<CapturedKernel> {
    let step_ns = capture.step_ns();
    let names = describe(capture);
    let mut by_pipeline = vec![Vec::new(); capture.pipelines.len()];
    for (id, dispatch) in capture.dispatches.iter().enumerate().filter(|(_, each)| each.launch_count > 0) {
        by_pipeline[dispatch.pipeline].push((id, dispatch));
    }
    // The passes that were left whole were timed too, and the sample says only how to divide that time. So
    // neither the cost of the added passes nor a change in the GPU's speed is scaled up.
    let all = || capture.pipelines.iter().zip(&by_pipeline);
    let expected_ns = all().map(|(pipeline, own)| dispatches::expected_ns(pipeline, own)).sum();
    let unsampled =
        capture.pipelines.iter().any(|each| each.unsplit_launches > 0 && each.timed.launches == 0);
    let scale = ratio(capture.sampling.mixed_pipelines.total_ns, expected_ns);
    // A kernel that is missing from the sample owns a part of that time, which the others must not be given.
    let scale = if unsampled { scale.min(1.0) } else { scale };
    let launched = all().zip(names).filter(|((each, _), _)| each.launch_count > 0);
    let mut kernels: Vec<CapturedKernel> = launched
        .map(|((pipeline, own), names)| {
            let own_scale = if pipeline.unsplit_launches > 0 { scale } else { 1.0 };
            let mut dispatches = dispatches::rows(capture, own, own_scale);
            rank(&mut dispatches, |each| (each.time, each.launch_count));
            let (tally, time) = (&pipeline.timed, GpuTime::of(&pipeline.timed, step_ns));
            let total_ns = time.and_then(|time| time.total_ns).unwrap_or(0.0);
            let extreme = |ns: f64| duration(if resolves(tally.least_ns, step_ns) { ns } else { 0.0 });
            let volume = |sides: [u32; 3]| sides.map(u64::from).into_iter().fold(1, u64::saturating_mul);
            let workgroups =
                dispatches.iter().filter_map(|each| each.workgroups).map(volume).max().unwrap_or(0);
            let stats = KernelStats {
                name: names.unique,
                launch_count: tally.launches,
                total_time: duration(total_ns),
                average_time: duration(ratio(total_ns, tally.launches as f64)),
                least_time: extreme(tally.least_ns),
                greatest_time: extreme(tally.greatest_ns),
                workgroups,
                invocations: workgroups.saturating_mul(names.outline.workgroup_size),
                workgroup_memory_bytes: names.outline.workgroup_memory,
                ..KernelStats::default()
            };
            let unsplit_ns = scale * dispatches::expected_ns(pipeline, own);
            let time = time.map(|time| time.extended(pipeline.unsplit_launches, unsplit_ns));
            let (label, launch_count) = (names.label, pipeline.launch_count);
            CapturedKernel {
                label,
                launch_count,
                time,
                share: share(time, gpu_ns),
                stats,
                dispatches,
                replay: None,
                not_replayed: None,
                replay_failed: false,
            }
        })
        .collect();
    rank(&mut kernels, |each| (each.time, each.launch_count));
    kernels
}

pub(crate) fn passes(capture: &Capture, gpu_ns: f64) -> Vec<PassAnalysis> {
    let step_ns = capture.step_ns();
    let mut passes: Vec<PassAnalysis> = (capture.passes.iter())
        .map(|pass| {
            let (label, time) = (pass.label.clone(), GpuTime::of(&pass.timed, step_ns));
            PassAnalysis {
                label,
                render: pass.render,
                named_by: pass.named_by,
                target: pass.target,
                draws_per_pass: pass.draws.map(|draws| ratio(draws as f64, pass.count as f64)),
                count: pass.count,
                time,
                share: share(time, gpu_ns),
            }
        })
        .collect();
    rank(&mut passes, |each| (each.time, each.count));
    passes
}
