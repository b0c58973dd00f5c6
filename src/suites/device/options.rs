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

/// The options of [`Context::profile_device_with`](crate::Context::profile_device_with).
///
/// ```
/// let mut options = ridgepoint::DeviceOptions::default();
/// options.preset = ridgepoint::Preset::Full;
/// options.only = Some("bandwidth/*".to_owned());
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct DeviceOptions {
    /// How much to measure.
    pub preset: Preset,
    /// Measures only the cases whose ids hold this text. `*` stands for any text, and commas part choices.
    pub only: Option<String>,
    /// Afterward, keeps the GPU busy for this many seconds, from 1 to 1,800, to find the speed at which it settles.
    pub sustain_seconds: Option<f64>,
}
