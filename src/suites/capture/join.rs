//! Joins the captures of an app's frames and workers, each of which has a recorder of its own.

use std::collections::BTreeMap;

use crate::record::capture::*;

/// One recorder keeps this many events, and a joined capture must be no slower to open or to draw.
const MOST_EVENTS: usize = 50_000;

/// Joins captures that began at the given times, in milliseconds after the first of them.
pub(super) fn join(mut threads: Vec<(f64, Capture)>) -> Capture {
    threads.iter_mut().for_each(|(began_ms, capture)| shift(capture, *began_ms));
    let mut threads: Vec<Capture> = threads.into_iter().map(|(_, capture)| capture).collect();
    // Frames of different threads do not line up, so they are those of the thread that asks most of the GPU.
    threads.sort_by(|a, b| weight(b).partial_cmp(&weight(a)).unwrap_or(std::cmp::Ordering::Equal));
    let overlaps = Activity::ALL.map(|kind| (kind, overlap_ms(&threads, kind)));
    let with_device = threads.iter().filter(|thread| !thread.devices.is_empty()).count();
    let mut all = threads.into_iter().reduce(add).unwrap_or_default();
    for total in &mut all.activities {
        let overlap = overlaps.iter().find(|(kind, _)| *kind == total.kind).map_or(0.0, |(_, ms)| *ms);
        total.busy_ms = (total.busy_ms - overlap).max(0.0);
    }
    if with_device > 1 {
        all.threads.joined = with_device as u64;
        all.events.sort_by(|a, b| a.start_ms.total_cmp(&b.start_ms));
        increase(&mut all.dropped.events, all.events.len().saturating_sub(MOST_EVENTS) as u64);
        all.events.truncate(MOST_EVENTS);
    }
    all
}

/// Whether a thread repeats its work, then its GPU time, and where that is not known its number of submits.
fn weight(capture: &Capture) -> (bool, f64, u64) {
    let total = |kind| capture.activities.iter().find(|total| total.kind == kind);
    let gpu_ms = total(Activity::Gpu).map_or(0.0, |total| total.busy_ms);
    (capture.frames.is_some(), gpu_ms, total(Activity::Submit).map_or(0, |total| total.count))
}

fn shift(capture: &mut Capture, ms: f64) {
    let frames = capture.frames.iter_mut().flat_map(|frames| &mut frames.list);
    (capture.events.iter_mut().map(|event| &mut event.start_ms))
        .chain(capture.memory.iter_mut().map(|point| &mut point.at_ms))
        .chain(frames.map(|frame| &mut frame.start_ms))
        .chain(&mut capture.active_ms)
        .for_each(|time| *time += ms);
}

/// The time that the threads' totals of an activity count more than once. GPU time stays a sum of passes.
fn overlap_ms(threads: &[Capture], kind: Activity) -> f64 {
    let covered = |threads: &[Capture]| {
        let events = threads.iter().flat_map(|thread| &thread.events).filter(|event| event.kind == kind);
        let mut spans: Vec<_> =
            events.map(|each| [each.start_ms, each.start_ms + each.duration_ms]).collect();
        spans.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
        let extend = |(total, reached): (f64, f64), [start, end]: [f64; 2]| {
            (total + (end - start.max(reached)).max(0.0), reached.max(end))
        };
        spans.into_iter().fold((0.0, 0.0), extend).0
    };
    if kind == Activity::Gpu { 0.0 } else { threads.chunks(1).map(covered).sum::<f64>() - covered(threads) }
}

fn increase(count: &mut u64, more: u64) {
    *count = count.saturating_add(more);
}

fn add_tally(tally: &mut Tally, more: Tally) {
    if more.passes > 0 {
        tally.least_ns = if tally.passes > 0 { tally.least_ns.min(more.least_ns) } else { more.least_ns };
    }
    tally.greatest_ns = tally.greatest_ns.max(more.greatest_ns);
    tally.total_ns += more.total_ns;
    increase(&mut tally.passes, more.passes);
    increase(&mut tally.launches, more.launches);
}

/// Adds each of `more` to the entry of `list` that has its key, or else to the end. Returns where each went.
fn unite<T, K: Ord>(
    list: &mut Vec<T>,
    more: Vec<T>,
    key: impl Fn(&T) -> K,
    add: impl Fn(&mut T, T),
) -> Vec<usize> {
    let known: BTreeMap<K, usize> = list.iter().enumerate().map(|(at, each)| (key(each), at)).collect();
    let place = |each: T| match known.get(&key(&each)) {
        Some(&at) => {
            add(&mut list[at], each);
            at
        }
        None => {
            list.push(each);
            list.len() - 1
        }
    };
    more.into_iter().map(place).collect()
}

fn add(mut all: Capture, mut more: Capture) -> Capture {
    // An error in a dedicated worker is raised again in the page that owns it, so counts are not added.
    let problem_key = |each: &AppProblem| (each.code.clone(), each.message.clone());
    let problems = std::mem::take(&mut more.problems);
    unite(&mut all.problems, problems, problem_key, |known, each| known.count = known.count.max(each.count));
    if all.devices.len() + more.devices.len() > MOST_DEVICES {
        increase(&mut all.threads.left_out, 1);
        return all;
    }
    add_memory(&mut all, &mut more);
    add_totals(&mut all, &mut more);
    add_work(&mut all, more);
    all
}

/// The same kernel in several threads, as in a pool of workers, becomes one.
fn add_work(all: &mut Capture, mut more: Capture) {
    let sources = unite(&mut all.sources, more.sources, String::clone, |_, _| {});
    more.pipelines.iter_mut().for_each(|each| each.source = each.source.map(|source| sources[source]));
    let key = |each: &CapturedPipeline| {
        let constants: Vec<_> =
            each.constants.iter().map(|(name, value)| (name.clone(), value.to_bits())).collect();
        (each.label.clone(), each.source, each.entry.clone(), constants)
    };
    let pipelines = unite(&mut all.pipelines, more.pipelines, key, |known, each| {
        increase(&mut known.launch_count, each.launch_count);
        increase(&mut known.unsplit_launches, each.unsplit_launches);
        add_tally(&mut known.timed, each.timed);
    });
    more.dispatches.iter_mut().for_each(|each| each.pipeline = pipelines[each.pipeline]);
    all.dispatches.extend(more.dispatches);
    for place in more.events.iter_mut().filter_map(|event| event.gpu.as_mut()) {
        place.device += all.devices.len();
        place.pipeline = place.pipeline.map(|pipeline| pipelines[pipeline]);
    }
    all.events.extend(more.events);
    all.devices.extend(more.devices);
    let key = |each: &CapturedPass| (each.label.clone(), each.render, each.target);
    unite(&mut all.passes, more.passes, key, |known, each| {
        increase(&mut known.count, each.count);
        known.draws = known.draws.zip(each.draws).map(|(draws, more)| draws.saturating_add(more));
        add_tally(&mut known.timed, each.timed);
    });
    let key = |each: &CapturedDebugGroup| each.path.clone();
    unite(&mut all.debug_groups, more.debug_groups, key, |known, each| {
        increase(&mut known.launch_count, each.launch_count);
        increase(&mut known.unsplit_launches, each.unsplit_launches);
        add_tally(&mut known.timed, each.timed);
    });
}

fn add_totals(all: &mut Capture, more: &mut Capture) {
    let ([first, last], [start, end]) = (all.active_ms, more.active_ms);
    if !more.activities.is_empty() {
        all.active_ms =
            if all.activities.is_empty() { [start, end] } else { [first.min(start), last.max(end)] };
    }
    let activities = std::mem::take(&mut more.activities);
    let key = |total: &ActivityTotal| total.kind.title();
    unite(&mut all.activities, activities, key, |known, each| {
        increase(&mut known.count, each.count);
        increase(&mut known.bytes, each.bytes);
        known.busy_ms += each.busy_ms;
    });
    add_tally(&mut all.sampling.mixed_pipelines, more.sampling.mixed_pipelines);
    all.sampling.mixed_groups_ns += more.sampling.mixed_groups_ns;
    increase(&mut all.splitting.added_passes, more.splitting.added_passes);
    all.splitting.gap_ns += more.splitting.gap_ns;
    all.splitting.host_ms += more.splitting.host_ms;
    let Dropped { events, launches, sources, labels, untimed_passes, rejected_passes, calls } = more.dropped;
    increase(&mut all.dropped.events, events);
    increase(&mut all.dropped.launches, launches);
    increase(&mut all.dropped.sources, sources);
    increase(&mut all.dropped.labels, labels);
    increase(&mut all.dropped.untimed_passes, untimed_passes);
    increase(&mut all.dropped.rejected_passes, rejected_passes);
    increase(&mut all.dropped.calls, calls);
}

/// The memory that a thread held at a moment.
fn level(points: &[MemoryPoint], at_ms: f64) -> u64 {
    points[..points.partition_point(|point| point.at_ms <= at_ms)].last().map_or(0, |point| point.live_bytes)
}

fn add_memory(all: &mut Capture, more: &mut Capture) {
    // A leak in any thread then shows as growth from frame to frame.
    for frame in all.frames.iter_mut().flat_map(|frames| &mut frames.list) {
        increase(&mut frame.live_bytes, level(&more.memory, frame.start_ms + frame.duration_ms));
    }
    let raised = |points: &[MemoryPoint], others: &[MemoryPoint]| -> Vec<MemoryPoint> {
        let raise = |&(mut point): &MemoryPoint| {
            let held = level(others, point.at_ms);
            increase(&mut point.live_bytes, held);
            increase(&mut point.peak_bytes, held);
            point
        };
        points.iter().map(raise).collect()
    };
    all.memory = [raised(&all.memory, &more.memory), raised(&more.memory, &all.memory)].concat();
    all.memory.sort_by(|a, b| a.at_ms.total_cmp(&b.at_ms));
    let key = |group: &ResourceGroup| (group.label.clone(), group.texture);
    unite(&mut all.resources, std::mem::take(&mut more.resources), key, |known, each| {
        increase(&mut known.created_count, each.created_count);
        increase(&mut known.created_bytes, each.created_bytes);
        increase(&mut known.live_count, each.live_count);
        increase(&mut known.live_bytes, each.live_bytes);
        increase(&mut known.peak_bytes, each.peak_bytes);
        increase(&mut known.grown_bytes, each.grown_bytes);
        known.grown_frames = known.grown_frames.max(each.grown_frames);
    });
}
