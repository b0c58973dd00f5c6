use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::properties::{check, edge_values};
use super::{model_of, report_of, seeded};
use crate::base::error::ErrorCode;
use crate::record::model::ModelKind;
use crate::suites::model::import::config::ModelConfig;

/// The configuration of SmolLM2-135M, with `changes`.
fn smol(changes: &Value) -> Value {
    let mut config = json!({
        "architectures": ["LlamaForCausalLM"], "model_type": "llama", "hidden_size": 576, "intermediate_size": 1536,
        "num_attention_heads": 9, "num_key_value_heads": 3, "num_hidden_layers": 30, "max_position_embeddings": 8192,
        "tie_word_embeddings": true, "torch_dtype": "bfloat16", "vocab_size": 49152,
    });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    config
}

fn alone(text: String) -> [(&'static str, Vec<u8>); 1] {
    [("config.json", text.into())]
}

#[test]
fn a_configuration_alone_gives_the_real_models_figures_however_it_was_saved() {
    let pretty = serde_json::to_string_pretty(&smol(&json!({"limit": "here"}))).unwrap();
    for text in [
        pretty.clone(),
        format!("\u{feff}{}\r\n", pretty.replace('\n', "\r\n")),
        pretty.replace("\"here\"", "Infinity"),
    ] {
        let model = model_of(&alone(text), "{}");
        assert_eq!(
            (model.parameters, model.tensor_count, model.weight_bytes),
            (134_515_008, 272, 269_030_016)
        );
        assert_eq!(model.kv_cache_bytes, Some(30 * 3 * 128 * 2 * 4096));
    }
}

#[test]
fn a_configuration_that_does_not_tell_the_tensors_asks_for_the_weights() {
    for changes in
        [json!({"model_type": "phi3"}), json!({"quantization_config": {}}), json!({"vocab_size": null})]
    {
        let message = report_of(&alone(smol(&changes).to_string()), "{}").unwrap_err().message;
        assert!(message.contains("together with the model's ONNX or safetensors files"), "{message}");
    }
}

#[test]
fn the_cache_follows_windows_layer_types_and_shared_layers() {
    let tokens = |changes: Value| {
        let model = model_of(&alone(smol(&changes).to_string()), r#"{"context": 1000}"#);
        model.kv_cache_bytes.unwrap() / (3 * 128 * 2)
    };
    assert_eq!(tokens(json!({"model_type": "mistral", "sliding_window": 100})), 30 * 100);
    assert_eq!(
        tokens(json!({"model_type": "qwen2", "sliding_window": 100, "use_sliding_window": false})),
        30_000
    );
    assert_eq!(tokens(json!({"sliding_window": 100, "sliding_window_pattern": 6})), 25 * 100 + 5000);
    let types = ["sliding_attention", "linear_attention", "full_attention"];
    assert_eq!(tokens(json!({"num_hidden_layers": 3, "sliding_window": 100, "layer_types": types})), 1100);
    assert_eq!(tokens(json!({"num_kv_shared_layers": 10})), 20_000);
    assert_eq!(tokens(json!({"multi_query": true})), 10_000);
}

#[test]
fn the_class_and_the_keys_tell_the_kind() {
    for (config, kind) in [
        (json!({"architectures": ["GPT2LMHeadModel"]}), ModelKind::Language),
        (
            json!({"architectures": ["Gemma3ForConditionalGeneration"], "vision_config": {}}),
            ModelKind::Language,
        ),
        (json!({"architectures": ["BertModel"], "vocab_size": 30522}), ModelKind::Embedding),
        (
            json!({"architectures": ["T5ForConditionalGeneration"], "is_encoder_decoder": true}),
            ModelKind::EncoderDecoder,
        ),
        (
            json!({"architectures": ["WhisperForConditionalGeneration"], "num_mel_bins": 80}),
            ModelKind::Speech,
        ),
        (json!({"architectures": ["ViTForImageClassification"], "image_size": 224}), ModelKind::Image),
        (json!({"model_type": "detr", "backbone": "resnet50", "is_encoder_decoder": true}), ModelKind::Image),
        (json!({"_class_name": "UNet2DConditionModel"}), ModelKind::Image),
    ] {
        assert_eq!(ModelConfig::of(config.clone()).unwrap().kind(), kind, "{config}");
    }
}

const KEYS: &[&str] = &[
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
    "num_hidden_layers",
    "head_dim",
    "vocab_size",
    "sliding_window",
    "sliding_window_pattern",
    "layer_types",
    "num_kv_shared_layers",
    "num_loops",
    "max_position_embeddings",
    "text_config",
];

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_values_give_sound_figures_or_are_refused(changes in vec((select(KEYS), prop_oneof![
        4 => edge_values(34).prop_map(Value::from),
        1 => select(vec![json!(-1), json!(0.5), json!("8"), json!(null), json!([3, "full_attention"]), json!({})]),
    ]), 1..5)) {
        let changes = changes.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        match report_of(&alone(smol(&Value::Object(changes)).to_string()), r#"{"memoryBudget": 1e9}"#) {
            Ok(report) => check(&report)?,
            Err(error) => prop_assert_eq!(error.code, ErrorCode::BadFile),
        }
    }
}
