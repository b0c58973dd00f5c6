//! The bytes mean what other programs take them to mean.

use super::{format, round_trip};
use crate::formats::codecs::accuracy::QuantError;
use crate::formats::codecs::{Family, Format, QuantKernel, fixture};

#[test]
fn decoding_agrees_with_ggml() {
    let mut checked = 0;
    for format in Format::all() {
        let Some(ggml) = fixture::ggml_figures(format) else { continue };
        let decoded = format.dequantize(fixture::ggml_blocks(format).unwrap()).unwrap();
        assert_eq!(decoded.len(), fixture::ROWS * fixture::ROW_LENGTH);
        assert_eq!(ggml.times_cosine.len(), fixture::ROWS);
        for (row, expected) in decoded.chunks(fixture::ROW_LENGTH).zip(ggml.times_cosine) {
            let product: f64 = row.iter().zip(0..).map(|(&w, i)| f64::from(w) * f64::from(i).cos()).sum();
            assert!((product - expected).abs() < 1e-6, "{format:?}: {product} for {expected}");
        }
        let rmse = QuantError::between(&fixture::source(), &decoded, fixture::ROW_LENGTH).rmse;
        assert!((rmse / ggml.rmse - 1.0).abs() < 1e-6, "{format:?}: {rmse} for {}", ggml.rmse);
        checked += 1;
    }
    assert_eq!(checked, 13);
}

#[test]
fn encoders_are_within_three_percent_of_ggml() {
    let (source, mut checked) = (fixture::source(), 0);
    for format in Format::all() {
        let Some(ggml) = fixture::ggml_figures(format) else { continue };
        let rmse = QuantError::between(&source, &round_trip(format, &source), fixture::ROW_LENGTH).rmse;
        assert!(rmse <= 1.03 * ggml.rmse, "{format:?}: {} times ggml's error", rmse / ggml.rmse);
        checked += 1;
    }
    assert_eq!(checked, 13);
}

#[test]
fn nf4_puts_the_first_weight_high_and_the_scales_last() {
    let mut weights = [0.0; 128];
    weights[..4].copy_from_slice(&[-2.0, 2.0, 0.0, 2.0 * 0.562617]);
    weights[126..].copy_from_slice(&[0.5, 0.5 * -0.6961928]);

    let mut expected = vec![0x77; 64];
    expected[..2].copy_from_slice(&[0x0f, 0x7d]);
    expected[63] = 0xf1;
    expected.extend(2.0f32.to_le_bytes());
    expected.extend(0.5f32.to_le_bytes());
    assert_eq!(format("NF4").quantize(&weights).unwrap(), expected);
    assert_eq!(format("NF4").dequantize(&expected).unwrap(), weights);
}

#[test]
fn matmul_nbits_puts_the_first_weight_low_then_scales_then_zero_points() {
    let mut weights = [0.0; 128];
    weights[..3].copy_from_slice(&[-4.0, 3.5, 0.5]);
    let mut expected = vec![0x88; 32];
    expected[..2].copy_from_slice(&[0xf0, 0x89]);
    expected.extend([0.5f32, -0.0].iter().flat_map(|scale| scale.to_le_bytes()));
    assert_eq!(format("MatMulNBits").quantize(&weights[..64]).unwrap(), expected);

    weights[126..].copy_from_slice(&[-6.0, 24.0]);
    let mut expected = [vec![0x88; 16], vec![0; 32], vec![0x33; 16]].concat();
    expected[..2].copy_from_slice(&[0xf0, 0x89]);
    expected[63] = 0xf0;
    expected.extend([0.5f32, 0.0, 0.0, 2.0].iter().flat_map(|scale| scale.to_le_bytes()));
    expected.extend([0x08, 0x30]);
    assert_eq!(format("matmulnbits_zp").quantize(&weights).unwrap(), expected);
    assert_eq!(format("matmulnbits_zp").dequantize(&expected).unwrap(), weights);
}

#[test]
fn floats_are_little_endian_and_round_to_nearest() {
    let weights = [1.0, -2.007];
    assert_eq!(format("F32").quantize(&weights[..1]).unwrap(), [0, 0, 0x80, 0x3f]);
    assert_eq!(format("F16").quantize(&weights).unwrap(), [0, 0x3c, 0x04, 0xc0]);
    assert_eq!(format("BF16").quantize(&[1.0, -2.01]).unwrap(), [0x80, 0x3f, 0x01, 0xc0]);
}

#[test]
fn sizes_follow_the_blocks() {
    assert_eq!(format("Q4_K").bytes_for(4096 * 4096), 9_437_184);
    assert_eq!(format("Q4_K").bytes_for(1), 144);
    assert_eq!(format("F32").bytes_for(u64::MAX), u64::MAX);
    assert_eq!(format("NF4").bits_per_weight(), 4.5);
    assert_eq!(format("Q6_K").bits_per_weight(), 6.5625);
    for format in Format::all() {
        assert_eq!(format.quantize(&[0.5; 512]).unwrap().len() as u64, format.bytes_for(512));
    }
}

#[test]
fn the_table_has_every_family_and_stable_kernel_names() {
    let names = |family| Format::all().filter(|f| f.family == family).map(|f| f.name).collect::<Vec<_>>();
    assert_eq!(names(Family::Dense), ["F32", "F16", "BF16"]);
    assert_eq!(names(Family::Table), ["IQ4_NL", "IQ4_XS", "NF4"]);
    assert_eq!(names(Family::Float4), ["MXFP4"]);
    assert_eq!(serde_json::to_string(&format("Q4_K").kernel).unwrap(), r#""Q4kGemv""#);
    assert_eq!(format("Q8_0").kernel, QuantKernel::Q8Gemv);
    assert!(Format::all().all(|format| !format.wgsl.is_empty()));
}
