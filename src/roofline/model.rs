//! The roofline model: two roofs, and where a kernel stands under them.

use serde::{Deserialize, Serialize};

use super::KernelStats;
use crate::base::stats::ratio;

/// A device's two limits. GB and G mean 10^9.
///
/// ```
/// use ridgepoint::{KernelStats, RooflineModel};
///
/// let device = RooflineModel::new(1000.0, 10_000.0);
/// let stats = KernelStats { flops: 1e12, ..KernelStats::default() };
/// let analysis = device.analyze_kernel(&stats, 2.0);
/// assert!(analysis.is_memory_bound);
/// assert_eq!(analysis.efficiency, 50.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RooflineModel {
    /// Read bandwidth from main memory, in GB/s.
    pub peak_memory_bandwidth_gbps: f32,
    /// The rate of f32 multiply-adds, each counted as two, in GFLOP/s.
    pub peak_compute_gflops: f32,
}

/// One kernel under a [`RooflineModel`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RooflineAnalysis {
    /// The kernel's FLOP for each byte that it reads or writes.
    pub arithmetic_intensity: f32,
    /// The lower of the two roofs at this intensity.
    pub achievable_gflops: f32,
    /// The rate that the kernel reached.
    pub actual_gflops: f32,
    /// The kernel's rate as a percentage of what is achievable. A value above 100 points to a cache or to a
    /// wrong declared cost.
    pub efficiency: f32,
    /// Whether it lies strictly left of the ridge point.
    pub is_memory_bound: bool,
    /// What limits it.
    pub bottleneck: Bottleneck,
}

/// What limits a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Bottleneck {
    /// The memory roof is the lower one.
    Memory,
    /// The arithmetic roof is the lower one.
    Compute,
    /// Dispatching takes more of its time than its work does.
    Launch,
}

impl RooflineModel {
    /// Makes a model from a bandwidth in GB/s and an arithmetic rate in GFLOP/s.
    pub fn new(bandwidth: f32, compute: f32) -> Self {
        Self { peak_memory_bandwidth_gbps: bandwidth, peak_compute_gflops: compute }
    }

    /// The intensity, in FLOP for each byte, at which the roofs meet.
    pub fn ridge_point(&self) -> f32 {
        narrow(ratio(self.peak_compute_gflops.into(), self.peak_memory_bandwidth_gbps.into()))
    }

    /// Places a kernel under the roofs. A kernel with no arithmetic is judged on its bandwidth.
    pub fn analyze_kernel(&self, stats: &KernelStats, arithmetic_intensity: f32) -> RooflineAnalysis {
        let intensity = narrow(arithmetic_intensity.into());
        let achievable_gflops = (self.peak_memory_bandwidth_gbps * intensity).min(self.peak_compute_gflops);
        let actual_gflops = stats.flops / 1e9;
        let share = match intensity > 0.0 {
            true => ratio(actual_gflops, achievable_gflops.into()),
            false => ratio(stats.bandwidth_gbps, self.peak_memory_bandwidth_gbps.into()),
        };
        let is_memory_bound = intensity < self.ridge_point();
        let bottleneck = match is_memory_bound {
            _ if !stats.average_time.is_zero() && stats.dispatch_cost > stats.average_time / 2 => {
                Bottleneck::Launch
            }
            true => Bottleneck::Memory,
            false => Bottleneck::Compute,
        };
        RooflineAnalysis {
            arithmetic_intensity: intensity,
            achievable_gflops,
            actual_gflops: narrow(actual_gflops),
            efficiency: narrow(share * 100.0),
            is_memory_bound,
            bottleneck,
        }
    }
}

/// Returns the nearest f32 that is finite and not negative.
pub(crate) fn narrow(value: f64) -> f32 {
    if value > 0.0 { (value as f32).min(f32::MAX) } else { 0.0 }
}
