//! Works out the shape of a model's KV cache, layer by layer.

use std::collections::BTreeMap;

use super::file::caveat::APPROXIMATE_CACHE;
use crate::formats::codecs::Format;
use crate::record::model::{CacheLayers, ModelFacts, product, total};

/// The GGUF reader keeps arrays of at most this many values. The deepest models have an eighth as many layers.
pub(crate) const MOST_LAYERS: u32 = 1024;
/// The caveat of a model that has layers with a fixed state in place of a cache.
pub(crate) const RECURRENT_LAYERS: &str =
    "It has recurrent layers. Their fixed state, and the time to update it, are not counted.";

/// A number that all layers have in common, or one for each layer.
#[derive(Clone, Debug)]
pub(crate) enum ByLayer {
    All(u32),
    Each(Vec<u32>),
}

impl ByLayer {
    fn at(&self, layer: u32) -> Option<u32> {
        match self {
            Self::All(value) => Some(*value),
            Self::Each(values) => values.get(layer as usize).copied(),
        }
    }
}

/// Which layers use the sliding window.
#[derive(Clone, Debug)]
pub(crate) enum Sliding {
    All,
    /// In each run of this many layers, all but the last do.
    AllButLastOf(u32),
    /// In each run of this many layers, all but the first do.
    AllButFirstOf(u32),
    Each(Vec<bool>),
}

impl Sliding {
    fn at(&self, layer: u32) -> bool {
        match self {
            Self::All => true,
            Self::AllButLastOf(run) => !(layer + 1).is_multiple_of(*run),
            Self::AllButFirstOf(run) => *run == 0 || !layer.is_multiple_of(*run),
            Self::Each(flags) => flags.get(layer as usize) == Some(&true),
        }
    }
}

/// What a model's description says of its attention, in the terms of no one format.
#[derive(Clone, Debug, Default)]
pub(crate) struct AttentionLayout {
    pub heads: Option<ByLayer>,
    /// A layer with 0 has no attention. If this is not given, it is the number of heads.
    pub kv_heads: Option<ByLayer>,
    pub width: Option<u32>,
    /// The lengths of a key and of a value, first in full-context layers and then in sliding-window layers.
    pub lengths: [[Option<u32>; 2]; 2],
    /// The length of the one vector that is kept for a token, where a latent cache stays compressed.
    pub latent: Option<u32>,
    pub window: Option<u32>,
    pub sliding: Option<Sliding>,
    /// In some hybrid models, only every nth layer has attention. This is that n.
    pub interval: Option<u32>,
    /// How many of the last layers attend to the caches of earlier ones.
    pub shared_layers: u32,
    /// Each pass through a layer has a cache of its own.
    pub loops: Option<u32>,
    /// Whether some layers keep a fixed state in place of a cache.
    pub recurrent: bool,
}

impl AttentionLayout {
    /// Fills in `facts.cache`, and adds a caveat for each way in which it may not be exact.
    pub fn describe(&self, facts: &mut ModelFacts) {
        facts.cache = self.layers(facts.layers);
        if facts.cache.is_none() {
            return;
        }
        let mut warn = |message: &str| facts.add_caveat(APPROXIMATE_CACHE, message);
        if self.latent.is_some() {
            warn(
                "It has latent attention. The KV cache is counted in its compressed form, and an engine that expands it needs many times more.",
            );
        }
        match (self.window, &self.sliding) {
            (Some(window), Some(_)) => warn(&format!(
                "Its sliding-window layers are counted at {window} tokens. An engine that keeps the whole context for them needs more."
            )),
            (Some(window), None) => warn(&format!(
                "It has a sliding window of {window} tokens, but does not say in which layers. The KV cache is counted at the whole context, which is the most that it can take."
            )),
            (None, _) => {}
        }
        if self.recurrent {
            warn(RECURRENT_LAYERS);
        }
    }

    fn layers(&self, count: u32) -> Option<Vec<CacheLayers>> {
        if !(1..=MOST_LAYERS).contains(&count) {
            return None;
        }
        let mut all = Vec::new();
        for layer in (0..count).filter(|layer| (layer + 1).is_multiple_of(self.interval.unwrap_or(1))) {
            let heads = self.heads.as_ref()?.at(layer)?;
            let kv_heads = self.kv_heads.as_ref().map_or(Some(heads), |kv_heads| kv_heads.at(layer))?;
            if heads == 0 || kv_heads == 0 {
                continue;
            }
            let window = self.window.filter(|_| self.sliding.as_ref().is_some_and(|which| which.at(layer)));
            let length = |of: usize| {
                let own = self.lengths[usize::from(window.is_some())][of];
                own.or(self.lengths[0][of]).or(self.width.map(|width| width / heads))
            };
            let (kv_heads, key_length, value_length) = match self.latent {
                Some(latent) => (1, latent, 0),
                None => (kv_heads, length(0)?, length(1)?),
            };
            // If every layer were said to share, there would be no cache to share, so the count is not believed.
            let shared = self.shared_layers < count && layer >= count - self.shared_layers;
            let count = self.loops.unwrap_or(1);
            all.push(CacheLayers { count, heads, kv_heads, key_length, value_length, window, shared });
        }
        Some(grouped(all))
    }
}

/// Adds up the layers that have one shape.
pub(crate) fn grouped(layers: Vec<CacheLayers>) -> Vec<CacheLayers> {
    let mut counts = BTreeMap::<CacheLayers, u32>::new();
    for each in layers {
        let count = counts.entry(CacheLayers { count: 0, ..each }).or_default();
        *count = count.saturating_add(each.count);
    }
    counts.into_iter().map(|(shape, count)| CacheLayers { count, ..shape }).collect()
}

impl CacheLayers {
    /// Returns how many tokens one of these layers attends to.
    pub fn positions(&self, context: u32) -> u32 {
        self.window.map_or(context, |window| window.min(context))
    }

    /// Returns the size of the keys that one layer attends to, and the size of the values.
    pub fn tensor_bytes(&self, context: u32, format: &Format) -> [u64; 2] {
        [self.key_length, self.value_length].map(|length| {
            let row = format.bytes_for(u64::from(self.kv_heads) * u64::from(length));
            product(&[row, self.positions(context).into()])
        })
    }

    /// Returns the memory that one of these layers takes for a cache of its own.
    pub fn own_bytes(&self, context: u32, format: &Format) -> u64 {
        if self.shared { 0 } else { total(self.tensor_bytes(context, format)) }
    }
}

impl ModelFacts {
    pub fn cache_layers(&self) -> &[CacheLayers] {
        self.cache.as_deref().unwrap_or_default()
    }

    pub fn cache_is_approximate(&self) -> bool {
        self.cache.is_none() || self.has_caveat(APPROXIMATE_CACHE)
    }
}
