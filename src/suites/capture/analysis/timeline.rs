//! Shows how the app's time was divided between activities, in total and over the course of the capture.

use std::collections::BTreeMap;

use serde::Serialize;

use super::time::GpuTime;
use crate::base::stats::ratio;
use crate::base::units::MS;
use crate::record::capture::{Activity, Capture, CapturedEvent};

/// This gives about one bin for every four pixels of a wide chart.
const BINS: usize = 240;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Timeline {
    /// The time from the app's first activity to its last.
    pub active_ms: f64,
    /// The start and end of the time that the bins cover. It ends early when events were dropped.
    pub binned_ms: [f64; 2],
    pub activities: Vec<ActivityShare>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct ActivityShare {
    pub kind: Activity,
    pub title: &'static str,
    pub count: u64,
    pub bytes: u64,
    /// This is null for GPU work that the clock is too coarse to time.
    pub busy_ms: Option<f64>,
    /// The activity's share of the active time. Activities overlap, so the shares can add up to more than 1.
    pub share: Option<f64>,
    /// For each equal slice of `binnedMs`, the share that the activity filled, or null if it did not occur
    /// there.
    pub bins: Vec<Option<f32>>,
}

/// Estimates what to add to a device's clock to get the page's clock, which WebGPU does not reveal.
///
/// No pass starts before its submit, which gives a lower bound. That bound is normally used, because in most
/// apps some pass starts right after its submit. No pass ends after a wait that followed its submit, which
/// gives an upper bound. That one is used when compiling delayed even the promptest pass.
fn offset(passes: &[(&CapturedEvent, f64)], waits: &[[f64; 2]], compiles: &[[f64; 2]]) -> Option<f64> {
    let passes = passes.iter().copied();
    let bounds = passes.clone().map(|(event, begin)| (event.start_ms - begin, event.start_ms));
    let (least, submitted) = bounds.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let before_wait = |(event, begin): (&CapturedEvent, f64)| {
        let [_, end] = waits.get(waits.partition_point(|[start, _]| *start < event.start_ms))?;
        Some(end - begin - event.duration_ms)
    };
    let most = passes.filter_map(before_wait).min_by(f64::total_cmp).unwrap_or(least).max(least);
    let begun = compiles.partition_point(|[start, _]| *start < submitted + most - least);
    let held_back = compiles[..begun].last().is_some_and(|[_, latest_end]| *latest_end > submitted);
    Some(if held_back { most } else { least })
}

/// Pairs each event with its start on the page's clock.
pub(crate) fn placed(capture: &Capture) -> impl Iterator<Item = (&CapturedEvent, f64)> + Clone {
    let spans = |kinds: &[Activity]| {
        let events = capture.events.iter().filter(|event| kinds.contains(&event.kind));
        let mut spans: Vec<_> =
            events.map(|event| [event.start_ms, event.start_ms + event.duration_ms]).collect();
        spans.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
        spans
    };
    let (waits, mut compiles) = (spans(&[Activity::Readback, Activity::Wait]), spans(&[Activity::Compile]));
    // Each compile is given the latest end so far, so that one look tells whether any was under way.
    for at in 1..compiles.len() {
        compiles[at][1] = compiles[at][1].max(compiles[at - 1][1]);
    }
    // A device's clock gets a new offset after each of its jumps.
    let mut clocks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (event, place) in capture.events.iter().filter_map(|event| Some((event, event.gpu?))) {
        clocks.entry((place.device, place.clock)).or_default().push((event, place.begin_ms));
    }
    let offsets: BTreeMap<_, _> = clocks
        .iter()
        .map(|(&clock, passes)| (clock, offset(passes, &waits, &compiles).unwrap_or(0.0)))
        .collect();
    let start = move |event: &CapturedEvent| {
        event.gpu.map_or(event.start_ms, |at| at.begin_ms + offsets[&(at.device, at.clock)])
    };
    capture.events.iter().map(move |event| (event, start(event)))
}

fn bins(mut spans: Vec<[f64; 2]>, [from, to]: [f64; 2]) -> Vec<Option<f32>> {
    let mut filled = vec![None; BINS];
    let place = |ms: f64| (ratio(ms - from, to - from) * BINS as f64).clamp(0.0, BINS as f64);
    spans.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
    // Where spans overlap, the time is counted once.
    let mut reached = 0.0;
    for [start, end] in spans {
        let start = place(start).max(reached);
        reached = place(end).max(start);
        let first = (start as usize).min(BINS - 1);
        for (bin, share) in
            filled.iter_mut().enumerate().take((reached.ceil() as usize).max(first + 1)).skip(first)
        {
            *share.get_or_insert(0.0) += (reached.min(bin as f64 + 1.0) - start.max(bin as f64)) as f32;
        }
    }
    filled
}

impl Timeline {
    pub(crate) fn of(capture: &Capture, gpu: Option<GpuTime>) -> Self {
        let events = placed(capture);
        let [first, last] = capture.active_ms;
        let latest = events.clone().map(|(event, start)| start + event.duration_ms).fold(first, f64::max);
        // The app may have stopped the capture without waiting for its last passes.
        let active_ms = last.max(latest) - first;
        let binned_ms = [first, latest];
        let share = |kind: Activity| {
            let total = capture.activities.iter().find(|total| total.kind == kind && total.count > 0)?;
            let busy_ms = match kind {
                Activity::Gpu => gpu.and_then(|time| time.total_ns).map(|ns| ns / MS),
                _ => Some(total.busy_ms),
            };
            let own = events.clone().filter(|(event, _)| event.kind == kind);
            Some(ActivityShare {
                kind,
                title: kind.title(),
                count: total.count,
                bytes: total.bytes,
                busy_ms,
                share: busy_ms.map(|ms| ratio(ms, active_ms)),
                bins: bins(own.map(|(event, start)| [start, start + event.duration_ms]).collect(), binned_ms),
            })
        };
        Self { active_ms, binned_ms, activities: Activity::ALL.into_iter().filter_map(share).collect() }
    }

    pub fn activity(&self, kind: Activity) -> Option<&ActivityShare> {
        self.activities.iter().find(|activity| activity.kind == kind)
    }
}
