//! Works out a device's roofs and launch costs from the cases that measure them.

use serde::Serialize;

use super::RooflineModel;
use super::model::narrow;
use crate::base::stats::ratio;
use crate::record::{Arithmetic, Cache, FLAGGED_MATRICES, Measurement, Record, Subject, ids};

/// A working set that reads this many times faster than the next larger ones is taken to fit in another
/// cache.
const NEW_LEVEL: f64 = 1.4;
/// The share of the best rate at which a device counts as full.
const SATURATED: f64 = 0.9;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Roofline {
    #[serde(flatten)]
    pub model: RooflineModel,
    /// Where the main-memory and f32 roofs meet, in FLOP for each byte.
    pub ridge_point: f32,
    /// The ridge point as the intensity sweep measured it: its best arithmetic rate divided by its best
    /// bandwidth.
    pub measured_knee: Option<f64>,
    /// Main memory, then each cache level that the working-set curve shows, outermost first.
    pub memory_roofs: Vec<MemoryRoof>,
    pub compute_roofs: Vec<ComputeRoof>,
    pub workgroup_memory_gbps: Option<f64>,
    /// The fewest invocations that reach 90% of the best rate.
    pub saturation_invocations: Option<u64>,
    /// Bytes and GB/s of each working set, smallest first.
    #[serde(skip)]
    sets: Vec<(f64, f64)>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct MemoryRoof {
    /// The bandwidth. For a cache, it is the median rate of the working sets that fit in it.
    pub gbps: f64,
    /// The largest working set that was seen to read this fast. It is null for main memory.
    pub up_to_bytes: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct ComputeRoof {
    pub arithmetic: Arithmetic,
    pub gflops: f64,
    /// True when the browser offered this arithmetic only because of a flag, so that ordinary visitors lack it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_flag: bool,
}

/// Maps each measurement of a subject to a point, and sorts the points by their first value.
fn curve<T>(
    record: &Record,
    subject: &Subject,
    point: impl Fn(&Measurement) -> Option<(f64, T)>,
) -> Vec<(f64, T)> {
    // A curve has a few points, and a sort for each type of them would add kilobytes to the module.
    let mut points: Vec<(f64, T)> = Vec::new();
    for new in record.measurements.iter().filter(|each| each.subject == *subject).filter_map(point) {
        points.insert(points.partition_point(|earlier| earlier.0 <= new.0), new);
    }
    points
}

impl Roofline {
    pub fn of(record: &Record) -> Option<Self> {
        let gbps = record.measurement(ids::READ)?.gbps()?;
        let is_flagged = record.environment.matrix_feature() == Some(FLAGGED_MATRICES);
        let roof = |arithmetic: Arithmetic| {
            let gflops = record.measurement(&ids::compute(arithmetic))?.gflops()?;
            Some(ComputeRoof {
                arithmetic,
                gflops,
                needs_flag: is_flagged && arithmetic.is_on_matrix_units(),
            })
        };
        let gflops = roof(Arithmetic::F32)?.gflops;
        let model = RooflineModel::new(narrow(gbps), narrow(gflops));

        let mut memory_roofs = vec![MemoryRoof { gbps, up_to_bytes: None }];
        let sets =
            curve(record, &Subject::WorkingSet, |each| Some((each.working_set_bytes as f64, each.gbps()?)));
        let mut level = Vec::new();
        for &(bytes, rate) in sets.iter().rev() {
            if rate >= level.first().unwrap_or(&gbps) * NEW_LEVEL {
                memory_roofs.push(MemoryRoof { gbps: rate, up_to_bytes: Some(bytes as u64) });
                level.clear();
            }
            if let [_, .., roof] = memory_roofs.as_mut_slice() {
                level.push(rate);
                let mut sorted = level.clone();
                sorted.sort_unstable_by(f64::total_cmp);
                roof.gbps = sorted[sorted.len() / 2];
            }
        }

        let rates = curve(record, &Subject::Saturation, |each| {
            Some((each.best.launch.invocations() as f64, each.gflops()?))
        });
        let best = rates.iter().fold(0.0, |best, (_, rate)| rate.max(best));
        let sweep = curve(record, &Subject::Intensity, |each| Some((each.gflops()?, each.gbps()?)));
        let reached_gbps = sweep.iter().fold(0.0, |most, (_, gbps)| gbps.max(most));
        Some(Self {
            model,
            ridge_point: model.ridge_point(),
            measured_knee: sweep.last().map(|(gflops, _)| ratio(*gflops, reached_gbps)),
            memory_roofs,
            sets,
            compute_roofs: [Arithmetic::F32, Arithmetic::F16, Arithmetic::Int8]
                .into_iter()
                .chain(Arithmetic::ON_MATRIX_UNITS)
                .filter_map(roof)
                .collect(),
            workgroup_memory_gbps: curve(record, &Subject::WorkgroupMemory, |each| Some((each.gbps()?, ())))
                .pop()
                .map(|(gbps, ())| gbps),
            saturation_invocations: rates
                .iter()
                .find(|(_, rate)| *rate >= best * SATURATED)
                .map(|(count, _)| *count as u64),
        })
    }

    /// Returns the roofs that a measurement is judged against. They are the roof of its own type of
    /// arithmetic and, if its data fitted in a cache, that cache's roof.
    pub fn model_for(&self, measurement: &Measurement) -> RooflineModel {
        let holds = |roof: &&MemoryRoof| {
            measurement.cache == Cache::Warm
                && roof.up_to_bytes.is_some_and(|bytes| measurement.working_set_bytes <= bytes)
        };
        // Within one cache level, smaller working sets hit the next inner cache more often. So the nearest
        // smaller set may be faster than the level's roof, and the higher rate is used.
        let nearest = self.sets.iter().rfind(|(bytes, _)| *bytes <= measurement.working_set_bytes as f64);
        let memory = self
            .memory_roofs
            .iter()
            .rfind(holds)
            .map(|roof| narrow(nearest.map_or(0.0, |set| set.1).max(roof.gbps)));
        let compute = self
            .compute_roofs
            .iter()
            .find(|roof| roof.arithmetic == measurement.cost().arithmetic)
            .map(|roof| narrow(roof.gflops));
        RooflineModel::new(
            memory.unwrap_or(self.model.peak_memory_bandwidth_gbps),
            compute.unwrap_or(self.model.peak_compute_gflops),
        )
    }
}

/// The costs of sending work to the GPU. A pass's cost excludes its dispatch, and a submit's excludes its
/// pass.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct LaunchCosts {
    /// The cost of one more dispatch in a pass.
    pub dispatch_ns: Option<f64>,
    /// What a pass adds to the dispatch in it.
    pub pass_ns: Option<f64>,
    /// What a submit adds to the pass in it, when submits follow each other with no wait.
    pub submit_ns: Option<f64>,
    /// The time from a submit until the page learns that it is complete.
    pub round_trip_ns: Option<f64>,
    /// The time to copy four bytes out of a buffer and map them.
    pub readback_ns: Option<f64>,
}

impl LaunchCosts {
    pub fn of(record: &Record) -> Self {
        let time = |id| record.measurement(id)?.median_ns();
        let beyond = |outer, inner| Some((time(outer)? - time(inner)?).max(0.0));
        Self {
            dispatch_ns: time(ids::DISPATCH),
            pass_ns: beyond(ids::PASS, ids::DISPATCH),
            submit_ns: beyond(ids::SUBMIT, ids::PASS),
            round_trip_ns: time(ids::ROUND_TRIP),
            readback_ns: time(ids::READBACK),
        }
    }
}
