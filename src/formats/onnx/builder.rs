//! Writes ONNX models for tests.

use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};

use super::element_type::TYPES;
use super::messages::{
    AttributeProto, DimensionProto, EntryProto, NodeProto, ShapeProto, TensorProto, TensorTypeProto,
    TypeProto, ValueInfoProto, tag,
};

/// Every stored element is made of this byte.
pub(crate) const FILL: u8 = 0x3c;
const RAW_DATA: u32 = 9;

/// A graph, built a field at a time.
#[derive(Clone, Debug, Default)]
pub(crate) struct GraphBuilder(Vec<u8>);

fn delimited(tag: u32, body: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_key(tag, WireType::LengthDelimited, &mut bytes);
    encode_varint(body.len() as u64, &mut bytes);
    [&bytes, body].concat()
}

/// Returns a tensor with no data, and the size that its data has.
fn described(name: &str, element: &str, shape: &[u64]) -> (TensorProto, u64) {
    let element = TYPES.iter().find(|known| known.name == element).unwrap();
    let dims = shape.iter().map(|&length| length as i64).collect();
    let bits = shape.iter().fold(element.bits.into(), |bits: u64, &length| bits.saturating_mul(length));
    (
        TensorProto { dims, data_type: element.id, name: name.into(), ..TensorProto::default() },
        bits.div_ceil(8),
    )
}

fn inline(name: &str, element: &str, shape: &[u64]) -> Vec<u8> {
    let (tensor, bytes) = described(name, element, shape);
    [tensor.encode_to_vec(), delimited(RAW_DATA, &vec![FILL; bytes as usize])].concat()
}

impl GraphBuilder {
    fn with(mut self, tag: u32, body: &[u8]) -> Self {
        self.0.extend(delimited(tag, body));
        self
    }

    pub fn tensor(self, name: &str, element: &str, shape: &[u64]) -> Self {
        self.with(tag::GRAPH_INITIALIZER, &inline(name, element, shape))
    }

    pub fn external(self, name: &str, element: &str, shape: &[u64], file: &str, offset: u64) -> Self {
        let (tensor, bytes) = described(name, element, shape);
        let entries =
            [("location", file.into()), ("offset", offset.to_string()), ("length", bytes.to_string())];
        let external_data = entries.map(|(key, value)| EntryProto { key: key.into(), value }).into();
        let tensor = TensorProto { external_data, data_location: 1, ..tensor };
        self.with(tag::GRAPH_INITIALIZER, &tensor.encode_to_vec())
    }

    fn node_with(self, op_type: &str, inputs: &[&str], output: &str, attributes: &[Vec<u8>]) -> Self {
        let input = inputs.iter().map(|&name| name.into()).collect();
        let node =
            NodeProto { input, output: vec![output.into()], name: output.into(), op_type: op_type.into() };
        let attributes = attributes.iter().flat_map(|body| delimited(tag::NODE_ATTRIBUTE, body));
        self.with(tag::GRAPH_NODE, &node.encode_to_vec().into_iter().chain(attributes).collect::<Vec<_>>())
    }

    /// Adds a node, which is named after its one output.
    pub fn node(self, op_type: &str, inputs: &[&str], output: &str, integers: &[(&str, i64)]) -> Self {
        let encode = |&(name, value): &(&str, i64)| {
            AttributeProto { name: name.into(), i: Some(value) }.encode_to_vec()
        };
        self.node_with(op_type, inputs, output, &integers.iter().map(encode).collect::<Vec<_>>())
    }

    pub fn constant(self, output: &str, element: &str, shape: &[u64]) -> Self {
        self.node_with(
            "Constant",
            &[],
            output,
            &[delimited(tag::ATTRIBUTE_TENSOR, &inline("", element, shape))],
        )
    }

    /// Adds an `If` node with these branches.
    pub fn branches(self, branches: &[&Self]) -> Self {
        let attributes: Vec<_> =
            branches.iter().map(|graph| delimited(tag::ATTRIBUTE_GRAPH, &graph.0)).collect();
        self.node_with("If", &["condition"], "chosen", &attributes)
    }

    /// A length of 0 stands for one that is set when the model runs.
    fn value(self, tag: u32, name: &str, element: &str, shape: &[i64]) -> Self {
        let dim = shape.iter().map(|&length| DimensionProto { dim_value: (length > 0).then_some(length) });
        let shape = Some(ShapeProto { dim: dim.collect() });
        let tensor_type = Some(TensorTypeProto { elem_type: described("", element, &[]).0.data_type, shape });
        self.with(
            tag,
            &ValueInfoProto { name: name.into(), r#type: Some(TypeProto { tensor_type }) }.encode_to_vec(),
        )
    }

    pub fn input(self, name: &str, element: &str, shape: &[i64]) -> Self {
        self.value(tag::GRAPH_INPUT, name, element, shape)
    }

    pub fn output(self, name: &str, element: &str, shape: &[i64]) -> Self {
        self.value(tag::GRAPH_OUTPUT, name, element, shape)
    }

    /// The whole file, in version 8 of the format.
    pub fn bytes(&self) -> Vec<u8> {
        [vec![8, 8], delimited(tag::MODEL_GRAPH, &self.0)].concat()
    }
}
