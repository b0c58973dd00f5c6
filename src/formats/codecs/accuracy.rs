//! Measures how far decoded weights are from their source.

use serde::{Deserialize, Serialize};

/// The product error is averaged over this many inputs. With sixteen rows, it is then accurate to about 10%.
const INPUTS: usize = 8;
/// The value is arbitrary, but it is fixed so that every format is tested on the same inputs.
const INPUT_SEED: u64 = 0x7072_6f64;
/// Stands for minus infinity, which JSON cannot hold, when a source of zeros decodes to something else.
const LEAST_DECIBELS: f64 = -300.0;

/// The error that a format's encoding brings, apart from any error of the kernel that reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct QuantError {
    /// The root-mean-square difference between decoded and source weights.
    pub rmse: f64,
    /// The largest difference in one weight.
    pub max_error: f64,
    /// The weights' mean square divided by the error's, in decibels. It is null when nothing is lost.
    pub sqnr_db: Option<f64>,
    /// The largest weight's square divided by the error's mean square, in decibels. It is null when nothing
    /// is lost.
    pub psnr_db: Option<f64>,
    /// The RMS error of W·x as a share of the RMS of W·x, over several seeded inputs x.
    pub product_error: f64,
}

impl QuantError {
    /// Compares two matrices with rows of `row_length`. Every figure is finite, whatever they hold.
    pub fn between(source: &[f32], decoded: &[f32], row_length: usize) -> Self {
        let count = source.len().min(decoded.len()).max(1);
        let row_length = row_length.clamp(1, count);
        let mut random = fastrand::Rng::with_seed(INPUT_SEED);
        let inputs: Vec<[f32; INPUTS]> =
            (0..row_length).map(|_| std::array::from_fn(|_| 2.0 * random.f32() - 1.0)).collect();

        let (mut weights, mut errors) = (MatrixSums::default(), MatrixSums::default());
        for (source, decoded) in source.chunks(row_length).zip(decoded.chunks(row_length)) {
            for ((&source, &decoded), inputs) in source.iter().zip(decoded).zip(&inputs) {
                weights.add(finite(source), inputs);
                errors.add(finite(decoded) - finite(source), inputs);
            }
            weights.end_row();
            errors.end_row();
        }

        let noise = errors.squares / count as f64;
        let decibels =
            |power: f64| (noise > 0.0).then(|| (10.0 * (power / noise).log10()).max(LEAST_DECIBELS));
        // Where the true product is zero, any error is the whole of the result.
        let reference = if weights.product_squares > 0.0 { &weights } else { &errors }.product_squares;
        Self {
            rmse: noise.sqrt(),
            max_error: errors.largest,
            sqnr_db: decibels(weights.squares / count as f64),
            psnr_db: decibels(weights.largest * weights.largest),
            product_error: if reference > 0.0 {
                errors.product_squares.sqrt() / reference.sqrt()
            } else {
                0.0
            },
        }
    }
}

/// Running totals over a matrix, in f64 so that no f32 overflows or vanishes when squared.
#[derive(Default)]
struct MatrixSums {
    squares: f64,
    largest: f64,
    row_products: [f64; INPUTS],
    product_squares: f64,
}

impl MatrixSums {
    fn add(&mut self, value: f64, inputs: &[f32; INPUTS]) {
        self.squares += value * value;
        if value.abs() > self.largest {
            self.largest = value.abs();
        }
        for (product, &input) in self.row_products.iter_mut().zip(inputs) {
            *product += value * f64::from(input);
        }
    }

    fn end_row(&mut self) {
        let products = std::mem::take(&mut self.row_products);
        self.product_squares += products.iter().map(|product| product * product).sum::<f64>();
    }
}

/// An infinity or a NaN counts as the largest f32, so that it shows as a huge error.
fn finite(value: f32) -> f64 {
    f64::from(if value.is_finite() { value } else { f32::MAX })
}
