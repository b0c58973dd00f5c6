//! Reduces one file's header to the facts that a record keeps.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cache;
use crate::base::error::{Error, Result};
use crate::base::units::Bytes;
use crate::formats::gguf::{Header, Tensor, Value};
use crate::record::model::{ModelFacts, Role, TensorGroup, total};

/// The limit on distinct kinds of tensor. Real models have a few dozen, or some hundreds if every layer
/// differs.
pub(crate) const MOST_GROUPS: usize = 65_536;
/// Names are cut to this length, which is above the longest in use.
const KEPT_CHARACTERS: usize = 160;
/// The tensor that turns a token into a vector. With tied embeddings, it also turns a vector into scores.
pub(crate) const TOKEN_TABLE: &str = "token_embd.weight";

/// The code of the caveat on a file that is not a language model. Such a file is never recommended.
pub(crate) const NOT_A_MODEL: &str = "not-a-model";

/// What the header of one file says. The file holds a whole model, or one shard of it.
///
/// ```
/// # pollster::block_on(async {
/// let error = ridgepoint::ModelFile::read("notes.txt", b"not a model".as_slice()).await.unwrap_err();
/// assert_eq!(error.code, ridgepoint::ErrorCode::BadFile);
/// # });
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelFile {
    pub(crate) facts: ModelFacts,
    pub(crate) shard: Option<Shard>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Shard {
    /// Shards are counted from 0.
    pub index: u32,
    pub count: u32,
    /// The number of tensors in all the shards together.
    pub tensors: Option<u32>,
}

/// Looks up the metadata keys that start with the name of the model's architecture.
pub(crate) struct Keys<'a> {
    header: &'a Header,
    pub architecture: &'a str,
}

impl Keys<'_> {
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.header.get(&format!("{}.{key}", self.architecture))
    }

    pub fn number(&self, key: &str) -> Option<u32> {
        self.get(key).and_then(small)
    }
}

pub(crate) fn small(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

impl ModelFile {
    /// `size` is the file's real size, where that is known.
    pub(crate) fn of(name: &str, header: &Header, size: Option<u64>) -> Result<Self> {
        let text = |key| header.get(key).and_then(Value::as_str).unwrap_or_default();
        let keys = Keys { header, architecture: text("general.architecture") };
        let ends = header.tensors.iter().map(|tensor| tensor.offset + tensor.bytes.unwrap_or(0));
        let end = ends.max().unwrap_or(0);
        let padded = end.max(header.data_offset).next_multiple_of(header.alignment);
        let mut facts = ModelFacts {
            name: shortened(name),
            title: shortened(text("general.name")),
            architecture: shortened(keys.architecture),
            files: 1,
            file_bytes: total([size.filter(|&size| size >= end).unwrap_or(padded)]),
            layers: keys.number("block_count").unwrap_or(0),
            trained_context: keys.number("context_length").map(u64::from),
            experts: keys.number("expert_count").unwrap_or(0),
            experts_used: keys.number("expert_used_count").unwrap_or(0),
            tensors: merged(header.tensors.iter().map(group_of))?,
            ..ModelFacts::default()
        };
        cache::describe(&keys, &mut facts);

        let kind = text("general.type");
        if keys.architecture == "clip" || !(kind.is_empty() || kind.eq_ignore_ascii_case("model")) {
            facts.add_caveat(
                NOT_A_MODEL,
                "It is a companion to a model, such as a projector, an adapter or an importance matrix.",
            );
        }
        if let Some(size) = size.filter(|&size| size < end) {
            let (size, end) = (Bytes(size), Bytes(end));
            let message = format!(
                "The file holds {size} of the {end} that its header lists. The figures are for the whole file."
            );
            facts.add_caveat("partial-file", message);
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
            facts.add_caveat("unknown-type", message);
        }

        let number = |key| header.get(key).and_then(small);
        let shard = number("split.count").filter(|&count| count > 1).map(|count| Shard {
            index: number("split.no").unwrap_or(0),
            count,
            tensors: number("split.tensors.count"),
        });
        Ok(Self { facts, shard })
    }
}

fn shortened(text: &str) -> String {
    text.chars().take(KEPT_CHARACTERS).collect()
}

fn group_of(tensor: &Tensor) -> TensorGroup {
    let name = tensor.name.as_str();
    let mut group = TensorGroup {
        name: shortened(name),
        count: 1,
        role: role_of(name),
        multiplies: false,
        format: tensor
            .tensor_type()
            .map_or_else(|| format!("type {}", tensor.type_id), |kind| kind.name.into()),
        dims: tensor.dims.clone(),
        bytes: tensor.bytes.unwrap_or(0),
    };
    // These tensors have two dimensions, but are applied element by element and not as matrices.
    let elementwise = name.ends_with(".bias") || name.ends_with(".ssm_a") || name.contains("conv1d");
    group.multiplies = !matches!(group.role, Role::Embedding | Role::Norm)
        && !elementwise
        && group.rows().min(group.row_length()) > 1;
    group
}

/// Finds a tensor's role from the name that ggml gives it, such as `blk.3.ffn_down_exps.weight`.
fn role_of(name: &str) -> Role {
    let in_layer = name.strip_prefix("blk.").and_then(|rest| rest.split_once('.'));
    let mut parts = in_layer.map_or(name, |(_, rest)| rest).split('.');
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

/// Merges groups of the same role, type and shape, and keeps the order in which they first appear.
pub(crate) fn merged(groups: impl Iterator<Item = TensorGroup>) -> Result<Vec<TensorGroup>> {
    let (mut places, mut all) = (BTreeMap::new(), Vec::<TensorGroup>::new());
    for group in groups {
        let TensorGroup { role, multiplies, bytes, .. } = group;
        let key =
            (bytes, role, multiplies, group.name == TOKEN_TABLE, group.dims.clone(), group.format.clone());
        let place = *places.entry(key).or_insert(all.len());
        match all.get_mut(place) {
            Some(known) => known.count = known.count.saturating_add(group.count),
            None if place < MOST_GROUPS => all.push(group),
            None => {
                return Err(Error::bad_file(format!(
                    "The model has more than {MOST_GROUPS} different kinds of tensor, which is the limit."
                )));
            }
        }
    }
    Ok(all)
}
