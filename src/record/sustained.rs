//! How fast a device ran while it was kept busy.

use serde::{Deserialize, Serialize};

/// The speeds of the memory load and the arithmetic load that ran next to each other, each with a checked output.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct SustainedPoint {
    /// When the two ended, counted from the start of the first load.
    pub at_seconds: f64,
    pub gbps: f64,
    pub gflops: f64,
    /// Whether the tab was hidden during either load.
    #[serde(default)]
    pub hidden: bool,
}
