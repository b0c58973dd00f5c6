use std::collections::BTreeMap;

use super::{read, sample};
use crate::formats::codecs::{Format, fixture};
use crate::formats::gguf::builder::{HeaderBuilder, real_header};
use crate::formats::gguf::tensor_type::TYPES;
use crate::formats::gguf::{HeaderReader, Tensor, Value};

#[test]
#[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
fn a_real_header_matches_its_recorded_figures() {
    let expected = include_str!("../../../../tests/fixtures/gguf/smollm2-135m-q4_k_m-header.json");
    let expected: serde_json::Value = serde_json::from_str(expected).unwrap();
    let bytes = real_header();
    let header = read(&bytes, expected["fileBytes"].as_u64(), 4093).unwrap();

    let mut by_type = BTreeMap::new();
    for tensor in &header.tensors {
        *by_type.entry(tensor.tensor_type().unwrap().name).or_insert(0) += tensor.bytes.unwrap();
    }
    let last = header.tensors.last().unwrap();
    let found = serde_json::json!({
        "fileBytes": last.offset + last.bytes.unwrap(),
        "tensorCount": header.tensors.len(),
        "weightBytes": by_type.values().sum::<u64>(),
        "bytesByType": by_type,
    });
    assert_eq!(found, expected);
    assert_eq!((header.version, header.alignment, header.data_offset), (3, 32, bytes.len() as u64));
    assert_eq!(header.get("general.architecture").and_then(Value::as_str), Some("llama"));
    assert_eq!(header.get("llama.block_count").and_then(Value::as_u64), Some(30));
    assert_eq!(header.get("tokenizer.ggml.tokens"), Some(&Value::SkippedArray(49152)));
    // The header alone is a file that was cut off, and reads the same.
    assert_eq!(read(&bytes, Some(bytes.len() as u64), usize::MAX), Ok(header));
}

#[test]
fn tensors_lie_where_ggml_put_them() {
    let header = read(fixture::FILE, None, 100).unwrap();
    assert_eq!(header.tensors.len(), 14);
    for tensor in &header.tensors[1..] {
        let ggml = fixture::ggml_figures(Format::named(&tensor.name).unwrap()).unwrap();
        assert_eq!(tensor.tensor_type().unwrap().name, tensor.name);
        assert_eq!((tensor.offset, tensor.bytes), (ggml.offset as u64, Some(ggml.bytes as u64)));
    }
}

#[test]
fn the_type_table_agrees_with_the_formats() {
    assert!(TYPES.is_sorted_by(|a, b| a.id < b.id));
    for format in Format::all().filter(|format| format.trailing_bytes == 0) {
        let kind = TYPES.iter().find(|kind| kind.name == format.name).unwrap();
        assert_eq!((kind.block_weights, kind.block_bytes), (format.block_weights, format.block_bytes));
    }
}

#[test]
fn every_scalar_type_is_widened() {
    let cases: [(u32, &[u8], Value); 11] = [
        (0, &[0xfe], Value::Unsigned(254)),
        (1, &[0xfe], Value::Signed(-2)),
        (2, &[1, 0x80], Value::Unsigned(0x8001)),
        (3, &(-300i16).to_le_bytes(), Value::Signed(-300)),
        (4, &[0xff; 4], Value::Unsigned(u32::MAX.into())),
        (5, &7i32.to_le_bytes(), Value::Signed(7)),
        (6, &1.5f32.to_le_bytes(), Value::Float(1.5)),
        (7, &[1], Value::Bool(true)),
        (10, &[0xff; 8], Value::Unsigned(u64::MAX)),
        (11, &i64::MIN.to_le_bytes(), Value::Signed(i64::MIN)),
        (12, &0.1f64.to_le_bytes(), Value::Float(0.1)),
    ];
    for (type_id, bytes, expected) in cases {
        assert_eq!(HeaderBuilder::new().raw("key", type_id, bytes).header().get("key"), Some(&expected));
    }
    assert_eq!((Value::Signed(7).as_u64(), Value::Signed(-1).as_u64()), (Some(7), None));
}

#[test]
fn short_values_are_kept_and_long_ones_measured() {
    let builder = HeaderBuilder::new()
        .numbers("short", &[3; 1024])
        .numbers("empty", &[])
        .numbers("long", &[3; 1025])
        .tokens("no tokens", 0)
        .raw("not utf-8", 8, b"\x02\0\0\0\0\0\0\0a\xff")
        .text("embedded", &"x".repeat(70_000));
    let values: Vec<Value> = builder.header().metadata.into_iter().map(|(_, value)| value).collect();
    let expected = [
        Value::Array(vec![Value::Unsigned(3); 1024]),
        Value::Array(vec![]),
        Value::SkippedArray(1025),
        Value::SkippedArray(0),
        Value::Text("a\u{fffd}".into()),
        Value::SkippedText(70_000),
    ];
    assert_eq!(values, expected);
}

#[test]
fn version_2_and_other_alignments_are_read() {
    let mut bytes = HeaderBuilder::new().number("general.alignment", 4096).tensor("a", &[], "F32").bytes();
    bytes[4] = 2;
    let header = read(&bytes, None, 1).unwrap();
    assert_eq!((header.version, header.alignment, header.data_offset), (2, 4096, 4096));
    let scalar = Tensor { name: "a".into(), dims: vec![], type_id: 0, offset: 4096, bytes: Some(4) };
    assert_eq!(header.tensors, [scalar]);
}

#[test]
fn an_unknown_type_is_sized_by_what_follows_it() {
    let bytes = HeaderBuilder::new()
        .tensor_at("last", &[64], 200, 160)
        .tensor_at("first", &[64], 4, 0)
        .tensor_at("empty", &[0], 200, 96)
        .tensor_at("known", &[16], 0, 96)
        .bytes();
    let data_offset = (bytes.len() as u64).next_multiple_of(32);
    let sizes = |file_bytes| -> Vec<_> {
        read(&bytes, file_bytes, 7).unwrap().tensors.iter().map(|tensor| tensor.bytes).collect()
    };
    assert_eq!(sizes(Some(data_offset + 200)), [Some(40), Some(96), Some(0), Some(64)]);
    assert_eq!(sizes(None), [None, Some(96), Some(0), Some(64)]);
    assert_eq!(sizes(Some(data_offset)), sizes(None));
}

#[test]
#[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
fn sizes_pass_4_gib() {
    let builder = HeaderBuilder::new().tensor("a", &[8192, 4096, 256], "F16").tensor("b", &[32], "Q8_0");
    let header = builder.header();
    assert_eq!((header.tensors[0].weights(), header.tensors[0].bytes), (1 << 33, Some(1 << 34)));
    assert_eq!(header.tensors[1].offset, header.data_offset + (1 << 34));
}

#[test]
fn the_header_arrives_with_its_last_byte_and_only_once() {
    let bytes = sample().bytes();
    let (most, last) = bytes.split_at(bytes.len() - 1);
    let mut reader = HeaderReader::new(None);
    assert_eq!(reader.push(&[]), Ok(None));
    assert_eq!(reader.push(most), Ok(None));
    assert_eq!(reader.push(last), Ok(Some(sample().header())));
    assert!(reader.push(last).is_err());
}

/// Work that grew with the square of either count would take minutes here.
#[test]
#[cfg(not(target_arch = "wasm32"))]
fn a_20_mb_header_is_read_in_slices_of_any_size() {
    let builder = HeaderBuilder::new().tokens("tokens", 1_200_000);
    let bytes =
        (0..100_000).fold(builder, |b, i| b.tensor_of_id(&format!("blk.{i}.w"), &[32, 2], 99, 32)).bytes();
    assert!(bytes.len() > 20_000_000);
    for slice in [usize::MAX, 1 << 16, 61] {
        assert_eq!(read(&bytes, None, slice).unwrap().tensors.len(), 100_000);
    }
}
