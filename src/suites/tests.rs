//! Whole runs on a simulated device.

use pollster::block_on;

use super::device::options::{DeviceRequest, Preset};
use super::quant::plan::WeightSource;
use crate::base::error::ErrorCode;
use crate::base::json::options;
use crate::base::units::{GIB, MIB};
use crate::engine::session::{Failure, Session};
use crate::engine::simulated::{Caller, GBPS, GFLOPS, Simulated};
use crate::record::{Cache, ids};
use crate::report::Report;

fn large() -> Simulated {
    let mut device = Simulated::default();
    let limits = &mut device.environment.limits;
    (limits.max_buffer_size, limits.max_storage_buffer_binding_size) = (4 * GIB, 2 * GIB - 4);
    device
}

fn run(device: Simulated, preset: Preset, caller: &Caller) -> Result<Report, Failure> {
    let mut session = Session::new(device);
    let outcome = block_on(session.profile_device(&DeviceRequest { preset, only: None }, caller));
    assert!(session.sampler.device.loaded.is_empty());
    outcome
}

fn quant(session: &mut Session<Simulated>, json: &str) -> Result<Report, Failure> {
    block_on(session.profile_quant(&options(json).unwrap(), None, &Caller::default()))
}

fn warns(report: &Report, code: &str) -> bool {
    report.record.warnings.iter().any(|warning| warning.code == code)
}

#[test]
fn a_quick_run_finds_the_roofs_and_fills_the_core_types() {
    let report = run(large(), Preset::Quick, &Caller::default()).unwrap();
    let roofs = report.roofline().unwrap();
    assert!((f64::from(roofs.peak_memory_bandwidth_gbps) / GBPS - 1.0).abs() < 0.01);
    assert!((f64::from(roofs.peak_compute_gflops) / GFLOPS - 1.0).abs() < 0.01);
    assert_eq!(report.quant().count(), 6);
    let samples = serde_json::to_value(report.samples()).unwrap();
    assert!(samples.as_object().unwrap().values().all(|list| !list.as_array().unwrap().is_empty()));
    assert!(report.kernels().any(|(_, metrics)| metrics.occupancy > 0.0));
    assert_eq!(report.record.measurement("quant/Q4_K/4096x1x14336").unwrap().cache, Cache::Cold);
    assert!(report.record.complete && !warns(&report, "small-rotation"));
}

#[test]
fn a_full_run_has_distinct_ids_stays_in_its_memory_and_opens_unchanged() {
    let report = run(large(), Preset::Full, &Caller::default()).unwrap();
    let mut ids: Vec<_> = report.record.measurements.iter().map(|each| &each.id).collect();
    ids.sort();
    assert!(ids.windows(2).all(|pair| pair[0] != pair[1]));
    assert_eq!(report.quant().count(), 17);
    assert!(report.record.peak_gpu_bytes <= 2560 * MIB);
    assert!(
        report
            .record
            .skipped
            .iter()
            .all(|skip| skip.code == ErrorCode::Unsupported && skip.message.contains("do not offer"))
    );
    assert_eq!(Report::from_json(&report.to_json()).unwrap().to_json(), report.to_json());
}

#[test]
fn shaders_compile_together_in_bounded_groups_and_only_a_quick_run_is_rough() {
    for (preset, together, rough) in [(Preset::Quick, 30..100, true), (Preset::Full, 128..150, false)] {
        let mut device = large();
        device.stamp = |pair, _| pair.map(|time| time & !0xffff);
        let (mut session, request) = (Session::new(device), DeviceRequest { preset, only: None });
        let record = block_on(session.profile_device(&request, &Caller::default())).unwrap().record;
        let most = session.sampler.device.most_compiling.get();
        assert!(together.contains(&most), "{most}");
        let steps = |id| {
            let best = &record.measurement(id).unwrap().best;
            best.median_ns().unwrap() / best.timing.resolution_ns
        };
        assert!(steps(ids::READ) >= 100.0 && steps(ids::DISPATCH) >= 33.0);
        assert_eq!(steps(ids::DISPATCH) < 100.0, rough);
        let [first, last] = [ids::READ, ids::DRIFT].map(|id| record.measurement(id).unwrap());
        assert_eq!((&last.best.variant, last.rivals.len()), (&first.best.variant, 0));
    }
}

#[test]
fn a_device_short_of_memory_steps_down_and_says_so() {
    let mut device = large();
    device.memory_bytes = 300 * MIB;
    let report = run(device, Preset::Quick, &Caller::default()).unwrap();
    assert!(report.roofline().is_some() && warns(&report, "small-rotation"));
    assert!(
        report.record.skipped.iter().all(|skip| skip.code != ErrorCode::OutOfMemory),
        "{:?}",
        report.record.skipped
    );
}

#[test]
fn a_cancelled_run_and_a_lost_device_keep_what_was_measured() {
    let cancelled = run(large(), Preset::Quick, &Caller { cancel_after: Some(3), ..Caller::default() });
    let mut dying = large();
    dying.rounds_left = 90;
    for (outcome, code) in [
        (cancelled, ErrorCode::Cancelled),
        (run(dying, Preset::Quick, &Caller::default()), ErrorCode::DeviceLost),
    ] {
        let Failure { error, partial } = outcome.unwrap_err();
        let partial = partial.unwrap();
        assert_eq!(error.code, code);
        assert!(partial.roofline().is_some() && !partial.record.complete && partial.quant().count() == 0);
    }
}

#[test]
fn samples_from_a_hidden_tab_are_flagged() {
    assert!(warns(
        &run(large(), Preset::Quick, &Caller { hidden: true, ..Caller::default() }).unwrap(),
        "hidden-tab"
    ));
}

#[test]
fn roofs_are_measured_once_and_a_tall_matrix_is_split_to_fit_a_binding() {
    let mut session = Session::new(Simulated::default());
    let request = r#"{"formats": ["q4_k"], "dimensions": [131072, 1, 4096]}"#;
    let [first, second] = [(); 2].map(|()| quant(&mut session, request).unwrap());
    assert_eq!(
        [&first, &second].map(|report| report.record.measurement(ids::READ).unwrap().reused),
        [false, true]
    );
    assert_eq!(first.record.measurement("quant/Q4_K/131072x1x4096").unwrap().best.launch.dispatches, 3);
    let [only] = &first.analysis.quant[..] else { panic!("the baseline is listed") };
    assert!(
        only.speedup_estimated && (only.profile.compression_speedup / only.size_ratio - 1.0).abs() < 0.02
    );
}

#[test]
fn a_row_that_does_not_divide_refuses_a_named_format_and_skips_the_others() {
    let mut session = Session::new(Simulated::default());
    let error = quant(&mut session, r#"{"formats": ["Q4_K"], "dimensions": [8, 1, 576]}"#).unwrap_err().error;
    assert!(
        error.code == ErrorCode::BadInput && error.message.contains("512") && error.message.contains("768"),
        "{error}"
    );
    let report = quant(&mut session, r#"{"dimensions": [8, 1, 576]}"#).unwrap();
    assert_eq!(report.quant().count(), 11);
    assert!(
        report
            .record
            .skipped
            .iter()
            .any(|skip| skip.id == "quant/Q4_K/8x1x576" && skip.message.contains("512"))
    );
}

#[test]
fn a_pattern_that_matches_nothing_lists_the_cases() {
    let error = quant(&mut Session::new(Simulated::default()), r#"{"only": "nope"}"#).unwrap_err().error;
    assert!(error.message.contains("bandwidth/read"), "{error}");
}

#[test]
fn a_users_weights_must_be_finite_whole_rows() {
    let message =
        |values: &[f32], length| WeightSource::given("array", values, length).err().unwrap().message;
    assert!(message(&[0.0, f32::NAN], None).contains("Weight 1 is NaN"));
    assert!(message(&[0.0; 100], Some(32)).contains("K = 32"));
    assert!(message(&[], None).contains("0 weights"));
}

#[test]
fn the_round_trip_rate_counts_both_ways() {
    let mut session = Session::new(Simulated::default());
    let rate = block_on(session.round_trip_gbps(200_000_000, &Caller::default())).unwrap();
    // Each way takes 0.4 ms, and its wait 0.2 ms more.
    assert!((rate / (200.0 / 0.6) - 1.0).abs() < 0.05, "{rate}");
    for bytes in [0, GIB] {
        assert_eq!(
            block_on(session.round_trip_gbps(bytes, &Caller::default())).unwrap_err().error.code,
            ErrorCode::BadInput
        );
    }
}

#[test]
fn settings_that_share_their_memory_race_in_one_batch() {
    let steps = |values: &[u32]| {
        let kernel = |ty, length: u32| {
            let source = format!(
                "@group(0) @binding(0) var<storage, read_write> x: array<{ty}>; override W = 1; @compute @workgroup_size(W) fn f() {{ _ = x[0]; }}"
            );
            serde_json::json!({ "source": source, "workgroups": [1], "bindings": { "x": { "length": length } } })
        };
        let mut spec = kernel("vec4f", 1 << 20);
        (spec["reference"], spec["sweep"]) = (kernel("f32", 1 << 22), serde_json::json!({ "W": values }));
        let spec = crate::suites::kernel::spec::KernelSpec::parse(&spec.to_string(), Vec::new()).unwrap();
        let caller = Caller::default();
        let report = block_on(Session::new(large()).tune(&spec, &Default::default(), &caller)).unwrap();
        assert_eq!(report.analysis.tuning.unwrap().settings.len(), values.len());
        caller.steps.get()
    };
    assert_eq!(steps(&[1, 2, 4, 8]), steps(&[1]));
}
