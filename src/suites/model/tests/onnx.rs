use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::properties::{check, edge_values, timed};
use super::{inspected, model_of, read_first, report_of, seeded};
use crate::base::error::ErrorCode;
use crate::formats::onnx::builder::GraphBuilder;
use crate::record::model::{ModelKind, Role};
use crate::report::Report;
use crate::suites::model::join;

const ROOMY: &str = r#"{"memoryBudget": 1e12, "context": 100}"#;
const BLOCKS: [(&str, i64); 4] = [("K", 64), ("N", 128), ("bits", 4), ("block_size", 32)];

/// A decoder of one layer. Its token table is also its output matrix.
pub(super) fn decoder(floats: &str) -> GraphBuilder {
    GraphBuilder::default()
        .node("Gather", &["model.embed_tokens.weight", "input_ids"], "x", &[])
        .node("MatMul", &["x", "onnx::MatMul_1"], "/model/layers.0/self_attn/k_proj/MatMul", &[])
        .node("MatMulNBits", &["x", "up", "up_scales"], "/model/layers.0/mlp/up_proj/MatMul_Q4", &BLOCKS)
        .node(
            "MatMulNBits",
            &["x", "gate", "gate_scales", "gate_zeros"],
            "/model/layers.0/mlp/gate_proj/MatMul_Q4",
            &BLOCKS,
        )
        .node("Transpose", &["model.embed_tokens.weight"], "transposed", &[])
        .node("MatMul", &["x", "transposed"], "logits", &[])
        .tensor("model.embed_tokens.weight", floats, &[100, 64])
        .tensor("onnx::MatMul_1", floats, &[64, 32])
        .tensor("up", "U8", &[128, 2, 16])
        .tensor("up_scales", floats, &[256])
        .tensor("gate", "U8", &[128, 2, 16])
        .tensor("gate_scales", floats, &[256])
        .tensor("gate_zeros", "U8", &[128])
        .input("input_ids", "I64", &[0, 0])
        .input("past_key_values.0.key", floats, &[0, 2, 0, 16])
        .input("past_key_values.0.value", floats, &[0, 2, 0, 16])
        .output("logits", floats, &[0, 0, 100])
}

fn alone(graph: &GraphBuilder) -> [(&'static str, Vec<u8>); 1] {
    [("model.onnx", graph.bytes())]
}

#[test]
fn each_matrix_gets_its_role_its_format_and_its_shape_from_its_node() {
    let model = join(vec![read_first(&alone(&decoder("F32"))).unwrap()]).unwrap().remove(0);
    let matrices: Vec<_> = model
        .matrices(1)
        .iter()
        .map(|each| (each.group.role, &*each.group.format, each.dimensions, each.group.bytes))
        .collect();
    let expected = [
        (Role::Embedding, "F32", [100, 1, 64], 25_600),
        (Role::Attention, "F32", [32, 1, 64], 8192),
        (Role::FeedForward, "MatMulNBits", [128, 1, 64], 4096 + 1024),
        (Role::FeedForward, "MatMulNBits_ZP", [128, 1, 64], 4096 + 1024 + 128),
    ];
    assert_eq!(matrices, expected);
    assert_eq!((model.tensor_count(), model.kind, model.layers), (7, ModelKind::Language, 1));
    assert_eq!(model_of(&alone(&decoder("F32")), "{}").parameters, 6400 + 2048 + 2 * 8192);
}

#[test]
fn the_graphs_inputs_fix_the_cache_and_its_type() {
    let cache =
        |floats| model_of(&alone(&decoder(floats)), r#"{"context": 100, "kvType": "Q4_0"}"#).kv_cache_bytes;
    assert_eq!([cache("F32"), cache("F16")], [Some(64 * 4 * 100), Some(64 * 2 * 100)]);
}

#[test]
fn the_configuration_may_be_in_the_folder_above() {
    let config = br#"{"model_type": "llama", "num_attention_heads": 4, "max_position_embeddings": 50}"#;
    let files = [
        ("model.onnx", decoder("F32").bytes()),
        ("config.json", br#"{"port": 80}"#.into()),
        ("../config.json", config.into()),
    ];
    let report = report_of(&files, ROOMY).unwrap();
    let facts = &report.record.model.as_ref().unwrap().headers[0];
    assert_eq!(
        (&*facts.architecture, facts.cache_layers()[0].heads, facts.trained_context),
        ("llama", 4, Some(50))
    );
}

#[test]
fn external_data_counts_toward_the_download_and_must_be_whole() {
    let graph = decoder("F32")
        .external("a", "F32", &[100], "data", 0)
        .external("b", "F32", &[100], "data", 4096)
        .bytes();
    let outcome = |data: Option<usize>| {
        let files: Vec<_> = [("model.onnx", graph.clone())]
            .into_iter()
            .chain(data.map(|size| ("data", vec![1; size])))
            .collect();
        let analysis = report_of(&files, ROOMY).unwrap().analysis;
        assert_eq!(analysis.models[0].file_bytes, graph.len() as u64 + 4496);
        analysis.model_choice.unwrap().objections.remove(0)
    };
    assert_eq!(outcome(Some(4496)), None);
    for size in [0, 4495] {
        assert!(outcome(Some(size)).unwrap().contains("Download it again"));
    }
    assert!(outcome(None).unwrap().contains("is missing"));
}

#[test]
fn external_data_that_turns_to_zeros_is_incomplete() {
    let graph = decoder("F32").external("a", "F32", &[256, 256], "data", 0).bytes();
    let data = [vec![1; 1 << 16], vec![0; 3 << 16]].concat();
    let report = report_of(&[("model.onnx", graph), ("data", data)], ROOMY).unwrap();
    assert!(report.record.warnings.iter().any(|each| each.message.contains("`data` is incomplete")));
}

#[test]
fn a_graph_with_no_cache_loses_to_one_with_a_cache() {
    let mut bytes = decoder("F32").bytes();
    while let Some(at) = bytes.windows(4).position(|name| name == b"past") {
        bytes[at] = b'l';
    }
    let config = || ("config.json", br#"{"architectures": ["LlamaForCausalLM"]}"#.to_vec());
    let files =
        [bytes, decoder("F32").bytes()].map(|graph| read_first(&[("a.onnx", graph), config()]).unwrap());
    let choice = inspected(join(files.into()).unwrap(), ROOMY).analysis.model_choice.unwrap();
    assert_eq!((choice.model, &choice.objections[0]), (Some(1), &None));
}

#[test]
fn a_graph_that_is_cut_off_loses_to_a_whole_one() {
    let [cut, whole] = ["F32", "F16"].map(|floats| decoder(floats).bytes());
    let files = [("cut.onnx", cut[..30_000].to_vec()), ("whole.onnx", whole)]
        .map(|file| read_first(&[file]).unwrap());
    let analysis = inspected(join(files.into()).unwrap(), ROOMY).analysis;
    let choice = analysis.model_choice.unwrap();
    assert_eq!((choice.model, analysis.models[0].fit.within_budget), (Some(1), None));
    assert!(choice.objections[0].as_ref().unwrap().contains("Download it again"));
}

#[test]
fn a_file_in_f16_is_not_chosen_for_a_device_without_it() {
    let chosen = |features: &[&str]| {
        let files = ["F16", "F32"].map(|floats| read_first(&[(floats, decoder(floats).bytes())]).unwrap());
        let mut record = inspected(join(files.into()).unwrap(), ROOMY).record;
        record.model.as_mut().unwrap().on_device = true;
        record.environment.features = features.iter().map(|&name| name.into()).collect();
        Report::new(record).analysis.model_choice.unwrap().model
    };
    assert_eq!([chosen(&["shader-f16"]), chosen(&[])], [Some(0), Some(1)]);
}

#[test]
fn inputs_and_outputs_tell_the_kind() {
    for (inputs, output, kind) in [
        (&["input_ids", "attention_mask"][..], "last_hidden_state", ModelKind::Embedding),
        (&["input_ids", "token_type_ids"], "logits", ModelKind::Embedding),
        (&["pixel_values"], "logits", ModelKind::Image),
        (&["input_features"], "last_hidden_state", ModelKind::Speech),
        (&["input_ids", "encoder_hidden_states", "past_key_values.0.decoder.key"], "logits", ModelKind::Part),
        (&["inputs_embeds", "past_key_values.0.key"], "logits", ModelKind::Part),
        (&["x"], "y", ModelKind::Unknown),
    ] {
        let start = GraphBuilder::default().node("MatMul", &["x", "w"], "y", &[]).tensor("w", "F32", &[8, 8]);
        let graph = inputs.iter().fold(start, |graph, name| graph.input(name, "F32", &[0])).output(
            output,
            "F32",
            &[0],
        );
        assert_eq!(model_of(&alone(&graph), "{}").kind, kind, "{inputs:?}");
    }
}

const NAMES: &[&str] = &["a", "b", "c", "logits", "layers.0.mlp"];
const OPERATORS: &[&str] =
    &["MatMul", "MatMulNBits", "GatherBlockQuantized", "Gather", "Transpose", "Cast", "Conv", "Gemm", "MoE"];

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_graph_gives_sound_figures_or_is_refused(
        nodes in vec((select(OPERATORS), vec(select(NAMES), 0..5), select(NAMES), vec(edge_values(64), 4)), 0..8),
        tensors in vec((select(NAMES), select(&["F32", "U8", "I4"][..]), vec(edge_values(20), 0..4)), 1..5),
    ) {
        let mut graph = decoder("F32");
        for (operator, inputs, output, values) in nodes {
            let attributes: Vec<_> = BLOCKS.iter().zip(values).map(|(&(name, _), value)| (name, value as i64)).collect();
            graph = graph.node(operator, &inputs, output, &attributes);
        }
        for (name, element, shape) in tensors {
            graph = graph.external(name, element, &shape, "data", 0);
        }
        match report_of(&alone(&graph), ROOMY) {
            Ok(report) => check(&Report::new(timed(report.record)))?,
            Err(error) => prop_assert_eq!(error.code, ErrorCode::BadFile),
        }
    }
}
