//! Works out the shape of a model's KV cache from its header, layer by layer.

use std::collections::BTreeMap;

use super::file::{Keys, small};
use crate::formats::codecs::Format;
use crate::formats::gguf::Value;
use crate::record::model::{CacheLayers, ModelFacts, product, total};

/// The header reader keeps arrays of at most this many values. The deepest models have an eighth as many
/// layers.
const MOST_LAYERS: u32 = 1024;
/// The code of every caveat about the cache.
const APPROXIMATE: &str = "approximate-cache";
/// Files of these architectures do not say which layers use a sliding window. The number n means that every
/// nth layer sees the whole context.
const FULL_EVERY: &[(&str, u32)] =
    &[("gemma2", 2), ("gemma3", 6), ("gemma3n", 5), ("cohere2", 4), ("gpt-oss", 2), ("exaone4", 4)];
/// Any of these keys marks a model with layers that keep a fixed state in place of a cache.
const RECURRENT_KEYS: [&str; 4] = ["ssm.state_size", "ssm.conv_kernel", "wkv.head_size", "shortconv.l_cache"];

/// Fills in `facts.cache`, and adds a caveat for each way in which it may not be exact.
pub(crate) fn describe(keys: &Keys, facts: &mut ModelFacts) {
    let attention = AttentionKeys::of(keys);
    facts.cache = attention.layers(facts.layers);
    if facts.cache.is_none() {
        return;
    }
    if attention.latent.is_some() {
        facts.add_caveat(APPROXIMATE, "It has latent attention. The KV cache is counted in its compressed form, and an engine that expands it needs many times more.");
    }
    if let Some(window) = attention.window {
        let message = match attention.slides(0) {
            Some(_) => format!(
                "Its sliding-window layers are counted at {window} tokens. An engine that keeps the whole context for them needs more."
            ),
            None => format!(
                "It has a sliding window of {window} tokens, but does not say in which layers. The KV cache is counted at the whole context, which is the most that it can take."
            ),
        };
        facts.add_caveat(APPROXIMATE, message);
    }
    if RECURRENT_KEYS.iter().any(|key| keys.get(key).is_some()) {
        facts.add_caveat(
            APPROXIMATE,
            "It has recurrent layers. Their fixed state, and the time to update it, are not counted.",
        );
    }
    if keys.number("attention.shared_kv_layers").is_some_and(|layers| layers > 0) {
        facts.add_caveat(APPROXIMATE, "Some of its layers share a KV cache. Each is counted with its own, which is the most that they can take.");
    }
}

/// The header's values about attention. They are looked up once, and then used for every layer.
struct AttentionKeys<'a> {
    heads: Option<&'a Value>,
    kv_heads: Option<&'a Value>,
    width: Option<u32>,
    /// The lengths of a key and of a value, first in full-context layers and then in sliding-window layers.
    lengths: [[Option<u32>; 2]; 2],
    /// The length of the one vector that latent attention keeps for a token.
    latent: Option<u32>,
    window: Option<u32>,
    pattern: Option<Value>,
    /// In some hybrid models, only every nth layer has attention. This is that n.
    interval: u32,
}

impl<'a> AttentionKeys<'a> {
    fn of(keys: &'a Keys) -> Self {
        let positive = |key: &str| keys.number(key).filter(|&value| value > 0);
        let length = |of: &str, ending: &str| positive(&format!("attention.{of}_length{ending}"));
        let known = FULL_EVERY.iter().find(|(name, _)| *name == keys.architecture);
        let pattern = keys.get("attention.sliding_window_pattern").cloned();
        Self {
            heads: keys.get("attention.head_count"),
            kv_heads: keys.get("attention.head_count_kv"),
            width: positive("embedding_length"),
            lengths: ["", "_swa"].map(|ending| [length("key", ending), length("value", ending)]),
            latent: positive("attention.kv_lora_rank")
                .map(|rank| rank.saturating_add(keys.number("rope.dimension_count").unwrap_or(0))),
            window: positive("attention.sliding_window"),
            pattern: pattern.or(known.map(|&(_, every)| Value::Unsigned(every.into()))),
            interval: positive("full_attention_interval").unwrap_or(1),
        }
    }

    /// Whether a layer uses the sliding window, or `None` if the header does not say.
    fn slides(&self, layer: u32) -> Option<bool> {
        match self.pattern.as_ref()? {
            Value::Array(flags) => {
                flags.get(layer as usize).map(|flag| *flag == Value::Bool(true) || flag.as_u64() == Some(1))
            }
            every => small(every).map(|every| !(layer + 1).is_multiple_of(every)),
        }
    }

    fn layers(&self, count: u32) -> Option<Vec<CacheLayers>> {
        if !(1..=MOST_LAYERS).contains(&count) {
            return None;
        }
        let mut counts = BTreeMap::new();
        for layer in (0..count).filter(|layer| (layer + 1).is_multiple_of(self.interval)) {
            let at = |value: &Value| match value {
                Value::Array(values) => values.get(layer as usize).and_then(small),
                value => small(value),
            };
            let heads = at(self.heads?)?;
            let kv_heads = self.kv_heads.map_or(Some(heads), at)?;
            if heads == 0 || kv_heads == 0 {
                continue;
            }
            let window = self.window.filter(|_| self.slides(layer) == Some(true));
            let length = |of: usize| {
                let own = self.lengths[usize::from(window.is_some())][of];
                own.or(self.lengths[0][of]).or(self.width.map(|width| width / heads))
            };
            let (kv_heads, key_length, value_length) = match self.latent {
                Some(latent) => (1, latent, 0),
                None => (kv_heads, length(0)?, length(1)?),
            };
            let shape = CacheLayers { count: 0, heads, kv_heads, key_length, value_length, window };
            *counts.entry(shape).or_insert(0) += 1;
        }
        Some(counts.into_iter().map(|(shape, count)| CacheLayers { count, ..shape }).collect())
    }
}

impl CacheLayers {
    /// Returns how many tokens one of these layers keeps.
    pub fn positions(&self, context: u32) -> u32 {
        self.window.map_or(context, |window| window.min(context))
    }

    /// Returns the size of one layer's keys, and the size of its values.
    pub fn tensor_bytes(&self, context: u32, format: &Format) -> [u64; 2] {
        [self.key_length, self.value_length].map(|length| {
            let row = format.bytes_for(u64::from(self.kv_heads) * u64::from(length));
            product(&[row, self.positions(context).into()])
        })
    }

    pub fn total_bytes(&self, context: u32, format: &Format) -> u64 {
        product(&[total(self.tensor_bytes(context, format)), self.count.into()])
    }
}

impl ModelFacts {
    pub fn cache_layers(&self) -> &[CacheLayers] {
        self.cache.as_deref().unwrap_or_default()
    }

    pub fn cache_is_approximate(&self) -> bool {
        self.cache.is_none() || self.caveats.iter().any(|caveat| caveat.code == APPROXIMATE)
    }
}
