//! Imports `config.json`, in which Hugging Face's libraries describe a model.

use serde_json::{Map, Value};

use super::safetensors::tensor_of;
use crate::base::error::{Error, Result};
use crate::formats::gguf::quoted;
use crate::record::model::{ModelContainer, ModelFacts, ModelKind, product, total};
use crate::suites::model::cache::{AttentionLayout, ByLayer, MOST_LAYERS, Sliding};
use crate::suites::model::file::{ModelFile, caveat, shortened};

/// Each size goes by several names, because every family of models chose its own.
const LAYERS: &[&str] = &["num_hidden_layers", "n_layer", "n_layers", "num_layers"];
const HEADS: &[&str] = &["num_attention_heads", "n_head", "n_heads", "num_heads"];
const KV_HEADS: &[&str] = &["num_key_value_heads", "num_kv_heads", "n_head_kv"];
const WIDTH: &[&str] = &["hidden_size", "n_embd", "d_model", "dim"];
const CONTEXT: &[&str] = &["max_position_embeddings", "n_positions", "max_seq_len", "n_ctx"];
const EXPERTS: &[&str] = &["num_local_experts", "num_experts", "n_routed_experts"];
/// The types of model that are laid out as Llama is, so that their tensors follow from their configuration.
const LLAMA_LIKE: [&str; 5] = ["llama", "mistral", "qwen2", "qwen3", "smollm3"];

/// A model's configuration. The text model's own keys come first, in a model that also has other towers.
pub(crate) struct ModelConfig {
    whole: Map<String, Value>,
}

impl ModelConfig {
    /// Returns `None` for JSON that describes no model, such as an app's own `config.json`.
    pub fn of(json: Value) -> Option<Self> {
        let Value::Object(whole) = json else { return None };
        let marks = ["model_type", "architectures", "architecture", "_class_name"];
        marks.iter().any(|key| whole.contains_key(*key)).then_some(Self { whole })
    }

    fn get(&self, key: &str) -> Option<&Value> {
        let text_model =
            ["text_config", "llm_config"].iter().find_map(|part| self.whole.get(*part)?.get(key));
        text_model.or(self.whole.get(key)).filter(|value| !value.is_null())
    }

    fn count(&self, names: &[&str]) -> Option<u32> {
        let count = |name: &&str| u32::try_from(self.get(name)?.as_u64()?).ok().filter(|&count| count > 0);
        names.iter().find_map(count)
    }

    fn flag(&self, key: &str) -> Option<bool> {
        self.get(key)?.as_bool()
    }

    fn text(&self, key: &str) -> &str {
        self.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn model_type(&self) -> &str {
        self.text("model_type")
    }

    pub fn heads(&self) -> Option<u32> {
        self.count(HEADS)
    }

    pub fn kind(&self) -> ModelKind {
        let class = self.get("architectures").and_then(|all| all.get(0)?.as_str()).unwrap_or_default();
        let has = |keys: &[&str]| keys.iter().any(|key| self.whole.contains_key(*key));
        let generates = ["ForCausalLM", "LMHeadModel"].iter().any(|ending| class.ends_with(ending))
            || (class.ends_with("ForConditionalGeneration") && self.flag("is_encoder_decoder") != Some(true));
        if has(&["num_mel_bins", "conv_dim", "sampling_rate"]) || self.model_type().contains("speech") {
            ModelKind::Speech
        } else if generates {
            ModelKind::Language
        } else if has(&[
            "_class_name",
            "image_size",
            "num_channels",
            "vision_config",
            "pretrained_cfg",
            "backbone",
        ]) || self.model_type().contains("vision")
        {
            ModelKind::Image
        } else if self.flag("is_encoder_decoder") == Some(true) {
            ModelKind::EncoderDecoder
        } else if !class.is_empty() && self.count(&["vocab_size"]).is_some() {
            ModelKind::Embedding
        } else {
            ModelKind::Unknown
        }
    }

    /// Fills in all that it says of a model but the cache.
    pub fn describe(&self, file: &mut ModelFile) {
        let facts = &mut file.facts;
        facts.kind = self.kind();
        facts.architecture = shortened(self.model_type());
        facts.layers = self.count(LAYERS).unwrap_or(0);
        facts.trained_context = self.count(CONTEXT).map(u64::from);
        facts.experts = self.count(EXPERTS).unwrap_or(0);
        facts.experts_used = self.count(&["num_experts_per_tok", "top_k_experts"]).unwrap_or(0);
        file.spare_layers = self.count(&["num_nextn_predict_layers"]).is_some();
        file.loops = self.count(&["num_loops"]).filter(|&loops| loops > 1);
    }

    pub fn describe_cache(&self, file: &mut ModelFile) {
        let facts = &mut file.facts;
        match facts.kind {
            ModelKind::Embedding => facts.cache = Some(Vec::new()),
            ModelKind::Language => {
                AttentionLayout { loops: file.loops, ..self.attention() }.describe(facts);
                if self.count(&["kv_lora_rank"]).is_some() {
                    let message = "It has latent attention. The KV cache is counted expanded, and an engine that keeps it compressed needs many times less.";
                    facts.add_caveat(caveat::APPROXIMATE_CACHE, message);
                }
            }
            _ => {}
        }
    }

    fn attention(&self) -> AttentionLayout {
        let one_kv_head =
            self.flag("multi_query") == Some(true) && self.flag("new_decoder_architecture") != Some(true);
        let kv_heads = if one_kv_head { Some(1) } else { self.count(KV_HEADS).or(self.heads()) };
        let listed = self.get("layer_types").or(self.get("layers_block_type")).and_then(Value::as_array);
        let types: Option<Vec<_>> =
            listed.map(|all| all.iter().map(|each| each.as_str().unwrap_or_default()).collect());
        let attends = |kind: &&str| kind.contains("attention") && *kind != "linear_attention";
        let slides = |kind: &&str| matches!(*kind, "sliding_attention" | "chunked_attention");
        let sliding = match (&types, self.count(&["sliding_window_pattern"]), self.model_type()) {
            (Some(types), ..) => Some(Sliding::Each(types.iter().map(slides).collect())),
            (_, Some(run), _) => Some(Sliding::AllButLastOf(run)),
            (.., "gemma2") => Some(Sliding::AllButLastOf(2)),
            (.., "llama4_text") => Some(Sliding::AllButLastOf(4)),
            (.., "gemma3_text") => Some(Sliding::AllButLastOf(6)),
            (.., "mistral") => Some(Sliding::All),
            _ => None,
        };
        let head = self.count(&["head_dim"]);
        let latent_key = self.count(&["qk_nope_head_dim"]).zip(self.count(&["qk_rope_head_dim"]));
        let key = latent_key.map(|(plain, rotated)| plain.saturating_add(rotated)).or(head);
        let sliding_lengths = [key, self.count(&["v_head_dim"]).or(head)];
        let full_lengths =
            self.count(&["global_head_dim"]).map_or(sliding_lengths, |length| [Some(length); 2]);
        let window = self.count(&["sliding_window", "attention_chunk_size"]);
        AttentionLayout {
            heads: self.heads().map(ByLayer::All),
            kv_heads: kv_heads.map(|heads| match &types {
                Some(types) => {
                    ByLayer::Each(types.iter().map(|kind| heads * u32::from(attends(kind))).collect())
                }
                None => ByLayer::All(heads),
            }),
            width: self.count(WIDTH),
            lengths: [full_lengths, sliding_lengths],
            window: window.filter(|_| self.flag("use_sliding_window") != Some(false)),
            sliding,
            interval: self.count(&["full_attention_interval"]),
            shared_layers: self.count(&["num_kv_shared_layers"]).unwrap_or(0),
            recurrent: types.is_some_and(|types| !types.iter().all(attends)),
            ..AttentionLayout::default()
        }
    }

    /// Imports a configuration that has no weights beside it, by working out the tensors that it implies.
    pub fn import_alone(&self, name: &str) -> Result<ModelFile> {
        let shapes = self.llama_shapes().ok_or_else(|| {
            Error::bad_file(format!(
                "It describes a model of the type {}, whose tensors do not follow from this file alone. Give it \
                 together with the model's ONNX or safetensors files.",
                quoted(self.model_type())
            ))
        })?;
        let (dtype, element_bytes) = match [self.text("dtype"), self.text("torch_dtype")] {
            stated if stated.contains(&"bfloat16") => ("BF16", 2),
            stated if stated.contains(&"float16") => ("F16", 2),
            _ => ("F32", 4),
        };
        let tensor = |(name, dims): (String, Vec<u64>)| {
            let bytes = product(&[product(&dims), element_bytes]);
            tensor_of(&name, dtype, dims, bytes, false)
        };
        let facts = ModelFacts {
            name: shortened(name),
            container: ModelContainer::Safetensors,
            files: 1,
            ..ModelFacts::default()
        };
        let mut file =
            ModelFile { facts, tensors: shapes.into_iter().map(tensor).collect(), ..ModelFile::default() };
        file.facts.file_bytes = total(file.tensors.iter().map(|tensor| tensor.group.bytes));
        file.facts.add_caveat(
            "config-only",
            "No weights were found beside it, so its tensors are worked out from the configuration.",
        );
        self.describe(&mut file);
        self.describe_cache(&mut file);
        Ok(file)
    }

    /// Returns each tensor's name and dimensions, with the row length first.
    fn llama_shapes(&self) -> Option<Vec<(String, Vec<u64>)>> {
        let plain = !["quantization_config", "quantization", "text_config"]
            .iter()
            .any(|key| self.whole.contains_key(*key));
        let model_type = Some(self.model_type()).filter(|name| plain && LLAMA_LIKE.contains(name))?;
        let size = |names| self.count(names).map(u64::from);
        let (width, hidden, heads) = (size(WIDTH)?, size(&["intermediate_size"])?, size(HEADS)?);
        let head = size(&["head_dim"]).unwrap_or(width / heads);
        let (queries, keys) = (heads * head, size(KV_HEADS).unwrap_or(heads) * head);
        let mut layer = vec![
            ("input_layernorm.weight", vec![width]),
            ("self_attn.q_proj.weight", vec![width, queries]),
            ("self_attn.k_proj.weight", vec![width, keys]),
            ("self_attn.v_proj.weight", vec![width, keys]),
            ("self_attn.o_proj.weight", vec![queries, width]),
            ("post_attention_layernorm.weight", vec![width]),
            ("mlp.gate_proj.weight", vec![width, hidden]),
            ("mlp.up_proj.weight", vec![width, hidden]),
            ("mlp.down_proj.weight", vec![hidden, width]),
        ];
        if model_type == "qwen2" {
            let biases = [
                ("self_attn.q_proj.bias", queries),
                ("self_attn.k_proj.bias", keys),
                ("self_attn.v_proj.bias", keys),
            ];
            layer.extend(biases.map(|(name, length)| (name, vec![length])));
        }
        if model_type == "qwen3" {
            layer.extend(
                ["self_attn.q_norm.weight", "self_attn.k_norm.weight"].map(|name| (name, vec![head])),
            );
        }
        let table = vec![width, size(&["vocab_size"])?];
        let mut all = vec![
            ("model.embed_tokens.weight".to_owned(), table.clone()),
            ("model.norm.weight".to_owned(), vec![width]),
        ];
        if !self.flag("tie_word_embeddings").unwrap_or(model_type == "smollm3") {
            all.push(("lm_head.weight".to_owned(), table));
        }
        for index in 0..self.count(LAYERS).filter(|&layers| layers <= MOST_LAYERS)? {
            all.extend(
                layer.iter().map(|(name, dims)| (format!("model.layers.{index}.{name}"), dims.clone())),
            );
        }
        Some(all)
    }
}
