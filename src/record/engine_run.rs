//! What a real inference engine did with a model's stand-in.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct EngineRun {
    /// The model's place in `headers`.
    pub model: u32,
    /// The name that the engine gave itself.
    pub name: String,
    /// The time that loading took. It is null if loading did not end well.
    pub load_ms: Option<f64>,
    /// The requests that the engine answered, in order.
    pub requests: Vec<EngineRequest>,
    /// The most bytes of GPU buffers that it was seen to hold at once.
    pub gpu_bytes: u64,
    /// Whether it was seen to dispatch a kernel after it had loaded.
    pub dispatched: bool,
    /// Whether it started a worker whose use of the GPU could not be seen.
    pub unseen_worker: bool,
    pub failure: Option<EngineFailure>,
}

/// One prompt and the tokens that answered it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct EngineRequest {
    pub prompt_tokens: u32,
    /// When each token came, counted from the start of the request.
    pub token_ms: Vec<f64>,
    /// True for the first request of each size, in which an engine may compile its kernels.
    pub warm_up: bool,
}

/// Why an engine gave no speed.
///
/// ```
/// fn failure(model: &ridgepoint::ModelAnalysis) -> Option<&str> {
///     Some(&model.engine.as_ref()?.failure.as_ref()?.message)
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EngineFailure {
    /// `timed-out`, `out-of-memory`, `device-lost`, `gpu-error`, `crashed`, `no-stand-in` or `failed`.
    pub code: String,
    /// What the engine was doing, and the cause.
    pub message: String,
}
