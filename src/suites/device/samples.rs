//! Raw rates of a device, from which routing decides, and from which a program can decide for itself.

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

/// A measurement that samples are taken from, with the bytes, elements or multiply-adds in one launch of it.
pub(crate) type SampledCase<'a> = (&'a Measurement, f64);

/// The measurement behind each list of samples.
pub(crate) struct SampledCases<'a> {
    pub upload: Option<SampledCase<'a>>,
    pub download: Option<SampledCase<'a>>,
    pub launch: Option<&'a Measurement>,
    pub element: Option<SampledCase<'a>>,
    pub reduction: Option<SampledCase<'a>>,
    pub matmul: Option<SampledCase<'a>>,
}

impl<'a> SampledCases<'a> {
    pub fn of(record: &'a Record) -> Self {
        let timed = || record.measurements.iter().filter(|each| each.median_ns().is_some());
        let largest = |subject| {
            let transfers = timed().filter(|each| each.subject == subject);
            transfers.max_by_key(|each| each.bytes.to_bits()).map(|each| (each, each.bytes))
        };
        let matmuls = timed().filter(|each| {
            matches!(each.subject, Subject::Matmul { .. }) && each.best.arithmetic == Arithmetic::F32
        });
        Self {
            upload: largest(Subject::Upload),
            download: largest(Subject::Download),
            launch: timed().find(|each| each.id == ids::ROUND_TRIP),
            element: timed().find_map(|each| match each.subject {
                Subject::Elementwise { elements } => Some((each, elements as f64)),
                _ => None,
            }),
            reduction: timed().find_map(|each| match each.subject {
                Subject::Reduction { elements } => Some((each, elements as f64)),
                _ => None,
            }),
            matmul: matmuls
                .max_by_key(|each| each.gflops().map(f64::to_bits))
                .map(|each| (each, each.flops / 2.0)),
        }
    }
}

impl ComputeProfileSamples {
    pub(crate) fn of(record: &Record) -> Self {
        fn ticks(measurement: &Measurement) -> impl Iterator<Item = f64> {
            measurement.best.timing.samples_ns.iter().filter(|&&ns| ns > 0.0).map(|ns| ns / US)
        }
        let per_tick = |case: Option<SampledCase>| {
            let rates = |(each, items): SampledCase| ticks(each).map(|ticks| whole(items / ticks)).collect();
            case.map_or_else(Vec::new, rates)
        };
        let cases = SampledCases::of(record);
        Self {
            upload_bytes_per_tick: per_tick(cases.upload),
            download_bytes_per_tick: per_tick(cases.download),
            launch_ticks: cases.launch.into_iter().flat_map(ticks).map(whole).collect(),
            element_elements_per_tick: per_tick(cases.element),
            reduction_elements_per_tick: per_tick(cases.reduction),
            matmul_ops_per_tick: per_tick(cases.matmul),
        }
    }
}

/// Rounded, at least 1 so that it can be divided by, and exact in JavaScript.
fn whole(value: f64) -> u64 {
    (value.round() as u64).clamp(1, 1 << 53)
}
