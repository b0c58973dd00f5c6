use serde_json::{Value, json};

use super::analysis::{CaptureAnalysis, GpuTime};
use super::export_spec::specs;
use super::export_trace::trace;
use crate::base::error::ErrorCode;
use crate::base::table::text;
use crate::record::capture::*;
use crate::record::frames::*;
use crate::record::{Record, RunKind};
use crate::report::Report;
use crate::report::tables::sections;

const STEP: f64 = 65_536.0;
const SHADER: &str = "override WG = 64; @group(0) @binding(1) var<uniform> u: vec2u;
    @group(0) @binding(0) var<storage, read_write> x: array<f32>; @group(0) @binding(5) var<uniform> unused: u32;
    @compute @workgroup_size(WG) fn scale() { x[u.x] = 0; }";

fn tally(passes: u64, total_ns: f64) -> Tally {
    let each = total_ns / passes as f64;
    Tally { passes, launches: passes, total_ns, least_ns: each, greatest_ns: each }
}

fn event(kind: Activity, start_ms: f64, duration_ms: f64) -> CapturedEvent {
    CapturedEvent { kind, label: String::new(), start_ms, duration_ms, bytes: None, gpu: None }
}

fn pass(submitted_ms: f64, begin_ms: f64, duration_ms: f64) -> CapturedEvent {
    let gpu = Some(GpuPlace { device: 0, begin_ms, pipeline: Some(1), clock: 0 });
    CapturedEvent { gpu, ..event(Activity::Gpu, submitted_ms, duration_ms) }
}

fn total(kind: Activity, count: u64, busy_ms: f64) -> ActivityTotal {
    ActivityTotal { kind, count, bytes: 0, busy_ms }
}

/// Makes a capture under a rounded clock, with a short kernel that caught one tick and a long kernel.
fn sample() -> Capture {
    let pipeline = |label: &str, launch_count, timed| CapturedPipeline {
        label: label.to_owned(),
        source: Some(0),
        constants: [("WG".to_owned(), 32.0)].into(),
        launch_count,
        timed,
        entry: None,
        unsplit_launches: 0,
        shader_label: "Scale".to_owned(),
    };
    let bound =
        |binding, bytes, words| CapturedBinding { binding, bytes: Some(bytes), words, ..Default::default() };
    Capture {
        devices: vec![CapturedDevice { timestamps: true, step_ns: STEP, ..Default::default() }],
        sources: vec![SHADER.to_owned()],
        pipelines: vec![pipeline("", 12, tally(10, STEP)), pipeline("long", 4, tally(4, 400.0 * STEP))],
        dispatches: vec![CapturedDispatch {
            pipeline: 1,
            workgroups: [5, 2, 1],
            bindings: vec![bound(0, 4096, None), bound(1, 8, Some(vec![7, 9])), bound(2, 16, None)],
            values_read: true,
            launch_count: 4,
            ..Default::default()
        }],
        activities: vec![total(Activity::Gpu, 14, 26.3), total(Activity::Readback, 2, 60.0)],
        active_ms: [0.0, 240.0],
        events: vec![
            pass(10.0, 500.0, 6.0),
            pass(30.0, 518.0, STEP / 1e6),
            event(Activity::Readback, 180.0, 40.0),
            event(Activity::Readback, 200.0, 40.0),
        ],
        resources: vec![ResourceGroup {
            live_count: 1,
            live_bytes: 64,
            peak_bytes: 96,
            ..Default::default()
        }],
        memory: vec![MemoryPoint { at_ms: 1.0, live_bytes: 64, peak_bytes: 96 }],
        ..Default::default()
    }
}

pub(crate) fn report(capture: Capture) -> Report {
    Report::new(Record {
        kind: RunKind::Capture,
        complete: true,
        capture: Some(capture),
        ..Record::default()
    })
}

#[test]
fn kernels_are_ranked_named_and_counted() {
    let analysis = CaptureAnalysis::of(&sample());
    let [long, short] = &analysis.kernels[..] else { panic!("two kernels") };
    assert_eq!((analysis.dispatch_count, long.label.as_str(), short.launch_count), (16, "long", 12));
    assert!(short.label.starts_with("scale#") && short.label.len() == 12);
    assert_eq!(long.stats.average_time.as_nanos(), 6_553_600);
    assert_eq!((long.stats.workgroups, long.stats.invocations), (10, 320));
    assert_eq!((analysis.memory.peak_bytes, analysis.memory.live_bytes), (96, 64));
}

#[test]
fn pipelines_that_share_a_label_get_names_of_their_own() {
    let mut capture = sample();
    capture.pipelines.push(capture.pipelines[1].clone());
    let names: Vec<String> =
        super::analysis::describe(&capture).into_iter().map(|names| names.unique).collect();
    let hash = &names[0][5..12];
    assert_eq!(names, [format!("scale{hash} Scale"), format!("long{hash}"), format!("long{hash} (2)")]);
}

#[test]
fn one_tick_is_never_shown_as_a_time() {
    let report = report(sample());
    let short = &report.analysis.capture.as_ref().unwrap().kernels[1];
    assert_eq!((short.time.unwrap().total_ns, short.share), (None, None));
    assert!(short.stats.total_time.is_zero() && short.stats.greatest_time.is_zero());
    assert!(text::render(&sections(&report)).contains("under 26.9 µs"));
    assert!(report.record.warnings.iter().any(|warning| warning.code == "coarse-clock"));
}

#[test]
fn the_interval_covers_the_true_time_nineteen_times_in_twenty() {
    let mut random = fastrand::Rng::with_seed(1);
    for (passes, true_ns) in [(1, 3e4), (5, 1e5), (40, 2e3), (300, 5e3), (300, 3.3e4), (3000, 2e3)] {
        let covered = (0..400).filter(|_| {
            let read = (0..passes).map(|_| (random.f64() + true_ns / STEP).floor() * STEP).sum();
            let time = GpuTime::of(&tally(passes, read), STEP).unwrap();
            (read - true_ns * passes as f64).abs() <= time.uncertainty_ns
        });
        assert!(covered.count() >= 372, "{passes} passes of {true_ns} ns");
    }
}

#[test]
fn overlapping_waits_fill_a_bin_once() {
    let timeline = CaptureAnalysis::of(&sample()).timeline;
    let readback = timeline.activity(Activity::Readback).unwrap();
    assert_eq!(readback.share, Some(0.25));
    assert_eq!((readback.bins[170], readback.bins[210]), (None, Some(1.0)));
}

#[test]
fn passes_that_waited_for_the_compiler_are_placed_by_the_readback() {
    let mut capture = sample();
    capture.events = vec![pass(10.0, 0.0, 6.0), event(Activity::Readback, 11.0, 300.0)];
    let start = |capture: &Capture| super::analysis::placed(capture).next().unwrap().1;
    assert_eq!(start(&capture), 10.0);
    capture.events.push(event(Activity::Compile, 12.0, 280.0));
    assert_eq!(start(&capture), 305.0);
}

#[test]
fn each_kind_of_waste_gets_its_advice() {
    let codes = |change: &dyn Fn(&mut Capture)| {
        let mut capture = sample();
        change(&mut capture);
        CaptureAnalysis::of(&capture).advice.iter().map(|advice| advice.code).collect::<Vec<_>>()
    };
    assert_eq!(codes(&|_| {}), [""; 0]);
    assert_eq!(codes(&|c| c.activities.push(total(Activity::Compile, 3, 100.0))), ["compiling"]);
    assert_eq!(codes(&|c| c.activities.push(total(Activity::Upload, 3, 100.0))), ["transfers"]);
    assert_eq!(codes(&|c| c.activities[1] = total(Activity::Readback, 50, 200.0)), ["readbacks"]);
    assert_eq!(codes(&|c| c.pipelines[0].timed = tally(900, 50.0 * STEP)), ["tiny-dispatches"]);
    assert_eq!(codes(&|c| c.resources[0].live_count = 5000), ["never-destroyed"]);
    let mixed = CapturedPass { count: 1, timed: tally(1, 400.0 * STEP), ..Default::default() };
    assert_eq!(codes(&|c| c.passes.push(mixed.clone())), ["mixed-passes"]);
}

#[test]
fn a_dispatch_exports_the_bindings_that_it_uses() {
    let bindings = json!({ "x": { "bytes": 4096 }, "u": { "bytes": 8, "words": [7, 9] } });
    let expected = json!({ "name": "long", "source": SHADER, "entry": "scale", "params": { "WG": 32.0 },
        "workgroups": [5, 2, 1], "bindings": bindings });
    assert_eq!(specs(&report(sample()).record, &[0]).unwrap(), [expected]);
    assert!(specs(&report(sample()).record, &[1]).unwrap_err().message.contains("the capture has 1"));
    assert!(specs(&Record::default(), &[0]).unwrap_err().message.contains("not a capture"));
}

#[test]
fn the_trace_puts_no_pass_before_its_submit_and_gives_rounding_no_length() {
    let trace = trace(&report(sample()).record).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let passes: Vec<Value> = (events.iter().filter(|event| event["name"] == "long"))
        .map(|event| json!([event["ph"], event["ts"], event["dur"]]))
        .collect();
    assert_eq!(passes, [json!(["X", 12_000.0, 6000.0]), json!(["i", 30_000.0, null])]);
    let count = |phase: &str| events.iter().filter(|event| event["ph"] == phase).count();
    assert_eq!([count("b"), count("e"), count("C")], [2, 2, 1]);
}

#[test]
fn a_saved_capture_opens_the_same_and_seeded_damage_is_refused_or_harmless() {
    fn leaves(value: &Value, path: String) -> Vec<String> {
        match value {
            Value::Object(fields) => {
                fields.iter().flat_map(|(key, each)| leaves(each, format!("{path}/{key}"))).collect()
            }
            Value::Array(items) => {
                items.iter().enumerate().flat_map(|(at, each)| leaves(each, format!("{path}/{at}"))).collect()
            }
            _ => vec![path],
        }
    }
    let text = report(sample()).to_json();
    assert_eq!(Report::from_json(&text).unwrap().to_json(), text);
    let saved: Value = serde_json::from_str(&text).unwrap();
    let places = leaves(&saved["capture"], "/capture".to_owned());
    let odd = [
        json!(0),
        json!(-1),
        json!(7),
        json!(1e-300),
        json!(1e17),
        json!(1e308),
        json!(u32::MAX),
        json!(u64::MAX),
    ];
    let (mut random, mut opened) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1500 {
        let mut damaged = saved.clone();
        for _ in 0..2 {
            *damaged.pointer_mut(&places[random.usize(..places.len())]).unwrap() =
                odd[random.usize(..odd.len())].clone();
        }
        match Report::from_json(&damaged.to_string()) {
            Ok(report) => {
                opened += 1;
                let shown = text::render(&sections(&report));
                assert!(!shown.contains("NaN") && !shown.contains("inf"), "{shown}");
                assert!(trace(&report.record).is_ok() && specs(&report.record, &[0]).is_ok());
            }
            Err(error) => assert_eq!(error.code, ErrorCode::BadReport),
        }
    }
    assert!(opened > 100, "only {opened} damaged captures opened");
}

/// The sample with 40 frames of `frame_ms`, whose memory grows by `growth` bytes in each.
pub(crate) fn with_frames(frame_ms: f64, growth: u64) -> Capture {
    let frame = |index: u64| CapturedFrame {
        start_ms: index as f64 * frame_ms,
        duration_ms: frame_ms,
        script_ms: frame_ms,
        dispatches: 4,
        live_bytes: 64 + index * growth,
        ..Default::default()
    };
    let list = (0..40).map(frame).collect();
    let frames = CapturedFrames { kind: FrameKind::Readback, count: 40, list, refresh_gaps_ms: Vec::new() };
    Capture { frames: Some(frames), ..sample() }
}

#[test]
fn threads_are_joined_on_one_clock() {
    let mut worker = sample();
    worker.sources.insert(0, "fn other() {}".to_owned());
    worker.pipelines.iter_mut().for_each(|each| each.source = Some(1));
    worker.pipelines.swap(0, 1);
    worker.pipelines[1].label = "own".to_owned();
    worker.dispatches[0].pipeline = 0;
    worker.events.iter_mut().filter_map(|each| each.gpu.as_mut()).for_each(|place| place.pipeline = Some(0));
    let recording = |at: f64, capture| json!({ "createdAt": at, "durationMs": 300, "capture": capture });
    let mut both = recording(1020.0, worker);
    both["others"] = json!([recording(1000.0, with_frames(5.0, 0))]);
    let report = Report::from_recording(both).unwrap();
    let (capture, analysis) = (report.record.capture.as_ref().unwrap(), report.analysis.capture.unwrap());
    let kernels: Vec<_> = analysis.kernels.iter().map(|each| (&each.label[..3], each.launch_count)).collect();
    assert_eq!(kernels, [("lon", 8), ("sca", 12), ("own", 12)]);
    assert_eq!(analysis.kernels[0].time.unwrap().total_ns, Some(800.0 * STEP));
    assert!(capture.dispatches.iter().all(|each| each.pipeline == 1));
    let places: Vec<_> =
        capture.events.iter().filter_map(|each| Some((each.gpu?.device, each.gpu?.pipeline?))).collect();
    assert_eq!(places, [(0, 1), (0, 1), (1, 1), (1, 1)]);
    // The readbacks run from 180 to 240 ms in one thread, and from 200 to 260 ms in the other.
    assert_eq!(analysis.timeline.activity(Activity::Readback).unwrap().busy_ms, Some(80.0));
    assert_eq!((capture.active_ms, report.record.duration_ms), ([0.0, 260.0], 320.0));
    assert_eq!((analysis.memory.peak_bytes, analysis.memory.live_bytes), (64 + 96, 128));
    let list = &capture.frames.as_ref().unwrap().list;
    assert_eq!((list[0].live_bytes, list[39].live_bytes), (64, 128));
    assert!(report.record.warnings.iter().any(|warning| warning.code == "several-threads"));
}

#[test]
fn problems_come_first_and_no_table_or_export_is_cut_off() {
    let mut capture = with_frames(5.0, 0);
    let group = |index| ResourceGroup { label: format!("=buffer {index}"), ..Default::default() };
    capture.resources = (0..100).map(group).collect();
    capture.problems = vec![AppProblem { code: "failed-load".into(), message: "a.js".into(), count: 2 }];
    let report = report(capture);
    let all = sections(&report);
    assert_eq!([&all[1].id, &all[2].id], ["capture-problems", "capture-verdict"]);
    assert_eq!(all[1].rows, [["failed load (2 times)", "a.js"]]);
    assert_eq!(all.iter().find(|each| each.id == "capture-memory").unwrap().rows.len(), 100);
    let csv = report.to_csv();
    assert!(csv.lines().all(|line| line.split(',').count() == 13), "{csv}");
    assert_eq!(csv.lines().count(), 1 + 1 + 2 + 100 + 40);
    for start in ["kernel,long,4,26214400,", "buffer,'=buffer 99,", "frame,40,4,0,,,5000000,,64,"] {
        assert!(csv.lines().any(|line| line.starts_with(start)), "{start}");
    }
}
