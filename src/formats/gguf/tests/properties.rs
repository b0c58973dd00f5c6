use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::{read, sample};
use crate::base::error::ErrorCode;
use crate::base::units::EXACT_INTEGER;
use crate::formats::gguf::Value;
use crate::formats::gguf::builder::HeaderBuilder;

fn value() -> impl Strategy<Value = Value> {
    prop_oneof![
        any::<u32>().prop_map(|value| Value::Unsigned(value.into())),
        any::<i32>().prop_map(|value| Value::Signed(value.into())),
        any::<i16>().prop_map(|value| Value::Float(f64::from(value) / 8.0)),
        ".{0,20}".prop_map(Value::Text),
        vec(any::<bool>().prop_map(Value::Bool), 0..9).prop_map(Value::Array),
    ]
}

/// Bytes to write over a header: noise, or a number at which arithmetic tends to go wrong.
fn damage() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        vec(any::<u8>(), 1..4),
        (0u8..14).prop_map(|small| vec![small]),
        (0..64u32, -1..=1i64)
            .prop_map(|(bit, step)| (1u64 << bit).wrapping_add_signed(step).to_le_bytes().into()),
        Just(vec![0xff; 8]),
    ]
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
    fn what_is_written_is_read_back(
        metadata in vec(("[a-z.]{0,12}", value()), 0..5),
        shapes in vec(vec(0..1000u64, 0..=4), 0..5),
        slice in 1..80usize,
    ) {
        let builder =
            metadata.iter().fold(HeaderBuilder::new(), |builder, (key, value)| builder.value(key, value));
        let builder = shapes.iter().fold(builder, |builder, dims| builder.tensor("tensor", dims, "F16"));
        let header = read(&builder.bytes(), Some(builder.file_bytes()), slice)?;
        prop_assert_eq!(header.metadata, metadata);
        prop_assert_eq!(header.tensors.into_iter().map(|tensor| tensor.dims).collect::<Vec<_>>(), shapes);
    }

    #[test]
    #[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
    fn damage_gives_a_sound_header_or_an_error_however_it_is_sliced(
        edits in vec((any::<Index>(), damage()), 1..4),
        file_bytes in prop::option::of(prop_oneof![Just(sample().file_bytes()), Just(u64::MAX)]),
        slice in 1..80usize,
    ) {
        let mut bytes = sample().bytes();
        for (at, damage) in edits {
            let at = at.index(bytes.len());
            bytes[at..].iter_mut().zip(damage).for_each(|(byte, damage)| *byte = damage);
        }
        let outcome = read(&bytes, file_bytes, slice);
        // The outcomes are compared as text, because damage can make a NaN, which is not equal to itself.
        prop_assert_eq!(format!("{outcome:?}"), format!("{:?}", read(&bytes, file_bytes, usize::MAX)));
        match outcome {
            Err(error) => prop_assert_eq!(error.code, ErrorCode::BadFile),
            Ok(header) => for tensor in header.tensors {
                prop_assert!(tensor.offset >= header.data_offset);
                prop_assert!(tensor.offset + tensor.bytes.unwrap_or(0) <= EXACT_INTEGER);
            },
        }
    }

    #[test]
    #[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
    fn noise_is_refused(bytes in vec(any::<u8>(), 0..60), file_bytes in prop::option::of(0..100u64)) {
        prop_assert_eq!(read(&bytes, file_bytes, 5).unwrap_err().code, ErrorCode::BadFile);
    }
}
