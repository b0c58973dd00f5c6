//! Seeded weights that quantize like a language model's.

/// The value is arbitrary, but it is fixed because reports are comparable only when they use the same
/// weights.
const SEED: u64 = 0x7765_6967_6874;
/// The usual initial spread of transformer weights, which training leaves at about the same size.
const STANDARD_DEVIATION: f32 = 0.02;
/// Each weight's spread varies by up to this share, which lifts the kurtosis to the 3.3 of real weights.
const SPREAD_VARIATION: f32 = 0.35;
/// One weight in this many is an outlier. Real matrices have a few, and each coarsens its whole block.
const OUTLIER_ODDS: u32 = 4096;
/// Outliers are scaled by this, which puts the largest of a million weights near ten standard deviations.
const OUTLIER_GAIN: f32 = 3.0;
/// The mean and standard deviation of the sum of eight random bytes.
const BYTE_SUM_MEAN: f32 = 1020.0;
const BYTE_SUM_DEVIATION: f32 = 209.02;

/// The first `count` weights of one fixed sequence.
///
/// It uses no logarithm or sine, whose last bits differ between platforms.
pub(crate) fn weights(count: usize) -> Vec<f32> {
    let mean_square_spread = 1.0 + SPREAD_VARIATION * SPREAD_VARIATION / 3.0;
    let unit = STANDARD_DEVIATION / BYTE_SUM_DEVIATION / mean_square_spread.sqrt();
    let mut random = fastrand::Rng::with_seed(SEED);
    let weight = |_| {
        let byte_sum: u16 = random.u64(..).to_le_bytes().into_iter().map(u16::from).sum();
        let spread = 1.0 + SPREAD_VARIATION * (2.0 * random.f32() - 1.0);
        let gain = if random.u32(..OUTLIER_ODDS) == 0 { OUTLIER_GAIN } else { 1.0 };
        (f32::from(byte_sum) - BYTE_SUM_MEAN) * unit * spread * gain
    };
    (0..count).map(weight).collect()
}
