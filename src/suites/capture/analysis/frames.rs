//! Sums up the frames or steps of an app, and says what happened in the slow ones.

use serde::Serialize;

use crate::base::stats::{TimeSummary, median, ratio};
use crate::base::units::{Bytes, MS, Nanos, US};
use crate::record::capture::{Activity, Capture};
use crate::record::frames::{CapturedFrame, FrameKind};

/// A frame is slow from this multiple of the median. One missed refresh doubles a frame, and must count.
const SLOW_FACTOR: f64 = 1.75;
/// A frame must also be this much over the median, because any thread is now and then delayed by less.
const SLOW_MARGIN_MS: f64 = 4.0;
/// A cause is named when it accounts for this share of the time by which a frame was late.
const CAUSE_SHARE: f64 = 0.25;
/// An upload of this many bytes more than usual takes about a millisecond, most of it after its call.
const LARGE_UPLOAD_BYTES: f64 = 4e6;
/// An estimate of what one more pass costs the page, the browser and the GPU together.
const ADDED_PASS_MS: f64 = 30.0 * US / MS;
/// A frame is left out of the figures when splitting its passes may have added this share to it.
const DISTURBING_SHARE: f64 = 0.05;
/// With fewer frames than this, the median may be one in which the app was still warming up.
pub(super) const ENOUGH_FRAMES: usize = 5;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct FrameAnalysis {
    pub kind: FrameKind,
    pub count: u64,
    /// The number of frames that the times leave out, because the recorder slowed them to time their kernels.
    pub sampled_count: u64,
    pub median_ns: f64,
    pub p99_ns: f64,
    pub worst_ns: f64,
    /// The median number of dispatches in a frame.
    pub dispatches_per_frame: f64,
    /// The frames that took much longer than the median, with the slowest first.
    pub slow: Vec<SlowFrame>,
    #[serde(skip)]
    pub usual: UsualFrame,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct SlowFrame {
    /// The frame's index in `capture.frames.list`.
    pub index: usize,
    pub start_ms: f64,
    pub duration_ns: f64,
    /// What happened in it, with the largest cause first. There is always at least one.
    pub causes: Vec<SlowCause>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct SlowCause {
    /// One of `compile`, `upload`, `gpu`, `script`, `wait` and `idle`.
    pub code: &'static str,
    pub message: String,
}

/// The mean of the frames that were neither slow nor slowed by the recorder.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct UsualFrame {
    pub count: usize,
    pub duration_ms: f64,
    pub script_ms: f64,
    pub wait_ms: f64,
    pub gpu_ms: f64,
    pub compile_ms: f64,
    pub upload_ms: f64,
    pub upload_bytes: f64,
    pub pipelines: f64,
    pub passes: f64,
    pub timed_passes: f64,
    /// Whether these frames were slowed by the recorder after all, since there were too few others.
    pub disturbed: bool,
}

impl UsualFrame {
    fn of(frames: &[&CapturedFrame], disturbed: bool) -> Self {
        let mean = |field: fn(&CapturedFrame) -> f64| {
            ratio(frames.iter().map(|frame| field(frame)).sum(), frames.len() as f64)
        };
        Self {
            count: frames.len(),
            duration_ms: mean(|frame| frame.duration_ms),
            script_ms: mean(|frame| frame.script_ms),
            wait_ms: mean(|frame| frame.wait_ms),
            gpu_ms: mean(|frame| frame.gpu_ms),
            compile_ms: mean(|frame| frame.compile_ms),
            upload_ms: mean(|frame| frame.upload_ms),
            upload_bytes: mean(|frame| frame.upload_bytes as f64),
            pipelines: mean(|frame| frame.pipelines as f64),
            passes: mean(|frame| frame.passes as f64),
            timed_passes: mean(|frame| frame.timed_passes as f64),
            disturbed,
        }
    }
}

impl FrameKind {
    /// What messages call one frame of this kind.
    pub(crate) fn noun(self) -> &'static str {
        if self == Self::Animation { "frame" } else { "step" }
    }
}

fn median_of<'a>(frames: impl Iterator<Item = &'a CapturedFrame>, field: fn(&CapturedFrame) -> f64) -> f64 {
    median(&frames.map(field).collect::<Vec<_>>()).unwrap_or(0.0)
}

/// For each frame, the label of the longest compile and of the largest upload that began in it.
fn labels<'a>(capture: &'a Capture, list: &[CapturedFrame]) -> Vec<[(f64, &'a str); 2]> {
    let mut found = vec![[(-1.0, ""); 2]; list.len()];
    for event in &capture.events {
        let (place, size) = match event.kind {
            Activity::Pipeline | Activity::Compile => (0, event.duration_ms),
            Activity::Upload => (1, event.bytes.unwrap_or(0) as f64),
            _ => continue,
        };
        let frame = list.partition_point(|frame| frame.start_ms <= event.start_ms).checked_sub(1);
        let Some(at) = frame.filter(|&at| event.start_ms <= list[at].start_ms + list[at].duration_ms) else {
            continue;
        };
        if size > found[at][place].0 {
            found[at][place] = (size, &event.label);
        }
    }
    found
}

/// Compares a slow frame with the usual one. `before` is the frame before it, whose work may have held it up.
fn causes(
    frame: &CapturedFrame,
    before: Option<&CapturedFrame>,
    usual: &UsualFrame,
    [compiled, uploaded]: [&str; 2],
) -> Vec<SlowCause> {
    let time = |ms: f64| Nanos(ms * MS);
    let named = |label: &str| if label.is_empty() { String::new() } else { format!(" ({label})") };
    let late = frame.duration_ms - usual.duration_ms;
    let compile = (frame.compile_ms - usual.compile_ms).max(0.0);
    let upload = (frame.upload_ms - usual.upload_ms).max(0.0);
    let gpu = (frame.gpu_ms - usual.gpu_ms).max(0.0);
    let script = (frame.script_ms - usual.script_ms - upload).max(0.0);
    // A wait also lasts for the compiling and the GPU work before it, which are named in its place.
    let wait = frame.wait_ms - usual.wait_ms - gpu - compile;
    let large = frame.upload_bytes as f64 >= 2.0 * usual.upload_bytes + LARGE_UPLOAD_BYTES;
    // A browser goes on copying a large upload after the call, and a driver may finish a pipeline only when it
    // is first used. So each is always named, and is charged with the time that nothing else explains.
    let unexplained = (late - compile - upload - gpu - script).max(0.0);
    let charged = |ms: f64, happened| if happened { (ms + unexplained).max(CAUSE_SHARE * late) } else { ms };
    let created = frame.pipelines as f64 > usual.pipelines + 0.5;
    let queued = before.map_or(0.0, |before| before.gpu_ms - before.duration_ms.max(usual.gpu_ms));

    let mut found = Vec::new();
    let mut consider = |code, ms: f64, message: String| {
        if ms >= CAUSE_SHARE * late {
            found.push((ms, SlowCause { code, message }));
        }
    };
    let (bytes, gpu_time) = (Bytes(frame.upload_bytes), time(frame.gpu_ms));
    let compiling = match frame.pipelines {
        0 => "A pipeline was still compiling".to_owned(),
        1 => "A pipeline was compiled".to_owned(),
        count => format!("{count} pipelines were compiled"),
    };
    consider("compile", charged(compile, created), format!("{compiling}{}.", named(compiled)));
    consider("upload", charged(upload, large), format!("The app uploaded {bytes}{}.", named(uploaded)));
    consider("gpu", gpu, format!("The GPU worked for {gpu_time}, against {}.", time(usual.gpu_ms)));
    consider("gpu", queued, format!("The GPU had {} of earlier work left.", time(queued)));
    consider("script", script, format!("Scripts ran for {}.", time(frame.script_ms)));
    consider("wait", wait, format!("The app waited {} for the GPU to answer.", time(frame.wait_ms)));
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    if found.is_empty() {
        let idle = time((frame.duration_ms - frame.script_ms - frame.wait_ms).max(0.0));
        let message = format!(
            "The app's thread was idle for {idle}. The cause is not known: it may be a timer, another thread or the browser."
        );
        return vec![SlowCause { code: "idle", message }];
    }
    found.into_iter().map(|(_, cause)| cause).collect()
}

impl FrameAnalysis {
    /// Returns `None` if the app repeats nothing.
    pub(super) fn of(capture: &Capture) -> Option<Self> {
        let frames = capture.frames.as_ref()?;
        let list = &frames.list;
        let duration = |frame: &CapturedFrame| frame.duration_ms;
        let overall_ms = median_of(list.iter(), duration);
        let slowed =
            |frame: &CapturedFrame| frame.added_passes as f64 * ADDED_PASS_MS > DISTURBING_SHARE * overall_ms;
        let enough = list.iter().filter(|frame| !slowed(frame)).count() >= ENOUGH_FRAMES;
        let sampled = |frame: &CapturedFrame| enough && slowed(frame);
        // A sampled frame is compared with the other sampled ones, so that a stutter in it is still found.
        let [plain_ms, sampled_ms] =
            [false, true].map(|kind| median_of(list.iter().filter(|frame| sampled(frame) == kind), duration));
        let is_slow = |frame: &CapturedFrame| {
            let median_ms = if sampled(frame) { sampled_ms.max(plain_ms) } else { plain_ms };
            frame.duration_ms >= (SLOW_FACTOR * median_ms).max(median_ms + SLOW_MARGIN_MS)
        };
        let counted = list.iter().filter(|frame| !sampled(frame) || is_slow(frame));
        let times_ns: Vec<f64> = counted.map(|frame| frame.duration_ms * MS).collect();
        let summary = TimeSummary::of(&times_ns, 0.0).unwrap_or_else(|| TimeSummary {
            // Most steps were shorter than one tick of the page's clock.
            greatest_ns: times_ns.iter().copied().fold(0.0, f64::max),
            ..TimeSummary::default()
        });
        let usual: Vec<_> = list.iter().filter(|frame| !sampled(frame) && !is_slow(frame)).collect();
        let usual = UsualFrame::of(&usual, usual.iter().any(|frame| slowed(frame)));

        let labels = labels(capture, list);
        let explain = |(index, frame): (usize, &CapturedFrame)| SlowFrame {
            index,
            start_ms: frame.start_ms,
            duration_ns: frame.duration_ms * MS,
            causes: causes(frame, list[..index].last(), &usual, labels[index].map(|(_, label)| label)),
        };
        let mut slow: Vec<_> =
            list.iter().enumerate().filter(|(_, frame)| is_slow(frame)).map(explain).collect();
        slow.sort_by(|a, b| b.duration_ns.total_cmp(&a.duration_ns));
        (!list.is_empty()).then(|| Self {
            kind: frames.kind,
            count: frames.count,
            sampled_count: (list.len() - times_ns.len()) as u64,
            median_ns: summary.median_ns,
            p99_ns: summary.p99_ns,
            worst_ns: summary.greatest_ns,
            dispatches_per_frame: median_of(list.iter(), |frame| frame.dispatches as f64),
            slow,
            usual,
        })
    }
}
