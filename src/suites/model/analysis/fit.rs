//! Whether a model fits a device's limits and the user's budget.

use serde::Serialize;

use crate::formats::codecs::Format;
use crate::record::Limits;
use crate::record::model::{ModelFacts, ModelRun};

/// Whether a model fits a device's limits and a budget.
///
/// ```
/// fn binds_whole(fit: &ridgepoint::ModelFit) -> bool {
///     fit.oversized.is_empty()
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ModelFit {
    /// The size of the weights and the KV cache. An engine needs working buffers on top of these.
    pub total_bytes: u64,
    /// The size of its largest tensor.
    pub largest_tensor_bytes: u64,
    /// The tensors that an engine must split to bind, largest first.
    pub oversized: Vec<OversizedTensors>,
    /// This is null when no budget was given. Browsers do not report how much GPU memory is free.
    pub within_budget: Option<bool>,
    /// Whether a trial allocation of `totalBytes` succeeded; null when none was made.
    pub allocated: Option<bool>,
}

/// Tensors of one size that is too large for the device's largest binding.
///
/// ```
/// fn show(tensors: &ridgepoint::OversizedTensors) {
///     println!("{} needs {} bindings", tensors.name, tensors.bindings);
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OversizedTensors {
    /// The name of the first of these tensors.
    pub name: String,
    /// How many there are.
    pub count: u32,
    /// The size of each tensor.
    pub bytes: u64,
    /// The fewest bindings that hold one.
    pub bindings: u64,
    /// The fewest buffers that hold one.
    pub buffers: u64,
}

impl ModelFit {
    pub(crate) fn of(run: &ModelRun, model: &ModelFacts, index: u32, limits: &Limits) -> Self {
        let mut tensors: Vec<_> =
            model.tensors.iter().map(|group| (group.name.as_str(), group.count, group.bytes)).collect();
        if let Some(format) = Format::find(&run.kv_type) {
            for layers in model.cache_layers() {
                let [keys, values] = layers.tensor_bytes(run.context, format);
                tensors
                    .extend([("cached keys", layers.count, keys), ("cached values", layers.count, values)]);
            }
        }
        tensors.sort_by_key(|&(_, _, bytes)| std::cmp::Reverse(bytes));
        let binding = limits.binding_bytes().max(1);
        let oversized =
            tensors.iter().filter(|(_, _, bytes)| *bytes > binding).map(|&(name, count, bytes)| {
                let (bindings, buffers) =
                    (bytes.div_ceil(binding), bytes.div_ceil(limits.max_buffer_size.max(1)));
                OversizedTensors { name: name.to_owned(), count, bytes, bindings, buffers }
            });
        let total_bytes = run.memory_bytes(model);
        Self {
            total_bytes,
            largest_tensor_bytes: tensors.first().map_or(0, |&(_, _, bytes)| bytes),
            oversized: oversized.collect(),
            within_budget: run.memory_budget.map(|budget| total_bytes <= budget),
            allocated: run.allocations.iter().find(|trial| trial.model == index).map(|trial| trial.succeeded),
        }
    }
}
