//! Works out one measurement's rates, and its place on the roofline.

use serde::Serialize;

use super::metrics::{duration, occupancy};
use super::model::narrow;
use super::{KernelMetrics, KernelStats, LaunchCosts, Roofline, RooflineAnalysis, RooflineModel};
use crate::base::stats::{TimeSummary, ratio};
use crate::record::{Environment, Measurement, Subject};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CaseAnalysis {
    pub id: String,
    pub time: TimeSummary,
    /// Bytes over the median time. They are the declared bytes, or else a user's kernel's counted footprint.
    pub gbps: f64,
    /// Operations over the median time. They are the declared ones, or else the counted ones.
    pub gflops: f64,
    pub stats: KernelStats,
    pub metrics: KernelMetrics,
    /// This is null for a case that is not a kernel on the roofline, or when there are no roofs.
    pub roofline: Option<RooflineAnalysis>,
    /// The roofs that it was judged against.
    pub roofs: Option<RooflineModel>,
    #[serde(skip)]
    pub shown: ShownRates,
}

/// The bandwidth and the share of the roof that stand for a case, in every table and every export.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShownRates {
    /// For a weight format, this counts the bytes of the weights alone, as engines report it.
    pub gbps: f64,
    /// For a weight format with one column, this is `gbps` over the main-memory roof. For any other case it is
    /// the share of what the roofline allows.
    pub share_of_roof: Option<f64>,
}

impl ShownRates {
    fn of(
        case: &Measurement,
        time_ns: f64,
        placed: Option<RooflineAnalysis>,
        roofs: Option<&Roofline>,
    ) -> Self {
        let gbps = ratio(case.weight_bytes().map_or(case.cost().bytes, |bytes| bytes as f64), time_ns);
        let share_of_roof = match case.subject {
            Subject::Product { dimensions: [_, 1, _], .. } => {
                roofs.map(|roofs| ratio(gbps, roofs.model.peak_memory_bandwidth_gbps.into()))
            }
            _ => placed.map(|placed| f64::from(placed.efficiency) / 100.0),
        };
        Self { gbps, share_of_roof }
    }
}

impl CaseAnalysis {
    pub fn of(
        measurement: &Measurement,
        environment: &Environment,
        roofline: Option<&Roofline>,
        costs: &LaunchCosts,
    ) -> Option<Self> {
        let trial = &measurement.best;
        let time = trial.summary()?;
        let launch_count = trial.timing.samples_ns.len() as u64 * u64::from(trial.timing.launches_per_sample);
        let cost = measurement.cost();
        let rates = |time_ns| (ratio(cost.bytes, time_ns), ratio(cost.flops * 1e9, time_ns));
        let (bandwidth_gbps, flops) = rates(time.mean_ns);
        let stats = KernelStats {
            name: measurement.id.clone(),
            launch_count,
            total_time: duration(time.mean_ns * launch_count as f64),
            average_time: duration(time.mean_ns),
            least_time: duration(time.least_ns),
            greatest_time: duration(time.greatest_ns),
            dispatch_cost: duration(costs.dispatch_ns.unwrap_or(0.0) * f64::from(trial.launch.dispatches)),
            workgroups: trial.launch.workgroups,
            invocations: trial.launch.invocations(),
            workgroup_memory_bytes: trial.launch.workgroup_memory_bytes,
            bandwidth_gbps,
            flops,
        };

        // The kernel is placed by its median, as the roofs are, because one stalled sample would move the
        // mean.
        let (bandwidth_gbps, flops) = rates(time.median_ns);
        let typical =
            KernelStats { average_time: duration(time.median_ns), bandwidth_gbps, flops, ..stats.clone() };
        let roofs = roofline
            .filter(|_| is_placed(&measurement.subject))
            .map(|roofline| roofline.model_for(measurement));
        let intensity = narrow(cost.flops / cost.bytes);
        let saturation = roofline.and_then(|roofline| roofline.saturation_invocations);
        let placed = roofs.map(|roofs| roofs.analyze_kernel(&typical, intensity));
        Some(Self {
            id: measurement.id.clone(),
            gbps: bandwidth_gbps,
            gflops: flops / 1e9,
            metrics: KernelMetrics {
                execution_time: typical.average_time,
                memory_bandwidth: bandwidth_gbps,
                occupancy: occupancy(&trial.launch, saturation, environment),
                flops,
            },
            shown: ShownRates::of(measurement, time.median_ns, placed, roofline),
            roofline: placed,
            roofs,
            stats,
            time,
        })
    }
}

/// Whether a case is placed on the roofline. Other cases measure the roofs, or do not run on the GPU's cores.
fn is_placed(subject: &Subject) -> bool {
    use Subject::*;
    matches!(
        subject,
        Intensity
            | Elementwise { .. }
            | Reduction { .. }
            | Matmul { .. }
            | Product { .. }
            | User { .. }
            | Kernel
    )
}
