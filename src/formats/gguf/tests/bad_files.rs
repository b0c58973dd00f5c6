use super::{read, sample};
use crate::base::error::ErrorCode;
use crate::formats::gguf::HeaderReader;
use crate::formats::gguf::builder::HeaderBuilder;

/// The cause is named whether or not the file's size is known, and however the bytes are sliced.
#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    for file_bytes in [None, Some(bytes.len() as u64)] {
        for slice in [1, usize::MAX] {
            let error = read(bytes, file_bytes, slice).unwrap_err();
            assert_eq!(error.code, ErrorCode::BadFile);
            assert!(error.message.contains(cause), "`{cause}` is not in: {error}");
        }
    }
}

fn sample_with(at: usize, replacement: &[u8]) -> Vec<u8> {
    let mut bytes = sample().bytes();
    bytes[at..][..replacement.len()].copy_from_slice(replacement);
    bytes
}

fn array(element_type: u32, length: u64) -> HeaderBuilder {
    HeaderBuilder::new().raw("list", 9, &[&element_type.to_le_bytes()[..], &length.to_le_bytes()].concat())
}

#[test]
fn other_kinds_of_file_are_named() {
    assert_refused(b"", "empty");
    assert_refused(b"<!DOCTYPE html><html><head><title>Sign in</title>", "web page");
    assert_refused(b"\xef\xbb\xbf\r\n  <html>", "web page");
    assert_refused(b"version https://git-lfs.github.com/spec/v1\noid sha256:", "Git LFS pointer");
    assert_refused(b"\x1f\x8b\x08\0", "gzip");
    assert_refused(b"PK\x03\x04\0\0", "zip");
    assert_refused(b"tjgg\x03\0\0\0", "GGML");
    assert_refused(b"<\0\0\0\0\0\0\0{\"weight\":{\"dtype\":\"F32\"", "safetensors");
    assert_refused(b"Entry not found", "text that starts with `Entry not found`");
    assert_refused(&[1; 100], "bytes 01 01");
    assert_refused(&[0; 100], "incomplete");
}

#[test]
fn other_versions_are_named() {
    assert_refused(&sample_with(4, &[1]), "version 1");
    assert_refused(&sample_with(4, &[0, 0, 0, 3]), "big-endian");
    assert_refused(&sample_with(4, &[4]), "version 4");
    assert_refused(&sample_with(4, &[0]), "version 0");
}

#[test]
fn a_header_cut_anywhere_says_so() {
    let bytes = sample().bytes();
    for length in 1..bytes.len() {
        assert_refused(&bytes[..length], "cut off");
    }
}

#[test]
fn alignment_must_be_a_power_of_two_that_tensors_keep_to() {
    let key = "general.alignment";
    assert_refused(&HeaderBuilder::new().number(key, 0).bytes(), "power of two, and is 0");
    assert_refused(&HeaderBuilder::new().number(key, 48).bytes(), "power of two, and is 48");
    assert_refused(&HeaderBuilder::new().text(key, "32").bytes(), "power of two");
    assert_refused(&HeaderBuilder::new().raw(key, 10, &(1u64 << 63).to_le_bytes()).bytes(), "32-bit");
    assert_refused(&HeaderBuilder::new().tensor_at("a", &[1], 0, 16).bytes(), "off the alignment of 32");
}

#[test]
#[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
fn impossible_tensors_are_refused() {
    let tensor = |dims: &[u64], type_id, offset| HeaderBuilder::new().tensor_at("a", dims, type_id, offset);
    assert_refused(&tensor(&[1; 5], 0, 0).bytes(), "`a` has 5 dimensions");
    assert_refused(&tensor(&[100, 64], 12, 0).bytes(), "Q4_K blocks of 256");
    assert_refused(&tensor(&[1 << 32, 1 << 32], 0, 0).bytes(), "overflows");
    assert_refused(&tensor(&[1 << 32, 1 << 32], 99, 0).bytes(), "overflows");
    assert_refused(&tensor(&[0, 1 << 40, 1 << 40], 0, 0).bytes(), "overflows");
    assert_refused(&tensor(&[1], 0, u64::MAX - 31).bytes(), "overflows");
    assert_refused(&tensor(&[1 << 50], 0, 0).tensor_at("b", &[1 << 50], 0, 0).bytes(), "`b` has a size");
}

#[test]
fn impossible_values_are_refused() {
    assert_refused(&HeaderBuilder::new().raw("key", 13, &[0]).bytes(), "`key` has the unknown value type 13");
    assert_refused(&array(13, 1).bytes(), "unknown value type 13");
    assert_refused(&array(9, 1).bytes(), "nests arrays");
}

#[test]
#[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
fn huge_counts_fail_before_their_bytes_are_awaited() {
    // The second count would be read as 1 if it were cut to 32 bits.
    for count in [u64::MAX, (1 << 32) + 1] {
        let bytes = count.to_le_bytes();
        assert_refused(&sample_with(8, &bytes), "tensors, past the limit");
        assert_refused(&sample_with(16, &bytes), "metadata entries, past the limit");
        assert_refused(&sample_with(24, &bytes), "metadata key, past the limit");
        assert_refused(&HeaderBuilder::new().raw("key", 8, &bytes).bytes(), "declares");
        assert_refused(&array(10, count).bytes(), "declares");
        assert_refused(&array(8, count).bytes(), "declares");
        assert_refused(&[&array(8, 1).bytes()[..], &bytes].concat(), "declares");
    }
    assert_refused(&HeaderBuilder::new().tensor(&"n".repeat(513), &[1], "F32").bytes(), "tensor's name");
    let error = HeaderReader::new(Some(1000)).push(&sample_with(8, &[200])[..24]).unwrap_err();
    assert!(error.message.contains("200 tensors, which cannot fit"), "{error}");
}

#[test]
fn kept_metadata_is_bounded() {
    let entry = [&[0; 4][..], &1024u64.to_le_bytes(), &[0; 1024]].concat();
    let bytes = (0..1100).fold(HeaderBuilder::new(), |builder, _| builder.raw("key", 9, &entry)).bytes();
    assert_refused(&bytes, "short metadata");
}

#[test]
fn names_in_messages_are_short_and_printable() {
    let bytes = HeaderBuilder::new().raw(&"\x1b[2J".repeat(1000), 13, &[0]).bytes();
    let message = read(&bytes, None, 64).unwrap_err().message;
    assert!(message.len() < 400 && !message.contains('\x1b'), "{message}");
}

#[test]
fn a_failed_reader_repeats_its_error() {
    let mut reader = HeaderReader::new(None);
    let error = reader.push(&sample_with(4, &[1])).unwrap_err();
    assert_eq!(reader.push(&sample().bytes()), Err(error.clone()));
    assert_eq!(reader.cut_off(), error);
}
