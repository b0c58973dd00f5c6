//! The memory that a model takes at a context: its weights, its KV cache and an engine's working buffers.

use super::file::caveat::UNKNOWN_SIZE;
use super::options::MOST_CONTEXT;
use crate::formats::codecs::Format;
use crate::record::model::{
    ModelContainer, ModelFacts, ModelKind, ModelRun, Role, TensorGroup, product, total,
};

/// Engines keep activations and scores in f32.
const VALUE_BYTES: u64 = 4;
/// A feed-forward block holds its gate, its expansion and their product at once.
const HIDDEN_ACTIVATIONS: u64 = 3;
/// Beside them are the input, the residual, its norm and the block's result.
const WIDTH_ACTIVATIONS: u64 = 4;
/// A text encoder's head is this wide in most models. It sets how many tables of scores are counted.
const ENCODER_HEAD_LENGTH: u64 = 64;

/// A model, with the format that its cache is kept in.
#[derive(Clone, Copy)]
pub(crate) struct Footprint<'a> {
    model: &'a ModelFacts,
    cache_format: Option<&'static Format>,
}

impl ModelRun {
    /// The format of a model's KV cache. An ONNX graph fixes its own.
    pub fn kv_type_of<'a>(&'a self, model: &'a ModelFacts) -> &'a str {
        model.kv_type.as_deref().unwrap_or(&self.kv_type)
    }

    pub fn footprint<'a>(&self, model: &'a ModelFacts) -> Footprint<'a> {
        Footprint { model, cache_format: Format::find(self.kv_type_of(model)) }
    }

    pub fn cache_bytes(&self, model: &ModelFacts) -> Option<u64> {
        self.footprint(model).cache_bytes(self.context)
    }

    pub fn memory_bytes(&self, model: &ModelFacts) -> u64 {
        self.footprint(model).total_bytes(self.context)
    }
}

impl Footprint<'_> {
    /// `None` when the header, or a format that this release knows, does not give it.
    pub fn cache_bytes(self, context: u32) -> Option<u64> {
        let (layers, format) = (self.model.cache.as_ref()?, self.cache_format?);
        Some(total(layers.iter().map(|each| product(&[each.own_bytes(context, format), each.count.into()]))))
    }

    /// Estimates an engine's buffers for a batch of tokens. It is `None` for a model that does not read tokens,
    /// because the size of an image or of a recording is not in its files.
    pub fn working_bytes(self, context: u32) -> Option<u64> {
        let model = self.model;
        if !model.reads_tokens() {
            return None;
        }
        let used = || model.tensors.iter().filter(|group| group.passes > 0);
        let scores = |group: &TensorGroup| matches!(group.role, Role::Output | Role::Embedding);
        let inner = || used().filter(|group| group.multiplies && !scores(group));
        let inputs = |group: &TensorGroup| match group.role {
            Role::Experts => product(&[group.row_length(), model.routing().0]),
            _ => group.row_length(),
        };
        // Every block's first product takes the model's width, and a feed-forward block's last takes the most.
        let table = used().filter(|group| scores(group)).max_by_key(|group| group.total_weights());
        let width = table.or(inner().next()).map_or(0, TensorGroup::row_length);
        let hidden = inner().map(inputs).max().unwrap_or(0);
        let vocabulary =
            used().filter(|group| group.multiplies && scores(group)).map(TensorGroup::rows).max();
        let per_token = total([product(&[HIDDEN_ACTIVATIONS, hidden]), product(&[WIDTH_ACTIVATIONS, width])]);

        let (context_tokens, vocabulary) = (u64::from(context), vocabulary.unwrap_or(0));
        let batch = u64::from(context.min(super::work::PROMPT_TOKENS));
        let heads = model.cache_layers().iter().map(|layers| layers.heads.into()).max();
        let (values, second_cache) = match (model.kind, model.container) {
            // An encoder takes its whole text at once, and no more of it than it was trained on.
            (ModelKind::Embedding, _) => {
                let tokens = model.trained_context.unwrap_or(context_tokens).min(context_tokens);
                let heads = heads.unwrap_or(width.div_ceil(ENCODER_HEAD_LENGTH));
                (product(&[tokens, total([per_token, product(&[heads, tokens])])]), 0)
            }
            // A graph returns scores for every token of a batch, and a new cache beside the one that it was given.
            (_, ModelContainer::Onnx) => {
                let attention = product(&[heads.unwrap_or(0), context_tokens]);
                let values = product(&[batch, total([per_token, attention, vocabulary])]);
                (values, self.cache_bytes(context).unwrap_or(0))
            }
            // llama.cpp's fused attention needs only a mask, and it scores only the last token.
            _ => (total([product(&[batch, total([per_token, context_tokens])]), vocabulary]), 0),
        };
        Some(total([product(&[values, VALUE_BYTES]), second_cache]))
    }

    /// Adds up all that is known. If `is_known` is false, the model takes more than this.
    pub fn total_bytes(self, context: u32) -> u64 {
        let known = [self.cache_bytes(context), self.working_bytes(context)].into_iter().flatten();
        total(known.chain([self.model.weight_bytes()]))
    }

    pub fn is_known(self) -> bool {
        self.cache_bytes(1).is_some() && self.model.reads_tokens() && !self.model.has_caveat(UNKNOWN_SIZE)
    }

    /// The longest context that fits, up to the one that the model was trained on. It is 0 if none does.
    pub fn longest_context(self, budget: u64) -> Option<u32> {
        let trained = self.model.trained_context.unwrap_or(u64::MAX);
        let (mut fits, mut too_long) = (0, trained.min(MOST_CONTEXT.into()) as u32 + 1);
        while too_long - fits > 1 {
            let middle = fits.midpoint(too_long);
            *(if self.total_bytes(middle) <= budget { &mut fits } else { &mut too_long }) = middle;
        }
        self.is_known().then_some(fits)
    }

    /// How many layers fit with their caches, beside the working buffers and the weights outside the layers.
    /// The largest layers are the ones counted, so the number holds whichever an engine picks.
    pub fn layers_that_fit(self, context: u32, budget: u64) -> Option<u32> {
        let format = self.cache_format.filter(|_| self.is_known() && !self.model.layer_bytes.is_empty())?;
        let mut weights = self.model.layer_bytes.clone();
        weights.sort_unstable();
        let loops = self.model.loops();
        let mut caches: Vec<_> = (self.model.cache_layers().iter())
            .flat_map(|layers| {
                let bytes = product(&[layers.own_bytes(context, format), loops.into()]);
                std::iter::repeat_n(bytes, weights.len().min((layers.count / loops) as usize))
            })
            .collect();
        caches.sort_unstable_by_key(|&bytes| std::cmp::Reverse(bytes));

        // Layers leave the GPU, the smallest first, until the rest fit.
        let (mut bytes, mut kept) = (self.total_bytes(context), weights.len());
        for layer in weights {
            if bytes <= budget {
                break;
            }
            kept -= 1;
            bytes = bytes.saturating_sub(total([layer, caches.get(kept).copied().unwrap_or(0)]));
        }
        Some(kept as u32)
    }
}
