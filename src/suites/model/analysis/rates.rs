//! Estimates the time of any product or attention from the ones that were timed.

use std::ops::{Add, Mul};

use crate::record::{Arithmetic, Measurement, Record, Subject, ids};
use crate::suites::device::sustained::SustainedSpeeds;
use crate::suites::model::{AttentionShape, Matrix};

/// A time in nanoseconds with our fastest kernels, and with the portable float ones.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Times {
    pub tuned: f64,
    pub portable: f64,
}

impl Times {
    pub fn both(time_ns: f64) -> Self {
        Self { tuned: time_ns, portable: time_ns }
    }

    fn of(measurement: &Measurement) -> Option<Self> {
        let best = measurement.median_ns()?;
        let portable = measurement.fastest_ns(|trial| trial.portable)?;
        Some(Self { tuned: best.min(portable), portable })
    }

    fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self { tuned: change(self.tuned), portable: change(self.portable) }
    }
}

impl Add for Times {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { tuned: self.tuned + other.tuned, portable: self.portable + other.portable }
    }
}

impl Mul<f64> for Times {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self.map(|time| time * factor)
    }
}

/// Where a time comes from. The most reliable source is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RateSource {
    Timed,
    OtherShape,
    OtherFormat,
}

/// A device's roofs, and the cases that were timed on it.
pub(crate) struct Rates<'a> {
    pub gbps: f64,
    pub gflops: Option<f64>,
    pub dispatch_ns: f64,
    timed: Vec<(&'a Measurement, Times)>,
}

/// How many times slower memory and arithmetic become under a long load than they were in this run. Both are 1
/// without a sustained run, and for a speed that did not fall in it.
pub(crate) fn slowing(record: &Record) -> [f64; 2] {
    let Some(speeds) = SustainedSpeeds::of(&record.sustained) else { return [1.0; 2] };
    let gbps = record.measurement(ids::READ).and_then(Measurement::gbps);
    let gflops = record.measurement(&ids::compute(Arithmetic::F32)).and_then(Measurement::gflops);
    [(gbps, speeds.memory), (gflops, speeds.arithmetic)].map(|(now, speed)| match speed.fell_at_seconds {
        Some(_) => (now.unwrap_or(speed.initial).min(speed.initial) / speed.settled).max(1.0),
        None => 1.0,
    })
}

impl<'a> Rates<'a> {
    pub fn of(record: &'a Record) -> Option<Self> {
        let timed = record.measurements.iter().filter(|each| each.flops > 0.0);
        let gbps = record.measurement(ids::READ)?.gbps().filter(|&gbps| gbps > 0.0)?;
        let gflops = record.measurement(&ids::compute(Arithmetic::F32)).and_then(Measurement::gflops);
        let [memory, arithmetic] = slowing(record);
        // A product for one token is bound by memory, and one for a prompt by arithmetic.
        let slowed = |each: &'a Measurement| {
            let prompt = matches!(each.subject, Subject::Product { dimensions: [_, columns, _], .. } if columns > 1)
                || each.id.starts_with("model/prefill-attention/");
            Some((each, Times::of(each)? * if prompt { arithmetic } else { memory }))
        };
        Some(Self {
            gbps: gbps / memory,
            gflops: gflops.map(|gflops| gflops / arithmetic),
            dispatch_ns: record.measurement(ids::DISPATCH)?.median_ns()?,
            timed: timed.filter_map(slowed).collect(),
        })
    }

    /// Scales a measured time to `flops` of the same work. The cost of its dispatches does not scale.
    fn scaled(&self, (measurement, times): &(&Measurement, Times), flops: f64) -> Times {
        let dispatches_ns = self.dispatch_ns * f64::from(measurement.best.launch.dispatches);
        times.map(|time| {
            // In a short launch, what is left after the dispatches is mostly noise, so they count for at most
            // half.
            let fixed = dispatches_ns.min(time / 2.0);
            fixed + (time - fixed) * (flops / measurement.flops)
        })
    }

    /// Estimates the time of one of a matrix's products from the most similar product that was timed.
    pub fn product(&self, matrix: &Matrix) -> Option<(Times, RateSource)> {
        let [_, columns, depth] = matrix.dimensions;
        let flops = Matrix { count: 1.0, ..matrix.clone() }.flops();
        let candidates = self.timed.iter().filter_map(|timed| {
            let Subject::Product { format, dimensions } = &timed.0.subject else { return None };
            let dimensions @ [_, n, k] = dimensions.map(u64::from);
            let distance = (timed.0.flops / flops).ln().abs().to_bits();
            let rank =
                (format != matrix.timed_as.name, dimensions != matrix.dimensions, k != depth, distance);
            ((n == 1) == (columns == 1)).then_some((rank, timed))
        });
        let ((other_format, other_shape, ..), nearest) = candidates.min_by_key(|(rank, _)| *rank)?;
        if other_format || !matrix.has_kernel() {
            // A format with fewer bits is no quicker to decode, and one with more bits takes at least its
            // time to read.
            let read_ns = Matrix { count: 1.0, ..matrix.clone() }.bytes() / self.gbps;
            return Some((
                self.scaled(nearest, flops).map(|time| time.max(read_ns)),
                RateSource::OtherFormat,
            ));
        }
        Some(match other_shape {
            true => (self.scaled(nearest, flops), RateSource::OtherShape),
            false => (nearest.1, RateSource::Timed),
        })
    }

    /// Estimates one layer's attention over `bytes` of cache. It takes at least as long as reading those
    /// bytes.
    pub fn attention(&self, shape: &AttentionShape, bytes: u64) -> Times {
        let times = self.nearest("model/attention/", &shape.id_prefix(), shape.flops());
        let times = times.unwrap_or(Times::both(self.dispatch_ns));
        times.map(|time| time.max(bytes as f64 / self.gbps))
    }

    /// Estimates one layer's attention over a prompt, which takes `flops`, if any prompt's was timed.
    pub fn prefill_attention(&self, shape: &AttentionShape, flops: f64) -> Option<Times> {
        self.nearest("model/prefill-attention/", &shape.prefill_id_prefix(), flops)
    }

    /// Scales the case of one `kind` that is nearest to `flops`. A case whose id starts with `prefix` comes first.
    fn nearest(&self, kind: &str, prefix: &str, flops: f64) -> Option<Times> {
        let distance = |each: &Measurement| (each.flops / flops).ln().abs().to_bits();
        let timed = self.timed.iter().filter(|(each, _)| each.id.starts_with(kind));
        let nearest = timed.min_by_key(|(each, _)| (!each.id.starts_with(prefix), distance(each)))?;
        Some(self.scaled(nearest, flops))
    }
}
