//! Imports a GGUF header, by the rules with which llama.cpp loads it.

use crate::formats::gguf::{Header, Tensor, Value};
use crate::record::model::{ModelFacts, ModelKind, Role};
use crate::suites::model::cache::{AttentionLayout, ByLayer, Sliding};
use crate::suites::model::file::{ModelFile, ModelTensor, Shard, caveat, shortened};
use crate::suites::model::groups::merged_in_layers;

/// The tensor that turns a token into a vector. With tied embeddings, it also turns a vector into scores.
const TOKEN_TABLE: &str = "token_embd.weight";
/// Any of these keys marks a model with layers that keep a fixed state in place of a cache.
const RECURRENT_KEYS: [&str; 4] = ["ssm.state_size", "ssm.conv_kernel", "wkv.head_size", "shortconv.l_cache"];
/// These start the names of tensors that a text token does not read: towers for images and sound, their
/// projectors, and heads that predict further tokens.
const IDLE_STARTS: [&str; 6] = ["v.", "a.", "mm.", "resampler.", "mtp.", "nextn."];
/// These start the names of the tensors of image models, whose files often name no architecture.
const IMAGE_STARTS: [&str; 6] = [
    "model.diffusion_model.",
    "first_stage_model.",
    "double_blocks.",
    "joint_blocks.",
    "input_blocks.",
    "down_blocks.",
];

/// The architectures that are not language models, although their headers may not say so.
const KINDS: [(ModelKind, &str); 4] = [
    (
        ModelKind::Embedding,
        "bert nomic-bert nomic-bert-moe jina-bert-v2 jina-bert-v3 modern-bert neo-bert eurobert t5encoder gemma-embedding llama-embed",
    ),
    (ModelKind::EncoderDecoder, "t5 bart"),
    (ModelKind::Image, "flux sd1 sdxl sd3 aura hidream cosmos ltxv hyvid wan lumina2 qwen_image"),
    (ModelKind::Speech, "whisper wavtokenizer-dec"),
];

/// Looks up the metadata keys that start with the name of the model's architecture.
struct Keys<'a> {
    header: &'a Header,
    architecture: &'a str,
}

impl Keys<'_> {
    fn get(&self, key: &str) -> Option<&Value> {
        self.header.get(&format!("{}.{key}", self.architecture))
    }

    fn number(&self, key: &str) -> Option<u32> {
        self.get(key).and_then(small)
    }

    fn positive(&self, key: &str) -> Option<u32> {
        self.number(key).filter(|&value| value > 0)
    }

    /// A value that is there but is not a count gives no number for any layer.
    fn by_layer(&self, key: &str) -> Option<ByLayer> {
        Some(match self.get(key)? {
            Value::Array(values) => ByLayer::Each(values.iter().map_while(small).collect()),
            value => small(value).map_or(ByLayer::Each(Vec::new()), ByLayer::All),
        })
    }
}

/// Returns a count. Some converters write one as a float.
fn small(value: &Value) -> Option<u32> {
    match *value {
        Value::Float(float) => Some(float as u32).filter(|&count| f64::from(count) == float),
        _ => value.as_u64()?.try_into().ok(),
    }
}

impl ModelFile {
    /// `size` is the file's real size, where that is known.
    pub(crate) fn from_gguf(name: &str, header: &Header, size: Option<u64>) -> Self {
        let text = |key| header.get(key).and_then(Value::as_str).unwrap_or_default();
        let keys = Keys { header, architecture: text("general.architecture") };
        let spare_layers = keys.number("nextn_predict_layers").unwrap_or(0);
        let loops = keys.number("num_loops").filter(|&loops| loops > 1);
        let mut facts = ModelFacts {
            name: shortened(name),
            kind: kind_of(&keys, text("general.type")),
            title: shortened(text("general.name")),
            architecture: shortened(keys.architecture),
            layers: keys.number("block_count").unwrap_or(0).saturating_sub(spare_layers),
            trained_context: keys.positive("context_length").map(u64::from),
            experts: keys.number("expert_count").unwrap_or(0),
            experts_used: keys.number("expert_used_count").unwrap_or(0),
            calibrated: header.metadata.iter().any(|(key, _)| key.starts_with("quantize.imatrix.")),
            ..ModelFacts::default()
        };

        // An embedder that was made from a language model still attends causally, and so keeps a cache.
        let named_encoder = named_kind(keys.architecture) == Some(ModelKind::Embedding);
        match facts.kind {
            _ if named_encoder || is_bidirectional(&keys) => facts.cache = Some(Vec::new()),
            ModelKind::Image | ModelKind::Speech | ModelKind::Companion => {}
            _ => AttentionLayout { loops, ..attention(&keys, facts.layers) }.describe(&mut facts),
        }
        add_file(&mut facts, header, size);

        let number = |key| header.get(key).and_then(small);
        let shard = number("split.count").filter(|&count| count > 1).map(|count| Shard {
            index: number("split.no").unwrap_or(0),
            count,
            tensors: number("split.tensors.count"),
        });
        let tensors = merged_in_layers(header.tensors.iter().map(tensor_of));
        Self { facts, tensors, loops, spare_layers: spare_layers > 0, shard, ..Self::default() }
    }
}

fn add_file(facts: &mut ModelFacts, header: &Header, size: Option<u64>) {
    let end =
        header.tensors.iter().map(|tensor| tensor.offset + tensor.bytes.unwrap_or(0)).max().unwrap_or(0);
    facts.add_file("The file", size, header.data_offset..end);
    if size.is_none_or(|size| size < end) {
        facts.file_bytes = end.max(header.data_offset).next_multiple_of(header.alignment);
    }
    if facts.kind == ModelKind::Companion {
        let message =
            "It is a companion to a model, such as a projector, an adapter or an importance matrix.";
        facts.add_caveat(caveat::NOT_A_MODEL, message);
    }
    if let Some(tensor) = header.tensors.iter().find(|tensor| tensor.tensor_type().is_none()) {
        let message = format!(
            "It has tensors of a type that ggml does not define, such as type {}. Each is sized by the gap to the next.",
            tensor.type_id
        );
        facts.add_caveat("unknown-type", message);
    }
    if header.tensors.iter().any(|tensor| tensor.bytes.is_none()) {
        let message = "Its last tensor has an unknown type and the file's end is not known, so that tensor's bytes are left out.";
        facts.add_caveat(caveat::UNKNOWN_SIZE, message);
    }
}

fn named_kind(architecture: &str) -> Option<ModelKind> {
    KINDS.iter().find(|(_, names)| names.split(' ').any(|name| name == architecture)).map(|&(kind, _)| kind)
}

fn is_bidirectional(keys: &Keys) -> bool {
    keys.get("attention.causal") == Some(&Value::Bool(false))
}

fn kind_of(keys: &Keys, file_type: &str) -> ModelKind {
    let has = |starts: &[&str]| {
        keys.header.tensors.iter().any(|tensor| starts.iter().any(|start| tensor.name.starts_with(start)))
    };
    if keys.architecture == "clip" || !(file_type.is_empty() || file_type.eq_ignore_ascii_case("model")) {
        ModelKind::Companion
    } else if let Some(kind) = named_kind(keys.architecture) {
        kind
    } else if has(&IMAGE_STARTS) {
        ModelKind::Image
    } else if is_bidirectional(keys) || keys.positive("pooling_type").is_some() {
        ModelKind::Embedding
    } else if keys.get("block_count").is_some() || has(&[TOKEN_TABLE, "blk."]) {
        ModelKind::Language
    } else {
        ModelKind::Unknown
    }
}

fn attention(keys: &Keys, layers: u32) -> AttentionLayout {
    let length = |of: &str, ending: &str| keys.positive(&format!("attention.{of}_length{ending}"));
    let (window, usual_sliding) = window_of(keys, layers);
    let sliding = match keys.get("attention.sliding_window_pattern") {
        Some(Value::Array(flags)) => Some(Sliding::Each(
            flags.iter().map(|flag| *flag == Value::Bool(true) || flag.as_u64() == Some(1)).collect(),
        )),
        Some(run) if matches!(usual_sliding, Some(Sliding::AllButFirstOf(_))) => {
            small(run).map(Sliding::AllButFirstOf)
        }
        Some(run) => small(run).map(Sliding::AllButLastOf),
        None => usual_sliding,
    };
    // Files from before llama.cpp could compress a latent cache lack the `_mla` lengths, and get a full one.
    let rank = keys.positive("attention.kv_lora_rank").filter(|_| length("key", "_mla").is_some());
    AttentionLayout {
        heads: keys.by_layer("attention.head_count"),
        kv_heads: keys.by_layer("attention.head_count_kv"),
        width: keys.positive("embedding_length"),
        lengths: ["", "_swa"].map(|ending| [length("key", ending), length("value", ending)]),
        latent: rank.map(|rank| rank.saturating_add(keys.number("rope.dimension_count").unwrap_or(0))),
        window,
        sliding,
        interval: keys.positive("full_attention_interval"),
        shared_layers: keys.number("attention.shared_kv_layers").unwrap_or(0),
        loops: None,
        recurrent: RECURRENT_KEYS.iter().any(|key| keys.get(key).is_some()),
    }
}

/// Returns the sliding window, and the layers that use it if the architecture fixes them. Some architectures
/// also fix the window itself, or have one although their headers name none.
fn window_of(keys: &Keys, layers: u32) -> (Option<u32>, Option<Sliding>) {
    use Sliding::{AllButFirstOf, AllButLastOf};
    let stated = keys.number("attention.sliding_window");
    let (window, sliding) = match keys.architecture {
        "gemma2" => (stated.or(Some(4096)), Some(AllButLastOf(2))),
        "llama4" if stated != Some(0) => (Some(8192), Some(AllButLastOf(4))),
        "exaone4" => (stated.or((layers == 64).then_some(4096)), Some(AllButLastOf(4))),
        "smallthinker" if stated > Some(0) => (Some(4096), Some(AllButFirstOf(4))),
        // llama.cpp ignores the window that these files state.
        "phi3" => (None, None),
        "gpt-oss" => (stated, Some(AllButLastOf(2))),
        "cohere2" | "olmo2" | "afmoe" | "exaone-moe" => (stated, Some(AllButLastOf(4))),
        "gemma3n" => (stated, Some(AllButLastOf(5))),
        "gemma3" => (stated, Some(AllButLastOf(6))),
        _ => (stated, None),
    };
    (window.filter(|&window| window > 0), sliding)
}

fn tensor_of(tensor: &Tensor) -> ModelTensor {
    let name = tensor.name.as_str();
    let in_layer = name.strip_prefix("blk.").and_then(|rest| rest.split_once('.'));
    let own_name = in_layer.map_or(name, |(_, rest)| rest);
    let format =
        tensor.tensor_type().map_or_else(|| format!("type {}", tensor.type_id), |kind| kind.name.into());
    let mut made =
        ModelTensor::new(name, role_of(own_name), format, tensor.dims.clone(), tensor.bytes.unwrap_or(0));
    // These tensors have two dimensions, but are applied element by element and not as matrices.
    let elementwise = name.ends_with(".bias") || name.ends_with(".ssm_a") || name.contains("conv1d");
    made.group.multiplies &= !elementwise;
    made.group.passes = u32::from(!IDLE_STARTS.iter().any(|start| own_name.starts_with(start)));
    ModelTensor {
        layer: in_layer.and_then(|(layer, _)| layer.parse().ok()),
        token_table: name == TOKEN_TABLE,
        ..made
    }
}

/// Finds a tensor's role from the name that ggml gives it within its layer, such as `ffn_down_exps.weight`.
fn role_of(name: &str) -> Role {
    let mut parts = name.split('.');
    let stem = parts.next().unwrap_or_default();
    // Older files keep each expert apart, as `ffn_down.5.weight`.
    let numbered = parts.next().is_some_and(|part| part.parse::<u32>().is_ok());
    match stem {
        _ if stem.contains("norm") => Role::Norm,
        "token_embd" | "position_embd" | "token_types" | "per_layer_token_embd" => Role::Embedding,
        "output" => Role::Output,
        _ if stem.starts_with("ffn_") && (stem.ends_with("_exps") || numbered) => Role::Experts,
        _ if stem.starts_with("ffn_") => Role::FeedForward,
        _ if stem.starts_with("attn_") => Role::Attention,
        _ => Role::Other,
    }
}
