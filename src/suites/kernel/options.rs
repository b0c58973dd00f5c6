//! What a caller can ask of a kernel's profile and of its tuning.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct KernelRequest {
    /// Run it even if a launch could trip a watchdog.
    pub force: bool,
    /// The least change against the base that counts.
    pub threshold: Option<f64>,
    pub only: Option<String>,
}
