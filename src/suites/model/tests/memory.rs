//! What a token reads, and what a model takes beside its weights.

use super::{analysed, described, facts, file, inspected, llama};
use crate::base::units::{GIB, MIB};
use crate::formats::gguf::Value;
use crate::formats::gguf::builder::HeaderBuilder;
use crate::record::model::ModelKind;
use crate::suites::model::join;

const MATRIX_BYTES: u64 = 64 * 64 * 4;
const ROW_BYTES: u64 = 64 * 4;

/// Two layers of one matrix each, and a token table of 64 rows.
fn model(architecture: &str, more: &[(&str, u32)]) -> HeaderBuilder {
    let usual = [("block_count", 2), ("embedding_length", 64), ("attention.head_count", 1)];
    with(
        described(architecture, &[more, &usual].concat()),
        &["token_embd.weight", "blk.0.attn_q.weight", "blk.1.attn_q.weight"],
    )
}

fn with(builder: HeaderBuilder, matrices: &[&str]) -> HeaderBuilder {
    matrices.iter().fold(builder, |builder, name| builder.tensor(name, &[64, 64], "F32"))
}

/// The matrices that a token reads, by their bytes and by their products.
fn read(builder: HeaderBuilder) -> (u64, f64) {
    let products =
        facts(std::slice::from_ref(&builder))[0].matrices(1).iter().map(|matrix| matrix.count).sum();
    (analysed(builder, "{}").bytes_per_token, products)
}

#[test]
fn a_text_token_reads_no_tower_and_no_spare_layer() {
    let towers = ["v.blk.0.attn_q.weight", "a.blk.0.ffn_up.weight", "mm.input_projection.weight"];
    assert_eq!(read(with(model("gemma3", &[]), &towers)), (3 * MATRIX_BYTES, 3.0));
    assert_eq!(analysed(with(model("gemma3", &[]), &towers), "{}").weight_bytes, 6 * MATRIX_BYTES);
    let spare = with(model("glm4moe", &[("nextn_predict_layers", 1)]), &["blk.1.nextn.eh_proj.weight"]);
    assert_eq!(read(spare), (2 * MATRIX_BYTES, 2.0));
}

#[test]
fn a_spare_layer_is_idle_although_another_shard_says_so() {
    let first = model("glm4moe", &[("block_count", 3), ("nextn_predict_layers", 1)]);
    let shards = [first, with(HeaderBuilder::new(), &["blk.2.attn_q.weight"])].into_iter().zip(0..);
    let files =
        shards.map(|(shard, index)| file("a", &shard.number("split.no", index).number("split.count", 2)));
    assert_eq!(join(files.collect()).unwrap()[0].bytes_per_token(), 3 * MATRIX_BYTES);
}

#[test]
fn a_token_reads_looped_layers_once_for_each_loop() {
    assert_eq!(read(model("x", &[("num_loops", 4)])), (9 * MATRIX_BYTES, 9.0));
}

#[test]
fn an_encoder_has_no_cache_and_no_output_matrix() {
    for builder in [model("x", &[]).value("x.attention.causal", &Value::Bool(false)), model("t5encoder", &[])]
    {
        let encoder = analysed(builder.clone(), "{}");
        assert_eq!((encoder.kind, encoder.kv_cache_bytes), (ModelKind::Embedding, Some(0)));
        assert_eq!(read(builder), (2 * MATRIX_BYTES + ROW_BYTES, 2.0));
    }
    // An embedder that was made from a language model still has its cache.
    let pooled = model("qwen3", &[("pooling_type", 3)]);
    assert_eq!(analysed(pooled.clone(), "{}").kv_cache_bytes, Some(2 * 128 * 2 * 4096));
    assert_eq!(read(pooled), (2 * MATRIX_BYTES + ROW_BYTES, 2.0));
}

#[test]
fn working_buffers_count_toward_the_budget() {
    let model = analysed(llama("Q4_K"), "{}");
    let working = 4 * (512 * (3 * 14_336 + 4 * 4096 + 4096) + 128_256);
    assert_eq!(model.fit.working_bytes, Some(working));
    assert_eq!(model.fit.total_bytes, model.weight_bytes + 512 * MIB + working);
    let budget = format!(r#"{{"memoryBudget": {}}}"#, model.weight_bytes + 512 * MIB);
    assert_eq!(analysed(llama("Q4_K"), &budget).fit.within_budget, Some(false));
}

#[test]
fn the_longest_context_fits_and_one_more_token_does_not() {
    let fit = |builder, context: u32, budget: u64| {
        analysed(builder, &format!(r#"{{"context": {context}, "memoryBudget": {budget}}}"#)).fit
    };
    let longest = fit(llama("Q4_K"), 1, 6 * GIB).longest_context.unwrap();
    let within = [longest, longest + 1].map(|context| fit(llama("Q4_K"), context, 6 * GIB).within_budget);
    assert_eq!(within, [Some(true), Some(false)]);
    assert_eq!(fit(llama("Q4_K"), 1, GIB).longest_context, Some(0));
    assert_eq!(
        fit(llama("Q4_K").number("llama.context_length", 8192), 1, 64 * GIB).longest_context,
        Some(8192)
    );
    assert_eq!(analysed(llama("Q4_K"), "{}").fit.longest_context, None);
}

#[test]
fn each_layer_that_is_left_off_frees_its_weights_and_its_cache() {
    let whole = analysed(llama("Q4_K"), "{}").fit.total_bytes;
    let layer = (2 * 4096 + 2 * 1024 + 3 * 14_336) * 16 * 144 + 2 * 4096 * 4 + 16 * MIB;
    let layers = |budget: u64| {
        analysed(llama("Q4_K"), &format!(r#"{{"memoryBudget": {budget}}}"#)).fit.layers_that_fit.unwrap()
    };
    let budgets = [whole, whole - 1, whole - 10 * layer, whole - 10 * layer - 1, MIB];
    assert_eq!(budgets.map(layers), [32, 31, 22, 21, 0]);
}

#[test]
fn the_download_time_is_at_the_stated_rate() {
    let seconds = |json| inspected(facts(&[llama("Q4_K")]), json).analysis.models[0].download_seconds;
    let megabits = llama("Q4_K").file_bytes() as f64 * 8.0 / 1e6;
    assert!((seconds("{}") - megabits / 100.0).abs() < 1e-9);
    assert!((seconds(r#"{"downloadMbps": 12.5}"#) - megabits / 12.5).abs() < 1e-9);
}
