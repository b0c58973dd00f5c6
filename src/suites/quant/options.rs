//! What a caller can ask of a quantization profile, and the checks that need no GPU.

use serde::Deserialize;

use crate::base::error::{Error, Result};
use crate::formats::codecs::Format;

/// The longest side of a product. The largest vocabularies are a quarter of this.
const MOST_ROWS_OR_DEPTH: u32 = 1 << 20;
/// The most columns. Prefill runs in batches of 512 or so.
const MOST_COLUMNS: u32 = 4096;
const MOST_SHAPES: usize = 64;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct QuantRequest {
    pub formats: Option<Vec<String>>,
    pub dimensions: Option<[u32; 3]>,
    pub shapes: Vec<[u32; 3]>,
    pub error_budget: Option<f64>,
    pub only: Option<String>,
}

impl QuantRequest {
    /// The formats and shapes to measure, given the length of the rows of the user's own weights.
    ///
    /// A format that was asked for by name must fit every row. The others are skipped where they do not.
    pub fn checked(&self, row_length: Option<u64>) -> Result<(Vec<&'static Format>, Vec<[u32; 3]>)> {
        if let Some(budget) = self.error_budget.filter(|budget| !(0.0..=1.0).contains(budget)) {
            return Err(Error::bad_input(format!(
                "The error budget is a share from 0 to 1, such as 0.05 for 5%, and not {budget}."
            )));
        }
        let (formats, shapes) = (self.formats()?, self.shapes()?);
        for format in formats.iter().filter(|_| self.formats.is_some()) {
            shapes
                .iter()
                .map(|&[_, _, k]| k.into())
                .chain(row_length)
                .try_for_each(|k| format.check_row_length(k))?;
        }
        Ok((formats, shapes))
    }

    /// The shapes that were asked for, each once.
    fn shapes(&self) -> Result<Vec<[u32; 3]>> {
        if self.shapes.len() > MOST_SHAPES {
            return Err(Error::bad_input(format!(
                "{} shapes were given, and the limit is {MOST_SHAPES}.",
                self.shapes.len()
            )));
        }
        let mut shapes = Vec::new();
        for &shape @ [m, n, k] in self.dimensions.iter().chain(&self.shapes) {
            if shape.contains(&0) || m.max(k) > MOST_ROWS_OR_DEPTH || n > MOST_COLUMNS {
                return Err(Error::bad_input(format!(
                    "The shape {m}x{n}x{k} cannot be used. It is MxNxK: M rows and K inputs from 1 to {MOST_ROWS_OR_DEPTH}, and N columns from 1 to {MOST_COLUMNS}."
                )));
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
            let format = Format::named(name)?;
            if !formats.contains(&format) {
                formats.push(format);
            }
        }
        Ok(formats)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::json::options;

    #[test]
    fn a_bad_option_is_named() {
        let message = |json| options::<QuantRequest>(json).unwrap_err().message;
        assert!(message(r#"{"format": []}"#).contains("unknown field `format`, expected one of `formats`"));
        assert!(message(r#"{"dimensions": [1, -1, 1]}"#).contains("dimensions[1]: invalid value"));
        assert!(!message(r#"{"dimensions": 3}"#).contains("line"));
    }

    #[test]
    fn shapes_and_formats_are_checked_and_not_repeated() {
        let request: QuantRequest =
            options(r#"{"formats": ["q4_k", "Q4_K"], "dimensions": [1, 1, 256], "shapes": [[1, 1, 256]]}"#)
                .unwrap();
        assert_eq!((request.formats().unwrap().len(), request.shapes().unwrap().len()), (1, 1));
        let empty = QuantRequest { dimensions: Some([4, 0, 256]), ..QuantRequest::default() };
        assert!(empty.shapes().unwrap_err().message.contains("4x0x256"));
    }
}
