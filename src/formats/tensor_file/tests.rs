use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::{TensorFinder, TensorPlace};
use crate::base::error::ErrorCode::{BadFile, BadInput};
use crate::base::error::{ErrorCode, Result};
use crate::formats::codecs::{Format, fixture};
use crate::formats::gguf::builder::HeaderBuilder;

const TWO_TENSORS: &str = r#"{"__metadata__":{"shape":"wide"},
    "bias":{"dtype":"F32","shape":[8],"data_offsets":[0,32]},
    "experts.weight":{"dtype":"BF16","shape":[2,3,8],"data_offsets":[32,128]}}  "#;

fn find_sliced(bytes: &[u8], file_bytes: u64, name: Option<&str>, slice: usize) -> Result<TensorPlace> {
    let mut finder = TensorFinder::new(file_bytes, name);
    for bytes in bytes.chunks(slice) {
        if let Some(place) = finder.push(bytes)? {
            return Ok(place);
        }
    }
    Err(finder.cut_off())
}

/// Looks in a whole file, and checks that slicing makes no difference.
fn find(file: &[u8], name: Option<&str>) -> Result<TensorPlace> {
    let outcome = find_sliced(file, file.len() as u64, name, usize::MAX);
    assert_eq!(outcome, find_sliced(file, file.len() as u64, name, 1));
    outcome
}

fn safetensors(json: &str, data_bytes: usize) -> Vec<u8> {
    [&(json.len() as u64).to_le_bytes(), json.as_bytes(), &vec![0; data_bytes]].concat()
}

fn one_safetensor(dtype: &str, shape: &str, offsets: &str) -> Vec<u8> {
    safetensors(&format!(r#"{{"w":{{"dtype":"{dtype}","shape":{shape},"data_offsets":{offsets}}}}}"#), 64)
}

fn gguf(builder: &HeaderBuilder) -> Vec<u8> {
    let mut file = builder.bytes();
    file.resize(builder.file_bytes() as usize, 0);
    file
}

#[track_caller]
fn assert_refused(outcome: Result<TensorPlace>, code: ErrorCode, cause: &str) {
    let error = outcome.unwrap_err();
    assert!(error.message.contains(cause), "`{cause}` is not in: {error}");
    assert_eq!(error.code, code);
}

#[test]
fn finds_every_tensor_that_ggml_wrote() {
    let source = find(fixture::FILE, Some("source")).unwrap();
    assert_eq!((source.format.name, source.offset), ("F32", fixture::SOURCE_OFFSET as u64));
    let mut checked = 0;
    for format in Format::all() {
        let Some(ggml) = fixture::ggml_figures(format) else { continue };
        let expected = TensorPlace {
            name: format.name.into(),
            format,
            rows: 16,
            row_length: 1536,
            offset: ggml.offset as u64,
        };
        assert_eq!(find(fixture::FILE, Some(format.name)), Ok(expected));
        checked += 1;
    }
    assert_eq!(checked, 13);
}

#[test]
fn the_only_matrix_needs_no_name_and_its_higher_dimensions_become_rows() {
    let place = find(&safetensors(TWO_TENSORS, 128), None).unwrap();
    assert_eq!((place.name.as_str(), place.format.name), ("experts.weight", "BF16"));
    assert_eq!((place.rows, place.row_length, place.offset), (6, 8, 8 + TWO_TENSORS.len() as u64 + 32));

    let file = gguf(&HeaderBuilder::new().tensor("bias", &[8], "F32").tensor("w", &[64, 3, 2], "Q4_0"));
    let place = find(&file, None).unwrap();
    assert_eq!((place.name.as_str(), place.rows, place.row_length), ("w", 6, 64));
}

#[test]
fn a_named_vector_is_one_row() {
    let place = find(&safetensors(TWO_TENSORS, 128), Some("bias")).unwrap();
    assert_eq!((place.rows, place.row_length), (1, 8));
}

#[test]
#[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
fn offsets_pass_4_gib() {
    let file = one_safetensor("F16", "[2,2]", "[8589934592,8589934600]");
    assert_eq!(find_sliced(&file, 1 << 34, None, 9).unwrap().offset, (1 << 33) + file.len() as u64 - 64);

    let builder = HeaderBuilder::new().tensor("a", &[1 << 31], "F32").tensor("b", &[8, 8], "F32");
    let place = find_sliced(&builder.bytes(), builder.file_bytes(), None, 9).unwrap();
    assert_eq!(place.offset, builder.file_bytes() - 256);
}

#[test]
fn a_missing_or_wrong_name_lists_some() {
    assert_refused(find(fixture::FILE, None), BadInput, "14 matrices");
    assert_refused(
        find(fixture::FILE, None),
        BadInput,
        "`source`, `Q4_0`, `Q4_1`, `Q5_0`, `Q5_1`, `Q8_0` and 8 more",
    );
    assert_refused(find(fixture::FILE, Some("sorce")), BadInput, "Did you mean `source`?");
    assert_refused(find(&one_safetensor("F32", "[4]", "[0,16]"), None), BadInput, "It holds `w`.");
    assert_refused(find(&safetensors("{}", 0), None), BadFile, "no tensors");
    assert_refused(find(&HeaderBuilder::new().bytes(), Some("w")), BadFile, "no tensors");
}

#[test]
fn a_type_with_no_decoder_is_named() {
    assert_refused(
        find(&gguf(&HeaderBuilder::new().tensor("w", &[256, 1], "IQ2_XS")), None),
        BadFile,
        "`IQ2_XS`",
    );
    assert_refused(
        find(&gguf(&HeaderBuilder::new().tensor_of_id("w", &[8, 8], 137, 32)), None),
        BadFile,
        "id 137",
    );
    assert_refused(find(&one_safetensor("F8_E4M3", "[2,2]", "[0,4]"), None), BadFile, "`F8_E4M3`");
    assert_refused(find(&one_safetensor("Q8_0", "[32,1]", "[0,34]"), None), BadFile, "cannot be decoded");
}

#[test]
fn data_that_is_not_all_there_is_refused() {
    assert_refused(find(&fixture::FILE[..50_000], Some("source")), BadFile, "past the end of the file");
    assert_refused(find(&safetensors(TWO_TENSORS, 127), None), BadFile, "past the end of the file");
    assert_refused(find(&one_safetensor("F32", "[0,4]", "[0,0]"), None), BadFile, "is empty");
    assert_refused(find(&one_safetensor("F32", "[2,2]", "[0,8]"), None), BadFile, "does not match");
    assert_refused(find(&one_safetensor("F32", "[2,2]", "[16,0]"), None), BadFile, "does not match");
    let vast = one_safetensor("F32", "[4294967296,4294967296]", "[0,18446744073709551615]");
    assert_refused(find(&vast, None), BadFile, "does not match");
}

#[test]
fn a_header_that_is_cut_off_or_damaged_says_so() {
    for file in [&safetensors(TWO_TENSORS, 0), &fixture::FILE[..600]] {
        for length in 9..file.len() {
            assert_refused(find(&file[..length], None), BadFile, "cut off");
            assert_refused(find_sliced(&file[..length], 1 << 20, None, 7), BadFile, "cut off");
        }
    }
    assert_refused(find(&safetensors(r#"{"w":{"dtype":"F32"}}"#, 0), None), BadFile, "missing field");
    assert_refused(find(&safetensors("{} trailing", 0), None), BadFile, "damaged");
    assert_refused(find(b"\xff\xff\xff\xff\0\0\0\0{}", None), BadFile, "past the limit");
}

#[test]
fn other_kinds_of_file_are_named() {
    assert_refused(find(b"", None), BadFile, "empty");
    assert_refused(find(b"<html>", None), BadFile, "not a GGUF or safetensors file: it is a web page");
    assert_refused(find(b"version https://git-lfs.github.com/spec/v1\n", None), BadFile, "Git LFS");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    #[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
    fn a_damaged_file_gives_an_error_or_a_place_within_it(
        is_gguf: bool,
        edits in vec((any::<Index>(), prop_oneof![any::<u8>(), b'0'..=b'9', 0..4u8]), 1..4),
        name in prop::option::of(Just("bias")),
    ) {
        let mut file = if is_gguf {
            gguf(&HeaderBuilder::new().tensor("bias", &[8], "F32").tensor("w", &[32, 2], "Q4_0"))
        } else {
            safetensors(TWO_TENSORS, 128)
        };
        for (at, byte) in edits {
            *at.get_mut(&mut file) = byte;
        }
        match find(&file, name) {
            Ok(TensorPlace { format, rows, row_length, offset, .. }) => {
                prop_assert!(rows > 0 && format.check_row_length(row_length).is_ok());
                prop_assert!(offset + format.bytes_for(rows * row_length) <= file.len() as u64);
            }
            // Damage can change a tensor's name, and asking for a name that is not there is bad input.
            Err(error) => prop_assert!(matches!(error.code, BadFile | BadInput), "{error}"),
        }
    }
}
