//! Bad input gets a message that says what would work.

use super::format;
use crate::base::error::{ErrorCode, Result};
use crate::formats::codecs::Format;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, parts: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.code, ErrorCode::BadInput);
    for part in parts {
        assert!(error.message.contains(part), "`{part}` is not in: {error}");
    }
}

#[test]
fn names_ignore_case_and_surrounding_space() {
    assert_eq!(format(" q4_k\n").name, "Q4_K");
    assert!(Format::all().all(|known| format(&known.name.to_lowercase()) == known));
}

#[test]
fn an_unknown_name_lists_the_known_ones() {
    assert_refused(Format::named("q4k"), &["Did you mean `Q4_K`?", "F32, F16, BF16, Q8_0", "NF4"]);
    assert_refused(Format::named(""), &["not a known format"]);
    assert!(Format::named(&"é".repeat(10_000)).unwrap_err().message.len() < 400);
}

#[test]
fn a_file_name_is_explained_as_a_mix() {
    assert_refused(Format::named("Q4_K_M"), &["mixes", "main type is Q4_K"]);
    assert_refused(Format::named("q2_k_xl"), &["main type is Q2_K"]);
}

#[test]
fn a_row_length_gets_the_nearest_that_work() {
    assert_eq!(format("Q4_K").check_row_length(4096), Ok(()));
    assert_eq!(format("F32").check_row_length(7), Ok(()));
    assert_refused(format("Q4_K").check_row_length(576), &["multiple of 256", "512 or 768"]);
    assert_refused(format("Q8_0").check_row_length(5), &["Try 32."]);
    assert_refused(format("Q8_0").check_row_length(0), &["at least 32"]);
    assert_refused(format("Q8_0").check_row_length(u64::MAX), &["Try 18446744073709551584."]);
}

#[test]
fn partial_blocks_are_refused() {
    assert_refused(format("Q4_0").quantize(&[0.0; 33]), &["33 weights", "32 or 64"]);
    assert_refused(format("Q4_0").dequantize(&[0; 20]), &["20 bytes", "18 or 36"]);
}

#[test]
fn a_weight_that_cannot_be_held_is_named() {
    for format in Format::all() {
        let with = |value| format.quantize(&[[0.0; 255].as_slice(), &[value]].concat());
        assert_refused(with(f32::NAN), &["Weight 255 is NaN"]);
        assert_refused(with(f32::NEG_INFINITY), &["Weight 255 is -inf"]);
        if format.largest_weight < f32::MAX {
            assert_refused(with(-format.largest_weight.next_up()), &["Weight 255", "magnitudes up to"]);
        }
    }
    assert_refused(format("F16").quantize(&[70_000.0]), &["70000.0", "65504.0"]);
}

#[test]
fn bytes_that_are_not_numbers_are_refused() {
    assert_refused(format("F16").dequantize(&[0, 0, 0, 0x7c]), &["Weight 1 decodes to inf"]);
    assert_refused(format("Q8_0").dequantize(&[0xff; 34]), &["NaN", "not Q8_0"]);
}
