//! The steps of a quantization profile.

use std::cell::OnceCell;
use std::rc::Rc;

use super::product::{Product, Weights};
use crate::base::error::{Error, Result};
use crate::base::units::{Bytes, MIB};
use crate::engine::resource::Noise;
use crate::engine::scale::Scale;
use crate::engine::step::{Step, StepCases};
use crate::formats::codecs::accuracy::QuantError;
use crate::formats::codecs::{Family, Format, synthetic};
use crate::formats::tensor_file::rows::MOST_WEIGHTS;
use crate::record::{Encoding, ids};

/// This count is a whole number of blocks in every format. It is not a multiple of the usual row lengths, so
/// the rows differ when the weights are repeated.
const SYNTHETIC_WEIGHTS: usize = 256 * 2044;

/// The weights whose error is reported.
pub(crate) struct WeightSource {
    name: String,
    values: Vec<f32>,
    /// This is `None` if the values can be cut into rows of any length.
    pub row_length: Option<u64>,
}

impl WeightSource {
    pub fn synthetic() -> Rc<Self> {
        Rc::new(Self {
            name: "synthetic".to_owned(),
            values: synthetic::weights(SYNTHETIC_WEIGHTS),
            row_length: None,
        })
    }

    /// Takes a user's weights. If there are more than [`MOST_WEIGHTS`], only evenly spaced rows are kept.
    pub fn given(name: &str, values: &[f32], row_length: Option<u32>) -> Result<Rc<Self>> {
        if let Some(index) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::bad_input(format!(
                "Weight {index} is {}. Every weight must be a finite number.",
                values[index]
            )));
        }
        // If no shape is given, the row length is the largest power of two, up to 4,096, that divides the
        // count.
        let length =
            row_length.map_or(1 << values.len().trailing_zeros().min(12), |length| length.max(1) as usize);
        if values.is_empty() || !values.len().is_multiple_of(length) {
            return Err(Error::bad_input(format!(
                "{} weights do not make whole rows of K = {length}. Give M × K weights.",
                values.len()
            )));
        }
        let rows = values.len() / length;
        let kept = rows.min(MOST_WEIGHTS as usize / length).max(1);
        let row =
            |index: usize| &values[(index as u64 * rows as u64 / kept as u64) as usize * length..][..length];
        let values = (0..kept).flat_map(row).copied().collect();
        Ok(Rc::new(Self { name: name.to_owned(), values, row_length: Some(length as u64) }))
    }

    pub fn encode(&self, format: &'static Format) -> Result<Weights> {
        self.row_length.map_or(Ok(()), |length| format.check_row_length(length))?;
        Weights::new(format, &format.quantize(&self.values)?)
    }
}

/// Makes a step for each format on each shape. With `floors`, each step also times just reading the weights.
/// If F32 is not among the formats, an f32 baseline goes first.
pub(crate) fn steps(
    formats: &[&'static Format],
    shapes: &[[u32; 3]],
    source: Rc<WeightSource>,
    floors: bool,
) -> Vec<Step> {
    let input = Noise::seeded(10);
    let baseline = Format::all().find(|format| format.family == Family::Dense && format.block_bytes == 4);
    let unasked = baseline.filter(|baseline| !formats.contains(baseline));
    let mut steps = Vec::new();
    for (format, asked) in
        unasked.into_iter().map(|format| (format, false)).chain(formats.iter().map(|&format| (format, true)))
    {
        let weights: Rc<OnceCell<Result<Weights>>> = Rc::default();
        for &shape @ [m, n, k] in shapes {
            let id = ids::product(format.name, shape);
            let with_floor = floors && asked;
            let ids = std::iter::once(id.clone()).chain(with_floor.then(|| ids::floor(&id))).collect();
            let (weights, source, input) = (weights.clone(), source.clone(), input.clone());
            let build = move |scale: &Scale| {
                format.check_row_length(k.into())?;
                let weights = weights.get_or_init(|| source.encode(format)).as_ref().map_err(Error::clone)?;
                let product = Product::new(
                    weights,
                    &input,
                    affordable(format, shape, asked, scale)?,
                    &scale.environment.limits,
                );
                let mut cases = vec![product.case(id.clone(), &scale.environment)];
                cases.extend(with_floor.then(|| product.floor(id.clone(), scale.lanes())));
                let encoding = asked.then(|| Encoding {
                    format: format.name.to_owned(),
                    row_length: k,
                    source: source.name.clone(),
                    weights: source.values.len() as u64,
                    error: QuantError::between(
                        &source.values,
                        weights.decoded.period(),
                        source.row_length.unwrap_or(k.into()) as usize,
                    ),
                });
                Ok(StepCases { cases, encoding })
            };
            steps.push(Step::new(&format!("{} at {m}×{n}×{k}", format.name), ids, build));
        }
    }
    steps
}

/// Returns the shape, or an error if it needs too much memory. A baseline that the user did not ask for gets
/// fewer rows in that case.
fn affordable(format: &Format, [m, n, k]: [u32; 3], asked: bool, scale: &Scale) -> Result<[u32; 3]> {
    let row_bytes = format.bytes_for(k.into()) + u64::from(n) * 4;
    let budget = match (asked, scale.environment.software) {
        (true, _) => 2304 * MIB,
        (false, true) => (64 * MIB).min(scale.budget.bytes / 2),
        (false, false) => (2 * scale.stream_bytes).max(256 * MIB).min(scale.budget.bytes / 2),
    };
    let rows = (budget / row_bytes).clamp(1, m.into()) as u32;
    if asked && rows < m {
        let message = format!(
            "The matrix and its output would take {}, and the limit is {}. Use fewer rows.",
            Bytes(row_bytes * u64::from(m)),
            Bytes(budget)
        );
        return Err(Error::new(crate::base::error::ErrorCode::Unsupported, message));
    }
    Ok([rows, n, k])
}
