use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use super::{described, facts, inspected, llama, seeded};
use crate::base::error::ErrorCode;
use crate::base::units::EXACT_INTEGER;
use crate::engine::scale::Scale;
use crate::formats::gguf::HeaderReader;
use crate::formats::gguf::builder::HeaderBuilder;
use crate::record::{Environment, Measurement, Record, Subject, ids};
use crate::report::Report;
use crate::suites::model::{ModelFile, join};

const KEYS: &[&str] = &[
    "block_count",
    "embedding_length",
    "expert_count",
    "expert_used_count",
    "attention.head_count",
    "attention.head_count_kv",
    "attention.key_length",
    "attention.value_length",
    "attention.kv_lora_rank",
    "attention.sliding_window",
    "attention.sliding_window_pattern",
    "full_attention_interval",
    "attention.key_length_mla",
    "attention.shared_kv_layers",
    "nextn_predict_layers",
    "num_loops",
    "context_length",
];
const NAMES: &[&str] = &[
    "token_embd.weight",
    "output.weight",
    "blk.0.ffn_up_exps.weight",
    "blk.0.ffn_up.1.weight",
    "blk.0.attn_q.weight",
    "\u{1b}é",
];

/// Generates numbers at which arithmetic tends to go wrong.
pub(super) fn edge_values(bits: u32) -> impl Strategy<Value = u64> + Clone {
    prop_oneof![
        0..9u64,
        (0..bits).prop_map(|bit| 1 << bit),
        (1..=bits).prop_map(|bit| u64::MAX >> (64 - bit))
    ]
}

fn any_model() -> impl Strategy<Value = HeaderBuilder> {
    let numbers = vec((select(KEYS), edge_values(32).prop_map(|value| value as u32)), 0..12);
    let tensors =
        vec((select(NAMES), vec(edge_values(24), 0..=4), select(&[0u32, 0, 1, 8, 12, 16, 137][..])), 1..4);
    (numbers, tensors).prop_map(|(mut numbers, tensors)| {
        numbers.extend([("block_count", 2), ("embedding_length", 64), ("attention.head_count", 4)]);
        let add = |all: HeaderBuilder, (name, dims, id): (&str, Vec<u64>, u32)| {
            all.tensor_of_id(name, &dims, id, 64)
        };
        tensors.into_iter().fold(described("x", &numbers), add)
    })
}

fn read(bytes: &[u8]) -> crate::base::error::Result<Record> {
    let mut reader = HeaderReader::new(None);
    let header = reader.push(bytes)?.ok_or_else(|| reader.cut_off())?;
    Ok(inspected(
        join(vec![ModelFile::from_gguf("a", &header, None)])?,
        r#"{"context": 16777216, "memoryBudget": 1e9}"#,
    )
    .record)
}

/// Adds measurements to a record, as if a device had timed its roofs and two products.
pub(super) fn timed(mut record: Record) -> Record {
    let product = |n| Subject::Product { format: "F32".into(), dimensions: [64, n, 64] };
    let cases = [ids::READ, ids::DISPATCH, "compute/f32"].map(|id| (id, Subject::Kernel));
    for (id, subject) in cases.into_iter().chain([("a", product(1)), ("b", product(8))]) {
        let mut each =
            Measurement { id: id.into(), subject, flops: 1e6, bytes: 1e6, ..Measurement::default() };
        (each.best.portable, each.best.timing.samples_ns) = (true, vec![1e4]);
        record.measurements.push(each);
    }
    record
}

/// Asserts that a report can be shown as text, and that its figures are finite and exact in JavaScript.
pub(super) fn check(report: &Report) -> Result<(), TestCaseError> {
    prop_assert!(
        !crate::base::table::text::render(&crate::report::tables::sections(report)).contains('\x1b')
    );
    let sound = |figure: f64| figure.is_finite() && figure >= 0.0;
    for (model, facts) in report.analysis.models.iter().zip(&report.record.model.as_ref().unwrap().headers) {
        prop_assert!(model.bytes_per_token <= model.weight_bytes.saturating_mul(facts.loops().into()));
        prop_assert!(model.fit.total_bytes <= EXACT_INTEGER);
        prop_assert!(sound(model.download_seconds) && model.weight_error.is_none_or(sound));
        for rate in model.decode_tokens_per_sec.iter().chain(&model.prefill_tokens_per_sec) {
            prop_assert!([rate.ceiling, rate.tuned, rate.portable].into_iter().all(sound), "{rate:?}");
        }
        // These are the times before the ceiling is applied, which would hide a NaN or a negative one.
        for part in model.speed.iter().flat_map(|speed| &speed.token_time) {
            prop_assert!(sound(part.tuned_ns) && sound(part.portable_ns), "{part:?}");
        }
    }
    Ok(())
}

/// The properties below accept a refusal, and a model with no speed. This shows that they meet the rest too.
#[test]
fn many_generated_models_are_read_and_get_speeds() {
    let mut runner = TestRunner::new(seeded(100));
    let has_speeds = |_: &u32| {
        let record = read(&any_model().new_tree(&mut runner).unwrap().current().bytes());
        record.is_ok_and(|record| {
            let model = Report::new(timed(record)).analysis.models.remove(0);
            model.decode_tokens_per_sec.is_some() && model.prefill_tokens_per_sec.is_some()
        })
    };
    let count = (0..100).filter(has_speeds).count();
    assert!(count >= 10, "only {count} of 100 models have speeds");
}

fn numbers_in<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
    match value {
        Value::Number(_) => found.push(value),
        Value::Array(items) => items.iter_mut().for_each(|item| numbers_in(item, found)),
        Value::Object(fields) => fields.values_mut().for_each(|field| numbers_in(field, found)),
        _ => {}
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    #[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
    fn any_header_gives_sound_figures_or_an_error(
        bytes in any_model().prop_map(|builder| builder.bytes()),
        edits in vec((any::<Index>(), any::<u8>()), 0..2),
    ) {
        let mut bytes = bytes;
        let length = bytes.len();
        edits.into_iter().for_each(|(at, byte)| bytes[at.index(length)] = byte);
        match read(&bytes) {
            Ok(record) => check(&Report::new(timed(record)))?,
            Err(error) => prop_assert_eq!(error.code, ErrorCode::BadFile),
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    #[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
    fn any_model_is_planned_within_the_limits(bytes in any_model().prop_map(|builder| builder.bytes()), software: bool) {
        let Ok(record) = read(&bytes) else { return Ok(()) };
        let scale = Scale::least(&Environment { software, ..Environment::default() }, 1000.0);
        for (_, case) in crate::suites::model::plan::cases(&record.model.unwrap(), &scale)? {
            let largest = case.variants[0].resources().iter().map(|resource| resource.bytes).max();
            prop_assert!(largest <= Some(scale.environment.limits.binding_bytes()), "{}", case.id);
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    #[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
    fn a_saved_report_with_any_numbers_opens_or_is_refused(edits in vec((any::<Index>(), edge_values(64)), 1..6)) {
        let mut saved = serde_json::to_value(timed(inspected(facts(&[llama("Q4_K")]), "{}").record)).unwrap();
        saved["schemaVersion"] = 1.into();
        let mut numbers = Vec::new();
        numbers_in(&mut saved["model"], &mut numbers);
        edits.into_iter().for_each(|(at, number)| **at.get_mut(&mut numbers) = number.into());
        match Report::from_json(&saved.to_string()) {
            Ok(report) => check(&report)?,
            Err(error) => prop_assert_eq!(error.code, ErrorCode::BadReport),
        }
    }
}
