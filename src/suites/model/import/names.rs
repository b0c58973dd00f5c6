//! What a name from PyTorch says of a tensor. Safetensors keeps those names, and ONNX names its nodes by them.

use crate::record::model::Role;

const TOKEN_TABLES: [&str; 6] =
    ["embed_tokens", "wte", "word_embeddings", "tok_embeddings", "embed_in", "shared"];
const OTHER_TABLES: [&str; 8] = [
    "wpe",
    "position_embeddings",
    "token_type_embeddings",
    "embed_positions",
    "embed_tokens_per_layer",
    "relative_attention_bias",
    "embedding",
    "embeddings",
];
/// These name the parts of a language model that a text token does not pass through.
const IDLE_PARTS: [&str; 9] = [
    "vision_tower",
    "vision_model",
    "visual",
    "audio_tower",
    "multi_modal_projector",
    "connector",
    "embed_vision",
    "embed_audio",
    "mtp",
];

/// A name such as `model.layers.3.mlp.up_proj.weight` or `/model/layers.3/mlp/up_proj/MatMul`, in its parts.
pub(super) struct TorchName(Vec<String>);

impl TorchName {
    pub fn of(name: &str) -> Self {
        Self(name.split(['.', '/']).map(str::to_ascii_lowercase).collect())
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.0.iter().any(|part| names.contains(&part.as_str()))
    }

    pub fn mentions(&self, words: &[&str]) -> bool {
        self.0.iter().any(|part| words.iter().any(|word| part.contains(word)))
    }

    pub fn layer(&self) -> Option<u32> {
        let lists =
            self.0.windows(2).filter(|pair| ["layers", "layer", "h", "blocks", "block"].contains(&&*pair[0]));
        lists.into_iter().find_map(|pair| pair[1].parse().ok())
    }

    pub fn is_token_table(&self) -> bool {
        self.has(&TOKEN_TABLES)
    }

    pub fn is_idle(&self) -> bool {
        self.has(&IDLE_PARTS)
    }

    pub fn role(&self) -> Role {
        match () {
            () if self.mentions(&["norm"]) || self.0.iter().any(|part| part.starts_with("ln_")) => Role::Norm,
            () if self.is_token_table() || self.has(&OTHER_TABLES) => Role::Embedding,
            () if self.has(&["lm_head", "embed_out"]) || self.0 == ["output", "weight"] => Role::Output,
            () if self.has(&["experts"]) => Role::Experts,
            () if self.mentions(&["attn", "attention"]) => Role::Attention,
            () if self.mentions(&["mlp", "ffn", "feed_forward", "moe", "dense_relu", "densereludense"]) => {
                Role::FeedForward
            }
            () if self.layer().is_some() && self.has(&["intermediate", "output", "fc1", "fc2"]) => {
                Role::FeedForward
            }
            () => Role::Other,
        }
    }
}
