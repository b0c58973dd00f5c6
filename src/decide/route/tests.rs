//! A device whose costs are round numbers, so that each answer can be worked out by hand.

use super::RouteReason::*;
use super::Side::*;
use super::{DAY_MS, Job, JobSize, Route, RouteOptions, RouteReason, Side};
use crate::base::json::options;
use crate::record::{CheckStatus, Environment, Measurement, Method, Record, Subject, ids};
use crate::report::Report;

/// A wait takes 1 ms, and a transfer 0.01 ns a byte. The CPU takes 1 ns an operation, and the GPU 0.01.
fn device() -> Record {
    let case = |id: &str, subject, flops, bytes, time_ns| {
        let mut case = Measurement { id: id.into(), subject, flops, bytes, ..Measurement::default() };
        (case.best.timing.samples_ns, case.best.timing.method) = (vec![time_ns; 7], Method::Wall);
        case
    };
    let mut measurements = vec![
        case(ids::ROUND_TRIP, Subject::Launch, 0.0, 0.0, 1e6),
        case("transfer/upload/small", Subject::Upload, 0.0, 1e3, 1.3e6),
        case("transfer/upload/large", Subject::Upload, 0.0, 9e8, 10e6),
        case("transfer/download/large", Subject::Download, 0.0, 9e8, 10e6),
        case("matmul/f32-naive", Subject::Matmul { dimensions: [500, 500, 200] }, 1e8, 0.0, 1e9),
    ];
    let (elements, dimensions) = (100_000_000, [500, 500, 200]);
    let subjects =
        [Subject::Elementwise { elements }, Subject::Reduction { elements }, Subject::Matmul { dimensions }];
    measurements.extend(
        ids::GPU_JOBS.into_iter().zip(subjects).map(|(id, subject)| case(id, subject, 1e8, 0.0, 1e6)),
    );
    measurements.extend(ids::CPU_JOBS.map(|id| case(&format!("{id}/1"), Subject::Cpu, 1e6, 0.0, 1e6)));
    Record { measurements, ..Record::default() }
}

const ANYWHERE: RouteOptions = RouteOptions { environment: None, max_age_ms: None };
const LARGE: &str = r#"{"kind": "matmul", "dimensions": [1000, 1000, 1000]}"#;

fn route(record: &Record, job: &str) -> Route {
    Route::of(Some(&Report::new(record.clone())), &options(job).unwrap(), &ANYWHERE, 0.0)
}

fn answer(route: Route) -> (Side, RouteReason) {
    (route.target, route.reason)
}

#[test]
fn each_side_pays_for_the_data_that_must_cross() {
    for (places, gpu, cpu) in [
        (r#""data": "cpu""#, [1e6, 12e4, 2e4], [0.0, 0.0, 2e6]),
        (r#""data": "gpu""#, [1e6, 0.0, 2e4], [2e6, 12e4, 2e6]),
        (r#""result": "gpu""#, [1e6, 8e4, 2e4], [1e6, 4e4, 2e6]),
        (r#""data": "gpu", "result": "cpu""#, [1e6, 4e4, 2e4], [1e6, 8e4, 2e6]),
    ] {
        let route = route(&device(), &format!(r#"{{"kind": "elementwise", "elements": 1000000, {places}}}"#));
        let parts =
            [route.gpu, route.cpu].map(|cost| cost.map(|c| [c.launch_ns, c.transfer_ns, c.compute_ns]));
        assert_eq!(parts, [Some(gpu), Some(cpu)], "{places}");
    }
}

#[test]
fn a_job_that_outlasts_the_browsers_first_look_pays_for_a_late_wait() {
    let mut record = device();
    for (side, busy_ns, waited_ns) in [(32, 3200.0, 1_003_200.0), (128, 12_800.0, 3_012_800.0)] {
        for (id, time_ns) in ids::small_job(side).into_iter().zip([busy_ns, waited_ns]) {
            let mut case = Measurement { id, ..record.measurements[0].clone() };
            case.best.timing.samples_ns = vec![time_ns; 7];
            record.measurements.push(case);
        }
    }
    let launch_ns = |k: u32| {
        let job = format!(r#"{{"kind": "matmul", "dimensions": [4, 4, {k}], "data": "gpu"}}"#);
        route(&record, &job).gpu.unwrap().launch_ns
    };
    assert_eq!([16, 80, 128, 5000].map(launch_ns), [1e6, 2e6, 3e6, 3e6]);
}

#[test]
fn the_answer_turns_at_the_crossover_whatever_size_was_asked_about() {
    let sum =
        |elements: u64| route(&device(), &format!(r#"{{"kind": "reduction", "elements": {elements}}}"#));
    for (elements, expected) in [
        (1, (Cpu, Faster)),
        (530_000, (Cpu, Faster)),
        (1_100_000, (Cpu, Inconclusive)),
        (2_100_000, (Gpu, Faster)),
    ] {
        let Some(JobSize::Elements(crossover)) = sum(elements).crossover else { panic!("no crossover") };
        assert!(crossover.abs_diff((1e6 / 0.95) as u64) < 5);
        assert_eq!(answer(sum(elements)), expected);
    }
    assert_eq!(route(&device(), LARGE).crossover, Some(JobSize::Dimensions([80; 3])));
    let resident = route(&device(), r#"{"kind": "reduction", "elements": 5, "data": "gpu"}"#);
    assert_eq!((resident.target, resident.crossover), (Gpu, None));
}

#[test]
fn a_job_that_costs_more_to_send_than_to_do_has_no_crossover() {
    let mut record = device();
    record.measurements[2].bytes = 9e6;
    let route = route(&record, r#"{"kind": "reduction", "elements": 1000000000}"#);
    assert_eq!((route.target, route.reason, route.crossover), (Cpu, Faster, None));
}

#[test]
fn a_profile_that_cannot_be_trusted_answers_cpu_and_says_why() {
    let job: Job = options(LARGE).unwrap();
    let on = |options, now_ms| answer(Route::of(Some(&Report::new(device())), &job, &options, now_ms));
    let on_device = |environment| RouteOptions { environment: Some(environment), ..ANYWHERE };
    assert_eq!(on(on_device(Environment::default()), 29.0 * DAY_MS), (Gpu, Faster));
    assert_eq!(answer(Route::of(None, &job, &ANYWHERE, 0.0)), (Cpu, NoProfile));
    assert_eq!(on(ANYWHERE, 31.0 * DAY_MS), (Cpu, Stale));
    assert_eq!(on(ANYWHERE, -2.0 * DAY_MS), (Cpu, Stale));
    assert_eq!(on(RouteOptions { max_age_ms: Some(1.0), ..ANYWHERE }, 2.0), (Cpu, Stale));
    let other = Environment { vendor: "amd".into(), ..Environment::default() };
    assert_eq!(on(on_device(other), 0.0), (Cpu, OtherDevice));

    let after = |change: fn(&mut Record)| {
        let mut record = device();
        change(&mut record);
        answer(route(&record, LARGE))
    };
    assert_eq!(after(|record| record.environment.software = true), (Cpu, SoftwareAdapter));
    assert_eq!(after(|record| record.measurements.truncate(8)), (Cpu, Inconclusive));
    assert_eq!(
        after(|record| record.measurements[7].best.check.status = CheckStatus::Failed),
        (Cpu, Inconclusive)
    );
    assert_eq!(
        after(|record| record.measurements[10].best.timing.samples_ns = vec![1e3, 1e6, 9e6]),
        (Cpu, Inconclusive)
    );
    // A stall of the CPU is no reason to doubt that it is slow.
    assert_eq!(after(|record| record.measurements[10].best.timing.samples_ns[0] = 9e6), (Gpu, Faster));
}

#[test]
fn a_job_without_its_size_is_refused() {
    let checked = |job| options::<Job>(job).and_then(|job| job.check());
    assert!(checked(LARGE).is_ok());
    for job in [
        r#"{"kind": "matmul", "elements": 4}"#,
        r#"{"kind": "matmul", "dimensions": [4, 0, 4]}"#,
        r#"{"kind": "reduction"}"#,
        r#"{"kind": "reduction", "elements": 99999999999999}"#,
        r#"{"kind": "reduction", "elements": 4, "dimensions": [1, 1, 1]}"#,
    ] {
        assert!(checked(job).unwrap_err().message.contains("This kind of job takes"), "{job}");
    }
}

#[test]
fn the_gpu_side_is_costed_from_the_samples_that_a_report_gives_out() {
    let mut report = Report::new(device());
    let samples = &mut report.analysis.samples;
    // The record is left as it is, so only the samples can explain the other costs.
    samples.launch_ticks = vec![2000; 7];
    samples.upload_bytes_per_tick = vec![45_000; 7];
    samples.download_bytes_per_tick = vec![45_000; 7];
    samples.element_elements_per_tick = vec![10_000; 7];
    let job = options(r#"{"kind": "elementwise", "elements": 1000000}"#).unwrap();
    let cost = Route::of(Some(&report), &job, &ANYWHERE, 0.0).gpu.unwrap();
    assert_eq!([cost.launch_ns, cost.transfer_ns, cost.compute_ns], [2e6, 24e4, 1e5]);
}
