//! Describes a job that could run on either the GPU or the CPU.

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};

/// An array of this many floats takes 64 GiB, which no browser can hold.
pub(super) const MOST_ELEMENTS: f64 = (1u64 << 34) as f64;

/// Work on arrays of f32.
///
/// ```
/// let mut job = ridgepoint::Job::reduction(1 << 20);
/// job.data = Some(ridgepoint::Side::Gpu);
/// ```
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Job {
    /// What it computes.
    pub kind: JobKind,
    /// The length of each array, for an element-wise job or a reduction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elements: Option<u64>,
    /// `[M, N, K]`, for a matmul.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dimensions: Option<[u32; 3]>,
    /// Where the inputs are: `cpu` by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Side>,
    /// Where the result is wanted: with the inputs by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Side>,
}

/// What a [`Job`] computes.
///
/// ```
/// assert_eq!(ridgepoint::Job::matmul([64; 3]).kind, ridgepoint::JobKind::Matmul);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JobKind {
    /// It reads two arrays and writes one, with little arithmetic.
    Elementwise,
    /// It reads one array and writes one number.
    Reduction,
    /// It multiplies an M × K matrix by a K × N one.
    Matmul,
}

/// Where data lies, or where a job runs.
///
/// ```
/// fn use_the_gpu(route: &ridgepoint::Route) -> bool {
///     route.target == ridgepoint::Side::Gpu
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Side {
    /// The CPU and its memory.
    Cpu,
    /// The GPU and its memory.
    Gpu,
}

/// A size of job, in the job's own terms.
///
/// ```
/// fn show(route: &ridgepoint::Route) {
///     if let Some(ridgepoint::JobSize::Elements(count)) = route.crossover {
///         println!("The GPU is faster from {count} elements.");
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JobSize {
    /// The length of each array.
    Elements(u64),
    /// A matmul's `[M, N, K]`.
    Dimensions([u64; 3]),
}

/// The arithmetic and the memory traffic of a job.
pub(super) struct JobWork {
    pub flops: f64,
    pub input_bytes: f64,
    pub output_bytes: f64,
    /// The number of steps that cannot run in parallel.
    pub serial_steps: f64,
}

impl Job {
    pub(crate) fn check(&self) -> Result<()> {
        let (needs, given) = match self.kind {
            JobKind::Matmul => ("dimensions, [M, N, K], and no elements", self.elements.is_none()),
            _ => ("elements, and no dimensions", self.dimensions.is_none()),
        };
        if !given || self.sides(1.0).contains(&0.0) || self.largest_array() > MOST_ELEMENTS {
            return Err(Error::bad_input(format!(
                "This kind of job takes {needs}. Each of its arrays holds from 1 to {MOST_ELEMENTS} elements."
            ))
            .at_field(if self.kind == JobKind::Matmul { "dimensions" } else { "elements" }));
        }
        Ok(())
    }

    /// Where the inputs are, and where the result is wanted.
    pub(super) fn places(&self) -> (Side, Side) {
        let data = self.data.unwrap_or(Side::Cpu);
        (data, self.result.unwrap_or(data))
    }

    /// Returns the job's three dimensions, when each of its arrays is `scale` times as large.
    fn sides(&self, scale: f64) -> [f64; 3] {
        match self.dimensions {
            // A side of 1 is not scaled, so that a vector stays a vector.
            Some(sides) => sides.map(|side| if side == 1 { 1.0 } else { f64::from(side) * scale.sqrt() }),
            None => [self.elements.unwrap_or(0) as f64 * scale, 1.0, 1.0],
        }
    }

    pub(super) fn largest_array(&self) -> f64 {
        let [m, n, k] = self.sides(1.0);
        (m * n).max(m * k).max(k * n)
    }

    pub(super) fn size(&self, scale: f64) -> JobSize {
        let sides = self.sides(scale).map(|side| side.ceil() as u64);
        if self.dimensions.is_some() { JobSize::Dimensions(sides) } else { JobSize::Elements(sides[0]) }
    }

    pub(super) fn load(&self, scale: f64) -> JobWork {
        let [m, n, k] = self.sides(scale);
        let (flops, inputs, outputs) = match self.kind {
            JobKind::Elementwise => (m, 2.0 * m, m),
            JobKind::Reduction => (m, m, 1.0),
            JobKind::Matmul => (2.0 * m * n * k, m * k + k * n, m * n),
        };
        JobWork { flops, input_bytes: 4.0 * inputs, output_bytes: 4.0 * outputs, serial_steps: k }
    }
}
