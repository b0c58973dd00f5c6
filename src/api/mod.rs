//! The public Rust API. The npm package's exports in `web` are a thin layer over this alone.

#[cfg(all(test, not(target_arch = "wasm32")))]
mod budget_tests;
mod codecs;
mod context;
mod control;
mod decisions;
mod from_value;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod matrix_tests;
mod report;
mod spec;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod sustain_tests;
#[cfg(all(test, not(target_arch = "wasm32")))]
pub(crate) mod tests;

pub use self::codecs::{dequantize, format_names, quantize};
pub use self::context::{Context, MeasuredRoofs};
pub use self::control::{Progress, RunControl, RunError};
pub use self::decisions::{CompareOptions, ContractOptions, compare, merge, route};
pub use self::from_value::FromValue;
pub use self::report::Tables;
pub use self::spec::KernelSpecBuilder;
pub use crate::base::error::{Diagnostic, Error, ErrorCode, SourcePosition};
pub use crate::base::table::{Basis, Column, Condition, ConditionKind, Section};
pub use crate::decide::compare::{
    AmountChange, AmountComparison, CaseComparison, Change, Comparison, ComparisonOutcome,
};
pub use crate::decide::contract::{Bound, Contract, Finding, FindingStatus, Gate, Rule};
pub use crate::decide::identity::Identity;
pub use crate::decide::merge::{Merged, MergedCase, MergedCell, MergedDevice, MergedSetting, MergedSweep};
pub use crate::decide::route::{Job, JobCost, JobKind, JobSize, Route, RouteOptions, RouteReason, Side};
pub use crate::formats::byte_source::{ByteSource, ModelFolder};
pub use crate::formats::codecs::QuantKernel;
pub use crate::formats::tensor_file::listing::TensorEntry;
pub use crate::formats::tensor_file::rows::TensorRows;
pub use crate::record::engine_run::EngineFailure;
pub use crate::record::model::ModelKind;
pub use crate::record::{CheckStatus, Environment, Limits, Skip, Warning};
pub use crate::report::Report;
pub use crate::roofline::{Bottleneck, KernelMetrics, KernelStats, RooflineAnalysis, RooflineModel};
pub use crate::suites::device::bandwidth::MemoryBandwidthProfiler;
pub use crate::suites::device::options::{DeviceOptions, Preset};
pub use crate::suites::device::samples::ComputeProfileSamples;
pub use crate::suites::kernel::options::{KernelOptions, TuneOptions};
pub use crate::suites::kernel::spec::{KernelSpec, TypedArray};
pub use crate::suites::kernel::tuning::{Placing, SettingResult, Tuning};
pub use crate::suites::kernel::verdict::{Advice, Limit, LineShare, Verdict};
pub use crate::suites::model::analysis::{
    DeviceLack, EngineSpeed, ModelAnalysis, ModelChoice, ModelFit, OversizedTensors, TokensPerSec,
};
pub use crate::suites::model::read::ModelSet;
pub use crate::suites::model::stand_in::StandInLayout;
pub use crate::suites::model::{ModelFile, ModelOptions};
pub use crate::suites::quant::analysis::QuantProfile;
pub use crate::suites::quant::options::{QuantOptions, QuantWeights};
