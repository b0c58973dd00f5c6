//! Contracts on a real GPU's record.

use super::gate::FindingStatus;
use super::gate::FindingStatus::*;
use super::{Contract, Gate};
use crate::base::error::ErrorCode;
use crate::record::{CheckStatus, Measurement, Record, Skip};
use crate::report::Report;

const Q4_K: &str = "quant/Q4_K/4096x1x14336";

fn real() -> Record {
    Report::from_json(include_str!("../../../tests/fixtures/reports/format-1-device.json")).unwrap().record
}

fn changed(change: impl FnOnce(&mut Measurement)) -> Record {
    let mut record = Record { created_at: 1.0, ..real() };
    change(record.measurements.iter_mut().find(|each| each.id == Q4_K).unwrap());
    record
}

fn slowed(factor: f64) -> Record {
    changed(|each| each.best.timing.samples_ns.iter_mut().for_each(|ns| *ns *= factor))
}

fn gate(record: Record, id: &str, limits: &str) -> Gate {
    let contract = Contract::from_json(&format!(r#"{{"bounds": [{{"id": "{id}", {limits}}}]}}"#)).unwrap();
    Gate::of(&Report::new(record), &contract, Some(&real())).unwrap()
}

fn statuses(record: Record, id: &str, limits: &str) -> Vec<FindingStatus> {
    let gate = gate(record, id, limits);
    assert_eq!(gate.passed, gate.results.iter().all(|each| matches!(each.status, Met | Waived)));
    gate.results.iter().map(|each| each.status).collect()
}

#[test]
fn each_rule_is_met_on_one_side_of_its_figure_and_broken_on_the_other() {
    for (rule, met, broken) in [
        ("maxTimeNs", 18_200.0, 18_100.0),
        ("minGbps", 1800.0, 1850.0),
        ("minGflops", 6400.0, 6500.0),
        ("minShareOfRoof", 0.57, 0.59),
        ("maxError", 0.02, 0.0),
        ("maxProductError", 0.1, 0.05),
    ] {
        let both = [met, broken].map(|limit| statuses(real(), Q4_K, &format!(r#""{rule}": {limit}"#)));
        assert_eq!(both, [[Met], [Broken]], "{rule}");
    }
}

#[test]
fn a_regression_must_be_clear_and_on_the_same_device() {
    let limit = r#""maxRegression": 0.1"#;
    assert_eq!(
        [1.0, 1.11, 1.2].map(|factor| statuses(slowed(factor), Q4_K, limit)),
        [[Met], [Met], [Broken]]
    );
    assert!(gate(slowed(1.11), Q4_K, limit).results[0].note.contains("unclear"));
    let mut elsewhere = slowed(2.0);
    elsewhere.environment.vendor = "amd".into();
    assert_eq!(statuses(elsewhere, Q4_K, r#""maxTimeNs": 2e4, "maxRegression": 0.1"#), [Broken, Waived]);
}

#[test]
fn a_figure_that_is_missing_or_wrong_fails() {
    let loose = r#""maxTimeNs": 1e12"#;
    assert_eq!(statuses(real(), "nothing/*", loose), [Missing]);
    assert!(gate(real(), "matmul/f23", loose).results[0].note.contains("`matmul/f32`"));
    assert_eq!(statuses(real(), "compute/f32", r#""minGbps": 0, "maxProductError": 1"#), [Missing, Missing]);
    assert_eq!(statuses(changed(|each| each.best.timing.samples_ns.clear()), Q4_K, loose), [Missing]);
    let with = |status| changed(|each| each.best.check.status = status);
    assert_eq!(statuses(with(CheckStatus::Unchecked), Q4_K, r#""maxError": 1"#), [Missing]);
    assert_eq!(statuses(with(CheckStatus::Failed), Q4_K, loose), [Wrong]);
    assert_eq!(statuses(with(CheckStatus::Failed), "matmul/f32", loose), [Met, Wrong]);
    let renamed = changed(|each| each.id = "quant/Q4_K/new".into());
    assert_eq!(statuses(renamed, "quant/Q4_K/*", r#""maxRegression": 0.1"#), [Missing, Missing]);
}

#[test]
fn a_pattern_is_the_whole_id_and_takes_in_cases_that_failed_to_run() {
    let count = |id| {
        gate(real(), id, r#""maxTimeNs": 1e12"#).results.iter().filter(|each| each.status == Met).count()
    };
    assert_eq!(
        ["quant/*", "QUANT/q*_k/*336", "*/f32", "quant", "saturation/1024", "*"].map(count),
        [6, 3, 2, 0, 1, 32]
    );
    let mut record = real();
    assert_eq!(statuses(record.clone(), "compute/*", r#""minGflops": 1"#), [Met, Met]);
    record.skipped.push(Skip {
        id: "compute/new".into(),
        code: ErrorCode::OutOfMemory,
        message: String::new(),
    });
    assert_eq!(statuses(record, "compute/*", r#""minGflops": 1"#), [Met, Met, Missing]);
}

#[test]
fn a_drafted_contract_holds_up_to_its_tolerance_on_its_own_device() {
    let passes = |tolerance, record| {
        let drafted = Contract::kept_by(&Report::new(real()), Some(tolerance), None).unwrap();
        let contract = Contract::from_json(&drafted.to_json()).unwrap();
        Gate::of(&Report::new(record), &contract, None).unwrap().passed
    };
    assert!(passes(0.0, real()) && passes(0.1, slowed(1.09)) && !passes(0.1, slowed(1.11)));
    let mut elsewhere = slowed(3.0);
    elsewhere.environment.vendor = "amd".into();
    assert!(passes(0.1, elsewhere.clone()));
    elsewhere.measurements.remove(0);
    assert!(!passes(0.1, elsewhere));

    let draft = |record, only| Contract::kept_by(&Report::new(record), None, Some(only));
    assert_eq!(
        draft(real(), "round-trip").unwrap().bounds[0].max_time_ns.map(|ns| ns.round() % 1000.0),
        Some(0.0)
    );
    assert!(draft(real(), "nothing").unwrap_err().message.contains("no timed case"));
    assert!(draft(changed(|each| each.best.check.status = CheckStatus::Failed), "q4").is_err());
}

#[test]
fn a_contract_that_could_not_fail_or_is_misspelt_is_refused() {
    for (bounds, cause) in [
        ("", "0 bounds"),
        (r#"{"id": "a"}"#, "sets no limit"),
        (r#"{"id": "a", "maxTimeNs": null}"#, "sets no limit"),
        (r#"{"id": "a", "maxTime": 1}"#, "bounds[0].maxTime: unknown field"),
        (r#"{"id": "a", "minGbps": -1}"#, "below zero"),
        (r#"{"id": "a", "minShareOfRoof": 80}"#, "from 0 to 1"),
        (r#"{"id": "a", "maxRegression": 0.1}"#, "needs a baseline"),
    ] {
        let message = Contract::from_json(&format!(r#"{{"bounds": [{bounds}]}}"#))
            .and_then(|contract| contract.check(&Report::new(real()), None))
            .unwrap_err()
            .message;
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn seeded_damage_to_a_contract_gives_an_outcome_or_a_clear_error() {
    let report = Report::new(real());
    let whole = serde_json::to_string(&Contract::kept_by(&report, None, Some("quant")).unwrap()).unwrap();
    let pieces = ["*", "é", "\"", "-", "e99", "}", "[", "null", "0", ""];
    let (mut random, mut judged) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1000 {
        let (at, mut text) = (random.usize(..whole.len()), whole.clone());
        text.replace_range(at..at + 1, pieces[random.usize(..pieces.len())]);
        match Contract::from_json(&text).and_then(|contract| contract.check(&report, None)) {
            Ok(gate) => judged += usize::from(!gate.results.is_empty()),
            Err(error) => assert_eq!(error.code, ErrorCode::BadInput),
        }
    }
    assert!(judged > 100);
}

#[test]
fn a_pattern_is_not_met_by_an_unfinished_run() {
    let unfinished = || Record { complete: false, ..real() };
    assert_eq!(statuses(unfinished(), "quant/Q4_K/*14336", r#""maxTimeNs": 1e9"#), [Met, Missing]);
    assert_eq!(statuses(unfinished(), Q4_K, r#""maxTimeNs": 1e9"#), [Met]);
}

#[test]
fn races_and_accesses_out_of_bounds_break_a_contract_on_any_device() {
    use crate::record::counts::{CountedWork, Counts, LineCounts};
    let saved = include_str!("../../../tests/fixtures/reports/format-1-kernel.json");
    let outcome = |work: Option<CountedWork>| {
        let mut record = Report::from_json(saved).unwrap().record;
        let counts = work.map(|work| {
            let lines = vec![LineCounts { line: 7, work: work.clone(), ..LineCounts::default() }];
            Counts { total: work, sampled_share: 1.0, lines, ..Counts::default() }
        });
        record.measurements.iter_mut().for_each(|each| each.counts = counts.clone());
        let contract = r#"{"device": {"adapter": "another", "browser": "another"},
            "bounds": [{"id": "kernel/*/cold", "maxRaces": 0, "maxOutOfBounds": 0}]}"#;
        let gate = Contract::from_json(contract).unwrap().check(&Report::new(record), None).unwrap();
        (
            gate.passed,
            gate.results.iter().map(|each| each.status).collect::<Vec<_>>(),
            gate.results[0].note.clone(),
        )
    };
    let clean = CountedWork::default();
    assert_eq!(outcome(Some(clean.clone())), (true, vec![Met, Met], String::new()));
    let racing = outcome(Some(CountedWork { races: 2.0, ..clean.clone() }));
    assert_eq!(racing, (false, vec![Broken, Met], "The first is on line 7.".to_owned()));
    assert_eq!(outcome(Some(CountedWork { out_of_bounds: 1.0, ..clean })).1, [Met, Broken]);
    assert_eq!(outcome(None), (false, vec![Missing, Missing], "It was not counted.".to_owned()));
}
