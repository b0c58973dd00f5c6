//! What limits a user's kernel, how much is left to gain, and what the facts suggest.

use serde::Serialize;

use super::tuning::Tuning;
use crate::base::stats::ratio;
use crate::base::units::{Bytes, Figure, Gbps, Gflops, Nanos, Share};
use crate::record::{Cache, CheckStatus, Measurement, Record, Subject, ids};
use crate::roofline::AnalysedRecord;
use crate::roofline::metrics::lane_use;
use crate::roofline::{Bottleneck, CaseAnalysis};

/// Tuned kernels seldom pass this share of a roof, so above it more work is unlikely to pay.
const NEAR_THE_ROOF: f64 = 0.8;
/// Below this share, the roof is not what holds a kernel back.
const FAR_BELOW: f64 = 0.35;
/// Roofs have noise too, so a kernel must clear one by this much to be suspect.
pub(crate) const ABOVE_THE_ROOF: f64 = 1.05;
/// Two workgroups that each hold more than half the limit may not fit on one core.
const CROWDED_MEMORY: f64 = 0.75;
const CACHE_GAIN: f64 = 1.3;

/// What limits a user's kernel, and how much is left to gain.
///
/// ```
/// fn show_verdicts(report: &ridgepoint::Report) {
///     for verdict in report.verdicts() {
///         println!("{}", verdict.summary);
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
    /// The lower of the two roofs at its intensity, or the cost of launching it.
    pub bottleneck: Bottleneck,
    /// Its time over the least that the roofs and the cost of its dispatches allow; at least 1.
    pub speed_up_left: f64,
    /// What the facts suggest.
    pub advice: Vec<Advice>,
}

/// One thing to know about a kernel, or to try.
///
/// ```
/// fn is_unchecked(verdict: &ridgepoint::Verdict) -> bool {
///     verdict.advice.iter().any(|advice| advice.code == "unchecked")
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Advice {
    /// A stable name for its kind, such as `idle-lanes`.
    pub code: &'static str,
    /// The advice in words.
    pub message: String,
}

pub(crate) fn verdicts(analysis: AnalysedRecord, tuning: Option<&Tuning>) -> Vec<Verdict> {
    let record = analysis.record;
    let own = record.measurements.iter().filter(|each| each.id.starts_with(ids::KERNEL));
    let winner = tuning.and_then(|tuning| record.measurement(tuning.winner.as_ref()?));
    let judged = own.min_by_key(|each| each.cache != Cache::Cold).into_iter().chain(winner);
    judged.filter_map(|measurement| Verdict::of(measurement, record, analysis)).collect()
}

impl Verdict {
    fn of(measurement: &Measurement, record: &Record, analysis: AnalysedRecord) -> Option<Self> {
        let Subject::User { name, .. } = &measurement.subject else { return None };
        let case = analysis.case(&measurement.id)?;
        let (placed, roofs) = (case.roofline?, case.roofs?);
        let share = f64::from(placed.efficiency) / 100.0;
        let dispatch_ns = case.stats.dispatch_cost.as_nanos() as f64;
        let speed_up_left =
            ratio(case.time.median_ns, (case.time.median_ns * share).max(dispatch_ns)).max(1.0);

        let (time, of_roof) = (Nanos(case.time.median_ns), Share(share));
        let limit = match placed.bottleneck {
            Bottleneck::Launch => format!("is launch bound: dispatching alone costs {}", Nanos(dispatch_ns)),
            Bottleneck::Memory => {
                let roof = Gbps(roofs.peak_memory_bandwidth_gbps.into());
                format!(
                    "is memory bound: it moves {}, which is {of_roof} of the {roof} roof",
                    Gbps(case.gbps)
                )
            }
            Bottleneck::Compute => {
                let (roof, kind) =
                    (Gflops(roofs.peak_compute_gflops.into()), measurement.best.arithmetic.name());
                format!(
                    "is compute bound: it does {}, which is {of_roof} of the {roof} {kind} roof",
                    Gflops(case.gflops)
                )
            }
        };
        let left = match placed.bottleneck {
            Bottleneck::Launch => "Give each dispatch more work, or merge it with its neighbours.".to_owned(),
            _ if share > ABOVE_THE_ROOF => "No speed-up is left by these costs.".to_owned(),
            _ if share >= NEAR_THE_ROOF => {
                format!("At most {}× is left, so more tuning is unlikely to pay.", Figure(speed_up_left))
            }
            _ => format!("It could be up to {}× as fast.", Figure(speed_up_left)),
        };
        Some(Self {
            id: measurement.id.clone(),
            name: name.clone(),
            summary: format!("{name} takes {time} and {limit}. {left}"),
            bottleneck: placed.bottleneck,
            speed_up_left,
            advice: advice(measurement, case, share, record, analysis),
        })
    }
}

fn advice(
    measurement: &Measurement,
    case: &CaseAnalysis,
    share: f64,
    record: &Record,
    analysis: AnalysedRecord,
) -> Vec<Advice> {
    let (launch, environment) = (&measurement.best.launch, &record.environment);
    let mut all = Vec::new();
    let mut advise = |applies: bool, code, message: String| {
        all.extend(applies.then_some(Advice { code, message }));
        applies
    };
    let has_room = share < NEAR_THE_ROOF && launch.workgroup_size > 0;

    let (invocations, needed) = (
        launch.invocations(),
        analysis.roofline.and_then(|roofline| roofline.saturation_invocations).unwrap_or(0),
    );
    let starved = advise(
        has_room && invocations < needed,
        "too-few-invocations",
        format!(
            "It launches {invocations} invocations, and this device needs about {needed} to be full. Split the work among more."
        ),
    );
    let (size, used) = (launch.workgroup_size, lane_use(launch.workgroup_size, environment));
    let lanes = environment.subgroup_sizes.map_or(1, |[least, _]| least);
    let idle = advise(
        size > 0 && used < 0.95,
        "idle-lanes",
        format!(
            "A workgroup of {size} leaves {} of its subgroups' lanes idle. Make it a multiple of {lanes}.",
            Share(1.0 - used)
        ),
    );
    let (memory, most) =
        (launch.workgroup_memory_bytes, environment.limits.max_compute_workgroup_storage_size);
    advise(
        f64::from(memory) > CROWDED_MEMORY * f64::from(most),
        "workgroup-memory",
        format!(
            "It holds {} of workgroup memory, near this device's limit of {}. Fewer workgroups then fit on a core at once.",
            Bytes(memory.into()),
            Bytes(most.into())
        ),
    );
    advise(
        share > ABOVE_THE_ROOF,
        "above-roof",
        format!(
            "It runs at {} of the roof. Either a cache held its data, it skips work, or `bytes` or `flops` is too high.",
            Share(share)
        ),
    );

    let launch_bound = case.roofline.is_some_and(|placed| placed.bottleneck == Bottleneck::Launch);
    let memory_note = if memory == 0 {
        " It uses no workgroup memory, so invocations that need the same data each load it."
    } else {
        ""
    };
    advise(
        share < FAR_BELOW && size > 0 && !(starved || idle || launch_bound),
        "far-below-roof",
        format!(
            "It is far below its roof, though it launches enough work. Its time goes to something that the declared costs leave out, such as loading the same data again, scattered access or waiting at barriers.{memory_note}"
        ),
    );
    let warm = measurement.id.strip_suffix("/cold").and_then(|stem| analysis.case(&format!("{stem}/warm")));
    let gain = warm.map_or(0.0, |warm| ratio(case.time.median_ns, warm.time.median_ns));
    advise(
        gain > CACHE_GAIN,
        "cache-helps",
        format!(
            "It is {}× as fast when its data is already in the cache. Merging it with the kernel that makes its input would keep that gain.",
            Figure(gain)
        ),
    );

    let estimated = matches!(measurement.subject, Subject::User { estimated_bytes: true, .. });
    advise(
        estimated,
        "estimated-bytes",
        format!(
            "`bytes` is estimated as {}: each binding once, and twice if it is written and not marked `output`. Declare it for a firm verdict.",
            Bytes(measurement.bytes as u64)
        ),
    );
    advise(
        measurement.flops == 0.0,
        "no-flops",
        "No `flops` are declared, so it is judged on bandwidth alone.".to_owned(),
    );
    advise(
        measurement.best.check.status == CheckStatus::Unchecked,
        "unchecked",
        "Its output is unchecked. Give a `reference` or `expected` values to know that it is right."
            .to_owned(),
    );
    all
}
