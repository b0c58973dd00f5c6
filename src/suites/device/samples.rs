//! Raw rates, for a program that decides for itself where to run a job.

use serde::{Deserialize, Serialize};

use crate::base::units::US;
use crate::record::{Arithmetic, Measurement, Record, Subject, ids};

/// Real samples of what a device gets through in a tick, which is one microsecond. A list is empty when its
/// case was not run. Where the browser polls its waits, a transfer sample is the slope between two batch sizes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ComputeProfileSamples {
    /// Bytes from host memory to the GPU, at the largest size measured.
    pub upload_bytes_per_tick: Vec<u64>,
    /// Bytes from the GPU to host memory, at the largest size measured.
    pub download_bytes_per_tick: Vec<u64>,
    /// Ticks from a submit to its completion.
    pub launch_ticks: Vec<u64>,
    /// Elements through an element-wise add.
    pub element_elements_per_tick: Vec<u64>,
    /// Elements into a sum.
    pub reduction_elements_per_tick: Vec<u64>,
    /// Multiply-adds in the fastest f32 matmul.
    pub matmul_ops_per_tick: Vec<u64>,
}

impl ComputeProfileSamples {
    pub(crate) fn of(record: &Record) -> Self {
        let timed = || record.measurements.iter().filter(|each| each.median_ns().is_some());
        let ticks = |each: &Measurement| {
            each.best.timing.samples_ns.iter().filter(|&&ns| ns > 0.0).map(|ns| ns / US).collect::<Vec<_>>()
        };
        let per_tick = |chosen: Option<(&Measurement, f64)>| {
            chosen.map_or_else(Vec::new, |(each, items)| {
                ticks(each).into_iter().map(|ticks| whole(items / ticks)).collect()
            })
        };
        let largest = |subject| {
            timed()
                .filter(|each| each.subject == subject)
                .max_by_key(|each| each.working_set_bytes)
                .map(|each| (each, each.bytes))
        };
        let first = |elements: fn(&Subject) -> Option<u64>| {
            timed().find_map(|each| Some((each, elements(&each.subject)? as f64)))
        };
        let matmuls = timed().filter(|each| {
            matches!(each.subject, Subject::Matmul { .. }) && each.best.arithmetic == Arithmetic::F32
        });
        let matmul = matmuls.max_by_key(|each| each.gflops().map(f64::to_bits));
        Self {
            upload_bytes_per_tick: per_tick(largest(Subject::Upload)),
            download_bytes_per_tick: per_tick(largest(Subject::Download)),
            launch_ticks: timed()
                .filter(|each| each.id == ids::ROUND_TRIP)
                .flat_map(ticks)
                .map(whole)
                .collect(),
            element_elements_per_tick: per_tick(first(|subject| match subject {
                Subject::Elementwise { elements } => Some(*elements),
                _ => None,
            })),
            reduction_elements_per_tick: per_tick(first(|subject| match subject {
                Subject::Reduction { elements } => Some(*elements),
                _ => None,
            })),
            matmul_ops_per_tick: per_tick(matmul.map(|each| (each, each.flops / 2.0))),
        }
    }
}

/// Rounded, at least 1 so that it can be divided by, and exact in JavaScript.
fn whole(value: f64) -> u64 {
    (value.round() as u64).clamp(1, 1 << 53)
}
