//! One timed case: what it declared, how it was timed, and whether it was right.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::counts::Counts;
use crate::base::stats::TimeSummary;
use crate::formats::codecs::Format;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Measurement {
    /// The case's id, which is the same from run to run.
    pub id: String,
    pub subject: Subject,
    /// Arithmetic operations in one launch, as declared. A multiply-add counts two.
    pub flops: f64,
    /// Bytes that one launch must read and write, as declared.
    pub bytes: f64,
    /// Bytes that one launch touches, each counted once.
    pub working_set_bytes: u64,
    pub cache: Cache,
    /// The fastest variant whose output was right or, if none was right, the first wrong one.
    #[serde(flatten)]
    pub best: Trial,
    /// The other variants that were tried.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rivals: Vec<Trial>,
    /// True when it was taken from an earlier call on the same profiler.
    #[serde(default)]
    pub reused: bool,
    /// When the run that a reused measurement is from began, in milliseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured_at: Option<f64>,
    /// What a user's kernel was counted to do. It is absent where the shader could not be counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
}

impl Measurement {
    pub fn trials(&self) -> impl Iterator<Item = &Trial> {
        std::iter::once(&self.best).chain(&self.rivals)
    }

    pub fn median_ns(&self) -> Option<f64> {
        self.best.median_ns()
    }

    pub fn gbps(&self) -> Option<f64> {
        Some(self.bytes / self.median_ns()?)
    }

    pub fn gflops(&self) -> Option<f64> {
        Some(self.flops / self.median_ns()?)
    }

    /// Returns the size of the job: its operations or, if it has none, its bytes. Estimated bytes include
    /// scratch space, which depends on how the job is done, so the bytes of the inputs are used in their
    /// place.
    pub fn work(&self) -> f64 {
        match self.subject {
            _ if self.flops > 0.0 => self.flops,
            Subject::User { estimated_bytes: true, input_bytes: bytes @ 1.., .. } => bytes as f64,
            _ => self.bytes,
        }
    }

    /// Returns the size of the weights that a product read, or `None` for any other case.
    pub fn weight_bytes(&self) -> Option<u64> {
        let Subject::Product { format, dimensions: [m, n, k] } = &self.subject else { return None };
        // An f32 baseline may have run on fewer rows than its shape has, which its operations show.
        let weights = match format == "F32" && self.flops > 0.0 {
            true => (self.flops / (2.0 * f64::from(*n))) as u64,
            false => u64::from(*m) * u64::from(*k),
        };
        // No request allows a matrix near this size. The cap keeps a damaged report from causing an overflow.
        Some(Format::find(format)?.bytes_for(weights.min(1 << 48)))
    }

    /// Returns the least time among the trials that `keep` accepts.
    pub fn fastest_ns(&self, keep: impl Fn(&Trial) -> bool) -> Option<f64> {
        self.trials().filter(|trial| keep(trial)).filter_map(Trial::median_ns).min_by(f64::total_cmp)
    }
}

/// Whether two sizes are near enough to be the same job. Scratch space and padding can move estimated bytes a
/// little.
pub(crate) fn same_work(a: f64, b: f64) -> bool {
    (a - b).abs() <= 0.02 * a.max(b)
}

/// One variant's run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Trial {
    pub variant: String,
    /// True when it needs no optional feature and stays within WebGPU's default limits.
    pub portable: bool,
    pub arithmetic: Arithmetic,
    pub launch: LaunchShape,
    pub check: Check,
    #[serde(flatten)]
    pub timing: Timing,
}

impl Trial {
    /// Summarises the trial's times. Returns `None` when it has none, or when its output was wrong.
    pub fn summary(&self) -> Option<TimeSummary> {
        let right = self.check.status != CheckStatus::Failed;
        TimeSummary::of(&self.timing.samples_ns, self.timing.resolution_ns).filter(|_| right)
    }

    pub fn median_ns(&self) -> Option<f64> {
        self.summary().map(|summary| summary.median_ns)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Timing {
    pub method: Method,
    /// The time per launch in each sample, in the order taken. It is empty when the output was wrong.
    pub samples_ns: Vec<f64>,
    pub launches_per_sample: u32,
    /// The clock's step, divided by the launches in a sample.
    pub resolution_ns: f64,
    pub stop: Stop,
    /// Samples thrown away because their clock readings were impossible.
    pub rejected: u32,
    /// Samples taken while the tab was hidden.
    pub hidden: u32,
}

/// What a case measures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Subject {
    /// Main-memory bandwidth.
    Bandwidth,
    /// Read bandwidth at one working-set size.
    WorkingSet,
    WorkgroupMemory,
    /// Peak arithmetic.
    Compute,
    /// One point of the sweep of arithmetic intensity, which crosses the roofline's ridge.
    Intensity,
    /// One point of the sweep that finds how many invocations fill the device.
    Saturation,
    Upload,
    Download,
    /// The cost of a dispatch, pass, submit, round trip or readback.
    Launch,
    /// A repeat of another case, to test the measuring itself.
    Control {
        of: String,
    },
    Elementwise {
        elements: u64,
    },
    Reduction {
        elements: u64,
    },
    /// A dense matrix product. `dimensions` are [M, N, K].
    Matmul {
        dimensions: [u32; 3],
    },
    /// The product of weights in a given format with activations.
    Product {
        format: String,
        dimensions: [u32; 3],
    },
    /// A kernel that only reads the bytes of a product's weights.
    Floor {
        of: String,
    },
    /// A user's kernel, or one setting of it.
    #[serde(rename_all = "camelCase")]
    User {
        name: String,
        /// The values of the swept params. It is empty outside a sweep.
        setting: BTreeMap<String, f64>,
        /// True when `bytes` was not declared, and comes from the sizes of the bindings.
        estimated_bytes: bool,
        /// The size of the bindings that it only reads.
        #[serde(default)]
        input_bytes: u64,
    },
    /// A job on the CPU, for choosing between it and the GPU.
    Cpu,
    /// Any other kernel.
    #[default]
    Kernel,
}

impl Subject {
    /// Whether the case measures the device alone, so that later calls can reuse its result.
    pub fn is_about_the_device(&self) -> bool {
        use Subject::*;
        matches!(
            self,
            Bandwidth | WorkingSet | WorkgroupMemory | Compute | Saturation | Launch | Control { .. }
        )
    }
}

/// Whether a launch could find its data in a cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Cache {
    /// Launches rotate through more data than a cache holds.
    Cold,
    /// Every launch uses the same data.
    #[default]
    Warm,
}

/// The type of a kernel's inner products, which picks the roof it is judged against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Arithmetic {
    #[default]
    F32,
    F16,
    Int8,
    /// Subgroup matrices of f16, with sums in f16 or f32.
    MatrixF16,
    /// Subgroup matrices of 8-bit integers.
    MatrixInt8,
}

impl Arithmetic {
    pub const ON_MATRIX_UNITS: [Self; 2] = [Self::MatrixF16, Self::MatrixInt8];

    pub fn is_on_matrix_units(self) -> bool {
        Self::ON_MATRIX_UNITS.contains(&self)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int8 | Self::MatrixInt8)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Int8 => "int8",
            Self::MatrixF16 => "matrix-f16",
            Self::MatrixInt8 => "matrix-int8",
        }
    }
}

/// The size of a launch. All but `dispatches` describe its largest dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct LaunchShape {
    pub dispatches: u32,
    pub workgroups: u64,
    pub workgroup_size: u32,
    pub workgroup_memory_bytes: u32,
}

impl LaunchShape {
    pub fn invocations(&self) -> u64 {
        self.workgroups.saturating_mul(self.workgroup_size.into())
    }
}

/// Where a sample's time comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Method {
    /// The time is read from GPU timestamps around a batch.
    #[default]
    Timestamp,
    /// The time is read from the wall clock, with a wait after each launch.
    Wall,
    /// The time is the wall-clock difference between two batch sizes, which cancels the cost of the wait.
    Slope,
}

/// Why sampling stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Stop {
    /// The interval became as narrow as was asked.
    NoiseTarget,
    TimeBudget,
    SampleLimit,
    /// Another variant was faster.
    Outrun,
    /// The output was wrong, so the variant was never timed.
    #[default]
    NotTimed,
}

/// How an output compared with its reference.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Check {
    pub status: CheckStatus,
    /// How many elements were compared.
    pub compared: u64,
    /// How many of those were beyond the tolerance.
    pub wrong: u64,
    /// The largest finite difference, as a share of the largest reference value. In a user's kernel, values of
    /// very different sizes each have a scale of their own.
    pub max_error: f64,
    pub tolerance: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub first_wrong: Vec<Mismatch>,
}

/// Whether an output was found to be right.
///
/// ```
/// fn is_wrong(cell: &ridgepoint::MergedCell) -> bool {
///     cell.status == ridgepoint::CheckStatus::Failed
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CheckStatus {
    /// It agreed with its reference.
    Passed,
    /// It did not agree, and so has no speed.
    Failed,
    /// There was nothing to compare it with.
    #[default]
    Unchecked,
}

/// One wrong element. The values are text, since JSON has no NaN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Mismatch {
    pub place: String,
    pub expected: String,
    pub actual: String,
}
