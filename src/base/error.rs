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
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// One of a compiler's errors. Lines and columns count from 1, and are 0 where it names no place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Diagnostic {
    /// The spec's `shader`, where it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub line: u32,
    pub column: u32,
    pub length: u32,
    pub message: String,
}

impl Error {
    pub(crate) fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), diagnostics: Vec::new() }
    }

    /// The same, said of some part of the input.
    pub(crate) fn within(self, part: &str) -> Self {
        Self { message: format!("{part}: {}", self.message), ..self }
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
    let wanted: String = wanted.to_lowercase().chars().take(256).collect();
    known
        .into_iter()
        .map(|name| (strsim::osa_distance(&wanted, &name.to_lowercase()), name))
        .filter(|(distance, name)| *distance <= name.len().div_ceil(3))
        .min_by_key(|(distance, _)| *distance)
        .map_or_else(String::new, |(_, name)| format!(" Did you mean `{name}`?"))
}
