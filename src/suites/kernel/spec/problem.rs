//! What is wrong with a value in a spec, on its way to becoming an error that names the field at fault.

use crate::base::error::Error;
use crate::wgsl::shader::SizingError;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Problem {
    /// The end of a sentence that begins "The field cannot be used:".
    cause: String,
    /// The field at fault, where that is not the one being read. A bad param is blamed, and not what uses it.
    other_field: Option<String>,
    /// The way from the field being read to the part at fault, such as `[0]` or `.n`.
    part: String,
}

impl Problem {
    /// Blames this field, unless a field that it depends on is already blamed.
    pub fn in_field(self, field: String) -> Self {
        Self { other_field: self.other_field.or(Some(field)), ..self }
    }

    /// Says that the problem lies in a part of the value being read.
    pub fn in_part(self, part: &str) -> Self {
        Self { part: format!("{part}{}", self.part), ..self }
    }

    /// Replaces the cause, unless another field is at fault.
    pub fn or_cause(self, cause: String) -> Self {
        if self.other_field.is_some() { self } else { cause.into() }
    }

    /// Cuts its part back to what was written, since one number or a flat list can stand for a whole struct.
    pub fn within_written(mut self, mut written: &serde_json::Value) -> Self {
        let mut kept = String::new();
        for step in self.part.split(['.', '[']).skip(1) {
            let (inner, mark) = match step.strip_suffix(']') {
                Some(index) => (index.parse().ok().and_then(|index: usize| written.get(index)), '['),
                None => (written.get(step), '.'),
            };
            let Some(inner) = inner else { break };
            kept = format!("{kept}{mark}{step}");
            written = inner;
        }
        self.part = kept;
        self
    }

    /// The error for a problem that was found while `field` was read.
    pub fn at(self, field: &str) -> Error {
        let Self { cause, other_field, part } = self;
        let field = other_field.unwrap_or_else(|| format!("{field}{part}"));
        let stop = if cause.ends_with(['?', '.']) { "" } else { "." };
        Error::bad_input(format!("`{field}` cannot be used: {cause}{stop}")).at_field(field)
    }
}

impl From<String> for Problem {
    fn from(cause: String) -> Self {
        Self { cause, other_field: None, part: String::new() }
    }
}

impl From<&str> for Problem {
    fn from(cause: &str) -> Self {
        cause.to_owned().into()
    }
}

impl From<SizingError> for Problem {
    fn from(error: SizingError) -> Self {
        let problem = Self::from(error.to_string());
        match error {
            SizingError::UnsetOverride(name) => problem.in_field(format!("params.{name}")),
            SizingError::Unreadable(_) => problem,
        }
    }
}

/// The error for a field of a spec, such as `bindings.x.length`.
pub(super) fn refusal(field: &str, problem: impl Into<Problem>) -> Error {
    problem.into().at(field)
}
