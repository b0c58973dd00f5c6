//! The product of a matrix of weights, in any format, with one or many columns of activations.

pub(crate) mod decoder;
mod matrix;
mod variants;

use std::rc::Rc;

use crate::base::error::Result;
use crate::base::units::GIB;
use crate::engine::built_in::NamedBindings;
use crate::engine::case::{Case, Dispatch, Variant};
use crate::engine::check::{Element, Expected};
use crate::engine::kernels::read;
use crate::engine::resource::{Fill, Noise, Resource};
use crate::formats::codecs::{Format, QuantKernel};
use crate::record::{Arithmetic, Environment, Limits, Subject, ids};

/// One binding holds at most this much of a matrix. Byte offsets in the shaders are u32, and must also reach
/// the scales that some formats keep after their rows.
const MAX_PART_BYTES: u64 = 2 * GIB;
/// Float kernels lose a few bits in formats whose offset is subtracted after the sum.
const FLOAT_TOLERANCE: f64 = 2e-4;
/// Rounding inputs to int8 moves a sum by about 0.4% of its typical size. This is five times that.
const INT8_TOLERANCE: f64 = 2e-2;
/// NF4's levels are rounded to int8 too, which doubles that.
const ROUNDED_LEVELS_TOLERANCE: f64 = 4e-2;

/// Encoded blocks that the GPU repeats to fill a matrix of any size, and what they decode to.
#[derive(Clone)]
pub(crate) struct Weights {
    pub format: &'static Format,
    /// One pattern for each of the format's arrays.
    patterns: Vec<Rc<[u8]>>,
    pub decoded: Noise,
}

impl Weights {
    pub fn new(format: &'static Format, encoded: &[u8]) -> Result<Self> {
        let decoded = format.dequantize(encoded)?.into();
        let count = encoded.len() / format.block_bytes as usize;
        let patterns = format.arrays().map(|range| {
            let array = &encoded[count * range.start..count * range.end];
            // The GPU copies whole 32-bit words, and four repeats of any pattern are a whole number of words.
            array.repeat(if array.len().is_multiple_of(4) { 1 } else { 4 }).into()
        });
        Ok(Self { format, patterns: patterns.collect(), decoded })
    }

    /// Makes a buffer of `count` weights, laid out as they are in a file. It is at most `room` bytes long
    /// unless the weights alone are longer.
    pub fn matrix(&self, count: u64, room: u64) -> Resource {
        let blocks = count.div_ceil(self.format.block_weights.into());
        let bytes = self.format.bytes_for(count).next_multiple_of(16);
        let fills = self.format.arrays().zip(&self.patterns).map(|(range, pattern)| {
            let offset = blocks * range.start as u64;
            let end =
                if range.end == self.format.block_bytes as usize { bytes } else { blocks * range.end as u64 };
            Fill { offset, length: end - offset, pattern: pattern.clone() }
        });
        let mut matrix = Resource::new("weights", bytes, fills.collect());
        // An unaligned fetch reads up to 16 bytes past the last block and discards them, so they are made to exist.
        if matrix.bytes < room {
            matrix.bytes += 16;
        }
        matrix
    }
}

/// As many of a product's rows as one binding can hold.
struct RowRange {
    rows: u32,
    matrix: Rc<Resource>,
    result: Rc<Resource>,
    expected: Expected,
}

/// The operands of one product, ready to be timed.
pub(crate) struct Product {
    format: &'static Format,
    dimensions: [u32; 3],
    input: Rc<Resource>,
    parts: Vec<RowRange>,
}

impl Product {
    pub fn new(weights: &Weights, input: &Noise, dimensions: [u32; 3], limits: &Limits) -> Self {
        let [m, n, k] = dimensions.map(u64::from);
        let room = limits.binding_bytes().min(MAX_PART_BYTES) & !15;
        let most_rows = (room / weights.format.bytes_for(k).max(n * 4)).max(1);
        let each = m.div_ceil(m.div_ceil(most_rows));
        let typical = (k as f64).sqrt() * root_mean_square(&weights.decoded) * root_mean_square(input);
        let part = |first: u64| {
            let rows = each.min(m - first);
            let expected = Expected::sample(Element::F32, rows * n, k, |at| {
                let pairs = weights.decoded.values_from(at % rows * k).zip(input.values_from(at / rows * k));
                pairs.take(k as usize).map(|(weight, x)| weight * x).sum()
            });
            RowRange {
                rows: rows as u32,
                matrix: weights.matrix(rows * k, room).rotating(),
                result: Resource::poisoned("output", rows * n * 4).shared(),
                expected: expected.at_least(typical),
            }
        };
        let parts = (0..m).step_by(each as usize).map(part).collect();
        Self { format: weights.format, dimensions, input: input.floats("input", n * k).shared(), parts }
    }

    pub fn case(&self, id: String, environment: &Environment) -> Case {
        let [m, n, k] = self.dimensions.map(u64::from);
        let (format, columns) = (self.format, self.dimensions[1]);
        let variant = |kernel: variants::ProductKernel| {
            let tolerance = match kernel.arithmetic {
                Arithmetic::Int8 if format.kernel == QuantKernel::Nf4Gemv => ROUNDED_LEVELS_TOLERANCE,
                Arithmetic::Int8 => INT8_TOLERANCE,
                _ => FLOAT_TOLERANCE,
            };
            let dispatches = self.parts.iter().map(|part| {
                let groups =
                    u64::from(part.rows.div_ceil(kernel.rows)) * u64::from(columns.div_ceil(kernel.columns));
                let bindings = NamedBindings {
                    uniform: ("shape", &self.shape(part)),
                    inputs: &[("weights", &part.matrix), ("input", &self.input)],
                    output: ("output", &part.result),
                };
                Dispatch::built_in(kernel.shader.clone(), bindings, groups)
            });
            let outputs = self.parts.iter().map(|part| part.expected.within(tolerance, &part.result));
            let variant = Variant::new(kernel.name.clone(), dispatches.collect(), outputs.collect());
            Variant { arithmetic: kernel.arithmetic, needs: kernel.needs, tuned: kernel.tuned, ..variant }
        };
        let mut variants: Vec<_> =
            variants::candidates(format, self.dimensions, environment).into_iter().map(variant).collect();
        variants.splice(1..1, self.matrix_variants(environment));
        let bytes = format.bytes_for(m * k) + (n * k + n * m) * 4;
        Case {
            id,
            subject: Subject::Product { format: format.name.to_owned(), dimensions: self.dimensions },
            flops: (2 * m * n * k) as f64,
            bytes: bytes as f64,
            working_set_bytes: bytes,
            variants,
            ..Case::default()
        }
    }

    /// The fields of the uniform in `operands.wgsl`.
    fn shape(&self, part: &RowRange) -> [(&'static str, u32); 4] {
        let [_, columns, depth] = self.dimensions;
        let row_bytes = depth / self.format.block_weights * self.format.leading_bytes();
        [("rows", part.rows), ("columns", columns), ("depth", depth), ("row_bytes", row_bytes)]
    }

    /// Makes the case that only reads the same weights. Its time is a lower bound for the product's.
    pub fn floor(&self, of: String, lanes: u32) -> Case {
        let matrices: Vec<_> = self.parts.iter().map(|part| part.matrix.clone()).collect();
        read::once(ids::floor(&of), Subject::Floor { of }, &matrices, lanes)
    }
}

fn root_mean_square(noise: &Noise) -> f64 {
    let values = noise.period();
    (values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>() / values.len() as f64).sqrt()
}
