//! Reduces a whole model's tensors to the groups that a record keeps.

use std::collections::BTreeMap;

use super::cache::MOST_LAYERS;
use super::file::{ModelFile, ModelTensor};
use crate::base::error::{Error, Result};
use crate::base::units::Bytes;
use crate::record::model::{ModelFacts, ModelKind, Role, TensorGroup, total};

/// The limit on distinct kinds of tensor. Real models have a few dozen, or some hundreds if every layer
/// differs.
const MOST_GROUPS: usize = 65_536;

/// `file` must hold the tensors of all the model's shards, because only one of them says how they are used.
pub(super) fn facts_of(file: ModelFile) -> Result<ModelFacts> {
    let ModelFile { mut facts, mut tensors, loops, spare_layers, .. } = file;
    for ModelTensor { group, layer, .. } in &mut tensors {
        group.passes = match *layer {
            // Nothing is idle in a model that is not about text: a vision tower is then the model itself.
            _ if !facts.reads_tokens() => 1,
            Some(layer) if spare_layers && layer >= facts.layers => 0,
            Some(_) => group.passes.saturating_mul(loops.unwrap_or(1)),
            None => group.passes,
        };
    }
    if facts.kind == ModelKind::Language {
        tie_embeddings(&mut tensors);
    }
    facts.layer_bytes = layer_bytes(&tensors, facts.layers);
    let idle = total(
        tensors.iter().filter(|tensor| tensor.group.passes == 0).map(|tensor| tensor.group.total_bytes()),
    );
    if idle > 0 {
        let message = format!(
            "{} of its weights are for images, sound or predicting further tokens. They count as memory, but a text token does not read them.",
            Bytes(idle)
        );
        facts.add_caveat("idle-tensors", message);
    }
    Ok(ModelFacts { tensors: merged(tensors)?, ..facts })
}

/// If a model has no output matrix, marks its token table as doing that product too.
fn tie_embeddings(tensors: &mut [ModelTensor]) {
    if !tensors
        .iter()
        .any(|ModelTensor { group, .. }| group.role == Role::Output && group.multiplies && group.passes > 0)
    {
        tensors
            .iter_mut()
            .filter(|tensor| tensor.token_table)
            .for_each(|table| table.group.multiplies = true);
    }
}

/// Returns nothing unless every layer has tensors that are known to be its own.
fn layer_bytes(tensors: &[ModelTensor], layers: u32) -> Vec<u64> {
    let mut sizes = vec![0; if layers <= MOST_LAYERS { layers as usize } else { 0 }];
    for tensor in tensors.iter().filter(|tensor| tensor.group.passes > 0) {
        if let Some(size) = tensor.layer.and_then(|layer| sizes.get_mut(layer as usize)) {
            *size = total([*size, tensor.group.total_bytes()]);
        }
    }
    if sizes.contains(&0) { Vec::new() } else { sizes }
}

/// Merges the tensors of each layer that are alike. A mixture of experts can have 100,000 tensors, and a file's facts
/// pass through JavaScript before its shards are joined.
pub(super) fn merged_in_layers(tensors: impl IntoIterator<Item = ModelTensor>) -> Vec<ModelTensor> {
    let (mut places, mut all) = (BTreeMap::new(), Vec::<ModelTensor>::new());
    for tensor in tensors {
        let TensorGroup { role, multiplies, bytes, parts, passes, count, ref dims, ref format, .. } =
            tensor.group;
        let usage = (tensor.layer, tensor.token_table, role, multiplies, passes);
        let place = *places.entry((usage, bytes, parts, dims.clone(), format.clone())).or_insert(all.len());
        match all.get_mut(place) {
            Some(known) => known.group.count = known.group.count.saturating_add(count),
            None => all.push(tensor),
        }
    }
    all
}

/// Merges tensors of the same role, type and shape, and keeps the order in which they first appear.
fn merged(tensors: Vec<ModelTensor>) -> Result<Vec<TensorGroup>> {
    let all = merged_in_layers(tensors.into_iter().map(|tensor| ModelTensor {
        layer: None,
        token_table: false,
        ..tensor
    }));
    if all.len() > MOST_GROUPS {
        return Err(Error::bad_file(format!(
            "The model has more than {MOST_GROUPS} different kinds of tensor, which is the limit."
        )));
    }
    Ok(all.into_iter().map(|tensor| tensor.group).collect())
}
