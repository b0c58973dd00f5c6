//! The cost that a measurement is judged by: what was declared, or else what was counted.

use super::counts::CountedWork;
use super::{Arithmetic, Measurement, Subject};

/// What one launch does and moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LaunchCost {
    pub flops: f64,
    pub bytes: f64,
    /// The kind of arithmetic that most of `flops` is.
    pub arithmetic: Arithmetic,
    /// True when `bytes` was neither declared nor counted, and comes from the sizes of the bindings.
    pub bytes_are_estimated: bool,
}

impl CountedWork {
    /// The operations of each kind that has a roof.
    pub fn operations(&self) -> [(Arithmetic, f64); 3] {
        [
            (Arithmetic::Int8, self.packed_int8_ops),
            (Arithmetic::F16, self.f16_flops),
            (Arithmetic::F32, self.flops),
        ]
    }

    /// Those operations together, which is what a spec's `flops` declares.
    pub fn all_flops(&self) -> f64 {
        self.operations().iter().map(|(_, count)| count).sum()
    }

    /// The bytes of every texel that was read or written, repeats included.
    pub fn texture_bytes(&self) -> f64 {
        self.texture_read_bytes + self.texture_written_bytes
    }

    /// The least that main memory can move, in a launch whose bindings hold `bound_bytes`. Textures have no
    /// counted footprint, so they are taken to be crossed at most once.
    pub fn least_memory_bytes(&self, bound_bytes: u64) -> f64 {
        let in_buffers = self.footprint_read_bytes.max(self.footprint_written_bytes);
        let in_textures = self.texture_bytes().min(bound_bytes as f64 - in_buffers).max(0.0);
        self.footprint_read_bytes + self.footprint_written_bytes + in_textures
    }
}

impl Measurement {
    /// The bytes of a launch, if it is a built-in kernel or its spec declares them.
    pub fn declared_bytes(&self) -> Option<f64> {
        (!matches!(self.subject, Subject::User { estimated_bytes: true, .. })).then_some(self.bytes)
    }

    /// The operations of a launch, if any were declared.
    pub fn declared_flops(&self) -> Option<f64> {
        (self.flops > 0.0).then_some(self.flops)
    }

    /// A declared cost is honoured, and counts fill in what was not declared.
    pub fn cost(&self) -> LaunchCost {
        let counted = self.counts.as_ref().map(|counts| &counts.total);
        let bytes =
            self.declared_bytes().or(counted.map(|work| work.least_memory_bytes(self.working_set_bytes)));
        let commonest = counted
            .filter(|work| work.all_flops() > 0.0)
            .and_then(|work| work.operations().into_iter().max_by(|a, b| a.1.total_cmp(&b.1)));
        LaunchCost {
            flops: self.declared_flops().or(counted.map(CountedWork::all_flops)).unwrap_or(0.0),
            bytes: bytes.unwrap_or(self.bytes),
            arithmetic: commonest.map_or(self.best.arithmetic, |(kind, _)| kind),
            bytes_are_estimated: bytes.is_none(),
        }
    }
}
