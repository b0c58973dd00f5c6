//! The facts about models that a record keeps.

use serde::{Deserialize, Serialize};

use super::engine_run::EngineRun;
use super::is_default;
use crate::base::units::EXACT_INTEGER;

/// The models of a run, and what was asked about them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct ModelRun {
    pub headers: Vec<ModelFacts>,
    /// Tokens in the KV cache.
    pub context: u32,
    /// The format of the KV cache.
    pub kv_type: String,
    /// True if the caller named no context. A model that was trained on a shorter one is then not ruled out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub default_context: bool,
    /// Bytes that weights, cache and working buffers may take together.
    pub memory_budget: Option<u64>,
    pub min_tokens_per_sec: Option<f64>,
    /// The speed of the connection, in megabits a second, if the caller gave one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub download_mbps: Option<f64>,
    /// Whether a file whose error is not known may be chosen over others.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_unknown_quality: bool,
    /// False when only headers were read. The limits are then those that every device offers.
    pub on_device: bool,
    /// The trial allocations that were made.
    pub allocations: Vec<Allocation>,
    /// What a real engine did with the models, if one was given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub engine_runs: Vec<EngineRun>,
}

/// One model, from the headers of all its files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct ModelFacts {
    /// The file's name, less any shard number.
    pub name: String,
    /// The place of its first file among those that were given.
    pub input: u32,
    /// The link to its first file, if it was found by listing a repository.
    #[serde(default, skip_serializing_if = "is_default")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub container: ModelContainer,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: ModelKind,
    /// `general.name`, or empty.
    pub title: String,
    pub architecture: String,
    pub files: u32,
    /// The size of the files, by their headers.
    pub file_bytes: u64,
    /// The layers that a token passes through, each counted once.
    pub layers: u32,
    /// The size of the weights in each of those layers. It is empty if the tensors' names do not tell.
    #[serde(default, skip_serializing_if = "is_default")]
    pub layer_bytes: Vec<u64>,
    pub trained_context: Option<u64>,
    /// Routed experts in a layer, and how many of them a token uses. Both are 0 in a dense model.
    pub experts: u32,
    pub experts_used: u32,
    pub tensors: Vec<TensorGroup>,
    /// Null when the header does not give the shape of attention.
    pub cache: Option<Vec<CacheLayers>>,
    /// The format of the KV cache, if the model's graph fixes it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kv_type: Option<String>,
    /// Whether it was quantized with an importance matrix.
    #[serde(default, skip_serializing_if = "is_default")]
    pub calibrated: bool,
    pub caveats: Vec<Caveat>,
}

/// The format of a model's files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ModelContainer {
    #[default]
    Gguf,
    Onnx,
    Safetensors,
}

/// What a model is for.
///
/// ```
/// fn writes_text(model: &ridgepoint::ModelAnalysis) -> bool {
///     model.kind == ridgepoint::ModelKind::Language
/// }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ModelKind {
    /// It writes text, one token at a time.
    #[default]
    Language,
    /// It reads a text once, to embed, rank or classify it.
    Embedding,
    /// It encodes a text and then decodes another, as a translator does.
    EncoderDecoder,
    /// It reads or makes images or video.
    Image,
    /// It reads or makes sound.
    Speech,
    /// It is one of several graphs that run together as a model.
    Part,
    /// It is a projector, an adapter or an importance matrix.
    Companion,
    /// Its files do not tell.
    Unknown,
}

fn one() -> u32 {
    1
}

fn is_one(count: &u32) -> bool {
    *count == 1
}

/// Tensors of one role, type and shape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct TensorGroup {
    /// The name of the first.
    pub name: String,
    pub count: u32,
    pub role: Role,
    /// Whether a token is multiplied by it, as it is not by a norm, a bias or a lookup table.
    pub multiplies: bool,
    /// A type's name, or `type 137` for an id that ggml does not define.
    pub format: String,
    /// With the row length first.
    pub dims: Vec<u64>,
    /// The size of each.
    pub bytes: u64,
    /// How many stored tensors make each. ONNX keeps a matrix's scales and zero points apart from its codes.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub parts: u32,
    /// How often a text token uses each: never in a vision tower, and once for each loop in a looped layer.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub passes: u32,
}

impl TensorGroup {
    pub fn total_bytes(&self) -> u64 {
        product(&[self.bytes, self.count.into()])
    }

    pub fn total_weights(&self) -> u64 {
        product(&[product(&self.dims), self.count.into()])
    }

    pub fn row_length(&self) -> u64 {
        self.dims.first().copied().unwrap_or(1)
    }

    /// Every dimension but the row's, multiplied.
    pub fn rows(&self) -> u64 {
        product(self.dims.get(1..).unwrap_or_default())
    }
}

/// What a tensor is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    Embedding,
    Attention,
    FeedForward,
    /// Routed experts. Shared ones are feed-forward.
    Experts,
    Output,
    Norm,
    Other,
}

/// Layers whose attention has one shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CacheLayers {
    pub count: u32,
    pub heads: u32,
    pub kv_heads: u32,
    pub key_length: u32,
    /// 0 under latent attention, where one vector serves as key and value.
    pub value_length: u32,
    /// The most tokens that a sliding-window layer keeps.
    pub window: Option<u32>,
    /// True for layers that attend to an earlier layer's cache, and keep none of their own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shared: bool,
}

/// Something in a header that makes a figure less sure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Caveat {
    pub code: String,
    pub message: String,
}

/// An attempt to hold all that a model needs on the device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Allocation {
    /// Its place in `headers`.
    pub model: u32,
    pub succeeded: bool,
}

impl ModelFacts {
    pub(crate) fn add_caveat(&mut self, code: &str, message: impl Into<String>) {
        let caveat = Caveat { code: code.to_owned(), message: message.into() };
        if !self.caveats.contains(&caveat) {
            self.caveats.push(caveat);
        }
    }

    pub fn has_caveat(&self, code: &str) -> bool {
        self.caveats.iter().any(|caveat| caveat.code == code)
    }

    pub fn tensor_count(&self) -> u64 {
        total(self.tensors.iter().map(|group| product(&[group.count.into(), group.parts.into()])))
    }

    pub fn weight_bytes(&self) -> u64 {
        total(self.tensors.iter().map(TensorGroup::total_bytes))
    }
}

/// A sum that neither overflows nor loses digits in JavaScript, whatever a damaged report holds.
pub(crate) fn total(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(0, u64::saturating_add).min(EXACT_INTEGER)
}

/// A product that is bounded in the same way.
pub(crate) fn product(factors: &[u64]) -> u64 {
    factors.iter().fold(1u64, |product, &factor| product.saturating_mul(factor)).min(EXACT_INTEGER)
}
