use super::{analysed, described, facts, llama};
use crate::base::units::MIB;
use crate::formats::gguf::Value;
use crate::formats::gguf::builder::HeaderBuilder;

/// Six layers of eight heads that are 64 wide, and then `more`.
fn model(architecture: &str, more: &[(&str, u32)]) -> HeaderBuilder {
    let usual = [("block_count", 6), ("embedding_length", 512), ("attention.head_count", 8)];
    described(architecture, &[more, &usual].concat()).tensor("norm", &[8], "F32")
}

/// The values that are cached at a context of 1000, and whether that is approximate.
fn cached(builder: HeaderBuilder) -> (u64, bool) {
    let model = analysed(builder, r#"{"context": 1000}"#);
    (model.kv_cache_bytes.unwrap() / 2, model.kv_cache_approximate)
}

#[test]
fn the_cache_follows_the_context_and_its_format() {
    assert_eq!(analysed(llama("Q4_K"), "{}").kv_cache_bytes, Some(512 * MIB));
    assert_eq!(
        analysed(llama("Q4_K"), r#"{"context": 8192, "kvType": "q8_0"}"#).kv_cache_bytes,
        Some(544 * MIB)
    );
}

#[test]
fn stated_lengths_and_heads_by_layer_are_used() {
    assert_eq!(cached(model("x", &[])), (6 * 8 * 128 * 1000, false));
    let stated = model("x", &[("attention.key_length", 192), ("attention.value_length", 128)]);
    assert_eq!(
        cached(stated.numbers("x.attention.head_count_kv", &[2, 0, 0, 4, 0, 1])),
        (7 * 320 * 1000, false)
    );
}

#[test]
fn sliding_layers_keep_only_their_window() {
    let window = ("attention.sliding_window", 100);
    assert_eq!(cached(model("gemma3", &[window])), (1024 * (5 * 100 + 1000), true));
    assert_eq!(cached(model("x", &[window, ("attention.sliding_window_pattern", 2)])), (1024 * 3300, true));
    let flags = Value::Array([true, true, false, false, false, false].map(Value::Bool).into());
    assert_eq!(
        cached(model("x", &[window]).value("x.attention.sliding_window_pattern", &flags)).0,
        1024 * 4200
    );
    assert_eq!(cached(model("x", &[window])), (1024 * 6000, true));
}

#[test]
fn some_architectures_fix_a_window_that_their_headers_do_not_state() {
    let tokens = |architecture, keys: &[(&str, u32)]| {
        analysed(model(architecture, keys), r#"{"context": 10000}"#).kv_cache_bytes.unwrap() / 2048
    };
    let stated = |window| [("attention.sliding_window", window)];
    assert_eq!(tokens("gemma2", &[]), 3 * 4096 + 3 * 10_000);
    assert_eq!(tokens("llama4", &[]), 5 * 8192 + 10_000);
    assert_eq!(tokens("llama4", &stated(0)), 6 * 10_000);
    assert_eq!(tokens("exaone4", &[]), 6 * 10_000);
    assert_eq!(tokens("exaone4", &[("block_count", 64)]), 48 * 4096 + 16 * 10_000);
    assert_eq!(tokens("smallthinker", &stated(100)), 4 * 4096 + 2 * 10_000);
    assert_eq!(tokens("phi3", &stated(2047)), 6 * 10_000);
}

#[test]
fn layers_that_share_a_cache_keep_none_and_still_attend() {
    let sliding = model("gemma3n", &[("attention.sliding_window", 100)]);
    for count in [Value::Unsigned(2), Value::Float(2.0)] {
        let builder = sliding.clone().value("gemma3n.attention.shared_kv_layers", &count);
        assert_eq!(cached(builder.clone()).0, 1024 * 4 * 100);
        assert_eq!(facts(&[builder])[0].cache_layers().iter().map(|layers| layers.count).sum::<u32>(), 6);
    }
    assert_eq!(cached(model("x", &[("attention.shared_kv_layers", 6)])).0, 1024 * 6000);
}

#[test]
fn each_loop_has_a_cache_and_a_spare_layer_has_none() {
    assert_eq!(cached(model("x", &[("num_loops", 3)])), (1024 * 18_000, false));
    assert_eq!(cached(model("x", &[("nextn_predict_layers", 2)])), (1024 * 4000, false));
}

#[test]
fn latent_and_hybrid_models_have_their_own_rules() {
    let latent = model("deepseek2", &[("attention.kv_lora_rank", 512), ("rope.dimension_count", 64)]);
    assert_eq!(
        cached(latent.clone().number("deepseek2.attention.key_length_mla", 192)),
        (6 * 576 * 1000, true)
    );
    // A file without the `_mla` lengths gets a full cache.
    let older =
        latent.number("deepseek2.attention.key_length", 192).number("deepseek2.attention.value_length", 128);
    assert_eq!(cached(older), (6 * 8 * 320 * 1000, false));
    assert_eq!(
        cached(model("x", &[("full_attention_interval", 3), ("ssm.state_size", 16)])),
        (1024 * 2000, true)
    );
    assert_eq!(cached(model("mamba", &[("attention.head_count", 0), ("ssm.state_size", 16)])), (0, true));
}

#[test]
fn a_header_that_does_not_tell_gives_no_figure() {
    let short = model("x", &[]).numbers("x.attention.head_count_kv", &[2, 2]);
    for builder in
        [described("x", &[]).tensor("norm", &[8], "F32"), short, model("x", &[("block_count", u32::MAX)])]
    {
        assert_eq!(analysed(builder, "{}").kv_cache_bytes, None);
    }
}
