//! What a caller can ask of a kernel's profile and of its tuning.

use serde::Deserialize;

use super::spec::KernelSpec;

/// The options of [`Context::profile_kernel`](crate::Context::profile_kernel).
///
/// ```
/// fn against(older: ridgepoint::KernelSpec) -> ridgepoint::KernelOptions {
///     let mut options = ridgepoint::KernelOptions::default();
///     options.against = Some(older);
///     options.threshold = Some(0.02);
///     options
/// }
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct KernelOptions {
    /// Runs the kernel even if one launch looks long enough to trip the system's GPU watchdog.
    pub force: bool,
    /// An older kernel, to be timed in turns with this one and compared.
    #[serde(skip)]
    pub against: Option<KernelSpec>,
    /// The least change against it that counts, as a share from 0 to 1. The default is 0.05.
    pub threshold: Option<f64>,
    /// Measures only the cases whose ids hold this text, such as `warm`.
    pub only: Option<String>,
}

/// The options of [`Context::tune`](crate::Context::tune).
///
/// ```
/// let mut options = ridgepoint::TuneOptions::default();
/// options.only = Some("WG=64".to_owned());
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct TuneOptions {
    /// Runs a setting even if one launch looks long enough to trip the system's GPU watchdog.
    pub force: bool,
    /// Tries only the settings whose ids hold this text. `*` stands for any text, and commas part choices.
    pub only: Option<String>,
    /// A sweep has no use for a threshold. It accepts one because released programs may give both calls the same options.
    #[serde(rename = "threshold")]
    _threshold: Option<f64>,
}
