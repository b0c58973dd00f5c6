//! Whether a model fits a device's limits and the user's budget.

use serde::Serialize;

use crate::base::units::Bytes;
use crate::formats::codecs::Format;
use crate::record::Environment;
use crate::record::model::{ModelContainer, ModelFacts, ModelRun, Role};

/// The feature that engines need for 16-bit floats, which is also the code of the lack of it.
pub(crate) const NO_F16: &str = "shader-f16";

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
    /// The size of the weights, the KV cache and the working buffers. A part that is unknown is left out.
    pub total_bytes: u64,
    /// An estimate of the buffers that an engine needs for a batch of tokens. It is null for a model that does
    /// not read tokens.
    pub working_bytes: Option<u64>,
    /// The size of its largest tensor.
    pub largest_tensor_bytes: u64,
    /// The tensors that an engine must split to bind, largest first.
    pub oversized: Vec<OversizedTensors>,
    /// What an engine needs for this model that the device lacks. It is empty when no device was used.
    pub lacks: Vec<DeviceLack>,
    /// This is null when no budget was given, and when the model is not known to fit because a part of its
    /// memory is unknown.
    pub within_budget: Option<bool>,
    /// The longest context that fits the budget, up to the one that the model was trained on. It is 0 if none
    /// fits, and null without a budget or if a part of its memory is unknown.
    pub longest_context: Option<u32>,
    /// How many layers fit the budget at the chosen context, for an engine that leaves the others on the CPU.
    /// It is null in the same cases, and if the tensors' names do not tell their layers.
    pub layers_that_fit: Option<u32>,
    /// Whether a trial allocation of `totalBytes` succeeded; null when none was made.
    pub allocated: Option<bool>,
}

/// Something that an engine needs for a model, and that the device lacks.
///
/// ```
/// fn lacks_f16(fit: &ridgepoint::ModelFit) -> bool {
///     fit.lacks.iter().any(|lack| lack.code == "shader-f16")
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DeviceLack {
    /// This is `shader-f16` or `binding-size`.
    pub code: String,
    /// What is lacking, and what an engine does without it.
    pub message: String,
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
    pub(crate) fn of(run: &ModelRun, model: &ModelFacts, index: u32, environment: &Environment) -> Self {
        let limits = &environment.limits;
        let mut tensors: Vec<_> =
            model.tensors.iter().map(|group| (group.name.as_str(), group.count, group.bytes)).collect();
        if let Some(format) = Format::find(run.kv_type_of(model)) {
            for layers in model.cache_layers().iter().filter(|layers| !layers.shared) {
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
        let (footprint, total_bytes) = (run.footprint(model), run.memory_bytes(model));
        let within_budget = run.memory_budget.map(|budget| total_bytes <= budget);
        let oversized: Vec<_> = oversized.collect();
        Self {
            total_bytes,
            working_bytes: footprint.working_bytes(run.context),
            lacks: if run.on_device { lacks(run, model, &oversized, environment) } else { Vec::new() },
            largest_tensor_bytes: tensors.first().map_or(0, |&(_, _, bytes)| bytes),
            oversized,
            within_budget: within_budget.filter(|&within| !within || footprint.is_known()),
            longest_context: run.memory_budget.and_then(|budget| footprint.longest_context(budget)),
            layers_that_fit: run
                .memory_budget
                .and_then(|budget| footprint.layers_that_fit(run.context, budget)),
            allocated: run.allocations.iter().find(|trial| trial.model == index).map(|trial| trial.succeeded),
        }
    }
}

/// llama.cpp is the engine for GGUF, and ONNX Runtime for ONNX. Safetensors is converted before a browser runs it.
fn lacks(
    run: &ModelRun,
    model: &ModelFacts,
    oversized: &[OversizedTensors],
    environment: &Environment,
) -> Vec<DeviceLack> {
    let in_f16 = model.tensors.iter().any(|group| group.format == "F16")
        || (model.kv_type.is_some() && run.kv_type_of(model) == "F16");
    let (without_f16, past_the_limit) = match model.container {
        ModelContainer::Gguf => {
            (Some("llama.cpp runs the whole model on the CPU"), "llama.cpp leaves it on the CPU")
        }
        ModelContainer::Onnx => (
            in_f16.then_some("ONNX Runtime cannot run this file on the GPU"),
            "ONNX Runtime must split it, or fail",
        ),
        ModelContainer::Safetensors => (None, "an engine must split it"),
    };
    // llama.cpp keeps a table that is only looked up on the CPU in any case.
    let only_looked_up = |name: &str| {
        let mut tables =
            model.tensors.iter().filter(|group| group.role == Role::Embedding && !group.multiplies);
        model.container == ModelContainer::Gguf && tables.any(|group| group.name == name)
    };
    let f16 = without_f16.filter(|_| !environment.has(NO_F16)).map(|outcome| DeviceLack {
        code: NO_F16.to_owned(),
        message: format!("This device lacks {NO_F16}, so {outcome}."),
    });
    let binding = oversized.iter().find(|tensors| !only_looked_up(&tensors.name)).map(|tensors| DeviceLack {
        code: "binding-size".to_owned(),
        message: format!(
            "This device binds at most {}, and {} needs {}, so {past_the_limit}.",
            Bytes(environment.limits.binding_bytes()),
            tensors.name,
            Bytes(tensors.bytes)
        ),
    });
    f16.into_iter().chain(binding).collect()
}
