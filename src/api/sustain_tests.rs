//! Sustained loads, on a simulated device.

use pollster::block_on;

use super::*;
use crate::base::json::options;
use crate::engine::simulated::{GBPS, GFLOPS, Simulated};

/// Sustains a load for 12 s on a context.
fn sustained(context: &Context) -> Report {
    let json = r#"{ "only": "bandwidth/read", "sustainSeconds": 12 }"#;
    block_on(context.profile_device_with(&options(json).unwrap(), RunControl::new())).unwrap()
}

#[test]
fn a_sustained_run_finds_a_known_throttle_and_no_other() {
    let speeds = |throttle: fn(f64) -> f64| {
        let mut device = Simulated::default();
        device.throttle = throttle;
        let report = sustained(&Context::on(device));
        assert_eq!(Report::from_json(&report.to_json()).unwrap().to_json(), report.to_json());
        (report.analysis.sustained.unwrap(), report.tables().to_text())
    };
    // The profile before the loads takes about half a second.
    let (throttled, text) = speeds(|seconds| if seconds < 5.5 { 1.0 } else { 2.0 });
    for (speed, full) in [(throttled.memory, GBPS), (throttled.arithmetic, GFLOPS)] {
        assert!(
            (speed.initial / full - 1.0).abs() < 0.01 && (speed.settled / full - 0.5).abs() < 0.01,
            "{speed:?}"
        );
        assert!(speed.steady && (4.5..6.0).contains(&speed.fell_at_seconds.unwrap()), "{speed:?}");
    }
    assert!(text.contains("It fell after"), "{text}");
    let (stalled, _) = speeds(|seconds| if (5.0..5.6).contains(&seconds) { 3.0 } else { 1.0 });
    assert_eq!((stalled.memory.fell_at_seconds, stalled.memory.steady), (None, true));
    let (falling, _) = speeds(|seconds| 1.0 + seconds / 10.0);
    assert!(falling.memory.fell_at_seconds.is_some() && !falling.memory.steady);
}

#[test]
fn a_tab_that_is_hidden_only_under_the_sustained_load_marks_the_report() {
    let is_loaded = std::cell::Cell::new(false);
    let control = RunControl::new()
        .on_progress(|progress| is_loaded.set(progress.label == "Sustained load"))
        .hidden_when(|| is_loaded.get());
    let options = options(r#"{ "only": "bandwidth/read", "sustainSeconds": 3 }"#).unwrap();
    let report = block_on(Context::on(Simulated::default()).profile_device_with(&options, control)).unwrap();
    assert!(report.record.measurements.iter().all(|each| each.best.timing.hidden == 0));
    let reopened = Report::from_json(&report.to_json()).unwrap();
    assert!(reopened.tables().to_text().contains("[Hidden tab]"));
}
