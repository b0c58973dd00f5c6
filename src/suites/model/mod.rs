//! What a language model's header says about its size and its work, with no GPU and no I/O.

mod cache;
mod facts;
mod file;
mod request;
mod shards;
#[cfg(test)]
pub(crate) mod tests;
mod work;

pub(crate) use facts::{Allocation, CacheLayers, ModelFacts, ModelRun, Role, TensorGroup};
pub(crate) use file::{ModelFile, NOT_A_MODEL};
pub(crate) use request::ModelRequest;
pub(crate) use shards::join;
pub(crate) use work::{AttentionShape, Matrix};

/// The largest integer that a JavaScript number holds exactly.
const EXACT_INTEGER: u64 = (1 << 53) - 1;

/// A sum that neither overflows nor loses digits in JavaScript, whatever a damaged report holds.
pub(crate) fn total(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(0, u64::saturating_add).min(EXACT_INTEGER)
}

/// A product that is bounded in the same way.
fn product(factors: &[u64]) -> u64 {
    factors.iter().fold(1u64, |product, &factor| product.saturating_mul(factor)).min(EXACT_INTEGER)
}
