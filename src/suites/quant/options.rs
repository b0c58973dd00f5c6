//! What a caller can ask of a quantization profile, and the checks that need no GPU.

use serde::Deserialize;

use crate::base::error::{Error, Result};
use crate::formats::codecs::Format;
use crate::formats::gguf::TensorType;
use crate::formats::tensor_file::rows::TensorRows;

/// The longest side of a product. The largest vocabularies are a quarter of this.
const MOST_ROWS_OR_DEPTH: u32 = 1 << 20;
/// The most columns. Prefill runs in batches of 512 or so.
const MOST_COLUMNS: u32 = 4096;
const MOST_SHAPES: usize = 64;

/// The options of [`Context::profile_quant_with`](crate::Context::profile_quant_with).
///
/// ```
/// let mut options = ridgepoint::QuantOptions::default();
/// options.formats = Some(vec!["Q4_K".to_owned(), "Q8_0".to_owned()]);
/// options.dimensions = Some([4096, 1, 4096]);
/// assert!(options.validate().is_ok());
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct QuantOptions {
    /// The formats' names, in any letter case. The default is every format.
    pub formats: Option<Vec<String>>,
    /// `[M, N, K]`. The default is the tensor's own shape, or else one that suits the device.
    pub dimensions: Option<[u32; 3]>,
    /// Further shapes to measure in the same run.
    pub shapes: Vec<[u32; 3]>,
    /// The weights whose error is reported.
    #[serde(skip)]
    pub weights: QuantWeights,
    /// The largest error of the product that a recommended format may have, from 0 to 1. The default is 0.1.
    pub error_budget: Option<f64>,
    /// Measures only the cases whose ids hold this text. `*` stands for any text, and commas part choices.
    pub only: Option<String>,
}

/// The weights on which a quantization profile takes each format's error.
///
/// ```
/// let mut options = ridgepoint::QuantOptions::default();
/// options.dimensions = Some([2, 1, 256]);
/// options.weights = ridgepoint::QuantWeights::Rows(vec![0.02; 2 * 256]);
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum QuantWeights {
    /// Seeded weights with a real model's tails.
    #[default]
    Synthetic,
    /// Whole rows of K weights.
    Rows(Vec<f32>),
    /// Rows of a tensor from a file.
    Tensor(TensorRows),
}

impl QuantOptions {
    /// Refuses the formats, shapes and budget that a run would refuse, with no GPU.
    ///
    /// # Errors
    /// [`ErrorCode::BadInput`](crate::ErrorCode::BadInput), with the field at fault.
    pub fn validate(&self) -> Result<()> {
        self.checked(None).map(drop)
    }

    /// The formats and shapes to measure, given the length of the rows of the user's own weights.
    ///
    /// A format whose blocks do not fit a row is skipped there. It is an error only when nothing could run.
    pub(crate) fn checked(&self, row_length: Option<u64>) -> Result<(Vec<&'static Format>, Vec<[u32; 3]>)> {
        if let Some(budget) = self.error_budget.filter(|budget| !(0.0..=1.0).contains(budget)) {
            return Err(Error::bad_input(format!(
                "The error budget is a share from 0 to 1, such as 0.05 for 5%, and not {budget}."
            ))
            .at_field("errorBudget"));
        }
        let (formats, shapes) = (self.formats().map_err(|error| error.at_field("formats"))?, self.shapes()?);
        let fits = |format: &Format| {
            row_length.map_or(Ok(()), |length| format.check_row_length(length))?;
            let on_shapes = shapes.iter().map(|&[_, _, k]| format.check_row_length(k.into()));
            on_shapes.reduce(Result::or).unwrap_or(Ok(()))
        };
        let any_fits = formats.iter().map(|format| fits(format)).reduce(Result::or);
        any_fits.unwrap_or(Ok(())).map_err(|error| error.at_field("formats"))?;
        Ok((formats, shapes))
    }

    /// The shapes that were asked for, each once.
    fn shapes(&self) -> Result<Vec<[u32; 3]>> {
        if self.shapes.len() > MOST_SHAPES {
            return Err(Error::bad_input(format!(
                "{} shapes were given, and the limit is {MOST_SHAPES}.",
                self.shapes.len()
            ))
            .at_field("shapes"));
        }
        let mut shapes = Vec::new();
        let of_the_tensor = match &self.weights {
            QuantWeights::Tensor(tensor) if self.shapes.is_empty() => {
                Some([tensor.rows, 1, tensor.row_length].map(|side| side.try_into().unwrap_or(u32::MAX)))
            }
            _ => None,
        };
        for &shape @ [m, n, k] in self.dimensions.or(of_the_tensor).iter().chain(&self.shapes) {
            if shape.contains(&0) || m.max(k) > MOST_ROWS_OR_DEPTH || n > MOST_COLUMNS {
                return Err(Error::bad_input(format!(
                    "The shape {m}x{n}x{k} cannot be used. It is MxNxK: M rows and K inputs from 1 to {MOST_ROWS_OR_DEPTH}, and N columns from 1 to {MOST_COLUMNS}."
                )).at_field(if self.shapes.contains(&shape) { "shapes" } else { "dimensions" }));
            }
            if !shapes.contains(&shape) {
                shapes.push(shape);
            }
        }
        Ok(shapes)
    }

    /// The formats that were named, each once, or else all of them.
    fn formats(&self) -> Result<Vec<&'static Format>> {
        let Some(names) = &self.formats else { return Ok(Format::all().collect()) };
        if names.is_empty() {
            return Err(Error::bad_input(format!("No format was given. Choose from {}.", Format::names())));
        }
        let mut formats = Vec::new();
        for name in names {
            let format = Format::named(name).map_err(|unknown| not_measured_yet(name).unwrap_or(unknown))?;
            if !formats.contains(&format) {
                formats.push(format);
            }
        }
        Ok(formats)
    }
}

/// Returns the error for a type that ggml defines and Ridgepoint has no kernel for.
fn not_measured_yet(name: &str) -> Option<Error> {
    let (name, measured) = (TensorType::named(name.trim())?.name, Format::names());
    let message =
        format!("{name} is a known GGUF type, but is not measured yet. The formats are {measured}.");
    Some(Error::bad_input(message))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::json::options;

    #[test]
    fn a_bad_option_is_named() {
        let message = |json| options::<QuantOptions>(json).unwrap_err().message;
        assert!(message(r#"{"format": []}"#).contains("unknown field `format`, expected one of `formats`"));
        assert!(message(r#"{"dimensions": [1, -1, 1]}"#).contains("dimensions[1]: invalid value"));
        assert!(!message(r#"{"dimensions": 3}"#).contains("line"));
    }

    #[test]
    fn formats_are_refused_only_when_none_fits_or_one_has_no_kernel() {
        let outcome = |json| options::<QuantOptions>(json).unwrap().validate().map_err(|error| error.message);
        assert_eq!(outcome(r#"{"formats": ["Q4_K", "Q8_0"], "dimensions": [1, 1, 576]}"#), Ok(()));
        let none_fits = outcome(r#"{"formats": ["Q4_K", "Q6_K"], "dimensions": [1, 1, 576]}"#);
        assert!(none_fits.unwrap_err().contains("Try 512 or 768"));
        assert!(outcome(r#"{"formats": ["q8_k"]}"#).unwrap_err().starts_with("Q8_K is a known GGUF type"));
        assert!(outcome(r#"{"formats": ["Q9_K"]}"#).unwrap_err().contains("is not a known format"));
    }

    #[test]
    fn shapes_and_formats_are_checked_and_not_repeated() {
        let request: QuantOptions =
            options(r#"{"formats": ["q4_k", "Q4_K"], "dimensions": [1, 1, 256], "shapes": [[1, 1, 256]]}"#)
                .unwrap();
        assert_eq!((request.formats().unwrap().len(), request.shapes().unwrap().len()), (1, 1));
        let empty = QuantOptions { dimensions: Some([4, 0, 256]), ..QuantOptions::default() };
        assert!(empty.shapes().unwrap_err().message.contains("4x0x256"));
    }
}
