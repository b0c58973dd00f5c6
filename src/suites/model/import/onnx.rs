//! Imports an ONNX graph, with its configuration.

use std::collections::BTreeMap;

use super::config::ModelConfig;
use super::onnx_weights::tensors_of;
use crate::formats::onnx::{OnnxGraph, OnnxPlace, OnnxValue};
use crate::record::model::{CacheLayers, ModelContainer, ModelFacts, ModelKind};
use crate::suites::model::cache::{MOST_LAYERS, RECURRENT_LAYERS, grouped};
use crate::suites::model::file::{ModelFile, caveat, shortened};

const IMAGE_INPUTS: [&str; 5] = ["pixel_values", "images", "image", "sample", "latent_sample"];
const SPEECH_INPUTS: [&str; 6] = ["input_features", "input_values", "audio", "waveform", "style", "scales"];

/// Returns each file that holds some of a graph's tensors, with the size that it must have.
pub(crate) fn data_files(graph: &OnnxGraph) -> BTreeMap<&str, u64> {
    let mut files = BTreeMap::new();
    for tensor in &graph.tensors {
        if let OnnxPlace::External { file, offset } = &tensor.place {
            let end = files.entry(file.as_str()).or_insert(0);
            *end = (offset + tensor.bytes).max(*end);
        }
    }
    files
}

impl ModelFile {
    /// `size` is the size of the graph's own file. The caller adds its data files.
    pub(crate) fn from_onnx(
        name: &str,
        graph: &OnnxGraph,
        size: Option<u64>,
        config: Option<&ModelConfig>,
    ) -> Self {
        let facts =
            ModelFacts { name: shortened(name), container: ModelContainer::Onnx, ..ModelFacts::default() };
        let mut file = Self { facts, tensors: tensors_of(graph), ..Self::default() };
        file.facts.add_file("The file", size, 0..graph.end);
        if graph.cut_off {
            if !file.facts.has_caveat(caveat::CUT_OFF) {
                file.facts.add_caveat(caveat::CUT_OFF, "The file is cut off. Download it again.");
            }
            file.facts.add_caveat(caveat::UNKNOWN_SIZE, "Only the tensors before the cut are counted.");
        }
        if let Some(config) = config {
            config.describe(&mut file);
        }
        if file.facts.layers == 0 {
            // Some exporters number the final norm as a layer, so only matrices are counted.
            let matrices = file.tensors.iter().filter(|tensor| tensor.group.multiplies);
            let last = matrices.filter_map(|tensor| tensor.layer).max();
            file.facts.layers = last.filter(|&last| last < MOST_LAYERS).map_or(0, |last| last + 1);
        }
        let multiplies = file.tensors.iter().any(|tensor| tensor.group.multiplies);
        file.facts.kind = kind_of(graph, config.map_or(ModelKind::Unknown, ModelConfig::kind), multiplies);
        describe_cache(&mut file, graph, config);
        file
    }
}

fn cached<'a>(graph: &'a OnnxGraph, ending: &'a str) -> impl Iterator<Item = &'a OnnxValue> {
    graph.inputs.iter().filter(move |input| input.name.starts_with("past") && input.name.ends_with(ending))
}

/// The graph's inputs and outputs decide, because one configuration serves all the graphs in a folder.
fn kind_of(graph: &OnnxGraph, configured: ModelKind, multiplies: bool) -> ModelKind {
    let takes = |names: &[&str]| graph.inputs.iter().any(|input| names.contains(&input.name.as_str()));
    let gives = |names: &[&str]| graph.outputs.iter().any(|output| names.contains(&output.name.as_str()));
    let has_cache = graph.inputs.iter().any(|input| input.name.starts_with("past"));
    match configured {
        _ if graph.cut_off => configured,
        _ if takes(&IMAGE_INPUTS) => ModelKind::Image,
        _ if takes(&SPEECH_INPUTS) => ModelKind::Speech,
        _ if takes(&["encoder_hidden_states", "encoder_attention_mask", "inputs_embeds"]) => ModelKind::Part,
        _ if cached(graph, ".encoder.key").next().is_some() => ModelKind::Part,
        ModelKind::EncoderDecoder if !gives(&["logits"]) => ModelKind::Part,
        _ if !takes(&["input_ids"]) => {
            if matches!(configured, ModelKind::Image | ModelKind::Speech) {
                configured
            } else {
                ModelKind::Unknown
            }
        }
        _ if !multiplies => ModelKind::Part,
        _ if gives(&["logits"]) && (has_cache || configured == ModelKind::Language) => ModelKind::Language,
        _ if takes(&["token_type_ids"]) || gives(&["last_hidden_state", "sentence_embedding"]) => {
            ModelKind::Embedding
        }
        ModelKind::Language => ModelKind::Embedding,
        _ => configured,
    }
}

/// A graph takes its cache as inputs, which fix its type, and which hold the whole context in every layer.
fn describe_cache(file: &mut ModelFile, graph: &OnnxGraph, config: Option<&ModelConfig>) {
    let facts = &mut file.facts;
    let past = || graph.inputs.iter().filter(|input| input.name.starts_with("past"));
    if !facts.reads_tokens() || graph.cut_off {
        return;
    }
    if past().next().is_none() {
        facts.cache = Some(Vec::new());
        if facts.kind == ModelKind::Language {
            let message =
                "Its graph takes no KV cache, so an engine runs the whole text again for each token.";
            facts.add_caveat(caveat::NO_CACHE, message);
        }
        return;
    }
    facts.kv_type =
        cached(graph, "key").chain(past()).next().and_then(|input| Some(input.element?.name.to_owned()));
    if past().count() > 2 * cached(graph, "key").count() && cached(graph, "key").next().is_some() {
        facts.add_caveat(caveat::APPROXIMATE_CACHE, RECURRENT_LAYERS);
    }

    let in_nodes = || graph.nodes.iter().find_map(|node| node.int("num_heads")?.try_into().ok());
    let heads = config.and_then(ModelConfig::heads).or_else(in_nodes);
    let layer = |(keys, values): (&OnnxValue, &OnnxValue)| {
        // Each is `[batch, heads, tokens, length]`.
        let side = |input: &OnnxValue, index: usize| {
            u32::try_from((*input.shape.get(index)?)?).ok().filter(|&side| side > 0)
        };
        let (kv_heads, key_length, value_length) = (side(keys, 1)?, side(keys, 3)?, side(values, 3)?);
        let heads = heads.unwrap_or(kv_heads);
        Some(CacheLayers { count: 1, heads, kv_heads, key_length, value_length, window: None, shared: false })
    };
    let layers: Option<Vec<_>> = cached(graph, "key").zip(cached(graph, "value")).map(layer).collect();
    facts.cache = layers.filter(|layers| !layers.is_empty()).map(grouped);

    if let Some(config) = config.filter(|_| facts.cache.is_none() && facts.kind == ModelKind::Language) {
        let mut configured = ModelFile {
            facts: ModelFacts { layers: facts.layers, ..ModelFacts::default() },
            ..ModelFile::default()
        };
        config.describe_cache(&mut configured);
        let whole = |layers: CacheLayers| CacheLayers { window: None, ..layers };
        facts.cache = configured.facts.cache.map(|all| grouped(all.into_iter().map(whole).collect()));
    }
}
