//! Works out the speed, size and error of each weight format.

use serde::{Deserialize, Serialize};

use super::recommendation::already_quantized;
use crate::base::stats::{TimeSummary, ratio};
use crate::base::units::US;
use crate::formats::codecs::accuracy::QuantError;
use crate::formats::codecs::{Format, QuantKernel};
use crate::record::{Arithmetic, Measurement, Record, Subject, ids};
use crate::roofline::Roofline;

/// The speed of one weight format on one shape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct QuantProfile {
    /// The format's kernel.
    pub kernel: QuantKernel,
    /// The dimensions are `[M, N, K]`: output rows, activation columns and input length.
    pub dimensions: [u32; 3],
    /// The number of the format's own blocks in the matrix, divided by the time of one product.
    pub superblocks_per_sec: f64,
    /// The compressed weight bytes divided by the time of one product, in GB/s.
    pub effective_bandwidth_gbps: f64,
    /// The best f32 kernel's time on this shape, divided by this kernel's. It is 0 when there is no f32 time.
    pub compression_speedup: f64,
    /// The median time of one product, in microseconds.
    pub wall_time_us: f64,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct QuantAnalysis {
    /// The id of the measurement, and of the entry in `cases` that places it on the roofline.
    pub id: String,
    pub format: &'static str,
    #[serde(flatten)]
    pub profile: QuantProfile,
    /// The least and the greatest that the median time may be.
    #[serde(skip)]
    pub interval_ns: [f64; 2],
    /// True when f32 ran on fewer rows than this shape has, and its time was scaled up.
    pub speedup_estimated: bool,
    pub bits_per_weight: f64,
    /// The size of the weights in f32, divided by their size in this format.
    pub size_ratio: f64,
    pub weight_bytes: u64,
    /// The effective bandwidth as a share of the main-memory read roof.
    pub share_of_roof: Option<f64>,
    /// The product's time divided by the time of a kernel that only reads the weights.
    pub over_floor: Option<f64>,
    pub variant: String,
    /// The arithmetic of the fastest variant. `int8` and `matrix-f16` round the input to that type.
    pub arithmetic: Arithmetic,
    /// True when the fastest variant rounds its input to int8.
    pub int8_input: bool,
    /// The best time among variants that keep the input in f32.
    pub float_time_us: Option<f64>,
    /// The time of the variant that runs on any device.
    pub portable_time_us: Option<f64>,
    /// The error that encoding brings to the weights.
    pub error: QuantError,
    /// The GPU's largest departure from the exact product of the decoded weights, as a share of the largest output.
    pub kernel_error: f64,
    /// True when no other format on this shape is both faster and more exact.
    pub best_trade_off: bool,
}

impl QuantAnalysis {
    /// Returns the error of the product. Weights that are left in their `stored` format gain none, whatever
    /// encoding them again would do.
    pub fn added_error(&self, stored: Option<&str>) -> f64 {
        if stored == Some(self.format) { 0.0 } else { self.error.product_error }
    }
}

pub(crate) fn analyse(record: &Record, roofline: Option<&Roofline>) -> Vec<QuantAnalysis> {
    let mut all: Vec<_> =
        record.measurements.iter().filter_map(|each| analyse_one(each, record, roofline)).collect();
    let stored = already_quantized(record);
    let point =
        |each: &QuantAnalysis| (each.profile.dimensions, each.profile.wall_time_us, each.added_error(stored));
    let points: Vec<_> = all.iter().map(point).collect();
    for each in &mut all {
        let own @ (shape, time, error) = point(each);
        each.best_trade_off = !points
            .iter()
            .any(|other| *other != own && other.0 == shape && other.1 <= time && other.2 <= error);
    }
    all
}

fn analyse_one(
    measurement: &Measurement,
    record: &Record,
    roofline: Option<&Roofline>,
) -> Option<QuantAnalysis> {
    let Subject::Product { format, dimensions: dimensions @ [m, _, k] } = &measurement.subject else {
        return None;
    };
    let encoding =
        record.encodings.iter().find(|encoding| encoding.format == *format && encoding.row_length == *k)?;
    let format = Format::find(format)?;
    let TimeSummary { median_ns: time_ns, interval_ns, .. } = measurement.best.summary()?;
    // No request allows a matrix near this size. The cap keeps a damaged report from causing an overflow.
    let weights = (u64::from(*m) * u64::from(*k)).min(1 << 48);
    let weight_bytes = format.bytes_for(weights);
    let gbps = ratio(weight_bytes as f64, time_ns);
    let baseline = record.measurement(&ids::product("F32", *dimensions));
    let baseline_ns =
        baseline.and_then(|baseline| Some(baseline.median_ns()? * ratio(measurement.flops, baseline.flops)));
    let floor_ns = record.measurement(&ids::floor(&measurement.id)).and_then(Measurement::median_ns);
    Some(QuantAnalysis {
        id: measurement.id.clone(),
        format: format.name,
        profile: QuantProfile {
            kernel: format.kernel,
            dimensions: *dimensions,
            superblocks_per_sec: ratio((weights / u64::from(format.block_weights)) as f64 * 1e9, time_ns),
            effective_bandwidth_gbps: gbps,
            compression_speedup: ratio(baseline_ns.unwrap_or(0.0), time_ns),
            wall_time_us: time_ns / US,
        },
        interval_ns,
        speedup_estimated: baseline.is_some_and(|baseline| baseline.flops != measurement.flops),
        bits_per_weight: format.bits_per_weight(),
        size_ratio: 32.0 / format.bits_per_weight(),
        weight_bytes,
        share_of_roof: roofline.map(|roofline| ratio(gbps, roofline.model.peak_memory_bandwidth_gbps.into())),
        over_floor: floor_ns.map(|floor_ns| ratio(time_ns, floor_ns)),
        variant: measurement.best.variant.clone(),
        arithmetic: measurement.best.arithmetic,
        int8_input: measurement.best.arithmetic == Arithmetic::Int8,
        float_time_us: measurement.fastest_ns(|trial| trial.arithmetic == Arithmetic::F32).map(|ns| ns / US),
        portable_time_us: measurement.fastest_ns(|trial| trial.portable).map(|ns| ns / US),
        error: encoding.error.clone(),
        kernel_error: measurement.best.check.max_error,
        best_trade_off: false,
    })
}
