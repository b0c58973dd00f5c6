//! Everything that follows from a record, with no GPU.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::table::{Basis, Condition};
use crate::decide::compare;
use crate::record::Record;
use crate::roofline::{AnalysedRecord, CaseAnalysis, LaunchCosts, Roofline};
use crate::suites::capture::analysis as capture;
use crate::suites::device::bandwidth::MemoryBandwidthProfiler;
use crate::suites::device::samples::ComputeProfileSamples;
use crate::suites::device::sustained::SustainedSpeeds;
use crate::suites::kernel::tuning::Tuning;
use crate::suites::kernel::verdict;
use crate::suites::model::analysis as models;
use crate::suites::quant::analysis::{self as quant, QuantAnalysis};
use crate::suites::quant::recommendation::{Recommendation, recommend};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Analysis {
    /// The conditions that the figures were taken under, such as a hidden tab. Show them with the figures.
    pub conditions: Vec<Condition>,
    /// Null until both the read roof and the f32 roof are measured.
    pub roofline: Option<Roofline>,
    pub launch: LaunchCosts,
    /// One for each measurement that has a speed.
    pub cases: Vec<CaseAnalysis>,
    pub samples: ComputeProfileSamples,
    /// GB/s to the GPU and back, at the size where that was fastest: 2 × bytes / (upload time + download time).
    /// It is null when no size was timed both ways.
    pub round_trip_gbps: Option<f64>,
    /// That rate at each size.
    #[serde(skip)]
    pub transfers: MemoryBandwidthProfiler,
    /// The speeds under a steady load. It is null without a sustained run of a few seconds.
    pub sustained: Option<SustainedSpeeds>,
    /// One for each format and shape whose kernel was right.
    pub quant: Vec<QuantAnalysis>,
    /// One for each shape.
    pub recommendations: Vec<Recommendation>,
    /// One for a user's kernel, or for the winner of a sweep, if it was timed.
    pub verdicts: Vec<verdict::Verdict>,
    /// Null without a sweep.
    pub tuning: Option<Tuning>,
    /// One for each model, in the order of their first files.
    pub models: Vec<models::ModelAnalysis>,
    /// Null unless a memory budget, a least speed or a trial allocation gives something to choose by.
    pub model_choice: Option<models::ModelChoice>,
    /// A kernel against the base that it took turns with; null in any other run.
    pub against: Option<compare::Comparison>,
    /// Null except in a capture of an app.
    pub capture: Option<capture::CaptureAnalysis>,
    /// How the figure of each name was come by.
    pub basis: BTreeMap<&'static str, Basis>,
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
    "trialRunNs",
    "counts",
];
const DERIVED: &[&str] = &[
    "peakMemoryBandwidthGbps",
    "peakComputeGflops",
    "memoryRoofs",
    "computeRoofs",
    "ridgePoint",
    "measuredKnee",
    "saturationInvocations",
    "roundTripGbps",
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
    "trafficShare",
    "arithmeticShare",
    "bytesPerToken",
    "kvCacheBytes",
    "ceiling",
];
const ESTIMATED: &[&str] = &["occupancy", "costShare", "tuned", "portable", "tokenTime", "productsNs"];

impl Analysis {
    /// Everything that follows from a record of any kind.
    pub fn of(record: &Record) -> Self {
        let shared = Self::of_built_in_cases(record);
        let (models, tuning) = (models::analyse(record), Tuning::of(record));
        Self {
            capture: record.capture.as_ref().map(capture::CaptureAnalysis::of),
            against: compare::Comparison::against(record),
            model_choice: models::choose(record, &models),
            verdicts: verdict::verdicts(shared.beside(record), tuning.as_ref()),
            models,
            tuning,
            ..shared
        }
    }

    /// Everything that follows from a device profile or a quantization profile. A program that makes only
    /// those calls this, and so leaves the other suites out of its WebAssembly module.
    pub fn of_built_in_cases(record: &Record) -> Self {
        let roofline = Roofline::of(record);
        let launch = LaunchCosts::of(record);
        let analyse =
            |measurement| CaseAnalysis::of(measurement, &record.environment, roofline.as_ref(), &launch);
        let quant = quant::analyse(record, roofline.as_ref());
        let mut transfers = MemoryBandwidthProfiler::new();
        let mut basis = BTreeMap::new();
        for (names, each) in
            [(MEASURED, Basis::Measured), (DERIVED, Basis::Derived), (ESTIMATED, Basis::Estimated)]
        {
            basis.extend(names.iter().map(|&name| (name, each)));
        }
        Self {
            conditions: record.conditions(),
            cases: record.measurements.iter().filter_map(analyse).collect(),
            samples: ComputeProfileSamples::of(record),
            round_trip_gbps: transfers.add_transfers(record).map(|_| transfers.peak_bandwidth()),
            transfers,
            sustained: SustainedSpeeds::of(&record.sustained),
            recommendations: recommend(record, &quant),
            quant,
            roofline,
            launch,
            verdicts: Vec::new(),
            tuning: None,
            models: Vec::new(),
            model_choice: None,
            against: None,
            capture: None,
            basis,
        }
    }

    /// The part that every suite shares, beside the record that it was made from.
    pub fn beside<'a>(&'a self, record: &'a Record) -> AnalysedRecord<'a> {
        AnalysedRecord { record, roofline: self.roofline.as_ref(), launch: &self.launch, cases: &self.cases }
    }

    pub fn case(&self, id: &str) -> Option<&CaseAnalysis> {
        self.cases.iter().find(|case| case.id == id)
    }
}
