//! Chooses the sizes of built-in kernels to suit a device's speed and memory.

use std::collections::BTreeMap;

use super::budget::MemoryBudget;
use super::built_in::LANES;
use super::case::{Case, Variant};
use super::kernels::fma::{FLOPS_PER_ROUND, ROUNDS};
use super::quirks::Quirks;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::units::{GIB, MIB, MS};
use crate::record::{Cache, Environment};

/// Cold launches rotate through up to this much data, which is several times the largest GPU cache.
const ROTATION_BYTES: u64 = 512 * MIB;
/// A full run tries `ALL_VARIANTS`, which is more than any case has. A quick run has time for
/// `LIKELY_VARIANTS`.
pub(crate) const ALL_VARIANTS: usize = 16;
pub(crate) const LIKELY_VARIANTS: usize = 5;
/// Copies are limited because each needs a bind group. Only a resource under half a MiB needs more to be
/// cold.
const MOST_COPIES: u64 = 1024;
const LEAST_STREAM_BYTES: u64 = 4 * MIB;
/// A matmul holds three arrays of the stream's size, and a little more besides.
const STREAMS_IN_BUDGET: f64 = 3.5;
/// The share of the budget that a rotation may take. The rest is for the resources that do not rotate.
const ROTATING_SHARE: f64 = 0.7;
/// The arithmetic kernels write 4 bytes from each invocation, and a step has up to eight such outputs.
const BUDGET_PER_INVOCATION: u64 = 64;
/// A launch aims to take this long, so that its start and end, when the device is not full, hardly count.
const LAUNCH_NS: f64 = 4.0 * MS;

#[derive(Clone, Debug)]
pub(crate) struct Scale {
    pub environment: Environment,
    /// The size of a buffer that a bandwidth kernel reads in a few milliseconds. It is a power of two.
    pub stream_bytes: u64,
    /// How much data cold launches rotate through. A software adapter does not rotate, so there it is 0.
    pub rotation_bytes: u64,
    pub gflops: f64,
    pub budget: MemoryBudget,
    pub quirks: Quirks,
}

impl Scale {
    /// Returns the smallest sizes. A GPU grows from these, and a software adapter keeps them.
    pub fn least(environment: &Environment, gflops: f64) -> Self {
        let (budget, quirks) = (MemoryBudget::by_default(environment), Quirks::default());
        let software = environment.software;
        // A software adapter's sizes do not follow its speed, which changes with the machine's load.
        let gflops = if software { 8.0 } else { gflops };
        Self { environment: environment.clone(), stream_bytes: 0, rotation_bytes: 0, gflops, budget, quirks }
            .with_stream(LEAST_STREAM_BYTES)
    }

    fn with_stream(self, stream_bytes: u64) -> Self {
        let rotation_bytes =
            if self.environment.software { 0 } else { self.affordable_rotation().min(4 * stream_bytes) };
        Self { stream_bytes, rotation_bytes, ..self }
    }

    fn affordable_rotation(&self) -> u64 {
        ROTATION_BYTES.min(power_of_two_below(self.budget.bytes as f64 * ROTATING_SHARE))
    }

    /// Whether the budget, and not the device's speed, keeps the rotation within reach of a large cache.
    pub fn budget_limits_rotation(&self) -> bool {
        !self.rotates_fully() && self.rotation_bytes == self.affordable_rotation()
    }

    /// Returns the size of the built-in kernels' workgroups, which is smaller in compatibility mode.
    pub fn lanes(&self) -> u32 {
        lanes_of(&self.environment)
    }

    /// Given the time that reading the present size took, returns the next size to try, which is at most four
    /// times larger. Returns `None` when the present size is large enough.
    pub fn grown(&self, launch_ns: f64) -> Option<Self> {
        let most = (1 << self.environment.limits.binding_bytes().max(1).ilog2()).min(GIB);
        let most = most.min(power_of_two_below(self.budget.bytes as f64 / STREAMS_IN_BUDGET));
        let fitting =
            power_of_two_below(self.stream_bytes as f64 * (LAUNCH_NS / launch_ns).min(4.0)).min(most);
        (fitting > self.stream_bytes && !self.environment.software).then(|| self.clone().with_stream(fitting))
    }

    /// Returns sizes that need a quarter of the memory, or `None` if these are already the smallest.
    pub fn shrunk(&self) -> Option<Self> {
        (self.stream_bytes > LEAST_STREAM_BYTES).then(|| Self {
            stream_bytes: (self.stream_bytes / 4).max(LEAST_STREAM_BYTES),
            rotation_bytes: self.rotation_bytes / 4,
            ..self.clone()
        })
    }

    /// Returns how many invocations give the arithmetic kernels a launch of the target length.
    pub fn invocations(&self) -> u32 {
        let fitting = self.gflops * LAUNCH_NS * 2.0 / (f64::from(ROUNDS) * FLOPS_PER_ROUND);
        let fitting = fitting.min((self.budget.bytes / BUDGET_PER_INVOCATION) as f64);
        power_of_two_below(fitting).clamp(1 << 10, 1 << 22) as u32
    }

    /// Returns the side of a square matmul. It suits a tiled kernel, and a naive one takes 10 to 20 times as
    /// long.
    pub fn matmul_side(&self) -> u32 {
        let by_time = (self.gflops * LAUNCH_NS * 1.5 / 2.0).cbrt();
        power_of_two_below(by_time.min((self.stream_bytes as f64 / 4.0).sqrt())).clamp(128, 4096) as u32
    }

    /// Returns a matrix-vector shape. Where memory allows, it is a feed-forward layer of an
    /// 8-billion-parameter model.
    pub fn shape(&self) -> [u32; 3] {
        match self.stream_bytes / MIB {
            128.. => [4096, 1, 14336],
            32.. => [2048, 1, 4096],
            _ => [512, 1, 2048],
        }
    }

    /// Keeps the first `most` variants that can run here, and gives them copies to rotate through.
    pub fn fit(&self, mut case: Case, most: usize) -> Result<Case> {
        let environment = &self.environment;
        let missing =
            |variant: &Variant| variant.needs.iter().copied().find(|feature| !environment.has(feature));
        let lacking = case.variants.iter().find_map(missing).unwrap_or("large enough workgroups");
        case.variants.retain(|variant| {
            missing(variant).is_none() && variant.fits(&environment.limits) && self.quirks.allow(variant)
        });
        if case.variants.is_empty() {
            return Err(Error::new(
                ErrorCode::Unsupported,
                format!("This browser and adapter do not offer {lacking}."),
            ));
        }
        // A software adapter takes a second to compile each variant, and its fastest variant says nothing
        // about GPUs.
        case.variants.truncate(if environment.software {
            1 + usize::from(most > LIKELY_VARIANTS)
        } else {
            most
        });
        case.variants.iter_mut().for_each(|variant| self.quirks.adapt(variant));
        self.rotate(&mut case);
        Ok(case)
    }

    /// Gives a case's variants copies to rotate through, and marks the case cold if they exceed the cache.
    pub fn rotate(&self, case: &mut Case) {
        let mut rotating = BTreeMap::new();
        for resource in case.variants[0].resources().into_iter().filter(|resource| resource.rotates) {
            rotating.entry(resource.id).or_insert(resource.bytes);
        }
        let bytes: u64 = rotating.values().sum();
        if bytes > 0 && self.rotation_bytes > 0 {
            let copies = self.rotation_bytes.div_ceil(bytes).min(MOST_COPIES);
            case.variants.iter_mut().for_each(|variant| variant.copies = copies as u32);
            case.cache = if copies * bytes >= self.rotation_bytes { Cache::Cold } else { Cache::Warm };
        }
    }

    /// Whether cold launches rotate through more data than the cache of any GPU holds.
    pub fn rotates_fully(&self) -> bool {
        self.rotation_bytes >= ROTATION_BYTES
    }
}

pub(super) fn lanes_of(environment: &Environment) -> u32 {
    power_of_two_below(environment.limits.lanes().min(LANES).into()) as u32
}

fn power_of_two_below(value: f64) -> u64 {
    1 << (value as u64).max(1).ilog2()
}
