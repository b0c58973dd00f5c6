//! Imports the safetensors headers of one model, with its configuration.

use super::config::ModelConfig;
use super::names::TorchName;
use crate::base::error::Result;
use crate::base::units::EXACT_INTEGER;
use crate::formats::gguf::quoted;
use crate::formats::safetensors::{SafetensorsTensor, damaged};
use crate::record::model::{ModelContainer, ModelFacts, ModelKind, Role, product};
use crate::suites::model::file::{ModelFile, ModelTensor, shortened};

/// These types of model store a matrix with its inputs as rows, where all others have its outputs as rows.
const TRANSPOSED: [&str; 2] = ["gpt2", "openai-gpt"];

/// The header of one file.
pub(crate) struct SafetensorsShard {
    /// What a caveat calls the file.
    pub called: String,
    pub size: Option<u64>,
    pub data_offset: u64,
    pub tensors: Vec<SafetensorsTensor>,
    /// Whether its weights turn to zeros.
    pub zeros: bool,
}

impl ModelFile {
    pub(crate) fn from_safetensors(
        name: &str,
        shards: &[SafetensorsShard],
        config: Option<&ModelConfig>,
    ) -> Result<Self> {
        let facts = ModelFacts {
            name: shortened(name),
            container: ModelContainer::Safetensors,
            ..ModelFacts::default()
        };
        let mut file = Self { facts, ..Self::default() };
        let transposed = config.is_some_and(|config| TRANSPOSED.contains(&config.model_type()));
        for shard in shards {
            let mut end = shard.data_offset;
            for tensor in &shard.tensors {
                let bytes = checked_size(tensor)?;
                end = end.max(tensor.offset + bytes);
                file.tensors.push(tensor_of(
                    &tensor.name,
                    &tensor.dtype,
                    tensor.dims.clone(),
                    bytes,
                    transposed,
                ));
            }
            file.facts.add_file(&shard.called, shard.size, shard.data_offset..end);
            if shard.zeros {
                file.facts.add_zeros_caveat(&shard.called);
            }
        }

        let names: Vec<_> = file.tensors.iter().map(|tensor| TorchName::of(&tensor.group.name)).collect();
        let any = |words: &[&str]| names.iter().any(|name| !name.is_idle() && name.mentions(words));
        if let Some(config) = config {
            config.describe(&mut file);
        }
        file.facts.kind = match config.map_or(ModelKind::Unknown, ModelConfig::kind) {
            _ if any(&["lora_a", "lora_down"]) => ModelKind::Companion,
            ModelKind::Unknown if any(&["diffusion_model", "double_blocks", "down_blocks"]) => {
                ModelKind::Image
            }
            ModelKind::Unknown if any(&["token_type_embeddings"]) => ModelKind::Embedding,
            ModelKind::Unknown if any(&["lm_head", "embed_tokens", "wte"]) && !any(&["encoder"]) => {
                ModelKind::Language
            }
            kind => kind,
        };
        match config {
            Some(config) => config.describe_cache(&mut file),
            None if file.facts.kind == ModelKind::Embedding => file.facts.cache = Some(Vec::new()),
            None => file.facts.add_caveat(
                "no-config",
                "No config.json was read with it. Give that too, because it holds the shape of attention.",
            ),
        }
        if file.tensors.iter().any(|tensor| tensor.group.format.starts_with("packed")) {
            let message = "Some of its weights are packed into integers. Each integer is counted as one parameter, so it has more than are shown.";
            file.facts.add_caveat("packed-weights", message);
        }
        Ok(file)
    }
}

/// Returns a tensor's size, if its shape and its type agree with it.
fn checked_size(tensor: &SafetensorsTensor) -> Result<u64> {
    let refuse = |fault: &str| damaged(&format!("tensor {} {fault}", quoted(&tensor.name)));
    let bytes = tensor.bytes.ok_or_else(|| refuse("ends before it starts"))?;
    let span = tensor.dims.iter().fold(1u64, |span, &length| span.saturating_mul(length.max(1)));
    if span.max(tensor.offset.saturating_add(bytes)) >= EXACT_INTEGER {
        return Err(refuse("has a size or an offset so large that it overflows"));
    }
    // Every type but BOOL has its bits in its name, as `BF16` and `F8_E4M3` have.
    let digits = tensor.dtype.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty());
    let bits = digits.map_or(Some(8), |digits| digits.parse::<u8>().ok()).unwrap_or(0);
    if (product(&tensor.dims) * u64::from(bits)).div_ceil(8) != bytes {
        return Err(refuse("has a shape that does not match its size"));
    }
    Ok(bytes)
}

/// `dims` has the row length first.
pub(super) fn tensor_of(
    name: &str,
    dtype: &str,
    mut dims: Vec<u64>,
    bytes: u64,
    transposed: bool,
) -> ModelTensor {
    let parts = TorchName::of(name);
    let role = parts.role();
    if transposed && matches!(role, Role::Attention | Role::FeedForward) {
        dims.reverse();
    }
    // GPTQ, AWQ, MLX and bitsandbytes each pack several weights into one of these.
    let packed = matches!(dtype, "U8" | "I32" | "U32") && dims.len() > 1;
    let format = shortened(&if packed { format!("packed {dtype}") } else { dtype.to_owned() });
    let mut tensor = ModelTensor::new(name, role, format, dims, bytes);
    let elementwise = parts.has(&["bias", "masked_bias", "biases", "scales", "qzeros", "conv1d", "a_log"]);
    tensor.group.multiplies &= !elementwise && !parts.mentions(&["_scale"]);
    tensor.group.passes = u32::from(!parts.is_idle());
    ModelTensor {
        layer: parts.layer(),
        token_table: parts.is_token_table() && role == Role::Embedding,
        ..tensor
    }
}
