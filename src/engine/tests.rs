//! Tests the sampler on work of known duration, with each fault that a real clock can have.

use std::rc::Rc;

use pollster::block_on;

use super::case::{Case, Work};
use super::check::Output;
use super::clock::Sampler;
use super::resource::Resource;
use super::simulated::{GFLOPS, PatientObserver, Simulated, lasting};
use super::stop::Policy;
use crate::base::error::{ErrorCode, Result};
use crate::base::units::{MIB, MS, US};
use crate::record::{Arithmetic, Check, CheckStatus, ClockSource, Measurement, Method, Stop};

fn with(change: impl FnOnce(&mut Simulated)) -> Simulated {
    let mut device = Simulated::default();
    change(&mut device);
    device
}

fn measure(device: Simulated, case: Case) -> (Sampler<Simulated>, Result<Measurement>) {
    let (mut sampler, caller) = (Sampler::new(device), PatientObserver);
    block_on(sampler.wake(&caller)).unwrap();
    let measured = block_on(sampler.measure(&[case], Policy::QUICK, &caller)).unwrap().remove(0);
    (sampler, measured)
}

/// Measures a 5 µs kernel, and asserts that the result is within `tolerance` of that.
fn five_microseconds(device: Simulated, tolerance: f64) -> (Sampler<Simulated>, Measurement) {
    let (sampler, measured) = measure(device, lasting(&[5.0 * US]));
    let measured = measured.unwrap();
    let median = measured.median_ns().unwrap();
    assert!((median / (5.0 * US) - 1.0).abs() < tolerance, "{median} ns under {:?}", sampler.clock);
    (sampler, measured)
}

#[test]
fn a_fine_clock_is_trusted() {
    let (sampler, measured) = five_microseconds(Simulated::default(), 0.003);
    assert_eq!(
        (sampler.clock.source, sampler.clock.polled, sampler.clock.wall_step_ns),
        (ClockSource::Timestamp, false, 1e5)
    );
    assert_eq!(measured.best.timing.stop, Stop::NoiseTarget);
    assert!((sampler.gflops.unwrap() / GFLOPS - 1.0).abs() < 0.1);
}

#[test]
fn a_rounded_clock_is_found_and_batched_past() {
    let (sampler, measured) =
        five_microseconds(with(|device| device.stamp = |pair, _| pair.map(|time| time & !0xffff)), 0.01);
    assert_eq!((sampler.clock.source, sampler.clock.step_ns), (ClockSource::Timestamp, 65_536.0));
    assert!(f64::from(measured.best.timing.launches_per_sample) * 5.0 * US >= 100.0 * 65_536.0);
    assert!(measured.best.summary().unwrap().uncertainty() > 0.003);
}

#[test]
fn the_time_of_resets_is_taken_away_on_every_clock() {
    type Change = fn(&mut Simulated);
    let clocks: [(Change, f64); 4] = [
        (|_| {}, 0.003),
        (|device| device.stamp = |pair, _| pair.map(|time| time & !0xffff), 0.02),
        (|device| device.environment.features.clear(), 0.04),
        (|device| (device.environment.features, device.poll_ns) = (Vec::new(), 100.0 * MS), 0.5),
    ];
    for (change, tolerance) in clocks {
        let mut case = lasting(&[20.0 * US]);
        let pair = ["first", "restored"].map(|name| Resource::new(name, 64, Vec::new()).shared());
        case.variants[0] = case.variants[0].clone().with_resets(&[pair]);
        let (sampler, measured) = measure(with(change), case);
        let median = measured.unwrap().median_ns().unwrap();
        assert!((median / (20.0 * US) - 1.0).abs() < tolerance, "{median} ns under {:?}", sampler.clock);
    }
}

#[test]
fn a_kernel_far_quicker_than_its_resets_keeps_its_submits_short() {
    let mut case = lasting(&[1.0 * US]);
    let pair = ["first", "restored"].map(|name| Resource::new(name, 64, Vec::new()).shared());
    case.variants[0] = case.variants[0].clone().with_resets(&vec![pair; 10]);
    let (sampler, measured) =
        measure(with(|device| device.stamp = |pair, _| pair.map(|time| time & !0xffff)), case);
    let timing = measured.unwrap().best.timing;
    assert!(timing.samples_ns.iter().all(|sample| (sample - US).abs() <= timing.resolution_ns), "{timing:?}");
    assert!(sampler.device.longest_submit_ns < 150.0 * MS);
}

#[test]
fn stamps_that_cannot_be_right_give_way_to_the_wall_clock() {
    type Fault = fn([u64; 2], u64) -> [u64; 2];
    let faults: [(Fault, &str); 6] = [
        (|_, _| [0, 0], "zero"),
        (|_, _| [7, 7], "stood still"),
        (|[begin, end], _| [end, begin], "backwards"),
        (|pair, _| pair.map(|time| time / 42), "times the wall clock"),
        (|pair, _| pair.map(|time| time / 2), "times the wall clock"),
        (|pair, _| pair.map(|time| time * 2), "times the wall clock"),
    ];
    for (stamp, reason) in faults {
        for poll_ns in [1.0, 100.0 * MS] {
            let tolerance = if poll_ns > 1.0 { 0.4 } else { 0.02 };
            let (sampler, measured) = five_microseconds(
                with(|device| (device.stamp, device.poll_ns) = (stamp, poll_ns)),
                tolerance,
            );
            assert_eq!(
                (sampler.clock.source, measured.best.timing.method),
                (ClockSource::Wall, Method::Slope),
                "{reason}, {poll_ns}"
            );
            assert!(sampler.clock.fallback_reason.unwrap().contains(reason));
        }
    }
}

#[test]
fn with_no_timestamp_feature_the_wall_clock_is_used() {
    let (sampler, _) = five_microseconds(with(|device| device.environment.features.clear()), 0.02);
    assert_eq!((sampler.clock.source, sampler.clock.step_ns), (ClockSource::Wall, 1e5));
}

#[test]
fn a_few_backward_or_stale_stamps_are_counted_and_left_out() {
    let stamp = |[begin, end]: [u64; 2], count| match count % 8 {
        2 => [end, begin],
        5 => [1_000_000_000, 1_000_000_010],
        _ => [begin, end],
    };
    let (sampler, measured) = five_microseconds(with(|device| device.stamp = stamp), 0.003);
    assert_eq!(sampler.clock.source, ClockSource::Timestamp);
    assert!(measured.best.timing.rejected > 0 && measured.best.summary().unwrap().least_ns > 4.99 * US);
}

#[test]
fn stamps_that_fail_after_calibration_give_way_too() {
    let (mut sampler, caller) = (Sampler::new(Simulated::default()), PatientObserver);
    block_on(sampler.wake(&caller)).unwrap();
    sampler.device.stamp = |_, _| [0, 0];
    let measured =
        block_on(sampler.measure(&[lasting(&[MS])], Policy::QUICK, &caller)).unwrap().remove(0).unwrap();
    assert_eq!(sampler.clock.source, ClockSource::Wall);
    assert!((measured.median_ns().unwrap() / MS - 1.0).abs() < 0.02);
}

#[test]
fn a_poll_spoils_neither_kernels_nor_transfers() {
    let polled = || with(|device| device.poll_ns = 100.0 * MS);
    let (sampler, _) = five_microseconds(polled(), 0.003);
    assert!(sampler.clock.polled && sampler.clock.source == ClockSource::Timestamp);

    let download = |time_ns| {
        let mut case = lasting(&[time_ns]);
        case.variants[0].work = Work::Download(Resource::poisoned("result", 4 * MIB).shared());
        measure(polled(), case).1
    };
    let slope = download(4.0 * MS).unwrap().best;
    let [low, high] = slope.summary().unwrap().interval_ns;
    assert_eq!(slope.timing.method, Method::Slope);
    assert!(low < 4.0 * MS && 4.0 * MS < high && high < 6.0 * MS, "{low} to {high}");
    assert_eq!(download(10.0 * US).unwrap_err().code, ErrorCode::Untimeable);
}

#[test]
fn noise_ends_at_the_time_budget() {
    let (_, measured) = five_microseconds(with(|device| device.jitter = 0.2), 0.1);
    assert_eq!(measured.best.timing.stop, Stop::TimeBudget);
}

#[test]
fn the_fastest_right_variant_wins_and_a_wrong_one_has_no_speed() {
    let mut case = lasting(&[30.0 * US, 10.0 * US, 20.0 * US]);
    let judge = Rc::new(|_: &[u8]| Check { status: CheckStatus::Failed, ..Check::default() });
    case.variants[1].outputs.push(Output {
        resource: Resource::poisoned("result", 4).shared(),
        ranges: Vec::new(),
        judge,
    });
    let measured = measure(Simulated::default(), case).1.unwrap();
    assert_eq!(measured.best.variant, "20000");
    let [slow, wrong] = &measured.rivals[..] else { panic!("{:?}", measured.rivals) };
    assert_eq!((slow.timing.stop, wrong.timing.stop), (Stop::Outrun, Stop::NotTimed));
    assert!(wrong.timing.samples_ns.is_empty());
}

#[test]
fn submits_stay_short_with_either_clock() {
    for features in [vec!["timestamp-query".to_owned()], vec![]] {
        for poll_ns in [1.0, 100.0 * MS] {
            let device =
                with(|device| (device.environment.features, device.poll_ns) = (features.clone(), poll_ns));
            let (sampler, measured) = measure(device, lasting(&[30.0 * MS; 12]));
            assert_eq!(measured.unwrap().trials().count(), 12);
            assert!(sampler.device.longest_submit_ns < 450.0 * MS, "{} ns", sampler.device.longest_submit_ns);
        }
    }
}

#[test]
fn work_that_would_trip_a_watchdog_is_refused_after_a_small_part() {
    let mut case = super::kernels::fma::case("long", Arithmetic::F32, 1 << 22, 1, 256);
    case.variants.truncate(1);
    (case.flops, case.variants[0].name) = (1e15, 30e9.to_string());
    let (sampler, measured) = measure(Simulated::default(), case);
    let error = measured.unwrap_err();
    assert!(error.code == ErrorCode::TooSlow && error.message.contains("about 30."), "{error}");
    assert!(sampler.device.longest_submit_ns < 900.0 * MS);
}

#[test]
fn a_race_drops_clear_losers_and_a_lockstep_samples_all_alike() {
    let timings = |policy| {
        let (mut sampler, caller) = (Sampler::new(with(|device| device.jitter = 0.03)), PatientObserver);
        block_on(sampler.wake(&caller)).unwrap();
        let cases = [100.0, 101.0, 150.0].map(|time| lasting(&[time * US]));
        let measured = block_on(sampler.measure(&cases, policy, &caller)).unwrap();
        measured.into_iter().map(|each| each.unwrap().best.timing).collect::<Vec<_>>()
    };
    let dropped: Vec<_> = timings(Policy::SWEEP).iter().map(|timing| timing.stop == Stop::Outrun).collect();
    assert_eq!(dropped, [false, false, true]);
    let counts: Vec<_> = timings(Policy::LOCKSTEP).iter().map(|timing| timing.samples_ns.len()).collect();
    assert!(counts.iter().all(|count| *count >= 50 && count.abs_diff(counts[0]) <= 4), "{counts:?}");
}

#[test]
fn a_clock_that_jumps_between_readbacks_loses_no_sample() {
    let (sampler, measured) = five_microseconds(with(|device| device.jump_ns = 7e9), 0.003);
    assert_eq!((sampler.clock.source, measured.best.timing.rejected), (ClockSource::Timestamp, 0));
}

#[test]
fn passes_that_overlap_are_each_given_their_own_time() {
    let (sampler, measured) =
        measure(with(|device| device.overlaps = true), lasting(&[20.0 * US, 21.0 * US]));
    assert_eq!((sampler.clock.source, sampler.timestamps.overlapping), (ClockSource::Timestamp, true));
    for trial in measured.unwrap().trials() {
        let (time, known) = (trial.median_ns().unwrap(), trial.variant.parse::<f64>().unwrap());
        assert!((time / known - 1.0).abs() < 0.005, "{time} ns for {known}");
    }
}

#[test]
fn a_users_kernel_is_sampled_over_many_waits_within_its_time() {
    let waits = |time_ns: f64, policy| {
        let (mut sampler, caller) = (Sampler::new(Simulated::default()), PatientObserver);
        block_on(sampler.wake(&caller)).unwrap();
        let before = sampler.device.rounds_left;
        let cases = [0; 3].map(|_| lasting(&[time_ns]));
        let measured = block_on(sampler.measure(&cases, policy, &caller)).unwrap().remove(0).unwrap();
        assert_eq!(measured.best.timing.stop, Stop::NoiseTarget);
        before - sampler.device.rounds_left
    };
    assert!(waits(5.0 * US, Policy::KERNEL) >= waits(5.0 * US, Policy::QUICK) + 9);
    assert_eq!(waits(20.0 * MS, Policy::KERNEL), waits(20.0 * MS, Policy::QUICK));
}
