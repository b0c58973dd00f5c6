//! Weights far from the usual, and arbitrary bytes.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::round_trip;
use crate::formats::codecs::accuracy::QuantError;
use crate::formats::codecs::{Format, synthetic};

/// The RMS error as a share of the weights' RMS.
fn relative_error(format: &Format, weights: &[f32]) -> f64 {
    let error = QuantError::between(weights, &round_trip(format, weights), weights.len());
    error.sqnr_db.map_or(0.0, |decibels| 10f64.powf(-decibels / 20.0))
}

/// Ordinary weights, scaled so that the largest magnitude is `peak`.
fn with_peak(peak: f32) -> Vec<f32> {
    let weights = synthetic::weights(1024);
    let largest = weights.iter().fold(0.0, |largest, weight| weight.abs().max(largest));
    weights.iter().map(|weight| weight / largest * peak).collect()
}

#[test]
fn zeros_stay_zero() {
    for format in Format::all() {
        assert_eq!(round_trip(format, &[0.0; 256]), [0.0; 256], "{format:?}");
        assert!(round_trip(format, &[]).is_empty());
    }
}

#[test]
fn a_group_of_zeros_among_others_stays_zero() {
    let mut weights = with_peak(1.0);
    weights[64..128].fill(0.0);
    for format in Format::all() {
        assert_eq!(round_trip(format, &weights)[64..128], [0.0; 64], "{format:?}");
    }
}

#[test]
fn constant_blocks_are_nearly_exact() {
    for format in Format::all() {
        // MXFP4's scale is a power of two, so a constant is only as exact as a four-bit float.
        let allowed = if format.name == "MXFP4" { 0.2 } else { 0.01 };
        for value in [1.0, -1.0, 0.02, -0.37, 7.9, 1234.5, format.largest_weight, -format.largest_weight] {
            let error = relative_error(format, &[value; 256]);
            assert!(error <= allowed, "{format:?} at {value}: {error}");
        }
    }
}

#[test]
fn error_does_not_depend_on_magnitude() {
    for format in Format::all() {
        let usual = relative_error(format, &with_peak(0.9));
        for peak in [1e-3, 300.0, format.largest_weight, -format.largest_weight] {
            let error = relative_error(format, &with_peak(peak));
            assert!(error <= 1.25 * usual + 1e-7, "{format:?} at {peak}: {error} for {usual}");
        }
    }
}

#[test]
fn weights_whose_scale_is_below_the_least_f16_survive() {
    for format in Format::all() {
        let usual = relative_error(format, &with_peak(0.9));
        let error = relative_error(format, &with_peak(3e-6));
        assert!(error <= 1.25 * usual + 0.25, "{format:?}: {error}");
    }
}

#[test]
fn vanishing_weights_are_never_worse_than_zeros() {
    for format in Format::all() {
        for peak in [1e-7, 1e-9, 1e-15, 1e-20, 1e-30, 1e-38, 1e-44] {
            let error = relative_error(format, &with_peak(peak));
            assert!(error <= 1.0 + 1e-9, "{format:?} at {peak}: {error}");
        }
    }
}

#[test]
fn weights_of_one_sign_encode_well() {
    for format in Format::all() {
        for shift in [1.0, -1.0, 50.0, -50.0] {
            let weights: Vec<f32> = with_peak(1.0).iter().map(|weight| weight + shift).collect();
            let error = relative_error(format, &weights);
            assert!(error < 0.2, "{format:?} around {shift}: {error}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    #[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
    fn no_weights_in_range_decode_worse_than_zeros(values in vec(any::<f32>(), 1..12), seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        for format in Format::all() {
            let limit = format.largest_weight;
            let pick = |_| random.choice(&values).unwrap().clamp(-limit, limit);
            let weights: Vec<f32> = (0..256).map(pick).collect();
            prop_assert!(relative_error(format, &weights) <= 1.0 + 1e-6, "{format:?}");
        }
    }

    #[test]
    #[cfg_attr(target_arch = "wasm32", wasm_bindgen_test::wasm_bindgen_test)]
    fn any_bytes_decode_to_finite_weights_or_an_error(bytes in vec(any::<u8>(), 420)) {
        for format in Format::all() {
            match format.dequantize(&bytes[..2 * format.block_bytes as usize]) {
                Ok(weights) => {
                    prop_assert_eq!(weights.len(), 2 * format.block_weights as usize);
                    prop_assert!(weights.iter().all(|weight| weight.is_finite()));
                }
                Err(error) => prop_assert!(error.message.contains("decodes to"), "{format:?}: {error}"),
            }
        }
    }
}
