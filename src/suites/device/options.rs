//! What a caller can ask of a device profile.

use serde::Deserialize;

/// How much a device profile measures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// The roofs, the costs of reaching the GPU, and one kernel of each kind.
    #[default]
    Quick,
    /// Everything, with every weight format on one shape.
    Full,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct DeviceRequest {
    pub preset: Preset,
    pub only: Option<String>,
}
