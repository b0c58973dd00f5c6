mod caches;
mod known_times;
mod properties;
mod shards;
mod sizes;
#[cfg(not(target_arch = "wasm32"))]
mod speeds;

use super::analysis::ModelAnalysis;
use super::read::ModelSet;
use super::{ModelFile, ModelOptions, join};
use crate::base::json::options;
use crate::formats::gguf::builder::HeaderBuilder;
use crate::record::model::ModelFacts;
use crate::report::Report;

fn file(name: &str, builder: &HeaderBuilder) -> ModelFile {
    ModelFile::of(name, &builder.header(), Some(builder.file_bytes())).unwrap()
}

fn facts(builders: &[HeaderBuilder]) -> Vec<ModelFacts> {
    join(
        builders.iter().enumerate().map(|(index, builder)| file(&format!("{index}.gguf"), builder)).collect(),
    )
    .unwrap()
}

fn inspected(headers: Vec<ModelFacts>, json: &str) -> Report {
    ModelSet { headers }.inspect(&options::<ModelOptions>(json).unwrap()).unwrap()
}

fn analysed(builder: HeaderBuilder, json: &str) -> ModelAnalysis {
    inspected(facts(&[builder]), json).analysis.models.remove(0)
}

/// Metadata with each number under the architecture's prefix.
fn described(architecture: &str, numbers: &[(&str, u32)]) -> HeaderBuilder {
    let start = HeaderBuilder::new().text("general.architecture", architecture);
    numbers
        .iter()
        .fold(start, |builder, (key, value)| builder.number(&format!("{architecture}.{key}"), *value))
}

/// The layout of Llama 3 8B, with the output matrix in Q6_K.
fn llama(format: &str) -> HeaderBuilder {
    let numbers = [
        ("block_count", 32),
        ("embedding_length", 4096),
        ("attention.head_count", 32),
        ("attention.head_count_kv", 8),
    ];
    let ends = described("llama", &numbers)
        .tensor("token_embd.weight", &[4096, 128_256], format)
        .tensor("output_norm.weight", &[4096], "F32")
        .tensor("output.weight", &[4096, 128_256], "Q6_K");
    let matrices = [
        ("attn_q", [4096, 4096]),
        ("attn_k", [4096, 1024]),
        ("attn_v", [4096, 1024]),
        ("attn_output", [4096, 4096]),
        ("ffn_gate", [4096, 14336]),
        ("ffn_up", [4096, 14336]),
        ("ffn_down", [14336, 4096]),
    ];
    (0..32).fold(ends, |mut builder, layer| {
        for norm in ["attn_norm", "ffn_norm"] {
            builder = builder.tensor(&format!("blk.{layer}.{norm}.weight"), &[4096], "F32");
        }
        for (name, dims) in matrices {
            builder = builder.tensor(&format!("blk.{layer}.{name}.weight"), &dims, format);
        }
        builder
    })
}
