//! Describes the browser, the adapter and the clock that a run used.

use serde::{Deserialize, Serialize};

use crate::base::units::{KIB, MIB};

/// The browser and the adapter that a run measured.
///
/// ```
/// fn has_f16(report: &ridgepoint::Report) -> bool {
///     report.environment().features.iter().any(|feature| feature == "shader-f16")
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Environment {
    /// The adapter's maker. Browsers may leave any of the adapter's four names empty.
    pub vendor: String,
    /// The adapter's family of chips.
    pub architecture: String,
    /// The maker's own id of the adapter.
    pub device: String,
    /// The driver's name for the adapter.
    pub description: String,
    /// True on an adapter that runs on the CPU. Its speeds say nothing about any GPU.
    pub software: bool,
    /// The browser's user agent string.
    pub user_agent: String,
    /// Device features and WGSL language features.
    pub features: Vec<String>,
    /// The least and greatest subgroup size, if the browser reports them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subgroup_sizes: Option<[u32; 2]>,
    /// The products of subgroup matrices that the adapter offers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) subgroup_matrix_configs: Vec<MatrixConfig>,
    /// The system's memory in GiB, if the browser reveals it. Browsers round it, and cap it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system_memory_gib: Option<f64>,
    /// The limits that the device was opened with.
    pub limits: Limits,
}

/// One product of subgroup matrices, as the adapter lists it: M × K times K × N.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct MatrixConfig {
    pub component_type: String,
    pub result_component_type: String,
    pub m: u32,
    pub n: u32,
    pub k: u32,
}

/// The name of the subgroup-matrix feature in the standard's draft.
const STANDARD_MATRICES: &str = "subgroup-matrix";
/// Its name in Chromium, which offers it only behind a flag.
pub(crate) const FLAGGED_MATRICES: &str = "chromium-experimental-subgroup-matrix";

/// Parts of the names under which adapters that run on the CPU go.
const SOFTWARE_NAMES: [&str; 4] = ["swiftshader", "llvmpipe", "lavapipe", "basic render"];

impl Environment {
    /// Whether any of the adapter's names is that of an adapter which runs on the CPU.
    pub(crate) fn has_software_name(&self) -> bool {
        let Self { vendor, architecture, device, description, .. } = self;
        let names = format!("{vendor} {architecture} {device} {description}").to_ascii_lowercase();
        SOFTWARE_NAMES.iter().any(|name| names.contains(name))
    }

    pub(crate) fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|name| name == feature)
    }

    /// The name under which the browser offers subgroup matrices, if it does.
    pub(crate) fn matrix_feature(&self) -> Option<&'static str> {
        [STANDARD_MATRICES, FLAGGED_MATRICES].into_iter().find(|name| self.has(name))
    }

    /// Returns a short name for the adapter.
    pub(crate) fn adapter_name(&self) -> String {
        let made = format!("{} {}", self.vendor, self.architecture);
        let names = [self.description.as_str(), made.trim()];
        names.into_iter().find(|name| !name.is_empty()).unwrap_or("unnamed adapter").to_owned()
    }

    /// Returns the browser's name and major version. Browsers built on Chromium also name Chrome in their
    /// user agent, so their own names are looked for first.
    pub(crate) fn browser_name(&self) -> String {
        let marks =
            [("Firefox/", "Firefox"), ("Edg/", "Edge"), ("Chrome/", "Chrome"), ("Version/", "Safari")];
        let named = marks.into_iter().find_map(|(mark, name)| {
            let major = self.user_agent.split_once(mark)?.1.split(['.', ' ']).next()?;
            Some(format!("{name} {major}"))
        });
        named.unwrap_or_else(|| "unknown browser".to_owned())
    }
}

/// The limits that decide what can run, under their WebGPU names.
///
/// ```
/// fn can_bind(environment: &ridgepoint::Environment, bytes: u64) -> bool {
///     bytes <= environment.limits.max_storage_buffer_binding_size
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Limits {
    /// The largest buffer, in bytes.
    pub max_buffer_size: u64,
    /// The largest storage binding, in bytes.
    pub max_storage_buffer_binding_size: u64,
    /// The most workgroup memory, in bytes.
    pub max_compute_workgroup_storage_size: u32,
    /// The most invocations in a workgroup.
    pub max_compute_invocations_per_workgroup: u32,
    /// The longest first side of a workgroup.
    pub max_compute_workgroup_size_x: u32,
}

impl Default for Limits {
    /// Returns the limits that every WebGPU device offers.
    fn default() -> Self {
        Self {
            max_buffer_size: 256 * MIB,
            max_storage_buffer_binding_size: 128 * MIB,
            max_compute_workgroup_storage_size: 16 * KIB as u32,
            max_compute_invocations_per_workgroup: 256,
            max_compute_workgroup_size_x: 256,
        }
    }
}

impl Limits {
    /// Returns the size of the largest buffer that can be bound whole.
    pub(crate) fn binding_bytes(&self) -> u64 {
        self.max_storage_buffer_binding_size.min(self.max_buffer_size)
    }

    /// Returns the size of the largest one-dimensional workgroup.
    pub(crate) fn lanes(&self) -> u32 {
        self.max_compute_invocations_per_workgroup.min(self.max_compute_workgroup_size_x)
    }
}

/// What calibration found out about the clocks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Clock {
    pub source: ClockSource,
    /// The step of the clock that times kernels.
    pub step_ns: f64,
    /// The step of `performance.now()`.
    pub wall_step_ns: f64,
    /// The shortest wait for the GPU that was seen.
    pub wait_ns: f64,
    /// True where the browser notices finished work only on a slow timer.
    pub polled: bool,
    /// GPU time divided by wall time, on a long batch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wall_agreement: Option<f64>,
    /// The reason that timestamps are not used, if they are not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback_reason: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ClockSource {
    Timestamp,
    #[default]
    Wall,
}
