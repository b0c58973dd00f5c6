//! Finds what limits a kernel, and says so with the figures behind it.

use serde::Serialize;

use super::resources::{self, PARTS, ResourceTimes};
use super::{FAR_BELOW, JudgedKernel, lines};
use crate::base::stats::ratio;
use crate::base::units::{Bytes, Figure, Gbps, Gflops, Nanos, Share};
use crate::record::counts::{CountedWork, LineCounts};
use crate::roofline::Bottleneck;

/// A kernel whose useful bytes reach this share of the memory roof is limited by it, whatever is estimated
/// of the caches. Neighbouring lines often use the rest of each other's sectors.
const AT_THE_MEMORY_ROOF: f64 = 0.7;
/// A part of the device that accounts for less of a kernel's time than this does not limit it.
const LEAST_EXPLAINED: f64 = 0.1;
/// A launch that fills no more of the device than this cannot hide its waits.
const MOSTLY_EMPTY: f64 = 0.25;
/// With arithmetic this many times any other need, the rest of the time can only be one operation waiting for another.
const ONLY_ARITHMETIC: f64 = 10.0;

/// What limits a kernel.
///
/// ```
/// fn needs_tiling(verdict: &ridgepoint::Verdict) -> bool {
///     matches!(verdict.limit, ridgepoint::Limit::Cache | ridgepoint::Limit::ScatteredAccess)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Limit {
    /// The bandwidth of main memory.
    Memory,
    /// Neighbouring invocations touch places far apart, so that most of each sector is wasted.
    ScatteredAccess,
    /// It loads the same data many times, and the cache cannot serve that faster.
    Cache,
    /// The bandwidth of workgroup memory, which bank conflicts lower.
    WorkgroupMemory,
    /// The rate of arithmetic.
    Compute,
    /// The cost of dispatching it.
    Launch,
    /// It has too few invocations to fill the device.
    Occupancy,
    /// Nothing that was counted or declared accounts for its time.
    Unknown,
}

/// A limit with what goes with it.
pub(super) struct FoundLimit<'a> {
    pub limit: Limit,
    /// What the kernel's name and time are followed by, such as "is memory bound: it moves ...".
    pub clause: String,
    /// The line that needs most of the limiting part.
    pub line: Option<&'a LineCounts>,
    /// The share of the kernel's time that the limit accounts for.
    pub explained: f64,
}

pub(super) fn find<'a>(kernel: &JudgedKernel<'a>) -> FoundLimit<'a> {
    let plain =
        |limit, clause: String| FoundLimit { limit, clause, line: None, explained: kernel.share_of_roof };
    let (flops, bytes) = (kernel.measurement.declared_flops(), kernel.measurement.declared_bytes());
    match (&kernel.times, kernel.bottleneck) {
        (None, _) if flops.is_none() && bytes.is_none() => plain(
            Limit::Unknown,
            "what limits it is not known: it was not counted, and declares neither `flops` nor `bytes`"
                .to_owned(),
        ),
        (_, Bottleneck::Launch) => plain(
            Limit::Launch,
            format!("is launch bound: dispatching alone costs {}", Nanos(kernel.dispatch_ns())),
        ),
        (Some(times), _) => from_counts(kernel, times),
        (None, Bottleneck::Compute) => plain(Limit::Compute, at_the_arithmetic_roof(kernel)),
        (None, _) => plain(Limit::Memory, at_the_memory_roof(kernel, kernel.case.gbps)),
    }
}

fn at_the_memory_roof(kernel: &JudgedKernel, gbps: f64) -> String {
    let roof = f64::from(kernel.roofs.peak_memory_bandwidth_gbps);
    format!(
        "is memory bound: it moves {}, which is {} of the {} roof",
        Gbps(gbps),
        Share(ratio(gbps, roof)),
        Gbps(roof)
    )
}

fn at_the_arithmetic_roof(kernel: &JudgedKernel) -> String {
    let (rate, roof) = (kernel.case.gflops, f64::from(kernel.roofs.peak_compute_gflops));
    format!(
        "is compute bound: it does {}, which is {} of the {} {} roof",
        Gflops(rate),
        Share(ratio(rate, roof)),
        Gflops(roof),
        kernel.roof_arithmetic.name()
    )
}

/// A software adapter's memory roof is no higher than its kernels reach, so there it decides nothing.
pub(super) fn is_at_the_memory_roof(kernel: &JudgedKernel, times: &ResourceTimes) -> bool {
    !kernel.environment.software && times.launch_ns(Limit::Memory) >= AT_THE_MEMORY_ROOF * kernel.time_ns()
}

fn from_counts<'a>(kernel: &JudgedKernel<'a>, times: &ResourceTimes<'a>) -> FoundLimit<'a> {
    let mut shares = PARTS.map(|part| (part, ratio(times.launch_ns(part), kernel.time_ns())));
    let memory = shares[0];
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    let ((part, explained), runner_up) =
        (if is_at_the_memory_roof(kernel, times) { memory } else { shares[0] }, shares[1].1);
    let unplaced = |limit, clause| FoundLimit { limit, clause, line: None, explained };

    let (launched, needed) = (kernel.measurement.best.launch.invocations(), kernel.saturation_invocations);
    if explained < FAR_BELOW && needed > 0 && launched as f64 <= MOSTLY_EMPTY * needed as f64 {
        let clause = format!(
            "is occupancy bound: it launches {launched} invocations, and this device needs about {needed}"
        );
        return unplaced(Limit::Occupancy, clause);
    }
    // A software adapter has no banks or sectors, so its times say nothing about how much a part explains.
    let is_named_anyway =
        kernel.environment.software || (part == Limit::Compute && explained > ONLY_ARITHMETIC * runner_up);
    if explained == 0.0 || (explained < LEAST_EXPLAINED && !is_named_anyway) {
        let atomics = |line: &&LineCounts| line.work.atomic_requests + line.work.bank_atomic_passes;
        let most_atomics = times.counts.lines.iter().max_by(|a, b| atomics(a).total_cmp(&atomics(b)));
        let suspect = match most_atomics.filter(|line| atomics(line) > 0.0) {
            Some(line) => format!(
                "perhaps on the atomics of {}, whose cost is not measured",
                lines::name(line, times.counts)
            ),
            None => "as at barriers or for loads that depend on each other".to_owned(),
        };
        let clause = format!(
            "what limits it is not known: the work that was counted accounts for at most {} of that. The rest is waiting, {suspect}",
            Share(explained)
        );
        return unplaced(Limit::Unknown, clause);
    }

    // Of lines that need as much, the first is named.
    let need = |line: &&LineCounts| times.line_ns(part, &line.work);
    let line = times.counts.lines.iter().rev().max_by(|a, b| need(a).total_cmp(&need(b)));
    let clause = line.map_or_else(String::new, |line| describe(kernel, times, part, line, explained));
    FoundLimit { limit: part, clause, line, explained }
}

/// How many sectors the worse of a line's loads and stores touches, such as "32.0 sectors a store".
pub(super) fn sectors_a_request(line: &CountedWork) -> String {
    let sides = [
        (ratio(line.load_sectors, line.load_requests), "a load"),
        (ratio(line.store_sectors, line.store_requests), "a store"),
        (ratio(line.atomic_sectors, line.atomic_requests), "an atomic update"),
    ];
    let (sectors, side) = sides.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
    format!("{} sectors {side}", Figure(sectors))
}

/// How many times the passes that a line's loads and stores of workgroup memory would take with no conflict.
pub(super) fn bank_conflict_factor(line: &CountedWork) -> f64 {
    ratio(line.bank_load_passes + line.bank_store_passes, line.least_bank_passes)
}

fn describe(
    kernel: &JudgedKernel,
    times: &ResourceTimes,
    part: Limit,
    line: &LineCounts,
    explained: f64,
) -> String {
    let (total, place) = (&times.counts.total, lines::name(line, times.counts));
    let estimate =
        format!("At this device's roofs, that takes an estimated {} of its time", Share(explained.min(1.0)));
    match part {
        Limit::ScatteredAccess => format!(
            "is bound by scattered access: {place} touches {}. {}",
            sectors_a_request(&line.work),
            estimate
        ),
        Limit::Cache => format!(
            "is cache bound: it asks for {} to use {}, which is each byte {} times, most of all on {place}. {}",
            Bytes((resources::asked_bytes(total) + total.texture_bytes()) as u64),
            Bytes(times.useful_bytes() as u64),
            Figure(ratio(resources::asked_bytes(total) + total.texture_bytes(), times.useful_bytes())),
            estimate
        ),
        Limit::WorkgroupMemory => {
            let cause = match bank_conflict_factor(&line.work) {
                factor if factor >= lines::CONFLICTED => {
                    format!(
                        "bank conflicts make {place} take {} times the passes that it needs",
                        Figure(factor)
                    )
                }
                _ => format!("{place} makes most of its accesses"),
            };
            format!("is workgroup-memory bound: {cause}. {}", estimate)
        }
        Limit::Compute if 2.0 * times.flops_ns(total) >= times.arithmetic_ns(total) => {
            format!("{}, most of all on {place}", at_the_arithmetic_roof(kernel))
        }
        Limit::Compute => format!(
            "is compute bound, by integer operations or special functions, most of all on {place}. No roof is measured for those, and they are an estimated {} of its time",
            Share(explained.min(1.0))
        ),
        _ => {
            let bytes = kernel.measurement.declared_bytes().unwrap_or(times.footprint_bytes(total));
            format!("{}, most of all on {place}", at_the_memory_roof(kernel, ratio(bytes, kernel.time_ns())))
        }
    }
}
