//! Files that the safetensors library writes, and sizes that it reads back.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::json;

use super::properties::check;
use super::{model_of, report_of, seeded};
use crate::base::error::ErrorCode;
use crate::record::model::{ModelKind, Role};

const SHARDS: [&str; 2] = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"];
const INDEX: &str = "model.safetensors.index.json";
const FIRST: [&str; 2] = ["model.embed_tokens.weight", "model.layers.0.self_attn.q_proj.weight"];
const SECOND: [&str; 2] =
    ["model.layers.0.mlp.up_proj.weight", "vision_tower.encoder.layers.0.mlp.fc1.weight"];

fn written(tensors: &[(String, Dtype, Vec<usize>)]) -> Vec<u8> {
    let data = vec![0x3c; 1 << 16];
    let views = tensors.iter().map(|(name, dtype, shape)| {
        let bytes = shape.iter().product::<usize>() * dtype.bitsize() / 8;
        (name, TensorView::new(*dtype, shape.clone(), &data[..bytes]).unwrap())
    });
    safetensors::serialize(views, Some([("format".to_owned(), "pt".to_owned())].into())).unwrap()
}

/// A file of matrices that take 4,096 bytes each.
fn matrices(names: &[&str]) -> Vec<u8> {
    written(&names.iter().map(|&name| (name.into(), Dtype::BF16, vec![32, 64])).collect::<Vec<_>>())
}

/// Two shards, their index and their configuration, with the file at `first` moved to the front.
fn sharded(first: usize) -> Vec<(&'static str, Vec<u8>)> {
    let map: BTreeMap<_, _> =
        FIRST.map(|name| (name, SHARDS[0])).into_iter().chain(SECOND.map(|name| (name, SHARDS[1]))).collect();
    let config = json!({"architectures": ["LlamaForCausalLM"], "num_hidden_layers": 1, "num_attention_heads": 4, "hidden_size": 64});
    let mut files = vec![
        (SHARDS[0], matrices(&FIRST)),
        (SHARDS[1], matrices(&SECOND)),
        (INDEX, json!({ "weight_map": map }).to_string().into()),
        ("config.json", config.to_string().into()),
    ];
    files.swap(0, first);
    files
}

#[test]
fn any_of_a_models_files_brings_in_the_others() {
    for files in
        (0..4).map(sharded).chain([sharded(1).into_iter().filter(|(name, _)| *name != INDEX).collect()])
    {
        let model = model_of(&files, r#"{"context": 10}"#);
        assert_eq!(
            (model.kind, model.tensor_count, model.kv_cache_bytes),
            (ModelKind::Language, 4, Some(2560))
        );
        assert_eq!(model.file_bytes as usize, matrices(&FIRST).len() + matrices(&SECOND).len());
        // The token table is tied, and the vision tower is idle.
        assert_eq!((model.bytes_per_token, model.bytes_by_role[&Role::Attention]), (3 * 4096, 4096));
    }
}

#[test]
fn a_missing_shard_and_a_bad_index_are_named() {
    let refusal = |path: &str| {
        let mut files = sharded(2);
        files[0].1 = json!({"weight_map": {"model.norm.weight": path}}).to_string().into();
        report_of(&files, "{}").unwrap_err().message
    };
    assert!(refusal("absent.safetensors").contains("`absent.safetensors` is missing"));
    assert!(refusal(SHARDS[0]).contains("`model.norm.weight`, which no shard holds"));
    assert!(refusal("../other/model.safetensors").contains("within the model's folder"));
}

#[test]
fn a_shard_that_is_cut_off_and_a_model_with_no_configuration_are_not_recommended() {
    let objection = |files: &[(&str, Vec<u8>)]| {
        report_of(files, r#"{"memoryBudget": 1e12}"#)
            .unwrap()
            .analysis
            .model_choice
            .unwrap()
            .objections
            .remove(0)
    };
    let mut files = sharded(0);
    assert_eq!(objection(&files), None);
    assert!(objection(&files[..3]).unwrap().contains("not known to fit"));
    files[1].1.pop();
    assert!(objection(&files).unwrap().contains("Download it again"));
}

#[test]
fn a_header_that_turns_to_zeros_is_refused_as_incomplete() {
    let mut bytes = matrices(&FIRST);
    bytes[40..].fill(0);
    assert!(report_of(&[("a.safetensors", bytes)], "{}").unwrap_err().message.contains("incomplete"));
}

#[test]
fn weights_that_turn_to_zeros_are_incomplete() {
    let mut bytes = written(&["a", "b"].map(|name| (name.into(), Dtype::F32, vec![128, 128])));
    let incomplete = |bytes: &[u8]| {
        let report = report_of(&[("a.safetensors", bytes.into())], "{}").unwrap();
        report.record.warnings.iter().any(|each| each.code == "cut-off")
    };
    assert!(!incomplete(&bytes));
    bytes[50_000..].fill(0);
    assert!(incomplete(&bytes));
}

const TYPES: &[Dtype] =
    &[Dtype::F32, Dtype::F16, Dtype::BF16, Dtype::F8_E4M3, Dtype::I64, Dtype::I8, Dtype::BOOL];

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn sizes_equal_those_that_the_library_reads(tensors in vec((select(TYPES), vec(0..12usize, 0..4)), 1..8)) {
        let named: Vec<_> = tensors.into_iter().zip(0..).map(|((dtype, shape), index)| (format!("t{index}"), dtype, shape)).collect();
        let bytes = written(&named);
        let (mut by_type, mut parameters) = (BTreeMap::<String, u64>::new(), 0);
        for (_, view) in SafeTensors::deserialize(&bytes)?.tensors() {
            *by_type.entry(view.dtype().to_string()).or_default() += view.data().len() as u64;
            parameters += view.shape().iter().product::<usize>() as u64;
        }
        let model = model_of(&[("a.safetensors", bytes.clone())], "{}");
        prop_assert_eq!(model.bytes_by_type, by_type);
        prop_assert_eq!((model.parameters, model.tensor_count, model.file_bytes), (parameters, named.len() as u64, bytes.len() as u64));
    }

    #[test]
    fn damage_to_any_of_the_files_gives_sound_figures_or_is_refused(
        first in 0..4usize,
        edits in vec((0..4usize, any::<Index>(), prop_oneof![any::<u8>(), b'0'..=b'9']), 1..3),
    ) {
        let mut files = sharded(first);
        for (file, at, byte) in edits {
            let bytes = &mut files[file].1;
            let header = bytes.len().min(250);
            bytes[at.index(header)] = byte;
        }
        match report_of(&files, r#"{"memoryBudget": 1e9}"#) {
            Ok(report) => check(&report)?,
            Err(error) => prop_assert_eq!(error.code, ErrorCode::BadFile),
        }
    }
}
