//! Reads an ONNX model's graph, and passes over its weights.
//!
//! An ONNX file is one protocol buffer with the weights inside it. prost decodes its keys and its small
//! messages, and `reader.rs` chooses which fields to fetch at all.

#[cfg(test)]
pub(crate) mod builder;
mod element_type;
mod messages;
mod reader;
#[cfg(test)]
mod tests;

pub(crate) use element_type::ElementType;

/// The nodes and stored tensors of a model, with those of all its subgraphs.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct OnnxGraph {
    /// The initializers, and the `Constant` nodes that are large enough to be weights.
    pub tensors: Vec<OnnxTensor>,
    pub nodes: Vec<OnnxNode>,
    /// The inputs of the main graph.
    pub inputs: Vec<OnnxValue>,
    pub outputs: Vec<OnnxValue>,
    /// Where the main graph ends in the file.
    pub end: u64,
    /// True if the file ends before the graph does. The lists then hold only what came before the cut.
    pub cut_off: bool,
}

/// A stored tensor. Its size, and the offset of its end, are below 2^53.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OnnxTensor {
    pub name: String,
    pub element: &'static ElementType,
    /// The row length is the last dimension.
    pub shape: Vec<u64>,
    /// The size of its elements in memory.
    pub bytes: u64,
    pub place: OnnxPlace,
}

/// Where a tensor's elements are.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum OnnxPlace {
    /// They are little-endian, from this offset in the model's own file.
    Inline { offset: u64 },
    /// They are little-endian, in another file. Its path leads from the model's folder, and stays within it.
    External { file: String, offset: u64 },
    /// They are a list of varints or of strings in the model's own file, or there are none.
    Listed,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct OnnxNode {
    pub name: String,
    pub op_type: String,
    /// An optional input that is left out has an empty name.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// The attributes that hold one integer.
    pub integers: Vec<(String, i64)>,
}

impl OnnxNode {
    /// Returns an attribute that is an integer, and not a negative one.
    pub fn int(&self, name: &str) -> Option<u64> {
        self.integers.iter().find(|(known, _)| known == name)?.1.try_into().ok()
    }
}

/// An input or an output of a graph.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OnnxValue {
    pub name: String,
    pub element: Option<&'static ElementType>,
    /// A dimension that is set only when the model runs is `None`.
    pub shape: Vec<Option<u64>>,
}
