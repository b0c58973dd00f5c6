//! What the facts about a whole kernel suggest.

use serde::Serialize;

use super::limit::{FoundLimit, is_at_the_memory_roof};
use super::{ABOVE_THE_ROOF, FAR_BELOW, JudgedKernel, Limit, NEAR_THE_ROOF, lines};
use crate::base::stats::ratio;
use crate::base::units::{Bytes, Figure, Share};
use crate::record::CheckStatus;
use crate::record::counts::Counts;
use crate::roofline::metrics::lane_use;
use crate::roofline::{AnalysedRecord, Bottleneck};

/// Two workgroups that each hold more than this share of the limit may not fit on one core.
const CROWDED_MEMORY: f64 = 0.75;
/// A warm run that is this many times as fast as the cold one is worth a word.
const CACHE_GAIN: f64 = 1.3;
/// A workgroup that fills less of its subgroups than this wastes lanes.
const FULL_SUBGROUPS: f64 = 0.95;
/// A declared cost that is further than this factor from the counted one is shown. Edges and padding stay within it.
const COSTS_AGREE: f64 = 1.1;
/// When no more than this share of the invocations work, the sizes are more likely wrong than meant.
const MOSTLY_IDLE: f64 = 0.5;

/// One thing to know about a kernel, or to try.
///
/// ```
/// fn racing_lines(verdict: &ridgepoint::Verdict) -> Vec<u32> {
///     verdict.advice.iter().filter(|advice| advice.code == "race").filter_map(|advice| advice.line).collect()
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Advice {
    /// A stable name for its kind, such as `bank-conflicts`.
    pub code: &'static str,
    /// The advice in words.
    pub message: String,
    /// The source line that it is about, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The field of the spec that holds that line's shader: `source`, or one such as `dispatches[1].source`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl Advice {
    pub(super) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), line: None, source: None }
    }
}

/// Says so when most of a launch's invocations do nothing.
pub(super) fn idle_invocations(counts: &Counts) -> Option<String> {
    (counts.working_invocations < MOSTLY_IDLE * counts.invocations).then(|| {
        format!("Only {} of its {} invocations do any work", counts.working_invocations, counts.invocations)
    })
}

/// Faults come first, then what wastes time, and then what the verdict could not know.
pub(super) fn all(kernel: &JudgedKernel, found: &FoundLimit, analysed: AnalysedRecord) -> Vec<Advice> {
    let mut all = Vec::new();
    if let Some(times) = &kernel.times {
        all.extend(lines::faults(times.counts));
        all.extend(idle_invocations(times.counts).map(|idle| {
            let check = "The others leave at a guard, so check that the sizes in its uniforms fit its buffers and its grid";
            Advice::new("idle-invocations", format!("{idle}. {check}."))
        }));
        // At the memory roof, no change to a line can make it faster.
        if !is_at_the_memory_roof(kernel, times) {
            all.extend(lines::waste(times));
        }
    }
    all.extend(on_the_launch(kernel, found));
    all.extend(on_the_cache(kernel, analysed));
    all.extend(on_the_costs(kernel));
    if kernel.measurement.best.check.status == CheckStatus::Unchecked {
        let message =
            "Its output is unchecked. Give a `reference` or `expected` values to know that it is right.";
        all.push(Advice::new("unchecked", message));
    }
    all
}

fn on_the_launch(kernel: &JudgedKernel, found: &FoundLimit) -> Vec<Advice> {
    let (launch, environment, share) =
        (&kernel.measurement.best.launch, kernel.environment, kernel.share_of_roof);
    let (size, memory) = (launch.workgroup_size, launch.workgroup_memory_bytes);
    let mut all = Vec::new();

    let (invocations, needed) = (launch.invocations(), kernel.saturation_invocations);
    if share < NEAR_THE_ROOF && size > 0 && invocations < needed {
        all.push(Advice::new("too-few-invocations", format!(
            "It launches {invocations} invocations, and this device needs about {needed} to be full. Split the work among more."
        )));
    }
    if size > 0 && lane_use(size, environment) < FULL_SUBGROUPS {
        let lanes = environment.subgroup_sizes.map_or(1, |[least, _]| least);
        all.push(Advice::new("idle-lanes", format!(
            "A workgroup of {size} leaves {} of its subgroups' lanes idle. Make it a multiple of {lanes}.",
            Share(1.0 - lane_use(size, environment))
        )));
    }
    let is_explained =
        !all.is_empty() || kernel.bottleneck == Bottleneck::Launch || found.limit == Limit::Unknown;

    let most = environment.limits.max_compute_workgroup_storage_size;
    if f64::from(memory) > CROWDED_MEMORY * f64::from(most) {
        all.push(Advice::new("workgroup-memory", format!(
            "It holds {} of workgroup memory, near this device's limit of {}. Fewer workgroups then fit on a core at once.",
            Bytes(memory.into()),
            Bytes(most.into())
        )));
    }
    if share > ABOVE_THE_ROOF {
        all.push(Advice::new("above-roof", format!(
            "It runs at {} of the roof. Either a cache held its data, the compiler or the kernel skips work, or `bytes` or `flops` is too high.",
            Share(share)
        )));
    }
    if found.limit == Limit::Cache {
        let message = "It loads the same data many times. Load each value once into workgroup memory, or have each invocation make several outputs from the values that it holds.";
        let (line, source) = found.line.map(|line| (line.line, line.source.clone())).unzip();
        all.push(Advice { line, source, ..Advice::new("repeated-loads", message) });
    }
    if found.explained < FAR_BELOW && size > 0 && !is_explained {
        let message = match (&kernel.times, memory) {
            (Some(_), _) => {
                "It is far below the roof that limits it, though it launches enough work. The rest of its time is waiting, which cannot be counted: for memory, at barriers, or for one operation after another."
            }
            (None, 0) => {
                "It is far below its roof, though it launches enough work. Its time goes to something that the declared costs leave out, such as loading the same data again, scattered access or waiting at barriers. It uses no workgroup memory, so invocations that need the same data each load it."
            }
            (None, _) => {
                "It is far below its roof, though it launches enough work. Its time goes to something that the declared costs leave out, such as loading the same data again, scattered access or waiting at barriers."
            }
        };
        all.push(Advice::new("far-below-roof", message));
    }
    all
}

fn on_the_cache(kernel: &JudgedKernel, analysed: AnalysedRecord) -> Option<Advice> {
    let warm = analysed.case(&format!("{}/warm", kernel.measurement.id.strip_suffix("/cold")?))?;
    let gain = ratio(kernel.time_ns(), warm.time.median_ns);
    (gain > CACHE_GAIN).then(|| Advice::new("cache-helps", format!(
        "It is {}× as fast when its data is already in the cache. Merging it with the kernel that makes its input would keep that gain.",
        Figure(gain)
    )))
}

fn on_the_costs(kernel: &JudgedKernel) -> Vec<Advice> {
    let measurement = kernel.measurement;
    let Some(times) = &kernel.times else {
        let estimated = measurement.declared_bytes().is_none().then(|| Advice::new("estimated-bytes", format!(
            "`bytes` is estimated as {}: each binding once, and twice if it is written and not marked `output`. Declare it for a firm verdict.",
            Bytes(measurement.bytes as u64)
        )));
        let no_flops = measurement.declared_flops().is_none().then(|| {
            Advice::new("no-flops", "No `flops` are declared or counted, so its arithmetic is not known.")
        });
        return estimated.into_iter().chain(no_flops).collect();
    };
    let total = &times.counts.total;
    let differs =
        |declared: f64, counted: f64| declared > COSTS_AGREE * counted || counted > COSTS_AGREE * declared;
    let flops = measurement.declared_flops().filter(|&declared| differs(declared, total.all_flops()));
    let flops = flops
        .map(|declared| format!("`flops` is declared as {declared}, and {} were counted", total.all_flops()));
    // A spec may declare either the sectors that must move or only the bytes in them that are used.
    let (footprint, useful) = (times.footprint_bytes(total), times.useful_bytes());
    let bytes = measurement
        .declared_bytes()
        .filter(|&declared| differs(declared, footprint) && differs(declared, useful));
    let bytes = bytes.map(|declared| {
        format!("`bytes` is declared as {declared}, and the counted footprint is {footprint}")
    });
    let advise = |fact| {
        let message = format!("{fact}. The rates and the share of the roof use the declared figure.");
        Advice::new("declared-cost-differs", message)
    };
    flops.into_iter().chain(bytes).map(advise).collect()
}
