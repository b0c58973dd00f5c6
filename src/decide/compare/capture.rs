//! The cases of a capture, by which two captures are compared and a contract bounds one.

use std::collections::BTreeMap;

use serde::Serialize;

use super::drift;
use super::interval::Estimate;
use super::{CaseComparison, Change, Comparison, NO_DEVICE};
use crate::base::stats::{mean, median, ratio};
use crate::base::units::{Bytes, Figure, MS};
use crate::record::capture::{Capture, Tally};
use crate::record::{Record, Timing};
use crate::suites::capture::analysis::{AppLimit, CaptureAnalysis, GpuTime, describe};

// Once released, these ids cannot change, because contracts refer to them.
const FRAME_MEDIAN: &str = "frame/median";
const FRAME_P99: &str = "frame/p99";
const DISPATCHES: &str = "frame/dispatches";
const PEAK_MEMORY: &str = "memory/peak";
const GROWTH: &str = "memory/growth";
const PROBLEMS: &str = "problems";

/// Neighbouring frames and launches are alike, so a series is cut into this many stretches, each one sample.
const STRETCHES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Nanoseconds,
    Bytes,
    Count,
}

pub(crate) struct CaptureCase {
    pub id: String,
    pub unit: Unit,
    /// The figure, or why the capture does not give it.
    pub value: Result<f64, &'static str>,
    /// The samples of a time that can be compared between runs.
    timing: Option<Timing>,
}

/// A size or a count on both sides of a [`Comparison`] of captures.
///
/// ```
/// fn show(amount: &ridgepoint::AmountComparison) {
///     println!("{}: from {} to {}", amount.id, amount.base, amount.head);
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AmountComparison {
    /// One of `frame/dispatches`, `memory/peak`, `memory/growth` and `problems`.
    pub id: String,
    /// The amount in the base. Memory is in bytes.
    pub base: f64,
    /// The amount in the head.
    pub head: f64,
    /// Whether it changed by more than the threshold.
    pub verdict: AmountChange,
}

/// How a size or a count changed.
///
/// ```
/// fn grew(amount: &ridgepoint::AmountComparison) -> bool {
///     amount.verdict == ridgepoint::AmountChange::More
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AmountChange {
    /// It grew by more than the threshold.
    More,
    /// It fell by more than the threshold.
    Less,
    /// It stayed within the threshold.
    Same,
}

impl AmountChange {
    pub(crate) fn of(base: f64, head: f64, threshold: f64) -> Self {
        match () {
            () if head > base * (1.0 + threshold) => Self::More,
            () if head * (1.0 + threshold) < base => Self::Less,
            () => Self::Same,
        }
    }
}

impl AmountComparison {
    /// The base and the head, with their unit.
    pub(crate) fn sides(&self) -> [String; 2] {
        let is_size = [PEAK_MEMORY, GROWTH].contains(&self.id.as_str());
        [self.base, self.head]
            .map(|amount| if is_size { Bytes(amount as u64).to_string() } else { count(amount) })
    }
}

/// A median of counts can end in a half.
pub(crate) fn count(amount: f64) -> String {
    if amount.fract() == 0.0 { amount.to_string() } else { Figure(amount).to_string() }
}

/// One sample for each stretch of `series`, whose readings are multiples of `step_ns`.
fn stretches(series: &[f64], step_ns: f64, sample: impl Fn(&[f64]) -> f64) -> Timing {
    let length = series.len().div_ceil(STRETCHES).max(1);
    let samples_ns = series.chunks(length).map(sample).collect();
    Timing { samples_ns, resolution_ns: step_ns / (length as f64).sqrt(), ..Timing::default() }
}

/// The time of one launch of a kernel, or of one pass. `series` holds its passes that the timeline kept.
fn gpu_case(id: String, time: Option<GpuTime>, series: &[f64], per_pass: f64, step_ns: f64) -> CaptureCase {
    let each_ns = time.ok_or("It was not timed.").and_then(|time| {
        let total_ns = time.total_ns.ok_or("The GPU's clock was too coarse to time it.")?;
        Ok(ratio(total_ns, time.launches as f64))
    });
    let mut timing = stretches(series, step_ns / per_pass, |stretch| mean(stretch) / per_pass);
    if !median(&timing.samples_ns).is_some_and(|ns| ns > 0.0) {
        timing.samples_ns = each_ns.into_iter().collect();
    }
    let value = each_ns.map(|ns| median(&timing.samples_ns).unwrap_or(ns));
    CaptureCase { id, unit: Unit::Nanoseconds, value, timing: Some(timing) }
}

pub(crate) fn cases(capture: &Capture, analysis: &CaptureAnalysis) -> Vec<CaptureCase> {
    let frames = analysis.frames.as_ref().ok_or("The app repeats nothing, so it has no frames.");
    let case = |id: &str, unit, value| CaptureCase { id: id.to_owned(), unit, value, timing: None };
    let frames_ns: Vec<f64> =
        capture.frames.iter().flat_map(|frames| &frames.list).map(|frame| frame.duration_ms * MS).collect();
    let timing = Some(stretches(&frames_ns, 0.0, |stretch| median(stretch).unwrap_or(0.0)));
    let timed = frames.and_then(|frames| match frames.median_ns > 0.0 {
        true => Ok(frames),
        false => Err("The page's clock was too coarse to time a frame."),
    });
    let growth = analysis.memory.growth_bytes_per_frame.ok_or("There are too few frames to tell.");
    // An app that never reached the GPU must not pass for one that uses no memory.
    let peak = (!capture.devices.is_empty()).then_some(analysis.memory.peak_bytes as f64);
    let mut all = vec![
        CaptureCase { timing, ..case(FRAME_MEDIAN, Unit::Nanoseconds, timed.map(|frames| frames.median_ns)) },
        case(FRAME_P99, Unit::Nanoseconds, timed.map(|frames| frames.p99_ns)),
        case(DISPATCHES, Unit::Count, frames.map(|frames| frames.dispatches_per_frame)),
        case(PEAK_MEMORY, Unit::Bytes, peak.ok_or("The app created no device.")),
        case(GROWTH, Unit::Bytes, growth),
        case(PROBLEMS, Unit::Count, Ok(analysis.problems.len() as f64)),
    ];

    let names = describe(capture);
    let mut series: BTreeMap<(bool, &str), Vec<f64>> = BTreeMap::new();
    for (event, place) in capture.events.iter().filter_map(|event| Some((event, event.gpu?))) {
        let name = place.pipeline.map_or(&event.label, |pipeline| &names[pipeline].unique);
        series.entry((place.pipeline.is_some(), name)).or_default().push(event.duration_ms * MS);
    }
    let series_of = |is_kernel, name| series.get(&(is_kernel, name)).map_or(&[][..], Vec::as_slice);
    let tallies: BTreeMap<&str, Tally> =
        names.iter().zip(&capture.pipelines).map(|(name, each)| (name.unique.as_str(), each.timed)).collect();
    let step_ns = capture.step_ns();
    for kernel in &analysis.kernels {
        let name = kernel.stats.name.as_str();
        let per_pass = ratio(tallies[name].launches as f64, tallies[name].passes as f64).max(1.0);
        all.push(gpu_case(format!("kernel/{name}"), kernel.time, series_of(true, name), per_pass, step_ns));
    }
    let passes = || analysis.passes.iter().filter(|pass| pass.render);
    for pass in passes() {
        let name = pass.label.as_str();
        // Passes of one name are told apart by their targets, which the timeline's events do not record.
        let (id, series) =
            match pass.target.filter(|_| passes().filter(|other| other.label == name).count() > 1) {
                Some([width, height]) => (format!("pass/{name}/{width}x{height}"), &[][..]),
                None => (format!("pass/{name}"), series_of(false, name)),
            };
        all.push(gpu_case(id, pass.time, series, 1.0, step_ns));
    }
    all
}

impl CaptureCase {
    /// Whether it has a figure that a comparison judges. One run gives no interval for its 99th percentile.
    pub fn is_compared(&self) -> bool {
        self.timing.is_some() || self.unit != Unit::Nanoseconds
    }

    /// Every capture has the cases of the whole app, with or without a figure. Kernels and passes come and go.
    fn is_present(&self) -> bool {
        self.is_compared()
            && (self.value.is_ok() || self.id.starts_with("kernel/") || self.id.starts_with("pass/"))
    }
}

impl Comparison {
    /// Adds the cases of two captures.
    pub(super) fn add_captures(&mut self, base: &Record, head: &Record) {
        let Some(captures) = base.capture.as_ref().zip(head.capture.as_ref()) else { return };
        let [(mut bases, base_limit), (heads, head_limit)] = <[&Capture; 2]>::from(captures).map(|capture| {
            let analysis = CaptureAnalysis::of(capture);
            let present = cases(capture, &analysis).into_iter().filter(CaptureCase::is_present);
            (present.collect::<Vec<_>>(), analysis.verdict.limit)
        });
        let both = |limit| base_limit == limit && head_limit == limit;
        let software = base.environment.software || head.environment.software;
        let itself = base.created_at == head.created_at && base.capture == head.capture;
        let intervals = heads.iter().filter(|case| case.timing.is_some()).count();
        let mut untimed = Vec::new();
        for now in heads {
            let Some(then) = bases.iter().position(|then| then.id == now.id).map(|at| bases.remove(at))
            else {
                self.only_head.push(now.id);
                continue;
            };
            let (Ok(base), Ok(head)) = (then.value, now.value) else {
                untimed.push(now.id);
                continue;
            };
            let Some((earlier, later)) = then.timing.zip(now.timing) else {
                let verdict = AmountChange::of(base, head, self.threshold);
                self.amounts.push(AmountComparison { id: now.id, base, head, verdict });
                continue;
            };
            let estimate = Estimate::separate(&earlier, &later);
            let steady = both(AppLimit::Gpu) || (both(AppLimit::Display) && now.id == FRAME_MEDIAN);
            let (margin, drift) = match itself {
                true => (0.0, 0.0),
                false => (estimate.margin(intervals), drift::of_captures(steady, software)),
            };
            let ratio = Some(estimate.value.exp()).filter(|ratio| ratio.is_finite()).unwrap_or(head / base);
            let reach = (margin + drift).exp();
            let interval = [ratio / reach, ratio * reach];
            self.results.push(CaseComparison {
                name: now.id.clone(),
                work_ratio: None,
                background: false,
                id: now.id,
                base_ns: base,
                head_ns: head,
                ratio,
                interval,
                drift: drift.exp() - 1.0,
                rescaled: false,
                verdict: Change::of(interval, self.threshold),
            });
        }
        self.only_base = bases.into_iter().map(|case| case.id).collect();
        if let Some(first) = untimed.first() {
            let message =
                format!("Cases with no time on one side are left out: {}, such as {first}.", untimed.len());
            self.warn("untimed", &message);
        }
        if captures.1.devices.is_empty() {
            self.warn(NO_DEVICE, "The head's app created no device, so none of its work could be compared.");
        }
        if captures.0.detailed != captures.1.detailed {
            self.warn("different-modes", "Only one of the captures is detailed, and that mode slows an app.");
        }
    }
}
