//! The statistics and headline metrics of a kernel.

use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::base::stats::ratio;
use crate::record::{Environment, LaunchShape};

/// Totals over all the timed launches of one kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct KernelStats {
    /// The kernel's id or label.
    pub name: String,
    /// How many launches were timed.
    pub launch_count: u64,
    /// The total time of those launches.
    #[serde(rename = "totalTimeNs", serialize_with = "as_nanos")]
    #[cfg_attr(test, schemars(with = "f64"))]
    pub total_time: Duration,
    /// The mean time of a launch.
    #[serde(rename = "averageTimeNs", serialize_with = "as_nanos")]
    #[cfg_attr(test, schemars(with = "f64"))]
    pub average_time: Duration,
    /// The least time of a launch in any sample.
    #[serde(rename = "leastTimeNs", serialize_with = "as_nanos")]
    #[cfg_attr(test, schemars(with = "f64"))]
    pub least_time: Duration,
    /// The greatest time of a launch in any sample.
    #[serde(rename = "greatestTimeNs", serialize_with = "as_nanos")]
    #[cfg_attr(test, schemars(with = "f64"))]
    pub greatest_time: Duration,
    /// What a launch's dispatches would cost on this device with no work in them; zero when unknown.
    #[serde(rename = "dispatchCostNs", serialize_with = "as_nanos")]
    #[cfg_attr(test, schemars(with = "f64"))]
    pub dispatch_cost: Duration,
    /// Workgroups in a launch's largest dispatch.
    pub workgroups: u64,
    /// Invocations in that dispatch.
    pub invocations: u64,
    /// Workgroup memory that each of its workgroups holds.
    pub workgroup_memory_bytes: u32,
    /// The declared bytes divided by the time, in GB/s.
    pub bandwidth_gbps: f64,
    /// The declared operations divided by the time, in FLOP/s.
    pub flops: f64,
}

/// The headline figures of one kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct KernelMetrics {
    /// The median time of a launch. It is measured.
    #[serde(rename = "executionTimeNs", serialize_with = "as_nanos")]
    #[cfg_attr(test, schemars(with = "f64"))]
    pub execution_time: Duration,
    /// The bandwidth in GB/s. It is derived from the declared bytes.
    pub memory_bandwidth: f64,
    /// The occupancy in percent. It is estimated, because WebGPU has no hardware counters. It is the
    /// invocations launched divided by the number that saturate the device (at most 1), times the share of
    /// subgroup lanes that a workgroup fills. It is 0 when saturation was not measured.
    pub occupancy: f64,
    /// The rate of arithmetic in FLOP/s. It is derived from the declared operations.
    pub flops: f64,
}

fn as_nanos<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_nanos() as f64)
}

pub(crate) fn duration(nanoseconds: f64) -> Duration {
    Duration::from_nanos(nanoseconds.round() as u64)
}

/// Returns the share of its subgroups' lanes that a workgroup fills, or 1 if the browser does not report
/// their size.
pub(crate) fn lane_use(workgroup_size: u32, environment: &Environment) -> f64 {
    // A driver that can choose a subgroup size has no reason to waste lanes, so the smallest size is assumed.
    let lanes = environment.subgroup_sizes.map_or(1, |[least, _]| least.max(1));
    ratio(workgroup_size.into(), f64::from(workgroup_size.div_ceil(lanes)) * f64::from(lanes))
}

pub(crate) fn occupancy(launch: &LaunchShape, saturation: Option<u64>, environment: &Environment) -> f64 {
    let filled = ratio(launch.invocations() as f64, saturation.unwrap_or(0) as f64).min(1.0);
    filled * lane_use(launch.workgroup_size, environment) * 100.0
}
