//! Which file is recommended, and why each other one is not.

use std::collections::BTreeMap;

use super::{described, facts, file, inspected, llama, read_first, report_of};
use crate::formats::codecs::accuracy::QuantError;
use crate::formats::codecs::{Format, fixture};
use crate::formats::gguf::builder::{HeaderBuilder, real_header};
use crate::record::model::ModelContainer;
use crate::suites::model::analysis::ModelChoice;
use crate::suites::model::quality::FORMAT_ERRORS;
use crate::suites::model::{ModelFile, join};

const ROOMY: &str = r#"{"memoryBudget": 1e12}"#;

/// Two layers of one matrix each, whose size sets the size of the model.
fn small(rows: u64, format: &str) -> HeaderBuilder {
    let header =
        described("llama", &[("block_count", 2), ("embedding_length", 256), ("attention.head_count", 4)]);
    (0..2).fold(header, |header, layer| {
        header.tensor(&format!("blk.{layer}.attn_q.weight"), &[256, rows], format)
    })
}

fn choice(builders: &[HeaderBuilder], json: &str) -> ModelChoice {
    inspected(facts(builders), json).analysis.model_choice.unwrap()
}

fn choice_of_files(files: Vec<ModelFile>) -> ModelChoice {
    inspected(join(files).unwrap(), ROOMY).analysis.model_choice.unwrap()
}

#[track_caller]
fn assert_objection(choice: &ModelChoice, index: usize, words: &str) {
    assert!(
        choice.objections[index].as_ref().is_some_and(|objection| objection.contains(words)),
        "{choice:?}"
    );
    assert_ne!(choice.model, Some(index));
}

#[test]
fn the_table_of_errors_holds_what_was_measured() {
    let measured: BTreeMap<String, f64> =
        serde_json::from_str(include_str!("../../../../tests/fixtures/gguf/errors.json")).unwrap();
    for &(name, error) in FORMAT_ERRORS.iter().filter(|(_, error)| *error > 0.0) {
        let Some(format) = Format::find(name) else {
            assert_eq!(measured.get(name), Some(&error), "{name}");
            continue;
        };
        // Our own encoders give a second opinion, and the only one for NF4.
        assert!(name == "NF4" || measured.get(name) == Some(&error), "{name}");
        let source = fixture::source();
        let decoded = format.dequantize(&format.quantize(&source).unwrap()).unwrap();
        let ours = 10f64.powf(-QuantError::between(&source, &decoded, 256).sqnr_db.unwrap() / 20.0);
        assert!(
            (ours / error - 1.0).abs() < if name == "NF4" { 0.01 } else { 0.15 },
            "{name}: {ours} against {error}"
        );
    }
}

#[test]
fn among_files_of_one_model_the_least_error_wins_and_not_the_most_bytes() {
    let winner = |formats: [&str; 2]| choice(&formats.map(|format| small(256, format)), ROOMY).model;
    for pair in [["Q4_1", "Q4_K"], ["Q4_0", "IQ4_XS"], ["Q2_K", "IQ2_S"], ["Q4_K", "Q8_0"], ["F32", "F16"]] {
        assert_eq!(winner(pair), Some(1), "{pair:?}");
    }
    // A second copy of the token table adds parameters, but makes no other model.
    let table = |builder: HeaderBuilder, name| builder.tensor(name, &[256, 1024], "Q8_0");
    let untied = table(table(small(256, "Q4_0"), "token_embd.weight"), "output.weight");
    assert_eq!(choice(&[untied, table(small(256, "Q6_K"), "token_embd.weight")], ROOMY).model, Some(1));
    let calibrated = small(256, "Q4_0").text("quantize.imatrix.file", "a.dat");
    assert_eq!(choice(&[small(256, "Q4_1"), calibrated], ROOMY).model, Some(1));
}

/// SmolLM2-135M as llama.cpp quantizes it. Only the last matrix of a layer has rows that suit blocks of 256.
fn smol(usual: &str, last: &str) -> HeaderBuilder {
    let start =
        described("llama", &[("block_count", 1), ("embedding_length", 576), ("attention.head_count", 9)]);
    let rows = [
        ("attn_q", 576),
        ("attn_k", 192),
        ("attn_v", 192),
        ("attn_output", 576),
        ("ffn_gate", 1536),
        ("ffn_up", 1536),
    ];
    let add = |header: HeaderBuilder, (name, rows)| {
        header.tensor(&format!("blk.0.{name}.weight"), &[576, rows], usual)
    };
    rows.into_iter().fold(start, add).tensor("blk.0.ffn_down.weight", &[1536, 576], last)
}

#[test]
fn real_mixes_are_ranked_in_the_order_of_their_perplexities() {
    // Q4_K_M, IQ3_XXS, Q4_1, Q4_0 and Q2_K have perplexities of 12.0, 13.5, 14.0, 14.6 and 16.3.
    let calibrated = smol("IQ4_NL", "IQ3_XXS").text("quantize.imatrix.file", "a.dat");
    let files =
        [smol("Q5_0", "Q4_K"), calibrated, smol("Q4_1", "Q4_1"), smol("Q4_0", "Q4_0"), smol("Q4_0", "Q3_K")];
    let errors: Vec<_> = facts(&files).iter().map(|model| model.weight_error().unwrap()).collect();
    assert!(errors.is_sorted(), "{errors:?}");
}

#[test]
fn a_larger_model_wins_unless_its_format_costs_more_than_its_size_gains() {
    let winner = |rows, format| choice(&[small(256, "Q8_0"), small(rows, format)], ROOMY).model.unwrap();
    assert_eq!([winner(300, "Q4_K"), winner(300, "IQ1_S"), winner(2048, "Q2_K")], [1, 0, 1]);
}

#[test]
fn a_format_of_unknown_quality_wins_only_when_it_is_asked_for() {
    let files = [small(2048, "TQ2_0"), small(256, "Q2_K")];
    assert_objection(&choice(&files, ROOMY), 0, "the quality of TQ2_0 is not known");
    assert_eq!(choice(&files, r#"{"memoryBudget": 1e12, "allowUnknownQuality": true}"#).model, Some(0));
    let alone = choice(&files[..1], ROOMY);
    assert!(alone.model == Some(0) && alone.message.contains("quality of its formats is not known"));
}

#[test]
fn a_file_that_is_cut_off_loses_to_a_whole_one() {
    let finer = llama("Q8_0");
    let holding = |size| ModelFile::from_gguf("cut.gguf", &finer.header(), Some(size));
    let choice =
        choice_of_files(vec![holding(finer.file_bytes() * 38 / 107), file("whole.gguf", &llama("Q4_K"))]);
    assert_objection(&choice, 0, "Download it again");
    assert_eq!(choice.model, Some(1));
    assert_objection(&choice_of_files(vec![holding(finer.file_bytes() - 1)]), 0, "Download it again");

    // A header alone stands for its file, but the file itself is preferred.
    let header = || holding(finer.header().data_offset);
    assert_eq!(choice_of_files(vec![header()]).model, Some(0));
    assert_eq!(choice_of_files(vec![header(), file("whole.gguf", &finer)]).model, Some(1));
}

#[test]
fn a_header_that_turns_to_zeros_is_refused_as_incomplete() {
    let header = real_header();
    for kept in [24, 4096, 1 << 20, header.len() - 5000] {
        let bytes = [&header[..kept], &vec![0; 3 << 20]].concat();
        let message = read_first(&[("a.gguf", bytes)]).unwrap_err().message;
        assert!(message.contains("incomplete") && message.contains("Download it again"), "{kept}: {message}");
    }
}

#[test]
fn weights_that_turn_to_zeros_are_not_recommended() {
    let builder = small(256, "F32");
    let filled = |share: f64| {
        let (mut bytes, size) = (builder.bytes(), builder.file_bytes() as usize);
        bytes.resize(bytes.len().max((size as f64 * share) as usize), 0x3c);
        bytes.resize(size, 0);
        report_of(&[("a.gguf", bytes)], ROOMY).unwrap().analysis.model_choice.unwrap()
    };
    assert_objection(&filled(0.4), 0, "incomplete");
    // Zeros at the very end may be the padding of a table.
    assert_eq!(filled(0.9).model, Some(0));
    assert_eq!([filled(1.0).model, filled(0.0).model], [Some(0); 2]);
}

#[test]
fn a_model_that_was_trained_on_less_than_the_context_is_too_short() {
    let trained = |rows, tokens| small(rows, "Q8_0").number("llama.context_length", tokens);
    let files = [trained(512, 2048), trained(256, 40_960)];
    let asked = choice(&files, r#"{"memoryBudget": 1e12, "context": 16384}"#);
    assert_objection(&asked, 0, "too short: it was trained on 2048 tokens");
    assert_eq!([asked.model, choice(&files, ROOMY).model], [Some(1), Some(0)]);
}

#[test]
fn a_model_whose_cache_is_unknown_is_not_known_to_fit() {
    let unknown = || {
        facts(&[described("llama", &[("block_count", 1)]).tensor("blk.0.attn_q.weight", &[64, 64], "F32")])
    };
    let analysis = inspected(unknown(), ROOMY).analysis;
    let fit = &analysis.models[0].fit;
    assert_eq!((fit.within_budget, fit.longest_context, fit.layers_that_fit), (None, None, None));
    assert_objection(&analysis.model_choice.unwrap(), 0, "not known to fit");
    assert_eq!(
        inspected(unknown(), r#"{"memoryBudget": 1}"#).analysis.models[0].fit.within_budget,
        Some(false)
    );
}

#[test]
fn other_kinds_of_model_are_named_for_what_they_are() {
    let large = |builder: HeaderBuilder, name| builder.tensor(name, &[4096, 4096], "F16");
    let embedder = large(described("nomic-bert", &[("block_count", 1)]), "blk.0.attn_q.weight");
    let files = [
        large(described("flux", &[]), "img_in.weight"),
        large(HeaderBuilder::new(), "model.diffusion_model.input_blocks.0.weight"),
        embedder.clone(),
        large(described("whisper", &[]), "encoder.weight"),
        large(described("new", &[]), "weight"),
        small(256, "Q4_0"),
    ];
    let among = choice(&files, ROOMY);
    for (index, words) in
        ["an image model", "an image model", "an embedding model", "a speech model", "unknown kind"]
            .into_iter()
            .enumerate()
    {
        assert_objection(&among, index, words);
    }
    assert_eq!([among.model, choice(&[embedder], ROOMY).model], [Some(5), Some(0)]);
}

#[test]
fn an_image_model_alone_is_not_known_to_fit() {
    let image = described("flux", &[]).tensor("img_in.weight", &[64, 64], "F16");
    assert_objection(&choice(&[image], ROOMY), 0, "an image model, whose working memory is not known");
}

#[test]
fn a_repositorys_safetensors_lose_to_a_file_that_an_engine_loads() {
    let winner = |url: Option<&str>| {
        let mut source =
            ModelFile { url: url.map(str::to_owned), ..file("model.safetensors", &small(256, "BF16")) };
        source.facts.container = ModelContainer::Safetensors;
        choice_of_files(vec![source, file("model.gguf", &small(256, "Q4_0"))]).model
    };
    assert_eq!([winner(Some("https://example.com/model.safetensors")), winner(None)], [Some(1), Some(0)]);
}

#[test]
fn a_least_speed_with_nothing_measured_recommends_nothing() {
    let choice =
        choice(&[small(256, "Q8_0"), small(256, "Q4_0")], r#"{"minTokensPerSec": 5, "memoryBudget": 1e12}"#);
    assert!(choice.model.is_none() && choice.message.contains("its speed was not measured"), "{choice:?}");
}

#[test]
fn models_of_one_name_are_told_apart() {
    let choice = choice_of_files(vec![
        file("model.gguf", &small(256, "Q4_0")),
        file("model.gguf", &small(256, "Q8_0")),
    ]);
    assert!(choice.message.starts_with("model.gguf (input 2) is the best"), "{}", choice.message);
}

#[test]
fn a_file_of_another_kind_is_named_with_what_to_do() {
    for (start, words) in [
        (&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], "it is a PNG image. Give the model's own file"),
        (b"\x1c\0\0\0TFL3\x14\0", "TensorFlow Lite"),
        (&[0; 64], "incomplete"),
        (br#"{"version": "1.0", "added_tokens": []}"#, "neither a model's config.json nor"),
    ] {
        let message = read_first(&[("a", start.to_vec())]).unwrap_err().message;
        assert!(message.contains(words), "{message}");
    }
}
