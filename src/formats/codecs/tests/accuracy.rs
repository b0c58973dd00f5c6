//! The error figures, and the seeded weights they are taken on.

use super::round_trip;
use crate::formats::codecs::accuracy::QuantError;
use crate::formats::codecs::{Family, Format, fixture, synthetic};

/// The standard deviation and the kurtosis about zero.
fn moments(weights: &[f32]) -> (f64, f64) {
    let mean = |power| weights.iter().map(|&w| f64::from(w).powi(power)).sum::<f64>() / weights.len() as f64;
    (mean(2).sqrt(), mean(4) / mean(2).powi(2))
}

#[test]
fn figures_match_their_definitions() {
    let error = QuantError::between(&[4.0, -2.0, 0.0, 0.0], &[5.0, -2.5, 0.0, 0.0], 2);
    assert_eq!(error.rmse, (1.25f64 / 4.0).sqrt());
    assert_eq!(error.max_error, 1.0);
    assert!((error.sqnr_db.unwrap() - 10.0 * 16f64.log10()).abs() < 1e-12);
    assert!((error.psnr_db.unwrap() - 10.0 * 51.2f64.log10()).abs() < 1e-12);
    assert!((error.product_error - 0.25).abs() < 1e-12);
}

#[test]
fn a_lossless_format_has_no_decibels() {
    let lossless = QuantError { rmse: 0.0, max_error: 0.0, sqnr_db: None, psnr_db: None, product_error: 0.0 };
    for weights in [&[1.0, -2.0][..], &[0.0; 4], &[]] {
        assert_eq!(QuantError::between(weights, weights, 2), lossless);
    }
}

#[test]
fn figures_are_always_finite() {
    let values = [0.0, 1e-45, 1.0, f32::MAX, f32::MIN, f32::INFINITY, f32::NAN];
    for (source, decoded) in values.iter().flat_map(|&a| values.map(|b| (a, b))) {
        for row_length in [0, 2, usize::MAX] {
            let error = QuantError::between(&[source; 5], &[decoded; 4], row_length);
            let figures = [error.rmse, error.max_error, error.product_error];
            assert!(figures.into_iter().chain(error.sqnr_db).chain(error.psnr_db).all(f64::is_finite));
        }
    }
}

#[test]
fn seeded_weights_have_the_spread_and_tails_of_real_ones() {
    let weights = synthetic::weights(1 << 18);
    let ((deviation, kurtosis), (_, real_kurtosis)) = (moments(&weights), moments(&fixture::source()));
    assert!((deviation - 0.02).abs() < 2e-4, "{deviation}");
    assert!((kurtosis - real_kurtosis).abs() < 0.2, "{kurtosis} for {real_kurtosis}");
    assert_eq!(synthetic::weights(100), weights[..100]);
}

#[test]
fn seeded_weights_quantize_like_real_ones() {
    let (real, seeded) = (fixture::source(), synthetic::weights(1 << 15));
    // The real weights were stored as BF16, so the float formats lose nothing on them.
    for format in Format::all().filter(|format| format.family != Family::Dense) {
        let sqnr = |weights| QuantError::between(weights, &round_trip(format, weights), 256).sqnr_db.unwrap();
        assert!(
            (sqnr(&real) - sqnr(&seeded)).abs() < 0.5,
            "{format:?}: {} dB for {}",
            sqnr(&seeded),
            sqnr(&real)
        );
    }
}
