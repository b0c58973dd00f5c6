mod caches;
mod choices;
#[cfg(not(target_arch = "wasm32"))]
mod config;
mod engines;
mod known_times;
mod memory;
mod onnx;
mod properties;
#[cfg(not(target_arch = "wasm32"))]
mod safetensors;
mod shards;
mod sizes;
#[cfg(not(target_arch = "wasm32"))]
mod speeds;

use futures::FutureExt;
use proptest::test_runner::{Config, RngSeed};

use super::analysis::ModelAnalysis;
use super::read::ModelSet;
use super::{ModelFile, ModelOptions, join};
use crate::base::error::Result;
use crate::base::json::options;
use crate::formats::byte_source::ModelFolder;
use crate::formats::gguf::builder::HeaderBuilder;
use crate::record::model::ModelFacts;
use crate::report::Report;

fn file(name: &str, builder: &HeaderBuilder) -> ModelFile {
    ModelFile::from_gguf(name, &builder.header(), Some(builder.file_bytes()))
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

/// Files in memory, with their paths.
struct MemoryFolder<'a>(&'a [(&'a str, Vec<u8>)]);

impl ModelFolder for MemoryFolder<'_> {
    type File = Vec<u8>;

    async fn open(&self, path: &str) -> std::io::Result<Vec<u8>> {
        let found = self.0.iter().find(|(name, _)| *name == path);
        found.map(|(_, bytes)| bytes.clone()).ok_or(std::io::ErrorKind::NotFound.into())
    }
}

/// Reads the first of some files, with the others beside it.
fn read_first(files: &[(&str, Vec<u8>)]) -> Result<ModelFile> {
    ModelFile::read_in(files[0].0, &files[0].1, &MemoryFolder(files)).now_or_never().unwrap()
}

fn report_of(files: &[(&str, Vec<u8>)], json: &str) -> Result<Report> {
    Ok(inspected(join(vec![read_first(files)?])?, json))
}

fn model_of(files: &[(&str, Vec<u8>)], json: &str) -> ModelAnalysis {
    report_of(files, json).unwrap().analysis.models.remove(0)
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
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
