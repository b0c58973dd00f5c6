//! Finds what each of an ONNX graph's tensors is, from the nodes that use it.

use std::collections::{HashMap, HashSet};

use super::names::TorchName;
use crate::formats::onnx::{OnnxGraph, OnnxNode, OnnxTensor};
use crate::record::model::{Role, product, total};
use crate::suites::model::file::ModelTensor;

/// These hand a tensor on in another type or shape, so the node that uses their result decides what it is.
const CONVERSIONS: [&str; 5] = ["DequantizeLinear", "Cast", "Transpose", "Identity", "Reshape"];
/// Real graphs convert a weight two or three times, for a few nodes. These bounds also end a cycle.
const MOST_CONVERSIONS: usize = 4;
const MOST_USES: usize = 16;

/// A node, and the place among its inputs at which a tensor reaches it.
#[derive(Clone, Copy)]
struct TensorUse<'a> {
    node: &'a OnnxNode,
    input: usize,
    transposed: bool,
}

/// What a node does with a tensor.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// It is a matrix whose first dimension is the input's length.
    InputsFirst,
    /// It is a matrix or a convolution whose first dimension is the output's length.
    OutputsFirst,
    /// It holds the codes of a matrix that is quantized in blocks.
    Blocks,
    Lookup,
    BlockLookup,
    /// It holds the matrices of all of a layer's experts.
    Experts,
}

impl TensorUse<'_> {
    fn purpose(self) -> Option<Purpose> {
        let plain = |outputs_first: bool| {
            if outputs_first == self.transposed { Purpose::InputsFirst } else { Purpose::OutputsFirst }
        };
        Some(match (self.node.op_type.as_str(), self.input) {
            ("MatMul" | "MatMulInteger" | "MatMulIntegerToFloat" | "DynamicQuantizeMatMul", 1)
            | ("Attention" | "QAttention", 1)
            | ("QLinearMatMul", 3) => plain(false),
            ("Gemm" | "FusedMatMul", 1) => plain(self.node.int("transB") == Some(1)),
            ("MatMul", 0) | ("Conv" | "ConvInteger" | "ConvTranspose", 1) | ("QLinearConv", 3) => plain(true),
            ("LSTM" | "GRU" | "DynamicQuantizeLSTM", 1 | 2) => plain(true),
            ("MatMulNBits" | "MatMulBnb4", 1) => Purpose::Blocks,
            ("GatherBlockQuantized", 0) => Purpose::BlockLookup,
            // Attention and rotation nodes look up one row of their tables of sines and cosines.
            ("Gather", 0) | ("EmbedLayerNormalization", 2..=4) => Purpose::Lookup,
            ("RotaryEmbedding", 2 | 3) | ("GroupQueryAttention", 7 | 8) => Purpose::Lookup,
            ("MoE", 2 | 4 | 6) | ("QMoE", 2 | 5 | 8) => Purpose::Experts,
            _ => return None,
        })
    }

    /// The names of the scales and the zero points that go with a tensor of codes.
    fn block_parts(&self) -> [Option<&str>; 2] {
        [2, 3].map(|input| self.node.inputs.get(input).map(String::as_str).filter(|name| !name.is_empty()))
    }
}

/// Returns the graph's tensors. The scales and zero points of a matrix in blocks become part of that matrix.
pub(super) fn tensors_of(graph: &OnnxGraph) -> Vec<ModelTensor> {
    let mut users: HashMap<&str, Vec<(&OnnxNode, usize)>> = HashMap::new();
    for node in &graph.nodes {
        node.inputs
            .iter()
            .enumerate()
            .for_each(|(input, name)| users.entry(name).or_default().push((node, input)));
    }
    let uses: Vec<_> = graph.tensors.iter().map(|tensor| uses_of(&tensor.name, &users)).collect();
    let places: HashMap<&str, usize> =
        graph.tensors.iter().map(|tensor| tensor.name.as_str()).zip(0..).collect();
    let mut tensors: Vec<_> =
        graph.tensors.iter().zip(&uses).map(|(tensor, uses)| tensor_of(tensor, uses)).collect();

    let in_blocks =
        |each: &&TensorUse| matches!(each.purpose(), Some(Purpose::Blocks | Purpose::BlockLookup));
    let mut joined = HashSet::new();
    for (tensor, own_uses) in tensors.iter_mut().zip(&uses) {
        let parts = own_uses.iter().find(in_blocks).into_iter().flat_map(TensorUse::block_parts).flatten();
        for &part in parts.filter_map(|name| places.get(name)) {
            if !uses[part].iter().any(|each| in_blocks(&each)) && joined.insert(part) {
                tensor.group.bytes = total([tensor.group.bytes, graph.tensors[part].bytes]);
                tensor.group.parts += 1;
            }
        }
    }
    tensors
        .into_iter()
        .enumerate()
        .filter(|(place, _)| !joined.contains(place))
        .map(|(_, tensor)| tensor)
        .collect()
}

/// Follows a tensor through its conversions to the nodes that use it.
fn uses_of<'a>(name: &'a str, users: &HashMap<&str, Vec<(&'a OnnxNode, usize)>>) -> Vec<TensorUse<'a>> {
    let (mut uses, mut forms) = (Vec::new(), vec![(name, false)]);
    for _ in 0..=MOST_CONVERSIONS {
        let reached = std::mem::take(&mut forms).into_iter().flat_map(|(name, transposed)| {
            users.get(name).into_iter().flatten().map(move |&(node, input)| TensorUse {
                node,
                input,
                transposed,
            })
        });
        for each in reached.take(MOST_USES) {
            match each.node.outputs.first() {
                Some(output) if each.input == 0 && CONVERSIONS.contains(&each.node.op_type.as_str()) => {
                    forms.push((output, each.transposed != (each.node.op_type == "Transpose")));
                }
                _ => uses.push(each),
            }
        }
    }
    uses
}

fn tensor_of(tensor: &OnnxTensor, uses: &[TensorUse]) -> ModelTensor {
    let purposes = || uses.iter().filter_map(|each| Some((each.purpose()?, each)));
    let is_lookup = |purpose| matches!(purpose, Purpose::Lookup | Purpose::BlockLookup);
    let looked_up = purposes().any(|(purpose, _)| is_lookup(purpose));
    let multiplied = purposes().find(|&(purpose, _)| !is_lookup(purpose));
    let chief = multiplied.or(purposes().next());

    let rows_last = || tensor.shape.iter().rev().copied().collect::<Vec<_>>();
    let element = tensor.element.name.to_owned();
    let (format, dims) = match (chief, &tensor.shape[..]) {
        (Some((Purpose::Blocks, each)), _) => match (each.node.int("K"), each.node.int("N")) {
            (Some(inputs), Some(outputs)) => (block_format(each), vec![inputs, outputs]),
            _ => (format!("packed {element}"), rows_last()),
        },
        (Some((Purpose::BlockLookup, each)), &[rows, stored]) => {
            let bits = each.node.int("bits").unwrap_or(4).clamp(1, 8);
            (block_format(each), vec![product(&[stored, tensor.element.bits.into()]) / bits, rows])
        }
        (Some((Purpose::Experts, each)), _) if each.node.op_type == "QMoE" => {
            (format!("packed {element}"), rows_last())
        }
        (Some((Purpose::InputsFirst, _)), &[inputs, outputs]) => (element, vec![inputs, outputs]),
        (Some((Purpose::OutputsFirst, _)), [outputs, inputs @ ..]) => {
            (element, vec![product(inputs), *outputs])
        }
        _ => (element, rows_last()),
    };

    // Exporters give many weights a name such as `onnx::MatMul_1234`, and keep the real one for the node.
    let node = chief.map(|(_, each)| each).or(uses.first()).map(|each| TorchName::of(&each.node.name));
    let own = TorchName::of(&tensor.name);
    let named = [own.role(), node.as_ref().map_or(Role::Other, TorchName::role)];
    let role = match chief {
        _ if looked_up => Role::Embedding,
        Some((Purpose::Experts, _)) => Role::Experts,
        Some((_, each)) if each.node.outputs.iter().any(|name| name == "logits") => Role::Output,
        // A copy of the token table that is only multiplied is the output matrix.
        Some(_) if own.is_token_table() => Role::Output,
        _ => named
            .into_iter()
            .find(|role| !matches!(role, Role::Other | Role::Embedding))
            .unwrap_or(Role::Other),
    };
    let mut made = ModelTensor::new(&tensor.name, role, format, dims, tensor.bytes);
    made.group.multiplies = multiplied.is_some() && made.group.is_matrix();
    // Every layer looks up the same tables.
    let layer = own.layer().or(node.and_then(|name| name.layer())).filter(|_| !looked_up);
    ModelTensor { layer, ..made }
}

/// Names a format of blocks. The usual one has 4 bits and blocks of 32, and any other has both in its name.
fn block_format(each: &TensorUse) -> String {
    let node = each.node;
    if node.op_type == "MatMulBnb4" {
        return if node.int("quant_type") == Some(1) { "NF4" } else { "FP4" }.to_owned();
    }
    let shape = match (node.int("bits").unwrap_or(4), node.int("block_size").unwrap_or(128)) {
        (4, 32) => String::new(),
        (bits, block) => format!("_{bits}x{block}"),
    };
    format!("MatMulNBits{shape}{}", if each.block_parts()[1].is_some() { "_ZP" } else { "" })
}
