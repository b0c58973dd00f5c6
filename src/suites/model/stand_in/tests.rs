use futures::FutureExt;
use half::f16;
use proptest::prelude::*;

use super::StandInLayout;
use super::pattern::TensorFill;
use crate::base::error::Result;
use crate::formats::codecs::Format;
use crate::formats::gguf::builder::{HeaderBuilder, real_header};
use crate::formats::onnx::builder::GraphBuilder;

fn layout_of(bytes: &[u8]) -> Result<StandInLayout> {
    StandInLayout::read(bytes).now_or_never().unwrap()
}

#[test]
fn a_real_header_gives_a_file_that_its_tensors_fill() {
    let header = real_header();
    let layout = layout_of(&header).unwrap();
    let [file] = &layout.files[..] else { panic!("there is one file") };
    assert_eq!((file.size, &file.kept), (105_256_416, &vec![[0, header.len() as u64]]));
    let ends = file.filled.iter().try_fold(header.len() as u64, |end, range| {
        (range.offset == end).then_some(range.offset + range.length)
    });
    assert_eq!((ends, file.filled.len()), (Some(file.size), 272));
}

#[test]
fn each_tensor_gets_what_keeps_an_engine_finite() {
    let builder = HeaderBuilder::new()
        .tensor("blk.0.attn_q.weight", &[256, 4], "Q4_K")
        .tensor("blk.0.attn_q.bias", &[256], "F32")
        .tensor("rope_freqs.weight", &[32], "F32")
        .tensor("blk.0.attn_q_norm.weight", &[64, 4], "F16")
        .tensor("blk.0.ssm_a", &[16, 4], "F32")
        .tensor("blk.0.expert_ids", &[16], "I32")
        .tensor_at("output.weight", &[256, 4], 12, 0);
    let layout = layout_of(&builder.bytes()).unwrap();
    let file = &layout.files[0];
    let fills: Vec<_> = file.filled.iter().map(|range| layout.fills[range.pattern].clone()).collect();
    let expected = [
        TensorFill::Weights("Q4_K".into()),
        TensorFill::Weights("F32".into()),
        TensorFill::Constant("F32".into(), 1.0),
        TensorFill::Constant("F16".into(), 1.0),
        TensorFill::Constant("F32".into(), -1.0),
        TensorFill::Byte(0),
    ];
    assert_eq!(fills, expected);
    assert_eq!((file.size, file.kept[0][1]), (builder.file_bytes(), builder.bytes().len() as u64));
}

#[test]
fn patterns_decode_to_weights_like_trained_ones() {
    for format in Format::all().filter(|format| format.trailing_bytes == 0) {
        let weights = format.dequantize(&TensorFill::Weights(format.name.into()).pattern().unwrap()).unwrap();
        let deviation =
            (weights.iter().map(|weight| weight * weight).sum::<f32>() / weights.len() as f32).sqrt();
        assert!((0.017..0.023).contains(&deviation), "{}: {deviation}", format.name);
    }
}

#[test]
fn a_format_with_no_encoder_gets_its_scale_in_every_block() {
    let half = |bits: u16| f16::from_bits(bits).to_f32();
    let word = |block: &[u8], at: usize| u16::from_le_bytes([block[at], block[at + 1]]);
    for block in TensorFill::Weights("TQ2_0".into()).pattern().unwrap().chunks_exact(66) {
        assert!((half(word(block, 64)) - 0.028).abs() < 1e-3);
        assert!(block[..64].iter().all(|byte| (0..4).all(|code| byte >> (2 * code) & 3 != 3)));
    }
    for block in TensorFill::Weights("IQ1_M".into()).pattern().unwrap().chunks_exact(56) {
        let bits = (0..4).map(|nibble| word(block, 48 + 2 * nibble) >> 12 << (4 * nibble)).sum();
        assert!((half(bits) - 0.0028).abs() < 1e-4);
    }
}

#[test]
fn a_type_that_is_not_known_is_refused_by_name() {
    let fork = HeaderBuilder::new().tensor_of_id("fork", &[64, 2], 137, 96);
    assert!(layout_of(&fork.bytes()).unwrap_err().message.contains("`fork` has type 137"));
    let doubles = HeaderBuilder::new().tensor("wide", &[64, 2], "F64");
    assert!(layout_of(&doubles.bytes()).unwrap_err().message.contains("weights in F64"));
}

fn sample_graph() -> Vec<u8> {
    GraphBuilder::default()
        .tensor("q_proj.weight", "F32", &[64, 64])
        .tensor("epsilon", "F32", &[1])
        .tensor("position_ids", "I64", &[1, 512])
        .external("up_proj.weight_Q4", "U8", &[64, 2, 16], "model.onnx_data", 4096)
        .external("up_proj.weight_scales", "F16", &[128], "model.onnx_data", 0)
        .external("up_proj.g_idx", "I32", &[64], "model.onnx_data", 1024)
        .node("MatMul", &["x", "q_proj.weight"], "y", &[])
        .bytes()
}

#[test]
fn an_onnx_stand_in_keeps_all_but_the_weights() {
    let graph = sample_graph();
    let layout = layout_of(&graph).unwrap();
    let [own, data] = &layout.files[..] else { panic!("there are two files") };
    let [weights] = &own.filled[..] else { panic!("one tensor is replaced") };
    let size = graph.len() as u64;
    assert_eq!((weights.length, own.size), (64 * 64 * 4, size));
    assert_eq!(own.kept, [[0, weights.offset], [weights.offset + weights.length, size]]);
    assert_eq!((data.location.as_deref(), data.size), (Some("model.onnx_data"), 4096 + 2048));
    let fills: Vec<_> = data.filled.iter().map(|range| layout.fills[range.pattern].clone()).collect();
    assert_eq!(
        (fills, &data.kept),
        (vec![TensorFill::Constant("F16".into(), 0.002), TensorFill::Codes], &vec![[1024, 1280]])
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 256,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_is_refused_or_laid_out_in_order(onnx: bool, place: usize, byte: u8) {
        let gguf = HeaderBuilder::new().tensor("a", &[256, 4], "Q4_K").tensor("b", &[32], "F32");
        let mut bytes = if onnx { sample_graph() } else { gguf.bytes() };
        // The descriptions of tensors are at the end of both.
        let from_end = place % bytes.len().min(400);
        *bytes.iter_mut().nth_back(from_end).unwrap() = byte;
        for file in layout_of(&bytes).iter().flat_map(|layout| &layout.files) {
            let end = file.filled.iter().try_fold(0, |end, range| {
                (range.offset >= end).then_some(range.offset + range.length)
            });
            prop_assert!(end.is_some_and(|end| end <= file.size));
        }
    }
}
