//! Whole runs on a simulated device, through the public API.

use std::cell::Cell;
use std::rc::Rc;

use pollster::block_on;

use super::*;
use crate::base::json::options;
use crate::base::units::{GIB, MIB};
use crate::engine::simulated::{GBPS, GFLOPS, Simulated};
use crate::record::{Cache, ids};

pub(crate) fn large() -> Simulated {
    let mut device = Simulated::default();
    device.environment.vendor = "nvidia".to_owned();
    let limits = &mut device.environment.limits;
    (limits.max_buffer_size, limits.max_storage_buffer_binding_size) = (4 * GIB, 2 * GIB - 4);
    device
}

/// Cancels a run once it has announced more than this many steps.
pub(crate) fn cancel_after(steps: usize) -> RunControl<'static> {
    let announced = Rc::new(Cell::new(0));
    let seen = announced.clone();
    RunControl::new()
        .on_progress(move |_| announced.update(|count| count + 1))
        .cancel_when(move || seen.get() > steps)
}

pub(super) fn run(device: Simulated, preset: Preset, control: RunControl) -> Result<Report, RunError> {
    let context = Context::on(device);
    let outcome =
        block_on(context.profile_device_with(&DeviceOptions { preset, ..Default::default() }, control));
    assert!(context.simulated(|device| device.loaded.is_empty()));
    outcome
}

fn quant(context: &Context, json: &str) -> Result<Report, RunError> {
    block_on(context.profile_quant_with(&options(json).unwrap(), RunControl::new()))
}

pub(super) fn warns(report: &Report, code: &str) -> bool {
    report.record.warnings.iter().any(|warning| warning.code == code)
}

#[test]
fn a_quick_run_finds_the_roofs_and_fills_the_core_types() {
    let report = run(large(), Preset::Quick, RunControl::new()).unwrap();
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
    let report = run(large(), Preset::Full, RunControl::new()).unwrap();
    let mut ids: Vec<_> = report.record.measurements.iter().map(|each| &each.id).collect();
    ids.sort();
    assert!(ids.windows(2).all(|pair| pair[0] != pair[1]));
    assert_eq!(report.quant().count(), 19);
    assert!(report.record.peak_gpu_bytes <= 2560 * MIB);
    // The simulated device has no f16, so some cases must be skipped.
    assert!(report.record.skipped.iter().any(|skip| skip.id == "compute/f16"));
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
        let context = Context::on(device);
        let record = block_on(context.profile_device(preset)).unwrap().record;
        let most = context.simulated(|device| device.most_compiling.get());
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
    let report = run(device, Preset::Quick, RunControl::new()).unwrap();
    assert!(report.roofline().is_some() && warns(&report, "small-rotation"));
    assert!(
        report.record.skipped.iter().all(|skip| skip.code != ErrorCode::OutOfMemory),
        "{:?}",
        report.record.skipped
    );
}

#[test]
fn a_cancelled_run_and_a_lost_device_keep_what_was_measured() {
    let cancelled = run(large(), Preset::Quick, cancel_after(3));
    let mut dying = large();
    dying.rounds_left = 90;
    for (outcome, code) in [
        (cancelled, ErrorCode::Cancelled),
        (run(dying, Preset::Quick, RunControl::new()), ErrorCode::DeviceLost),
    ] {
        let RunError { error, report: partial } = outcome.unwrap_err();
        let partial = partial.unwrap();
        assert_eq!(error.code, code);
        assert!(partial.roofline().is_some() && !partial.record.complete && partial.quant().count() == 0);
    }
}

#[test]
fn samples_from_a_hidden_tab_are_flagged() {
    assert!(warns(
        &run(large(), Preset::Quick, RunControl::new().hidden_when(|| true)).unwrap(),
        "hidden-tab"
    ));
}

#[test]
fn only_recent_roofs_from_a_whole_run_in_view_are_reused() {
    use ConditionKind::{Copied, HiddenTab, Partial};
    let context = Context::on(Simulated::default());
    let request = options(r#"{"formats": ["q8_0"], "dimensions": [64, 1, 256]}"#).unwrap();
    let conditions = |control| {
        let outcome = block_on(context.profile_quant_with(&request, control));
        let report = outcome.unwrap_or_else(|failed| *failed.report.unwrap());
        assert!(report.roofline().is_some());
        report.conditions().iter().map(|condition| condition.kind).collect::<Vec<_>>()
    };
    let age_roofs = |minutes: f64| {
        let mut roofs = block_on(context.measured_roofs()).unwrap();
        for roof in &mut roofs.measurements {
            roof.measured_at = roof.measured_at.map(|time| time - minutes * 60e3);
        }
        block_on(context.reuse_roofs(roofs)).unwrap();
    };
    assert_eq!(conditions(cancel_after(5)), [Partial]);
    assert_eq!(conditions(RunControl::new().hidden_when(|| true)), [HiddenTab]);
    assert_eq!(conditions(RunControl::new()), []);
    age_roofs(6.0);
    assert_eq!(conditions(RunControl::new()), [Copied]);
    // Being copied does not make them any younger.
    age_roofs(6.0);
    assert_eq!(conditions(RunControl::new()), []);
}

#[test]
fn roofs_are_measured_once_and_a_tall_matrix_is_split_to_fit_a_binding() {
    let context = Context::on(Simulated::default());
    let request = r#"{"formats": ["q4_k"], "dimensions": [131072, 1, 4096]}"#;
    let [first, second] = [(); 2].map(|()| quant(&context, request).unwrap());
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
    let context = Context::on(Simulated::default());
    let error = quant(&context, r#"{"formats": ["Q4_K"], "dimensions": [8, 1, 576]}"#).unwrap_err().error;
    assert!(
        error.code == ErrorCode::BadInput && error.message.contains("512") && error.message.contains("768"),
        "{error}"
    );
    let report = quant(&context, r#"{"dimensions": [8, 1, 576]}"#).unwrap();
    assert_eq!(report.quant().count(), 13);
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
    let error = quant(&Context::on(Simulated::default()), r#"{"only": "nope"}"#).unwrap_err().error;
    assert!(error.message.contains("bandwidth/read"), "{error}");
}

#[test]
fn a_users_weights_must_be_finite_whole_rows() {
    let message = |values: &[f32], length: Option<u32>| {
        let (weights, dimensions) =
            (QuantWeights::Rows(values.to_vec()), length.map(|length| [1, 1, length]));
        let options = QuantOptions { weights, dimensions, ..QuantOptions::default() };
        let error =
            block_on(Context::on(large()).profile_quant_with(&options, RunControl::new())).unwrap_err().error;
        assert_eq!(error.field.as_deref(), Some("weights"));
        error.message
    };
    assert!(message(&[0.0, f32::NAN], None).contains("Weight 1 is NaN"));
    assert!(message(&[0.0; 100], Some(32)).contains("K = 32"));
    assert!(message(&[], None).contains("0 weights"));
}

#[test]
fn the_round_trip_rate_counts_both_ways() {
    let context = Context::on(Simulated::default());
    let rate =
        block_on(MemoryBandwidthProfiler::new().measure_bytes(&context, 200_000_000, RunControl::new()))
            .unwrap();
    // Each way takes 0.4 ms, and its wait 0.2 ms more.
    assert!((rate / (200.0 / 0.6) - 1.0).abs() < 0.05, "{rate}");
    for bytes in [0, GIB] {
        assert_eq!(
            block_on(MemoryBandwidthProfiler::new().measure_bytes(&context, bytes, RunControl::new()))
                .unwrap_err()
                .error
                .code,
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
        let (spec, mut steps) = (KernelSpec::from_value(spec).unwrap(), 0);
        let control = RunControl::new().on_progress(|_| steps += 1);
        let report = block_on(Context::on(large()).tune(&spec, &Default::default(), control)).unwrap();
        assert_eq!(report.analysis.tuning.unwrap().settings.len(), values.len());
        steps
    };
    assert_eq!(steps(&[1, 2, 4, 8]), steps(&[1]));
}

#[test]
fn a_device_profiles_round_trip_figure_is_the_bandwidth_profilers() {
    let context = Context::on(large());
    let report = block_on(context.profile_device(Preset::Quick)).unwrap();
    let saved: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    let figure = saved["analysis"]["roundTripGbps"].as_f64().unwrap();
    assert_eq!(figure, report.transfers().peak_bandwidth());
    // Each way, 16 MiB take 33.6 µs at the simulated rate, and the wait takes 0.2 ms more.
    assert!((figure / (16.78 / 0.2336) - 1.0).abs() < 0.05, "{figure}");
    let alone = block_on(MemoryBandwidthProfiler::new().measure_bandwidth::<f32>(&context, 4 << 20)).unwrap();
    assert!((alone / figure - 1.0).abs() < 0.02, "{alone} against {figure}");
}

fn doubling_kernel() -> KernelSpec {
    let source = "@group(0) @binding(0) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(64) fn double(@builtin(global_invocation_id) id: vec3u) { y[id.x] *= 2; }";
    KernelSpec::builder(source)
        .workgroups([16_384])
        .length("y", 1 << 20)
        .cost(1 << 20, 8 << 20)
        .build()
        .unwrap()
}

#[test]
fn a_kernel_is_profiled_with_progress_and_a_typed_verdict() {
    let mut labels = Vec::new();
    let control = RunControl::new().on_progress(|progress| labels.push(progress.label.clone()));
    let report =
        block_on(Context::on(large()).profile_kernel(&doubling_kernel(), &Default::default(), control))
            .unwrap();
    let [verdict] = report.verdicts() else { panic!("one kernel has one verdict") };
    assert_eq!((verdict.id.as_str(), verdict.bottleneck), ("kernel/double/cold", Bottleneck::Memory));
    assert!(labels.iter().any(|label| label == "Timing the kernel"));
    assert_eq!(labels.last().unwrap(), "Done");
}

#[test]
fn a_kernel_that_cannot_rotate_its_data_is_timed_warm_and_says_so() {
    let context = Context::on(large());
    let profile = || {
        block_on(context.profile_kernel(&doubling_kernel(), &Default::default(), RunControl::new())).unwrap()
    };
    assert_eq!(profile().record.measurement("kernel/double/cold").unwrap().cache, Cache::Cold);
    context.simulated(|device| device.memory_bytes = 64 * MIB);
    let report = profile();
    assert_eq!(report.record.measurement("kernel/double/cold").unwrap().cache, Cache::Warm);
    assert!(warns(&report, "small-rotation"));
}

#[test]
fn roofs_are_reused_only_on_the_device_that_they_are_from() {
    let first = Context::on(large());
    let request = r#"{"formats": ["Q8_0"], "dimensions": [8, 1, 32]}"#;
    quant(&first, request).unwrap();
    for (device, same) in [(large(), true), (Simulated::default(), false)] {
        let second = Context::on(device);
        assert_eq!(block_on(second.reuse_roofs(block_on(first.measured_roofs()).unwrap())).unwrap(), same);
        assert_eq!(quant(&second, request).unwrap().record.measurement(ids::READ).unwrap().reused, same);
    }
}

#[test]
fn the_short_analysis_of_built_in_cases_is_the_whole_one() {
    let report = run(large(), Preset::Quick, RunControl::new()).unwrap();
    assert_eq!(Report::new(report.record.clone()).to_json(), report.to_json());
}
