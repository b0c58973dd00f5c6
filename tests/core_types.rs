//! The public types, as another crate sees them.

use std::time::Duration;

use ridgepoint::{
    Bottleneck, KernelMetrics, KernelStats, MemoryBandwidthProfiler, QuantKernel, QuantProfile, RooflineModel,
};

const MODEL: RooflineModel =
    RooflineModel { peak_memory_bandwidth_gbps: 1000.0, peak_compute_gflops: 10_000.0 };

fn at(gflops: f64) -> KernelStats {
    KernelStats { flops: gflops * 1e9, average_time: Duration::from_micros(10), ..KernelStats::default() }
}

#[test]
fn the_ridge_point_itself_is_compute_bound() {
    let [left, on, right] = [9.9, 10.0, 100.0].map(|intensity| MODEL.analyze_kernel(&at(5000.0), intensity));
    assert_eq!([left, on, right].map(|each| each.is_memory_bound), [true, false, false]);
    assert_eq!((left.bottleneck, on.bottleneck), (Bottleneck::Memory, Bottleneck::Compute));
    assert_eq!((right.achievable_gflops, right.actual_gflops, right.efficiency), (10_000.0, 5000.0, 50.0));
}

#[test]
fn efficiency_is_never_clamped() {
    assert_eq!(MODEL.analyze_kernel(&at(3000.0), 1.0).efficiency, 300.0);
}

#[test]
fn a_kernel_with_no_arithmetic_is_judged_on_bandwidth() {
    let analysis = MODEL.analyze_kernel(&KernelStats { bandwidth_gbps: 800.0, ..at(0.0) }, 0.0);
    assert_eq!((analysis.efficiency, analysis.bottleneck), (80.0, Bottleneck::Memory));
}

#[test]
fn a_kernel_that_is_mostly_dispatch_is_launch_bound() {
    let stats = KernelStats { dispatch_cost: Duration::from_micros(6), ..at(1.0) };
    assert_eq!(MODEL.analyze_kernel(&stats, 1.0).bottleneck, Bottleneck::Launch);
}

#[test]
fn odd_input_gives_finite_figures() {
    for model in [MODEL, RooflineModel::new(0.0, 0.0)] {
        for intensity in [f32::NAN, f32::INFINITY, -1.0, 0.0] {
            let analysis = model.analyze_kernel(&at(1.0), intensity);
            assert!(
                [analysis.arithmetic_intensity, analysis.achievable_gflops, analysis.efficiency]
                    .iter()
                    .all(|value| value.is_finite())
            );
        }
    }
}

#[test]
fn defaults_are_zero() {
    let profiler = MemoryBandwidthProfiler::new();
    assert_eq!((profiler.average_bandwidth(), profiler.peak_bandwidth()), (0.0, 0.0));
    assert_eq!(KernelMetrics::default().execution_time, Duration::ZERO);
}

#[test]
fn a_quant_profile_keeps_its_json_names() {
    let json = r#"{"kernel":"Q4kGemv","dimensions":[4096,1,4096],"superblocksPerSec":1.0,"effectiveBandwidthGbps":2.0,"compressionSpeedup":3.0,"wallTimeUs":4.0}"#;
    let profile: QuantProfile = serde_json::from_str(json).unwrap();
    assert_eq!((profile.kernel, profile.wall_time_us), (QuantKernel::Q4kGemv, 4.0));
    assert_eq!(serde_json::to_string(&profile).unwrap(), json);
}
