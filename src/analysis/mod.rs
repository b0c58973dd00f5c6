//! Everything that follows from a record, with no GPU.

mod case;
mod metrics;
mod model;
mod quant;
mod roofs;
mod samples;
#[cfg(test)]
mod tests;
mod tuning;
mod verdict;
mod warnings;

use std::collections::BTreeMap;

use serde::Serialize;

pub(crate) use case::CaseAnalysis;
pub use metrics::{KernelMetrics, KernelStats};
pub use model::{Bottleneck, RooflineAnalysis, RooflineModel};
pub use quant::QuantProfile;
pub(crate) use quant::{QuantAnalysis, Recommendation};
pub(crate) use roofs::{LaunchCosts, Roofline};
pub use samples::ComputeProfileSamples;
pub(crate) use tuning::{Standing, Tuning};
pub(crate) use warnings::warnings;

use crate::record::Record;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Analysis {
    /// Null until both the read roof and the f32 roof are measured.
    pub roofline: Option<Roofline>,
    pub launch: LaunchCosts,
    /// One for each measurement that has a speed.
    pub cases: Vec<CaseAnalysis>,
    pub samples: ComputeProfileSamples,
    /// One for each format and shape whose kernel was right.
    pub quant: Vec<QuantAnalysis>,
    /// One for each shape.
    pub recommendations: Vec<Recommendation>,
    /// One for a user's kernel, or for the winner of a sweep, if it was timed.
    pub verdicts: Vec<verdict::Verdict>,
    /// Null without a sweep.
    pub tuning: Option<Tuning>,
    /// How the figure of each name was come by.
    pub basis: BTreeMap<&'static str, Basis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Basis {
    /// Read from a clock or counted.
    Measured,
    /// Worked out from measured times and declared costs.
    Derived,
    /// Rests on an assumption that was not measured.
    Estimated,
}

const MEASURED: &[&str] = &[
    "samplesNs",
    "time",
    "samples",
    "wallTimeUs",
    "error",
    "kernelError",
    "dispatchNs",
    "roundTripNs",
    "readbackNs",
];
const DERIVED: &[&str] = &[
    "peakMemoryBandwidthGbps",
    "peakComputeGflops",
    "memoryRoofs",
    "computeRoofs",
    "ridgePoint",
    "measuredKnee",
    "saturationInvocations",
    "passNs",
    "submitNs",
    "gbps",
    "gflops",
    "efficiency",
    "stats",
    "memoryBandwidth",
    "flops",
    "superblocksPerSec",
    "effectiveBandwidthGbps",
    "compressionSpeedup",
    "shareOfRoof",
    "overFloor",
    "speedUpLeft",
];
const ESTIMATED: &[&str] = &["occupancy"];

impl Analysis {
    pub fn of(record: &Record) -> Self {
        let roofline = Roofline::of(record);
        let launch = LaunchCosts::of(record);
        let analyse =
            |measurement| CaseAnalysis::of(measurement, &record.environment, roofline.as_ref(), &launch);
        let quant = quant::analyse(record, roofline.as_ref());
        let lists = [(MEASURED, Basis::Measured), (DERIVED, Basis::Derived), (ESTIMATED, Basis::Estimated)];
        let analysis = Self {
            verdicts: Vec::new(),
            tuning: Tuning::of(record),
            cases: record.measurements.iter().filter_map(analyse).collect(),
            samples: ComputeProfileSamples::of(record),
            recommendations: quant::recommend(&quant, record.error_budget),
            quant,
            roofline,
            launch,
            basis: lists
                .into_iter()
                .flat_map(|(names, basis)| names.iter().map(move |&name| (name, basis)))
                .collect(),
        };
        Self { verdicts: verdict::verdicts(record, &analysis), ..analysis }
    }

    pub fn case(&self, id: &str) -> Option<&CaseAnalysis> {
        self.cases.iter().find(|case| case.id == id)
    }
}
