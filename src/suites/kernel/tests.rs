//! Verdicts and sweeps, from a real GPU's records of the matmul examples and from changes to them.

use super::tuning::Placing;
use super::verdict::Verdict;
use crate::record::{Measurement, Record, Stop};
use crate::report::Report;
use crate::roofline::Bottleneck;

const NAIVE: &str = include_str!("../../../tests/fixtures/reports/format-1-kernel.json");
const SWEEP: &str = include_str!("../../../tests/fixtures/reports/format-1-tune.json");

fn changed(text: &str, id_part: &str, change: impl Fn(&mut Measurement)) -> Record {
    let mut record = Report::from_json(text).unwrap().record;
    record.measurements.iter_mut().filter(|each| each.id.contains(id_part)).for_each(change);
    record
}

fn verdict(change: impl Fn(&mut Measurement)) -> Verdict {
    Report::new(changed(NAIVE, "kernel/", change)).analysis.verdicts.remove(0)
}

fn advice(change: impl Fn(&mut Measurement)) -> Vec<&'static str> {
    verdict(change).advice.iter().map(|each| each.code).filter(|&code| code != "unchecked").collect()
}

fn last(each: &mut Measurement, time_ns: f64) {
    (each.best.timing.samples_ns, each.best.timing.resolution_ns) = (vec![time_ns; 7], 0.0);
}

#[test]
fn a_naive_matmul_is_compute_bound_and_far_below_its_roof() {
    let found = verdict(|_| {});
    assert_eq!((found.id.as_str(), found.bottleneck), ("kernel/matmul-naive/cold", Bottleneck::Compute));
    assert_eq!(found.speed_up_left.round(), 12.0);
    assert_eq!(advice(|_| {}), ["far-below-roof"]);
}

#[test]
fn each_piece_of_advice_follows_from_its_fact() {
    assert_eq!(advice(|each| each.best.launch.workgroups = 16), ["too-few-invocations"]);
    assert_eq!(advice(|each| each.best.launch.workgroup_size = 40), ["idle-lanes"]);
    assert_eq!(
        advice(|each| each.best.launch.workgroup_memory_bytes = 48_000),
        ["workgroup-memory", "far-below-roof"]
    );
    assert_eq!(advice(|each| each.flops *= 20.0), ["above-roof"]);
    assert_eq!(advice(|each| each.flops *= 11.0), [""; 0]);
}

#[test]
fn with_no_flops_bandwidth_decides_and_a_tiny_kernel_is_launch_bound() {
    assert_eq!(verdict(|each| each.flops = 0.0).bottleneck, Bottleneck::Memory);
    let tiny = verdict(|each| {
        (each.flops, each.bytes) = (10.0, 40.0);
        last(each, 2000.0);
    });
    assert!(tiny.bottleneck == Bottleneck::Launch && tiny.speed_up_left < 1.1);
}

#[test]
fn a_setting_within_a_percent_ties_with_the_winner() {
    let best = "tune/matmul-tiled/DEPTH=8,X=16,Y=16";
    let best_ns = Report::from_json(SWEEP).unwrap().record.measurement(best).unwrap().median_ns().unwrap();
    let second = |factor: f64| {
        let record = changed(SWEEP, "DEPTH=1,X=4,Y=4", |each| {
            each.best.timing.stop = Stop::NoiseTarget;
            last(each, best_ns * factor);
        });
        let tuning = Report::new(record).analysis.tuning.unwrap();
        assert_eq!((tuning.winner.as_deref(), tuning.settings.len()), (Some(best), 64));
        (tuning.settings[1].status, tuning.ties.len())
    };
    assert_eq!([1.009, 1.03].map(second), [(Placing::Tie, 1), (Placing::Slower, 0)]);
}
