//! What one launch of a user's kernel was counted to do, by a copy of its shader that counts for itself.

use serde::{Deserialize, Serialize};

/// The counts of one launch, in total and by source line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Counts {
    #[serde(flatten)]
    pub total: CountedWork,
    /// How many consecutive invocations were taken to make their requests together.
    pub group_size: u32,
    /// The share of the launch from which requests, sectors, bank passes, active lanes and races were scaled.
    /// It is 1 when nothing was left out. The other counts are always exact.
    pub sampled_share: f64,
    /// The invocations that were launched.
    pub invocations: f64,
    /// The invocations that did any of the kernel's work, and did not only leave at a guard.
    pub working_invocations: f64,
    /// The lines that did any counted work, in order.
    pub lines: Vec<LineCounts>,
}

/// The counts of one source line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct LineCounts {
    /// The field of the spec that holds the shader: `source`, or one such as `dispatches[1].source`.
    pub source: String,
    /// Lines count from 1.
    pub line: u32,
    /// The line's text, trimmed and cut to a length that a table can show.
    pub text: String,
    #[serde(flatten)]
    pub work: CountedWork,
}

/// What a whole launch, or one line of it, did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CountedWork {
    /// Operations on f32 components. A multiply-add counts two.
    pub flops: f64,
    /// Operations on f16 components, counted in the same way.
    pub f16_flops: f64,
    /// Components put through functions such as `exp`, `sqrt` and `sin`.
    pub special_ops: f64,
    /// Operations in packed int8 dot products, each of which counts eight.
    pub packed_int8_ops: f64,
    /// Operations on integer components.
    pub integer_ops: f64,
    /// 32 times the distinct 32-byte sectors of storage buffers that were read.
    pub footprint_read_bytes: f64,
    /// 32 times the distinct sectors that were written.
    pub footprint_written_bytes: f64,
    /// The bytes that invocations loaded from storage buffers, repeats included.
    pub loaded_bytes: f64,
    /// The bytes that invocations stored to storage buffers, repeats included.
    pub stored_bytes: f64,
    /// The times that a group executed one load from a storage buffer.
    pub load_requests: f64,
    /// The times that a group executed one store to a storage buffer.
    pub store_requests: f64,
    /// The distinct sectors of each load request, summed.
    pub load_sectors: f64,
    /// The distinct sectors of each store request, summed.
    pub store_sectors: f64,
    /// The times that a group executed one atomic update of a storage buffer. These are neither loads nor stores.
    pub atomic_requests: f64,
    /// The distinct sectors of each atomic request, summed.
    pub atomic_sectors: f64,
    /// For each load from workgroup memory, the most distinct words in one of its 32 banks, summed.
    pub bank_load_passes: f64,
    /// The same for stores to workgroup memory.
    pub bank_store_passes: f64,
    /// The passes that those loads and stores would take if no two words shared a bank.
    pub least_bank_passes: f64,
    /// The bank passes of atomic updates of workgroup memory.
    pub bank_atomic_passes: f64,
    /// Texels that were loaded or sampled, repeats included.
    pub texels_read: f64,
    /// Texels that were stored.
    pub texels_written: f64,
    /// The bytes of the texels that were read.
    pub texture_read_bytes: f64,
    /// The bytes of the texels that were stored.
    pub texture_written_bytes: f64,
    /// The invocations that took part in a group's steps, over all that could have.
    pub active_lane_share: f64,
    /// Accesses past the end of an array, which WebGPU clamps or drops in silence.
    pub out_of_bounds: f64,
    /// Words of workgroup memory that one invocation wrote and another touched with no barrier between.
    pub races: f64,
}

impl CountedWork {
    /// The fields that can be summed. Footprints overlap, and a share is not a count.
    fn sums(&mut self) -> [&mut f64; 23] {
        [
            &mut self.flops,
            &mut self.f16_flops,
            &mut self.special_ops,
            &mut self.packed_int8_ops,
            &mut self.integer_ops,
            &mut self.loaded_bytes,
            &mut self.stored_bytes,
            &mut self.load_requests,
            &mut self.store_requests,
            &mut self.load_sectors,
            &mut self.store_sectors,
            &mut self.atomic_requests,
            &mut self.atomic_sectors,
            &mut self.bank_load_passes,
            &mut self.bank_store_passes,
            &mut self.least_bank_passes,
            &mut self.bank_atomic_passes,
            &mut self.texels_read,
            &mut self.texels_written,
            &mut self.texture_read_bytes,
            &mut self.texture_written_bytes,
            &mut self.out_of_bounds,
            &mut self.races,
        ]
    }

    /// Adds other work, done this many times. The footprints and the share of active lanes are left as they are.
    pub fn add(&mut self, other: &Self, times: f64) {
        self.sums().into_iter().zip(other.clone().sums()).for_each(|(sum, amount)| *sum += *amount * times);
    }

    /// Makes whole numbers of counts that were scaled from a sample.
    pub fn round(&mut self) {
        self.sums().into_iter().for_each(|sum| *sum = sum.round());
    }
}
