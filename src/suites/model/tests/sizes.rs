use serde_json::{Value, json};

use super::{analysed, described, facts, inspected, llama};
use crate::base::json::options;
use crate::base::units::{GIB, MIB};
use crate::formats::gguf::HeaderReader;
use crate::formats::gguf::builder::real_header;
use crate::record::model::Role;
use crate::report::Report;
use crate::suites::model::{ModelFile, ModelOptions, join};

#[test]
fn the_real_header_gives_the_real_files_figures() {
    let bytes = real_header();
    let size = Some(bytes.len() as u64);
    let header = HeaderReader::new(size).push(&bytes).unwrap().unwrap();
    let report = inspected(join(vec![ModelFile::from_gguf("smol.gguf", &header, size)]).unwrap(), "{}");
    let model = serde_json::to_value(&report.analysis.models[0]).unwrap();
    let expected: Value =
        serde_json::from_str(include_str!("../../../../tests/fixtures/gguf/smollm2-135m-q4_k_m-header.json"))
            .unwrap();
    for (name, figure) in expected.as_object().unwrap() {
        assert_eq!(model[name], *figure, "{name}");
    }
    assert_eq!(model["parameters"], 134_515_008);
    // Its embeddings are tied, so a token reads every byte.
    assert_eq!(model["bytesPerToken"], expected["weightBytes"]);
    assert_eq!(model["kvCacheBytes"], 30 * 3 * (64 + 64) * 2 * 4096);
    assert_eq!(model["decodeTokensPerSec"], json!(null));
    assert_eq!(report.record.warnings.iter().map(|each| &each.code).collect::<Vec<_>>(), ["partial-file"]);
    assert_eq!(Report::from_json(&report.to_json()).unwrap().to_json(), report.to_json());
}

#[test]
fn a_token_reads_one_row_of_a_table_that_is_not_tied() {
    let model = analysed(llama("Q4_K"), "{}");
    assert_eq!((model.parameters, model.tensor_count), (8_030_261_248, 291));
    assert_eq!(model.weight_bytes - model.bytes_per_token, 128_255 * 16 * 144);
    assert_eq!(model.bytes_by_role[&Role::FeedForward], 32 * 3 * 14336 * 16 * 144);
    assert_eq!(model.bytes_by_role.values().sum::<u64>(), model.weight_bytes);
    assert!(model.file_bytes > 4 * GIB && (4.6..4.7).contains(&model.bits_per_weight));
}

#[test]
fn routed_experts_count_by_the_share_that_is_used() {
    let start = || {
        described("moe", &[("expert_count", 8), ("expert_used_count", 2)]).tensor(
            "blk.0.ffn_up_shexp.weight",
            &[64, 32],
            "F32",
        )
    };
    let stacked = start().tensor("blk.0.ffn_up_exps.weight", &[64, 32, 8], "F32");
    let apart =
        (0..8).fold(start(), |all, n| all.tensor(&format!("blk.0.ffn_up.{n}.weight"), &[64, 32], "F32"));
    for builder in [stacked, apart] {
        assert_eq!(analysed(builder.clone(), "{}").bytes_per_token, 3 * 64 * 32 * 4);
        let model = facts(&[builder]).remove(0);
        let flops = |tokens| model.matrices(tokens).iter().map(|matrix| matrix.flops()).sum::<f64>();
        assert_eq!([flops(1), flops(512)], [1.0, 512.0].map(|tokens| tokens * 3.0 * 2.0 * 64.0 * 32.0));
    }
}

#[test]
fn an_unknown_type_is_sized_by_its_gap_and_warned_of() {
    let builder = described("x", &[]).tensor_of_id("a", &[64, 2], 137, 96).tensor("b", &[8], "F32");
    let report = inspected(facts(&[builder]), "{}");
    assert_eq!(report.analysis.models[0].bytes_by_type["type 137"], 96);
    assert!(report.record.warnings.iter().any(|each| each.code == "unknown-type"));
}

#[test]
fn tensors_past_the_binding_limit_are_listed_with_their_parts() {
    let fit = analysed(llama("Q4_K"), r#"{"context": 131072, "memoryBudget": 8e9}"#).fit;
    let listed: Vec<_> =
        fit.oversized.iter().map(|each| (each.name.as_str(), each.bindings, each.buffers)).collect();
    let expected = [
        ("output.weight", 4, 2),
        ("token_embd.weight", 3, 2),
        ("cached keys", 2, 1),
        ("cached values", 2, 1),
    ];
    assert_eq!(listed, expected);
    assert_eq!((fit.oversized[2].bytes, fit.within_budget, fit.allocated), (256 * MIB, Some(false), None));
}

#[test]
fn the_best_file_within_the_budget_is_chosen() {
    let models = || facts(&[llama("Q2_K"), llama("Q8_0"), llama("Q4_K")]);
    let choice = |json: &str| inspected(models(), json).analysis.model_choice;
    let needed = analysed(llama("Q4_K"), "{}").fit.total_bytes;
    let within = |bytes: u64| choice(&format!(r#"{{"memoryBudget": {bytes}}}"#)).unwrap();
    assert_eq!(
        [needed, needed - 1, 64 * GIB, GIB].map(|bytes| within(bytes).model),
        [Some(2), Some(0), Some(1), None]
    );
    assert_eq!(within(needed - 1).objections[2].as_deref(), Some("it is 1 B over the budget"));
    assert!(choice("{}").is_none());
    assert_eq!(choice(r#"{"minTokensPerSec": 1}"#).unwrap().model, None);
}

#[test]
fn a_bad_question_is_refused_with_what_would_do() {
    for (json, cause) in [
        (r#"{"context": 0}"#, "from 1 to 16777216"),
        (r#"{"context": 1.5}"#, "whole number"),
        (r#"{"kvType": "Q4_K"}"#, "Choose from F16"),
        (r#"{"memoryBudget": -1}"#, "number of bytes"),
        (r#"{"downloadMbps": 0}"#, "megabits a second"),
        (r#"{"minTokensPerSec": -1}"#, "0 or more"),
    ] {
        assert!(
            options::<ModelOptions>(json)
                .and_then(|options| options.checked())
                .unwrap_err()
                .message
                .contains(cause),
            "{json}"
        );
    }
}
