//! What limits a user's kernel, how much is left to gain, and what the facts suggest.

mod advice;
mod limit;
mod lines;
mod resources;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub use self::advice::Advice;
pub use self::limit::Limit;
pub use self::lines::LineShare;
pub(crate) use self::lines::faults;
use self::resources::ResourceTimes;
use super::tuning::Tuning;
use crate::base::stats::ratio;
use crate::base::units::{Figure, Nanos};
use crate::record::{Arithmetic, Cache, Environment, Measurement, Subject, ids};
use crate::roofline::{AnalysedRecord, Bottleneck, CaseAnalysis, RooflineModel};

/// This follows the count of idle invocations in a summary, since a spec with wrong sizes leaves many idle.
pub(crate) const MAYBE_ANOTHER_JOB: &str = ", so this may not be the job that you meant";

/// Tuned kernels seldom pass this share of a roof, so above it more work is unlikely to pay.
const NEAR_THE_ROOF: f64 = 0.8;
/// Below this share, a roof alone does not explain a kernel's time.
const FAR_BELOW: f64 = 0.35;
/// Roofs have noise too, so a kernel must clear one by this much to be suspect.
pub(crate) const ABOVE_THE_ROOF: f64 = 1.05;

/// What limits a user's kernel, and how much is left to gain.
///
/// ```
/// fn show_verdicts(report: &ridgepoint::Report) {
///     for verdict in report.verdicts() {
///         println!("{:?}: {}", verdict.limit, verdict.summary);
///     }
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verdict {
    /// The measurement that it is drawn from: the cold one where there is one, or a sweep's winner.
    pub id: String,
    /// The kernel's name.
    pub name: String,
    /// The verdict in a few sentences.
    pub summary: String,
    /// What limits it, by its counts and this device's roofs, or else by its declared costs.
    pub limit: Limit,
    /// The source line that needs most of what limits it, counted from 1. It is null where no one line does.
    pub line: Option<u32>,
    /// The field of the spec that holds that line's shader: `source`, or one such as `dispatches[1].source`.
    pub source: Option<String>,
    /// The lower of the two roofs at its intensity, or the cost of launching it. `limit` says more.
    pub bottleneck: Bottleneck,
    /// Its time over the least that the roofs and the cost of its dispatches allow. It is at least 1, and is
    /// 1 when the limit is unknown.
    pub speed_up_left: f64,
    /// Each line's share of its work, in source order. It is empty for a kernel that was not counted.
    pub lines: Vec<LineShare>,
    /// What the facts suggest, with faults first.
    pub advice: Vec<Advice>,
}

/// A timed kernel, with what it is judged against.
struct JudgedKernel<'a> {
    measurement: &'a Measurement,
    case: &'a CaseAnalysis,
    environment: &'a Environment,
    roofs: RooflineModel,
    /// The arithmetic of the compute roof in `roofs`. It is f32 where the kernel's own has no measured roof.
    roof_arithmetic: Arithmetic,
    bottleneck: Bottleneck,
    /// Its rate over the lower roof at its intensity.
    share_of_roof: f64,
    /// The invocations that fill the device, or 0 where that was not measured.
    saturation_invocations: u64,
    /// It is `None` for a kernel that was not counted.
    times: Option<ResourceTimes<'a>>,
}

impl<'a> JudgedKernel<'a> {
    fn of(measurement: &'a Measurement, analysed: AnalysedRecord<'a>) -> Option<Self> {
        let (case, roofline) = (analysed.case(&measurement.id)?, analysed.roofline?);
        let (placed, roofs) = (case.roofline?, case.roofs?);
        Some(Self {
            measurement,
            case,
            environment: &analysed.record.environment,
            roofs,
            roof_arithmetic: Some(measurement.cost().arithmetic)
                .filter(|own| roofline.compute_roofs.iter().any(|roof| roof.arithmetic == *own))
                .unwrap_or_default(),
            bottleneck: placed.bottleneck,
            share_of_roof: f64::from(placed.efficiency) / 100.0,
            saturation_invocations: roofline.saturation_invocations.unwrap_or(0),
            times: ResourceTimes::of(measurement, roofs, roofline),
        })
    }

    fn time_ns(&self) -> f64 {
        self.case.time.median_ns
    }

    fn dispatch_ns(&self) -> f64 {
        self.case.stats.dispatch_cost.as_nanos() as f64
    }

    /// The least time in which any kernel could do the same job.
    fn least_ns(&self, limit: Limit) -> f64 {
        let at_the_roof = match &self.times {
            None => self.time_ns() * self.share_of_roof,
            Some(times) => {
                let (total, cost) = (&times.counts.total, self.measurement.cost());
                let bytes = self.measurement.declared_bytes().unwrap_or(times.useful_bytes());
                let arithmetic_ns = match self.measurement.declared_flops() {
                    Some(_) => ratio(cost.flops, self.roofs.peak_compute_gflops.into()),
                    // Elsewhere integer operations work out indices, which a better kernel would not need.
                    None if limit == Limit::Compute => times.arithmetic_ns(total),
                    None => times.flops_ns(total),
                };
                ratio(bytes, times.memory_gbps).max(arithmetic_ns)
            }
        };
        at_the_roof.max(self.dispatch_ns())
    }
}

pub(crate) fn verdicts(analysed: AnalysedRecord, tuning: Option<&Tuning>) -> Vec<Verdict> {
    let record = analysed.record;
    let own = record.measurements.iter().filter(|each| each.id.starts_with(ids::KERNEL));
    let winner = tuning.and_then(|tuning| record.measurement(tuning.winner.as_ref()?));
    let judged = own.min_by_key(|each| each.cache != Cache::Cold).into_iter().chain(winner);
    judged.filter_map(|measurement| Verdict::of(measurement, analysed)).collect()
}

impl Verdict {
    fn of(measurement: &Measurement, analysed: AnalysedRecord) -> Option<Self> {
        let Subject::User { name, .. } = &measurement.subject else { return None };
        let kernel = JudgedKernel::of(measurement, analysed)?;
        let found = limit::find(&kernel);
        let speed_up_left = match found.limit {
            Limit::Unknown => 1.0,
            limit => ratio(kernel.time_ns(), kernel.least_ns(limit)).max(1.0),
        };

        let joint = if found.limit == Limit::Unknown { ", and" } else { " and" };
        let mut sentences =
            vec![format!("{name} takes {}{joint} {}.", Nanos(kernel.time_ns()), found.clause)];
        let idle = measurement.counts.as_ref().and_then(advice::idle_invocations);
        sentences.extend(match found.limit {
            _ if idle.is_some() => idle.map(|idle| format!("{idle}{MAYBE_ANOTHER_JOB}.")),
            Limit::Unknown => None,
            Limit::Launch => {
                Some("Give each dispatch more work, or merge it with its neighbours.".to_owned())
            }
            _ if kernel.share_of_roof > ABOVE_THE_ROOF => {
                Some("No speed-up is left by these costs.".to_owned())
            }
            _ if speed_up_left <= 1.0 / NEAR_THE_ROOF => Some(format!(
                "At most {}× is left, so more tuning is unlikely to pay.",
                Figure(speed_up_left)
            )),
            _ => Some(format!("It could be up to {}× as fast.", Figure(speed_up_left))),
        });
        let advice = advice::all(&kernel, &found, analysed);
        for (code, fault) in [("race", "a race"), ("out-of-bounds", "an access out of bounds")] {
            let line = advice.iter().find(|advice| advice.code == code).and_then(|advice| advice.line);
            sentences.extend(line.map(|line| format!("It has {fault} on line {line}.")));
        }
        Some(Self {
            id: measurement.id.clone(),
            name: name.clone(),
            summary: sentences.join(" "),
            limit: found.limit,
            line: found.line.map(|line| line.line),
            source: found.line.map(|line| line.source.clone()),
            bottleneck: kernel.bottleneck,
            speed_up_left,
            lines: kernel.times.as_ref().map_or_else(Vec::new, lines::shares),
            advice,
        })
    }
}
