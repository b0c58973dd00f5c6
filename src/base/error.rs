//! The one error type, with a code that programs can rely on.

use serde::{Deserialize, Serialize};

/// The kind of an [`Error`]. Its kebab-case name is the `code` that JavaScript sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// An argument or option cannot be used.
    BadInput,
    /// A weights or model file cannot be read.
    BadFile,
    /// The text is not a whole Ridgepoint report that this release can open.
    BadReport,
    /// The browser offers no WebGPU adapter or device.
    NoWebgpu,
    /// The device was lost during the run.
    DeviceLost,
    /// The caller cancelled the run.
    Cancelled,
    /// The browser refused a shader.
    CompileError,
    /// The browser refused a resource or a submit.
    GpuRejected,
    /// The device could not provide the memory.
    OutOfMemory,
    /// The device lacks a feature, or the work is beyond one of its limits.
    Unsupported,
    /// One launch would run long enough to trip the system's GPU watchdog.
    TooSlow,
    /// The clock gave no usable sample.
    Untimeable,
    /// Data came back from the GPU changed.
    WrongOutput,
}

/// A failure, with a message that names its cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// What kind of failure this is.
    pub code: ErrorCode,
    /// The cause, in words for the user.
    pub message: String,
    /// The path of the field at fault in a spec, a contract, a report or the options, such as `bindings.x.length`.
    pub field: Option<String>,
    /// The place at fault in a text. That text is the shader that `field` names, or else the JSON that was read.
    pub position: Option<SourcePosition>,
    /// Every error of the browser's compiler, when the code is [`ErrorCode::CompileError`].
    pub diagnostics: Vec<Diagnostic>,
}

/// A place in a text.
///
/// ```
/// let error = ridgepoint::Report::from_json("{\n  oops }").unwrap_err();
/// let position = error.position.unwrap();
/// assert_eq!((position.line, position.column), (2, 3));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SourcePosition {
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1.
    pub column: u32,
}

/// One error of the browser's shader compiler.
///
/// ```
/// fn show(error: &ridgepoint::Error) {
///     for diagnostic in &error.diagnostics {
///         println!("{}, line {}: {}", diagnostic.field, diagnostic.line, diagnostic.message);
///     }
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Diagnostic {
    /// The spec's `shader`, where it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The field of the spec that holds the shader: `source`, or one such as `reference.dispatches[1].source`.
    pub field: String,
    /// The line, counted from 1. It is 0 where the compiler names no place.
    pub line: u32,
    /// The column, counted in the same way.
    pub column: u32,
    /// The length of the text at fault, in UTF-16 code units.
    pub length: u32,
    /// The compiler's own words.
    pub message: String,
}

impl Error {
    pub(crate) fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), field: None, position: None, diagnostics: Vec::new() }
    }

    /// Names the field at fault.
    pub(crate) fn at_field(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// Starts the message with the name of the input that it is about.
    pub(crate) fn about(self, input: &str) -> Self {
        Self { message: format!("{input}: {}", self.message), ..self }
    }

    /// Says that the fault is in a part of the input, which has a name in words and the field `parent`.
    pub(crate) fn within(mut self, words: &str, parent: &str) -> Self {
        for diagnostic in &mut self.diagnostics {
            diagnostic.field = format!("{parent}.{}", diagnostic.field);
        }
        let field = self.field.take().map_or_else(|| parent.to_owned(), |own| format!("{parent}.{own}"));
        self.about(words).at_field(field)
    }

    pub(crate) fn bad_input(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::BadInput, message)
    }

    pub(crate) fn bad_file(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::BadFile, message)
    }

    /// Whether this ends the whole run, where other failures only skip one case.
    pub(crate) fn is_fatal(&self) -> bool {
        matches!(self.code, ErrorCode::DeviceLost | ErrorCode::Cancelled)
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// " Did you mean `x`?" for the known name closest to `wanted`, or nothing when none is close.
pub(crate) fn suggestion<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let wanted: String = wanted.to_ascii_lowercase().chars().take(256).collect();
    known
        .into_iter()
        .map(|name| (strsim::osa_distance(&wanted, &name.to_ascii_lowercase()), name))
        .filter(|(distance, name)| *distance <= name.len().div_ceil(3))
        .min_by_key(|(distance, _)| *distance)
        .map_or_else(String::new, |(_, name)| format!(" Did you mean `{name}`?"))
}
