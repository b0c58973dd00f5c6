//! Captures in comparisons and contracts, and the verdicts on real runs from separate processes.

use std::collections::BTreeMap;

use crate::api::{AmountChange, Change, Comparison, Contract, ErrorCode, FindingStatus, Report, compare};
use crate::record::capture::{AppProblem, Capture};
use crate::record::{Measurement, Record, RunKind, Subject, ids};
use crate::suites::capture::tests::{report, with_frames};

fn compared(base: Capture, head: Capture) -> Comparison {
    compare(&report(base), &report(head), &Default::default()).unwrap()
}

fn statuses(report: &Report, bounds: &str, baseline: Option<&Report>) -> Vec<(String, FindingStatus)> {
    let contract = Contract::from_json(&format!(r#"{{ "bounds": [{bounds}] }}"#)).unwrap();
    let gate = contract.check(report, baseline).unwrap();
    gate.results.into_iter().map(|each| (each.id, each.status)).collect()
}

#[test]
fn slower_frames_a_leak_and_a_new_problem_each_fail_a_comparison() {
    let base = || with_frames(5.0, 0);
    assert!(compared(base(), base()).passed);
    let slower = compared(base(), with_frames(10.0, 0));
    let frames = slower.results.iter().find(|each| each.id == "frame/median").unwrap();
    assert_eq!((slower.passed, frames.verdict, frames.ratio.round()), (false, Change::Slower, 2.0));
    let grown = |head| {
        let comparison = compared(base(), head);
        assert!(!comparison.passed && comparison.tables().to_text().contains("MORE"));
        let grown = comparison.amounts.into_iter().filter(|each| each.verdict == AmountChange::More);
        grown.map(|each| (each.id, each.head)).collect::<Vec<_>>()
    };
    assert_eq!(grown(with_frames(5.0, 4096)), [("memory/growth".to_owned(), 4096.0)]);
    assert_eq!(
        grown(Capture { problems: vec![AppProblem::default()], ..base() }),
        [("problems".to_owned(), 1.0)]
    );
    assert!(!compared(base(), Capture::default()).passed);
}

#[test]
fn a_kernel_that_is_new_or_gone_is_a_row() {
    let mut head = with_frames(5.0, 0);
    head.pipelines[1].label = "fused".to_owned();
    let comparison = compared(with_frames(5.0, 0), head);
    assert!(comparison.passed);
    assert_eq!([comparison.only_base, comparison.only_head], [["kernel/long"], ["kernel/fused"]]);
}

#[test]
fn a_contract_bounds_the_times_sizes_and_counts_of_a_capture() {
    use FindingStatus::{Broken, Met, Missing};
    let (base, leaking) = (report(with_frames(5.0, 0)), report(with_frames(6.0, 4096)));
    for (bounds, expected) in [
        (
            r#"{ "id": "frame/*", "maxTimeNs": 5.5e6 }"#,
            &[("frame/median", Broken), ("frame/p99", Broken)][..],
        ),
        (r#"{ "id": "frame/*", "maxCount": 4 }"#, &[("frame/dispatches", Met)]),
        (r#"{ "id": "memory/*", "maxBytes": 100 }"#, &[("memory/peak", Met), ("memory/growth", Broken)]),
        (r#"{ "id": "memory/*", "maxRegression": 0 }"#, &[("memory/peak", Met), ("memory/growth", Broken)]),
        (r#"{ "id": "kernel/long", "maxTimeNs": 7e6 }"#, &[("kernel/long", Met)]),
        (r#"{ "id": "kernel/gone", "maxTimeNs": 7e6 }"#, &[("kernel/gone", Missing)]),
        (r#"{ "id": "memory/peak", "maxTimeNs": 7e6 }"#, &[("memory/peak", Missing)]),
    ] {
        let expected: Vec<_> = expected.iter().map(|&(id, status)| (id.to_owned(), status)).collect();
        assert_eq!(statuses(&leaking, bounds, Some(&base)), expected, "{bounds}");
    }
    let drafted = Contract::draft(&base, &Default::default()).unwrap();
    assert_eq!([&base, &leaking].map(|each| drafted.check(each, None).unwrap().passed), [true, false]);
}

#[test]
fn a_contract_that_requires_a_gpu_refuses_a_software_adapter() {
    let contract =
        Contract::from_json(r#"{ "requireGpu": true, "bounds": [{ "id": "problems", "maxCount": 0 }] }"#);
    let (contract, mut report) = (contract.unwrap(), report(with_frames(5.0, 0)));
    assert!(contract.check(&report, None).unwrap().passed);
    report.record.environment.software = true;
    assert_eq!(contract.check(&report, None).unwrap_err().code, ErrorCode::NoWebgpu);
}

/// The records of one kernel in 11 runs on an H200, each in a browser of its own. The fixture holds their samples.
fn separate_runs(kernel: &str) -> Vec<Record> {
    let text = include_str!("../../tests/fixtures/compare/h200-separate-runs.json");
    let runs: Vec<BTreeMap<String, Vec<f64>>> = serde_json::from_str(text).unwrap();
    let case = |(id, samples_ns): (String, Vec<f64>)| {
        let (id, subject) = match id.strip_prefix("kernel/") {
            Some(rest) => (format!("kernel{}", rest.strip_prefix(kernel)?), Subject::Kernel),
            None if id == ids::DISPATCH => (id, Subject::Launch),
            None => (id, Subject::Compute),
        };
        let mut case = Measurement { id, subject, ..Measurement::default() };
        (case.best.timing.samples_ns, case.best.launch.dispatches) = (samples_ns, 1);
        Some(case)
    };
    let record = |(run, index): (BTreeMap<_, _>, i32)| Record {
        kind: RunKind::Kernel,
        created_at: index.into(),
        measurements: run.into_iter().filter_map(case).collect(),
        ..Record::default()
    };
    runs.into_iter().zip(0..).map(record).collect()
}

#[test]
fn separate_runs_on_a_real_gpu_get_clear_verdicts_and_no_alarm() {
    for (base, head, threshold, right) in [
        ("saxpy", "saxpy", 0.05, Change::Same),
        ("matmul-tiled", "matmul-tiled", 0.05, Change::Same),
        ("chain", "chain", 0.01, Change::Same),
        ("chain", "longer", 0.02, Change::Slower),
    ] {
        let (bases, heads) = (separate_runs(base), separate_runs(head));
        let pairs = (0..11).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let clear = pairs.filter(|&(earlier, later)| {
            let verdicts = |threshold| {
                let results = Comparison::of(&bases[earlier], &heads[later], Some(threshold)).results;
                let own = results.into_iter().filter(|each| each.id.starts_with("kernel/"));
                own.map(|each| each.verdict).collect::<Vec<_>>()
            };
            // With no threshold, an alarm would mean that an interval missed the truth.
            assert!(base != head || verdicts(0.0) == [Change::Unclear; 2], "{base}: {earlier} and {later}");
            verdicts(threshold) == [right; 2]
        });
        let clear = clear.count();
        assert!(clear >= 50, "{base} against {head}: {clear} of 55");
    }
}

/// A kernel's run on a GPU whose cores take `clock` times their usual time, while its roofs read as usual.
fn run_beside_the_clock(created_at: f64, kernel_ns: f64, clock: f64) -> Record {
    let case = |id: &str, subject, ns: f64| {
        let mut case = Measurement { id: id.to_owned(), subject, ..Measurement::default() };
        case.best.timing.samples_ns = (0..9).map(|at| ns * (1.0 + 2e-4 * f64::from(at % 3))).collect();
        case
    };
    let measurements = vec![
        case(ids::READ, Subject::Bandwidth, 3e5),
        case("kernel/chain/cold", Subject::Kernel, kernel_ns),
        case("kernel/chain/warm", Subject::Kernel, kernel_ns),
        case(ids::CORE_CLOCK, Subject::Control { of: ids::KERNEL.to_owned() }, 2e5 * clock),
    ];
    Record { kind: RunKind::Kernel, created_at, measurements, ..Record::default() }
}

#[test]
fn a_change_of_the_cores_clock_widens_an_interval_on_its_own_side_alone() {
    let base = run_beside_the_clock(0.0, 8e5, 1.0);
    // An H100 moves between two clocks that are 0.75% apart. A laptop can move by far more.
    for (work, clock, threshold, right) in [
        (1.0, 1.0075, 0.0, Change::Unclear),
        (1.0, 1.0075, 0.01, Change::Same),
        (1.0, 1.0 / 1.0075, 0.01, Change::Same),
        (1.03, 1.0075, 0.02, Change::Slower),
        (1.03, 1.0 / 1.0075, 0.02, Change::Slower),
        (1.0, 1.08, 0.05, Change::Unclear),
        (1.0, 1.0 / 1.08, 0.05, Change::Unclear),
    ] {
        let head = run_beside_the_clock(1.0, 8e5 * work * clock, clock);
        let results = Comparison::of(&base, &head, Some(threshold)).results;
        let cold = results.iter().find(|each| each.id == "kernel/chain/cold").unwrap();
        assert_eq!(cold.verdict, right, "{work} times the work, {clock} times the clock's period");
        assert!(cold.interval[0] < work && work < cold.interval[1], "{:?}", cold.interval);
    }
}
