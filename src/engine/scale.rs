//! Sizes that fit a device's speed and memory.

use super::case::{Case, Variant};
use super::kernels::fma::{FLOPS_PER_ROUND, ROUNDS};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::units::{GIB, MIB, MS};
use crate::record::{Cache, Environment};

/// Several times the largest GPU cache.
const ROTATION_BYTES: u64 = 512 * MIB;
/// More than any case has, and as many as there is time for in a quick run.
pub(crate) const ALL_VARIANTS: usize = 16;
pub(crate) const LIKELY_VARIANTS: usize = 5;
/// Each copy needs a bind group. Only a resource under half a MiB would need more to be cold.
const MOST_COPIES: u64 = 1024;
const LEAST_STREAM_BYTES: u64 = 4 * MIB;
/// Long enough that the ends of a launch, when the device is not full, are lost in it.
const LAUNCH_NS: f64 = 4.0 * MS;

#[derive(Clone, Debug)]
pub(crate) struct Scale {
    pub environment: Environment,
    /// A buffer that a bandwidth kernel takes a few milliseconds over. A power of two.
    pub stream_bytes: u64,
    /// What cold launches rotate through; 0 on a software adapter.
    pub rotation_bytes: u64,
    pub gflops: f64,
}

impl Scale {
    /// The smallest sizes, which a software adapter keeps.
    pub fn least(environment: &Environment, gflops: f64) -> Self {
        let software = environment.software;
        // A software adapter's sizes do not follow its speed, which changes with the machine's load.
        let gflops = if software { 8.0 } else { gflops };
        Self { environment: environment.clone(), stream_bytes: 0, rotation_bytes: 0, gflops }
            .with_stream(LEAST_STREAM_BYTES)
    }

    fn with_stream(self, stream_bytes: u64) -> Self {
        let rotation_bytes = if self.environment.software { 0 } else { ROTATION_BYTES.min(4 * stream_bytes) };
        Self { stream_bytes, rotation_bytes, ..self }
    }

    /// The next size to try, up to fourfold, given what reading this one took. `None` when this one will do.
    pub fn grown(&self, launch_ns: f64) -> Option<Self> {
        let most = (1 << self.environment.limits.binding_bytes().max(1).ilog2()).min(GIB);
        let fitting =
            power_of_two_below(self.stream_bytes as f64 * (LAUNCH_NS / launch_ns).min(4.0)).min(most);
        (fitting > self.stream_bytes && !self.environment.software).then(|| self.clone().with_stream(fitting))
    }

    /// A quarter of the memory, or `None` at the least.
    pub fn shrunk(&self) -> Option<Self> {
        (self.stream_bytes > LEAST_STREAM_BYTES).then(|| Self {
            stream_bytes: (self.stream_bytes / 4).max(LEAST_STREAM_BYTES),
            rotation_bytes: self.rotation_bytes / 4,
            ..self.clone()
        })
    }

    /// Invocations that keep the arithmetic kernels busy for a launch.
    pub fn invocations(&self) -> u32 {
        let fitting = self.gflops * LAUNCH_NS * 2.0 / (f64::from(ROUNDS) * FLOPS_PER_ROUND);
        power_of_two_below(fitting).clamp(1 << 10, 1 << 22) as u32
    }

    /// The side of a square matmul. A naive kernel takes ten or twenty times the launch that this aims at.
    pub fn matmul_side(&self) -> u32 {
        let by_time = (self.gflops * LAUNCH_NS * 1.5 / 2.0).cbrt();
        power_of_two_below(by_time.min((self.stream_bytes as f64 / 4.0).sqrt())).clamp(128, 4096) as u32
    }

    /// A matrix-vector shape: a feed-forward layer of an 8-billion-parameter model, where that fits.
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
        case.variants.retain(|variant| missing(variant).is_none() && variant.fits(&environment.limits));
        if case.variants.is_empty() {
            return Err(Error::new(
                ErrorCode::Unsupported,
                format!("This browser and adapter do not offer {lacking}."),
            ));
        }
        // A software adapter takes a second to compile a variant, and which wins there tells nobody anything.
        case.variants.truncate(if environment.software {
            1 + usize::from(most > LIKELY_VARIANTS)
        } else {
            most
        });
        self.rotate(&mut case);
        Ok(case)
    }

    /// Gives a case's variants copies to rotate through, and marks it cold if they are enough.
    pub fn rotate(&self, case: &mut Case) {
        let mut rotating = case.variants[0].resources();
        rotating.retain(|resource| resource.rotates);
        rotating.sort_unstable_by_key(|resource| resource.id);
        rotating.dedup_by_key(|resource| resource.id);
        let bytes: u64 = rotating.iter().map(|resource| resource.bytes).sum();
        if bytes > 0 && self.rotation_bytes > 0 {
            let copies = self.rotation_bytes.div_ceil(bytes).min(MOST_COPIES);
            case.variants.iter_mut().for_each(|variant| variant.copies = copies as u32);
            case.cache = if copies * bytes >= self.rotation_bytes { Cache::Cold } else { Cache::Warm };
        }
    }

    /// Whether cold launches rotate through enough to defeat the cache of any GPU.
    pub fn rotates_fully(&self) -> bool {
        self.rotation_bytes >= ROTATION_BYTES
    }
}

fn power_of_two_below(value: f64) -> u64 {
    1 << (value as u64).max(1).ilog2()
}
