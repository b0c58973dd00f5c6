//! Decides what limits an app, and which changes would gain most.

use serde::Serialize;

use super::CaptureAnalysis;
use super::frames::{ENOUGH_FRAMES, FrameAnalysis};
use super::time::GpuTime;
use crate::base::stats::ratio;
use crate::base::units::{Bytes, MS, Nanos, Share};
use crate::record::capture::{Activity, Capture, Tally};
use crate::record::frames::FrameKind;

/// Something that fills this share of a frame limits it, whatever else goes on.
const SATURATED: f64 = 0.8;
/// Below saturation, something must fill at least this share of a frame to be called its limit.
const MAJORITY: f64 = 0.5;
/// An app that idles for more than this share of a step is paced by something other than the GPU.
const LITTLE_IDLE: f64 = 0.25;
/// An app keeps up with the display while its median frame is within this multiple of a refresh.
const KEEPING_UP: f64 = 1.2;
/// Displays refresh at 48 Hz or more. Longer gaps show only that the app never kept up.
const SLOWEST_REFRESH_MS: f64 = 21.0;
/// The GPU's time in a frame is known when this share of the passes was timed.
const ENOUGH_TIMED: f64 = 0.9;
/// It is not known when the clock's rounding leaves it uncertain by more than this share of the frame.
const MOST_ROUNDING: f64 = 0.1;
/// A change that gains less than this share of a frame is not worth listing.
const LEAST_GAIN: f64 = 0.05;
/// A reader acts on the first few changes, and the tables hold the rest.
const MOST_GAINS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AppLimit {
    Gpu,
    Host,
    Waits,
    Display,
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct AppVerdict {
    pub limit: AppLimit,
    pub summary: String,
    /// The figures behind the verdict. This is null if the app repeats nothing.
    pub frame: Option<FrameBudget>,
    /// The changes that would gain most, with the largest first.
    pub gains: Vec<Gain>,
}

/// Where the time of a usual frame goes. The GPU works during the other parts, so they can add up to more.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct FrameBudget {
    pub duration_ns: f64,
    /// This is null when too few passes were timed, or the clock is too coarse.
    pub gpu_ns: Option<f64>,
    pub script_ns: f64,
    /// The time spent waiting for the GPU to answer, beyond the time that its passes took.
    pub stalled_ns: f64,
    /// The time in which the thread neither ran nor waited for the GPU.
    pub idle_ns: f64,
    /// The time between two refreshes of the display, where the app draws and it could be measured.
    pub refresh_ns: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Gain {
    /// One of `kernel`, `pass`, `script`, `uploads`, `waits`, `idle`, `compiling` and `slow-frames`.
    pub code: &'static str,
    pub message: String,
    /// The most that the change could take off a frame or, where there are none, off the whole run.
    pub at_most_ns: f64,
    /// The same, as a share of the frame or the run.
    pub at_most_share: f64,
}

/// A busy page skips refreshes and a browser may deliver one late, so a low quantile of the gaps is taken.
fn refresh_ns(capture: &Capture) -> Option<f64> {
    let frames = capture.frames.as_ref().filter(|frames| frames.kind == FrameKind::Animation)?;
    let mut gaps = frames.refresh_gaps_ms.clone();
    gaps.sort_unstable_by(f64::total_cmp);
    gaps.get(gaps.len() / 10).filter(|&&ms| ms > 0.0 && ms <= SLOWEST_REFRESH_MS).map(|ms| ms * MS)
}

impl FrameBudget {
    fn of(capture: &Capture, frames: &FrameAnalysis) -> Self {
        let usual = &frames.usual;
        let count = usual.count as f64;
        let passes = (usual.timed_passes * count).round() as u64;
        let readings = Tally { passes, total_ns: usual.gpu_ms * count * MS, ..Tally::default() };
        let known = GpuTime::of(&readings, capture.step_ns()).is_some_and(|time| {
            usual.timed_passes >= ENOUGH_TIMED * usual.passes
                && time.uncertainty_ns <= MOST_ROUNDING * usual.duration_ms * count * MS
        });
        Self {
            duration_ns: usual.duration_ms * MS,
            gpu_ns: known.then_some(usual.gpu_ms * MS),
            script_ns: usual.script_ms * MS,
            stalled_ns: ((usual.wait_ms - usual.gpu_ms).max(0.0) * MS).round(),
            idle_ns: ((usual.duration_ms - usual.script_ms - usual.wait_ms).max(0.0) * MS).round(),
            refresh_ns: refresh_ns(capture),
        }
    }

    /// Returns the limit or, where the figures do not decide, a sentence on what is not known.
    fn limit(&self, frames: &FrameAnalysis) -> Result<AppLimit, &'static str> {
        let share = |ns: f64| ratio(ns, self.duration_ns);
        let [script, stalled, idle] = [self.script_ns, self.stalled_ns, self.idle_ns].map(share);
        let gpu = self.gpu_ns.map(share);
        if frames.usual.count + frames.slow.len() < ENOUGH_FRAMES {
            return Err("The app repeated its work too few times to tell. Capture it for longer.");
        }
        if gpu.is_some_and(|gpu| gpu >= SATURATED && gpu >= script) {
            return Ok(AppLimit::Gpu);
        }
        if script >= SATURATED {
            return Ok(AppLimit::Host);
        }
        if self.refresh_ns.is_some_and(|ns| frames.median_ns <= KEEPING_UP * ns) {
            return Ok(AppLimit::Display);
        }
        let Some(gpu) = gpu else {
            return Err(
                "Too little of the GPU's work was timed, so its work cannot be told from the waits for it.",
            );
        };
        if frames.kind == FrameKind::Animation {
            // A frame that misses a refresh idles until the next, so idle time is no evidence here.
            let parts = [(gpu, AppLimit::Gpu), (script, AppLimit::Host), (stalled, AppLimit::Waits)];
            let largest = parts.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
            return largest.filter(|(share, _)| *share >= MAJORITY).map(|(_, limit)| limit).ok_or(
                "Nothing that was measured fills the frame. The app may skip refreshes on purpose, or the browser's compositing or another program may hold it up.",
            );
        }
        if gpu >= MAJORITY && gpu >= script && idle <= LITTLE_IDLE {
            return Ok(AppLimit::Gpu);
        }
        if idle >= MAJORITY || (gpu >= MAJORITY && gpu >= script) {
            return Err(
                "The thread idles between steps, for a timer, a message or the network, and the capture cannot see which.",
            );
        }
        Ok(if stalled > script + idle { AppLimit::Waits } else { AppLimit::Host })
    }

    fn sentence(&self, noun: &str) -> String {
        let part = |ns: f64| format!("{} ({:.0}%)", Nanos(ns), 100.0 * ratio(ns, self.duration_ns));
        let (duration, script, idle) = (Nanos(self.duration_ns), part(self.script_ns), part(self.idle_ns));
        let stalled = part(self.stalled_ns);
        let Some(gpu_ns) = self.gpu_ns else {
            return format!(
                "In a usual {noun} of {duration}, scripts run for {script}, the app waits for the GPU for {stalled}, and its thread idles for {idle}."
            );
        };
        format!(
            "In a usual {noun} of {duration}, the GPU works for {} and is idle for {}. Scripts run for {script}, waits outlast the GPU's work by {stalled}, and the thread has nothing to do for {idle}.",
            part(gpu_ns),
            part((self.duration_ns - gpu_ns).max(0.0)),
        )
    }
}

/// A change, and the most that it could gain.
type Candidate = (&'static str, f64, String);

/// The kernels and passes, each with its part of `gpu_ns`.
fn gpu_candidates(analysis: &CaptureAnalysis, gpu_ns: f64) -> Vec<Candidate> {
    let kernels = analysis.kernels.iter().map(|each| ("kernel", &each.stats.name, each.share));
    let passes = analysis.passes.iter().map(|each| ("pass", &each.label, each.share));
    let candidate = |(code, name, share): (&'static str, &String, Option<f64>)| {
        let name = if name.is_empty() { "with no label" } else { name };
        let message = format!("Speed up the {code} {name}, which takes {} of the GPU's time.", Share(share?));
        Some((code, share? * gpu_ns, message))
    };
    kernels.chain(passes).filter_map(candidate).collect()
}

fn frame_candidates(
    analysis: &CaptureAnalysis,
    frames: &FrameAnalysis,
    budget: &FrameBudget,
) -> Vec<Candidate> {
    let (usual, noun) = (&frames.usual, frames.kind.noun());
    let gpu_ns = budget.gpu_ns.unwrap_or(0.0);
    let mut all = gpu_candidates(analysis, gpu_ns);
    // A frame cannot become shorter than its scripts by less GPU work, nor shorter than that by less script.
    all.iter_mut().for_each(|(_, ns, _)| *ns = ns.min(budget.duration_ns - budget.script_ns));
    let mut on_host = |code, ns: f64, message| all.push((code, ns.min(budget.duration_ns - gpu_ns), message));
    let (dispatches, bytes) = (frames.dispatches_per_frame, Bytes(usual.upload_bytes as u64));
    let fewer = if dispatches > 1.0 {
        format!(", or encode fewer than {dispatches:.0} dispatches")
    } else {
        String::new()
    };
    let script_ns = budget.script_ns - usual.upload_ms * MS;
    on_host("script", script_ns, format!("Run less script in each {noun}{fewer}."));
    on_host("uploads", usual.upload_ms * MS, format!("Upload less than {bytes} a {noun}, in fewer calls."));
    on_host("compiling", usual.compile_ms * MS, format!("Keep pipelines, and create none in each {noun}."));
    if budget.gpu_ns.is_some() {
        let message = format!("Submit the next {noun} before awaiting the last, or wait less often.");
        on_host("waits", budget.stalled_ns, message);
    }
    if frames.kind != FrameKind::Animation {
        let message = "Start each step at once, with no timer or message in between.".to_owned();
        on_host("idle", budget.idle_ns, message);
    }
    // No frame is shorter than a refresh.
    let room_ns = budget.duration_ns - budget.refresh_ns.unwrap_or(0.0);
    all.iter_mut().for_each(|(_, ns, _)| *ns = ns.min(room_ns));

    if let Some(worst) = frames.slow.first() {
        let late_ns: f64 = frames.slow.iter().map(|slow| slow.duration_ns - budget.duration_ns).sum();
        let message = format!(
            "Remove the slow {noun}s ({} of {}). The worst took {}. {}",
            frames.slow.len(),
            frames.count,
            Nanos(worst.duration_ns),
            worst.causes[0].message
        );
        all.push(("slow-frames", ratio(late_ns, (usual.count + frames.slow.len()) as f64), message));
    }
    all
}

fn best(mut candidates: Vec<Candidate>, whole_ns: f64) -> Vec<Gain> {
    candidates.retain(|(_, ns, _)| ratio(*ns, whole_ns) >= LEAST_GAIN);
    candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
    let gain = |(code, at_most_ns, message)| Gain {
        code,
        message,
        at_most_ns,
        at_most_share: ratio(at_most_ns, whole_ns),
    };
    candidates.into_iter().take(MOST_GAINS).map(gain).collect()
}

impl AppVerdict {
    pub(super) fn of(capture: &Capture, analysis: &CaptureAnalysis) -> Self {
        let Some(frames) = &analysis.frames else { return Self::of_one_run(analysis) };
        let (budget, noun) = (FrameBudget::of(capture, frames), frames.kind.noun());
        let limit = budget.limit(frames);
        let headline = match limit {
            Ok(AppLimit::Gpu) => "The GPU limits this app.".to_owned(),
            Ok(AppLimit::Host) => "The host limits this app.".to_owned(),
            Ok(AppLimit::Waits) => "This app is limited by its waits for the GPU to answer.".to_owned(),
            Ok(_) => format!(
                "The display limits this app, which keeps up with {:.0} refreshes a second.",
                ratio(1e9, budget.refresh_ns.unwrap_or(0.0))
            ),
            Err(reason) => format!("What limits this app is not known. {reason}"),
        };
        let mut summary = format!("{headline} {}", budget.sentence(noun));
        if frames.usual.disturbed {
            summary += &format!(" These {noun}s were slowed by timing their kernels one by one.");
        }
        let gains = best(frame_candidates(analysis, frames, &budget), budget.duration_ns);
        Self { limit: limit.unwrap_or(AppLimit::Unknown), summary, frame: Some(budget), gains }
    }

    /// Judges an app that repeats nothing by its whole active time.
    fn of_one_run(analysis: &CaptureAnalysis) -> Self {
        let timeline = &analysis.timeline;
        let active_ns = timeline.active_ms * MS;
        let busy_ns = |kind| timeline.activity(kind).and_then(|each| each.busy_ms).unwrap_or(0.0) * MS;
        let (gpu_ns, active) = (busy_ns(Activity::Gpu), Nanos(active_ns));
        let gpu = format!("The GPU worked for {} of the {active} that the app was active.", Nanos(gpu_ns));
        let unknown = "What limits this app is not known";
        let (limit, summary) = if timeline.activity(Activity::Submit).is_none() {
            (AppLimit::Unknown, format!("{unknown}, because the capture saw it submit no work."))
        } else if gpu_ns == 0.0 {
            (
                AppLimit::Unknown,
                format!("{unknown}: it repeats nothing, and its GPU work could not be timed."),
            )
        } else if ratio(gpu_ns, active_ns) >= SATURATED {
            (AppLimit::Gpu, format!("The GPU limits this app. {gpu}"))
        } else {
            let advice = "Capture it while it repeats its work.";
            (
                AppLimit::Unknown,
                format!(
                    "{unknown}: it repeats nothing, so its start-up is mixed with its work. {gpu} {advice}"
                ),
            )
        };
        let compiling = [Activity::Shader, Activity::Pipeline, Activity::Compile].map(busy_ns).iter().sum();
        let mut all = gpu_candidates(analysis, gpu_ns);
        all.push((
            "compiling",
            active_ns.min(compiling),
            "Create fewer pipelines, and side by side.".to_owned(),
        ));
        all.push(("uploads", busy_ns(Activity::Upload), "Upload less, in fewer calls.".to_owned()));
        Self { limit, summary, frame: None, gains: best(all, active_ns) }
    }
}

impl Default for AppVerdict {
    fn default() -> Self {
        Self { limit: AppLimit::Unknown, summary: String::new(), frame: None, gains: Vec::new() }
    }
}
