//! Gives advice on what to change in the app, and warnings about what the capture could not measure.

use serde::Serialize;

use super::CaptureAnalysis;
use super::time::GpuTime;
use crate::base::stats::ratio;
use crate::base::units::{Bytes, Nanos, Share, US};
use crate::record::Warning;
use crate::record::capture::{Activity, Capture, CapturedThreads};

/// An activity gets advice when it takes at least this share of the active time.
const DOMINANT: f64 = 0.25;
/// Any app needs a few readbacks to get its results, so fewer than this get no advice.
const MANY_READBACKS: u64 = 10;
const MANY_DISPATCHES: u64 = 100;
/// Encoding a dispatch and its bind group costs an app about this much.
const TINY_NS: f64 = 20.0 * US;
/// A pool holds a few spare resources, so only this many that were never destroyed suggest a leak.
const MANY_RESOURCES: u64 = 1000;
/// Growth of this many bytes a frame is over 200 MB an hour at 60 frames a second.
const LEAK_BYTES: f64 = 1024.0;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct CaptureAdvice {
    pub code: &'static str,
    pub message: String,
}

pub(crate) fn advice(analysis: &CaptureAnalysis) -> Vec<CaptureAdvice> {
    let mut all = Vec::new();
    let mut advise = |code, message| all.push(CaptureAdvice { code, message });
    let timeline = &analysis.timeline;
    let share = |kind| timeline.activity(kind).and_then(|each| each.share).unwrap_or(0.0);
    let totals = |kind| timeline.activity(kind).map_or((0, 0), |each| (each.count, each.bytes));

    let compiling = (share(Activity::Shader) + share(Activity::Pipeline) + share(Activity::Compile)).min(1.0);
    if compiling >= DOMINANT {
        let (compiling, (count, _)) = (Share(compiling), totals(Activity::Pipeline));
        advise(
            "compiling",
            format!(
                "Compiling took {compiling} of the active time (pipelines created: {count}). Create pipelines once, early and side by side, with createComputePipelineAsync. Pass sizes as uniforms, so that a new shape needs no new shader."
            ),
        );
    }
    if share(Activity::Upload) >= DOMINANT {
        let (uploading, (_, bytes)) = (Share(share(Activity::Upload)), totals(Activity::Upload));
        advise(
            "transfers",
            format!(
                "Uploading {} took {uploading} of the active time. Keep data on the GPU between steps, and send only what changed.",
                Bytes(bytes)
            ),
        );
    }
    // A readback also waits for the GPU work and compiling before it, so their time is not blamed on it.
    let untimed = analysis.gpu_time.is_none() && totals(Activity::Submit).0 > 0;
    let stalled = share(Activity::Readback) - share(Activity::Gpu) - share(Activity::Compile);
    let (readbacks, _) = totals(Activity::Readback);
    if stalled >= DOMINANT && readbacks >= MANY_READBACKS && !untimed {
        advise(
            "readbacks",
            format!(
                "For at least {} of the active time the GPU was idle while one of {readbacks} readbacks was pending. Read back less often, or submit the next step before awaiting the last.",
                Share(stalled)
            ),
        );
    }
    let times = (analysis.kernels.iter().map(|kernel| kernel.time))
        .chain(analysis.passes.iter().filter(|pass| !pass.render).map(|pass| pass.time));
    let tiny = times.flatten().filter(|time| time.at_most_ns < TINY_NS * time.launches as f64);
    let tiny = tiny.map(|time| time.launches).fold(0, u64::saturating_add);
    if tiny >= MANY_DISPATCHES && tiny >= analysis.dispatch_count / 2 {
        advise(
            "tiny-dispatches",
            format!(
                "{tiny} of {} dispatches averaged under {}, about what it costs to launch one. Fuse kernels, or give each dispatch more work.",
                analysis.dispatch_count,
                Nanos(TINY_NS)
            ),
        );
    }
    let mixed = ratio(analysis.unattributed_ns, GpuTime::reading(analysis.gpu_time));
    if mixed >= DOMINANT {
        advise(
            "mixed-passes",
            format!(
                "{} of the GPU's time is in passes that mix pipelines, and belongs to no one kernel. A pass in which the app writes its own timestamps cannot be split to time them.",
                Share(mixed)
            ),
        );
    }
    let memory = &analysis.memory;
    let growth = memory.growth_bytes_per_frame.filter(|&bytes| bytes >= LEAK_BYTES);
    if let Some((bytes, frames)) = growth.zip(analysis.frames.as_ref()) {
        let leak = memory.by_label.first().filter(|group| memory.leaked_bytes(group) > 0);
        let place = leak.map_or_else(String::new, |group| {
            let kind = if group.texture { "textures" } else { "buffers" };
            match group.label.as_str() {
                "" => format!(", most of all in {kind} with no label"),
                label => format!(", most of all in {kind} labelled {label}"),
            }
        });
        advise(
            "never-destroyed",
            format!(
                "Memory grows by {} a {}{place}. If that is a leak, reuse them or call destroy(): the garbage collector frees GPU memory late.",
                Bytes(bytes as u64),
                frames.kind.noun()
            ),
        );
    } else if memory.never_destroyed_count >= MANY_RESOURCES {
        advise(
            "never-destroyed",
            format!(
                "{} buffers and textures ({}) were never destroyed. Reuse them, or call destroy(): the garbage collector frees GPU memory late.",
                memory.never_destroyed_count,
                Bytes(memory.live_bytes)
            ),
        );
    }
    all
}

pub(crate) fn warnings(capture: &Capture, analysis: &CaptureAnalysis) -> Vec<Warning> {
    let mut all = Vec::new();
    let mut warn = |code: &str, message| all.push(Warning { code: code.to_owned(), message, derived: true });
    let CapturedThreads { joined, left_out, unreached_workers } = capture.threads;
    if unreached_workers > 0 {
        warn(
            "workers-not-captured",
            format!(
                "The app's workers ({unreached_workers}) were not captured, because this browser gives no way into a worker before its script runs. Capture in Chromium, or call startCapture in the worker."
            ),
        );
    }
    if left_out > 0 {
        warn(
            "threads-left-out",
            format!(
                "Frames or workers that used WebGPU are left out ({left_out}), because they ended or stopped answering before the capture ended. End it sooner, with --seconds or --frames."
            ),
        );
    }
    if joined > 1 {
        warn(
            "several-threads",
            format!(
                "{joined} frames or workers used WebGPU. Kernels, passes and memory cover them all. Frames and the verdict are those of the one that repeats the most GPU work."
            ),
        );
    }
    if capture.devices.is_empty() && unreached_workers == 0 && left_out == 0 {
        let hint = match analysis.problems.is_empty() {
            true => {
                "If it waits for a press, use --click. From code, start the capture before the app calls requestDevice, on the thread that calls it."
            }
            false => "Its own problems may say why.",
        };
        warn("no-device", format!("The app created no device during the capture. {hint}"));
    }
    if capture.devices.iter().any(|device| !device.timestamps) {
        warn(
            "no-timestamps",
            "A device has no timestamp-query feature, so its work is counted and not timed.".to_owned(),
        );
    }
    for reason in capture.devices.iter().filter_map(|device| device.lost.as_ref()) {
        warn(
            "device-lost",
            format!(
                "A device was lost during the capture: {}. Its last passes have no times.",
                reason.trim_end_matches('.')
            ),
        );
    }
    let unresolved =
        analysis.kernels.iter().filter(|each| each.time.is_some_and(|time| time.total_ns.is_none()));
    if let count @ 1.. = unresolved.count() {
        warn(
            "coarse-clock",
            format!(
                "The GPU's clock moves in steps of {}, too coarse for {count} of the kernels, which have only an upper bound. Capture more launches, or use `ridgepoint capture`, whose browser does not round.",
                Nanos(capture.step_ns())
            ),
        );
    }
    let dropped = capture.dropped;
    let losses = [
        (dropped.events, "later events of the timeline"),
        (dropped.launches, "launches' sizes and values"),
        (dropped.sources, "shader sources"),
        (dropped.labels, "labels"),
        (dropped.untimed_passes, "passes' times, which were not taken or did not come back"),
        (dropped.rejected_passes, "passes' times, which were impossible, as after a refused submit"),
        (dropped.calls, "calls that the recorder could not follow"),
    ];
    let listed: Vec<String> = losses
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    if !listed.is_empty() {
        warn(
            "dropped",
            format!(
                "The capture dropped {}. Launch counts and memory totals cover the whole run.",
                listed.join("; ")
            ),
        );
    }
    all
}
