use super::{facts, inspected, llama};
use crate::record::engine_run::{EngineFailure, EngineRequest, EngineRun};
use crate::report::Report;

/// A request for one token, and one for five. The tokens of that come a step late, as wllama's do.
fn round(wait_ms: f64, gap_ms: f64, warm_up: bool) -> [EngineRequest; 2] {
    let late = [1.0, 2.0, 3.0, 4.0, 4.0].map(|steps| wait_ms + steps * gap_ms);
    [late.to_vec(), vec![wait_ms]].map(|token_ms| EngineRequest { prompt_tokens: 500, token_ms, warm_up })
}

fn sound() -> EngineRun {
    let rounds = [(2100.0, 900.0, true), (200.0, 20.0, false), (250.0, 25.0, false), (500.0, 50.0, false)];
    EngineRun {
        name: "Steam".into(),
        load_ms: Some(1500.0),
        requests: rounds.into_iter().flat_map(|(wait, gap, warm_up)| round(wait, gap, warm_up)).collect(),
        gpu_bytes: 6 << 30,
        dispatched: true,
        ..EngineRun::default()
    }
}

fn report_with(run: EngineRun, options: &str) -> Report {
    let mut record = inspected(facts(&[llama("Q4_K")]), options).record;
    record.model.as_mut().unwrap().engine_runs = vec![run];
    Report::from_json(&Report::new(record).to_json()).unwrap()
}

fn engine_warnings(report: &Report) -> Vec<&str> {
    report
        .warnings()
        .iter()
        .map(|each| each.code.as_str())
        .filter(|code| code.starts_with("engine-"))
        .collect()
}

#[test]
fn rates_are_medians_of_the_timed_requests() {
    let report = report_with(sound(), "{}");
    let engine = report.models()[0].engine.as_ref().unwrap();
    assert_eq!((engine.decode_tokens_per_sec, engine.decode_interval), (Some(40.0), Some([20.0, 50.0])));
    assert_eq!(
        (engine.prefill_tokens_per_sec, engine.prefill_interval),
        (Some(2000.0), Some([1000.0, 2500.0]))
    );
    assert_eq!(
        (engine.first_token_ms, engine.prompt_tokens, engine.on_gpu),
        (Some(3000.0), Some(500), Some(true))
    );
    assert_eq!(engine_warnings(&report), [""; 0]);
    let text = report.tables().to_text();
    assert!(text.contains("Run by Steam") && text.contains("40.0 (20.0 to 50.0)"), "{text}");
}

#[test]
fn a_failed_run_has_no_rates_though_tokens_came() {
    let failure = Some(EngineFailure { code: "out-of-memory".into(), message: "No room.".into() });
    let report = report_with(EngineRun { failure, ..sound() }, "{}");
    let engine = report.models()[0].engine.as_ref().unwrap();
    assert_eq!((engine.decode_tokens_per_sec, engine.prefill_tokens_per_sec), (None, None));
    assert_eq!((engine.first_token_ms, engine_warnings(&report)), (None, vec!["engine-failed"]));
}

#[test]
fn where_it_ran_is_said_only_if_that_was_seen() {
    let cases = [
        (EngineRun { dispatched: false, gpu_bytes: 0, ..sound() }, Some(false), Some(0), "engine-on-cpu"),
        (
            EngineRun { dispatched: false, gpu_bytes: 0, unseen_worker: true, ..sound() },
            None,
            None,
            "engine-unseen",
        ),
        (EngineRun { gpu_bytes: 1 << 30, ..sound() }, Some(true), Some(1 << 30), "engine-partly-on-cpu"),
    ];
    for (run, on_gpu, gpu_bytes, code) in cases {
        let report = report_with(run, "{}");
        let engine = report.models()[0].engine.as_ref().unwrap();
        assert_eq!(
            (engine.on_gpu, engine.gpu_bytes, engine_warnings(&report)),
            (on_gpu, gpu_bytes, vec![code])
        );
    }
}

#[test]
fn tokens_that_come_at_once_or_alone_give_no_decoding_rate() {
    for token_ms in [vec![80.0; 5], vec![80.0], vec![]] {
        let requests = vec![EngineRequest { prompt_tokens: 8, token_ms, warm_up: false }];
        let report = report_with(EngineRun { requests, ..sound() }, "{}");
        assert_eq!(report.models()[0].engine.as_ref().unwrap().decode_tokens_per_sec, None);
    }
}

#[test]
fn a_least_speed_is_judged_by_the_engine_and_one_that_failed_rules_the_model_out() {
    let choice = |run, options| report_with(run, options).analysis.model_choice.unwrap();
    let met = choice(sound(), r#"{ "minTokensPerSec": 30 }"#);
    assert_eq!((met.model, met.speed_confirmed), (Some(0), Some(true)));
    assert!(met.message.contains("Steam decodes 40.0 tokens a second"), "{}", met.message);
    let slow = choice(sound(), r#"{ "minTokensPerSec": 50 }"#);
    assert_eq!(slow.objections[0].as_deref(), Some("it is too slow, at 40.0 tokens a second"));
    let failure = Some(EngineFailure { code: "timed-out".into(), message: String::new() });
    let failed = choice(EngineRun { failure, ..sound() }, r#"{ "memoryBudget": 1e11 }"#);
    assert_eq!(failed.objections[0].as_deref(), Some("Steam could not run it (timed out)"));
    let over = choice(EngineRun { gpu_bytes: 9 << 30, ..sound() }, r#"{ "memoryBudget": 8589934592 }"#);
    assert_eq!(over.objections[0].as_deref(), Some("Steam took 1 GiB more than the budget"));
}
