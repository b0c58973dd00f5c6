//! Walks a model's messages one field at a time, and fetches only the fields that describe something.

use std::ops::Range;

use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint};

use super::messages::{AttributeProto, NodeProto, TensorProto, ValueInfoProto, tag};
use super::{ElementType, OnnxGraph, OnnxNode, OnnxPlace, OnnxTensor, OnnxValue};
use crate::base::error::{Error, Result};
use crate::base::units::{EXACT_INTEGER, KIB, MIB};
use crate::formats::byte_source::{ByteSource, is_within_folder};
use crate::formats::gguf::quoted;
use crate::formats::signature;
use crate::formats::window::FileWindow;

/// A key takes at most 5 bytes, and the varint after it at most 10.
const FIELD_HEAD_BYTES: u64 = 15;
/// The largest real graphs have some 50,000 nodes of about 20 fields each.
const MOST_FIELDS: u64 = 4_000_000;
/// A field that is decoded holds a name or a shape.
const MOST_FIELD_BYTES: u64 = 64 * KIB;
/// The limit on all the fields that are decoded. Real graphs need a few megabytes.
const MOST_KEPT_BYTES: u64 = 64 * MIB;
/// Real models nest a few `If` and `Loop` nodes.
const MOST_GRAPH_DEPTH: u32 = 32;
/// No engine takes a tensor with more.
const MOST_DIMENSIONS: usize = 16;
/// Smaller constants are the shapes and indexes that exporters write by the thousand.
const LEAST_CONSTANT_ELEMENTS: u64 = 1024;

impl OnnxGraph {
    /// Reads the graph of a whole file.
    pub async fn read(file: &(impl ByteSource + ?Sized)) -> Result<Self> {
        let graph = Self::read_up_to_cut(&mut FileWindow::new(file)).await?;
        if graph.cut_off { Err(cut_off()) } else { Ok(graph) }
    }

    /// Also reads a file that is cut off, if at least one tensor comes before the cut.
    pub async fn read_up_to_cut<F: ByteSource + ?Sized>(window: &mut FileWindow<'_, F>) -> Result<Self> {
        let mut reader = GraphReader { window, graph: Self::default(), fields: 0, kept_bytes: 0 };
        match reader.model().await {
            Ok(()) => Ok(reader.graph),
            Err(_) if reader.graph.cut_off && !reader.graph.tensors.is_empty() => Ok(reader.graph),
            Err(error) => Err(error),
        }
    }
}

/// A field's place in the file. Its key is at `start`, and its value is `body`.
struct WireField {
    tag: u32,
    start: u64,
    body: Range<u64>,
    /// Whether the value has a length before it, as messages and runs of bytes have.
    delimited: bool,
}

struct GraphReader<'a, 'file, F: ?Sized> {
    window: &'a mut FileWindow<'file, F>,
    graph: OnnxGraph,
    fields: u64,
    kept_bytes: u64,
}

impl<F: ByteSource + ?Sized> GraphReader<'_, '_, F> {
    async fn model(&mut self) -> Result<()> {
        let mut rest = 0..EXACT_INTEGER;
        while let Some(field) = self.next_field(&mut rest).await? {
            if field.tag == tag::MODEL_GRAPH && field.delimited {
                self.graph.end = field.body.end;
                self.graph(field.body, 0).await?;
                // The last field may have been passed over, and so may be where the file ends.
                if self.window.file_bytes().is_some_and(|size| size < self.graph.end) {
                    return Err(self.reached_the_end());
                }
                return Ok(());
            }
        }
        Err(damaged("it holds no graph"))
    }

    async fn graph(&mut self, mut rest: Range<u64>, depth: u32) -> Result<()> {
        within(depth.into(), MOST_GRAPH_DEPTH.into(), "graphs inside one another")?;
        while let Some(field) = self.next_field(&mut rest).await? {
            match field.tag {
                _ if !field.delimited => {}
                tag::GRAPH_NODE => self.node(field.body, depth).await?,
                tag::GRAPH_INITIALIZER => {
                    let tensor = self.tensor(field.body).await?;
                    self.graph.tensors.push(tensor);
                }
                tag::GRAPH_INPUT | tag::GRAPH_OUTPUT if depth == 0 => {
                    let mut value = ValueInfoProto::default();
                    self.merge(&mut value, field.body).await?;
                    let OnnxGraph { inputs, outputs, .. } = &mut self.graph;
                    if field.tag == tag::GRAPH_INPUT { inputs } else { outputs }.push(value_of(value));
                }
                _ => {}
            }
        }
        Ok(())
    }

    async fn node(&mut self, mut rest: Range<u64>, depth: u32) -> Result<()> {
        let (mut node, mut integers, mut constant) = (NodeProto::default(), Vec::new(), None);
        while let Some(field) = self.next_field(&mut rest).await? {
            if NodeProto::TAGS.contains(&field.tag) {
                self.merge(&mut node, field.start..field.body.end).await?;
            } else if field.tag == tag::NODE_ATTRIBUTE && field.delimited {
                let (attribute, tensor) = self.attribute(field.body, depth).await?;
                integers.extend(attribute.i.map(|value| (attribute.name, value)));
                constant = tensor.or(constant);
            }
        }
        let NodeProto { input: inputs, output: outputs, name, op_type } = node;
        if let (Some(tensor), "Constant", [output]) = (constant, op_type.as_str(), &outputs[..])
            && elements(&tensor.shape) >= LEAST_CONSTANT_ELEMENTS
        {
            self.graph.tensors.push(OnnxTensor { name: output.clone(), ..tensor });
        }
        self.graph.nodes.push(OnnxNode { name, op_type, inputs, outputs, integers });
        Ok(())
    }

    /// Returns an attribute, and the tensor that it holds. A graph that it holds is added to the model's.
    async fn attribute(
        &mut self,
        mut rest: Range<u64>,
        depth: u32,
    ) -> Result<(AttributeProto, Option<OnnxTensor>)> {
        let (mut attribute, mut tensor) = (AttributeProto::default(), None);
        while let Some(field) = self.next_field(&mut rest).await? {
            match field.tag {
                tag::ATTRIBUTE_TENSOR if field.delimited => tensor = Some(self.tensor(field.body).await?),
                tag::ATTRIBUTE_GRAPH if field.delimited => {
                    Box::pin(self.graph(field.body, depth + 1)).await?
                }
                tag if AttributeProto::TAGS.contains(&tag) => {
                    self.merge(&mut attribute, field.start..field.body.end).await?;
                }
                _ => {}
            }
        }
        Ok((attribute, tensor))
    }

    async fn tensor(&mut self, mut rest: Range<u64>) -> Result<OnnxTensor> {
        let (mut tensor, mut data) = (TensorProto::default(), None);
        while let Some(field) = self.next_field(&mut rest).await? {
            if TensorProto::TAGS.contains(&field.tag) {
                self.merge(&mut tensor, field.start..field.body.end).await?;
                within(tensor.dims.len() as u64, MOST_DIMENSIONS as u64, "dimensions in a tensor")?;
            } else if tag::TENSOR_PLAIN_DATA.contains(&field.tag) && field.delimited {
                data = Some(field.body);
            }
        }
        tensor_of(tensor, data)
    }

    /// Takes the first field from what is left of a message, without fetching its value.
    async fn next_field(&mut self, rest: &mut Range<u64>) -> Result<Option<WireField>> {
        if rest.is_empty() {
            return Ok(None);
        }
        self.fields = within(self.fields + 1, MOST_FIELDS, "fields")?;
        let (start, wanted) = (rest.start, FIELD_HEAD_BYTES.min(rest.end - rest.start));
        let head = self.window.range(start, wanted).await?;
        let (read, zeros) =
            (head.len() as u64, head.first() == Some(&0) && head.iter().all(|&byte| byte == 0));
        let (tag, head_bytes, length, delimited) = match field_head(head) {
            Some(head) => head,
            None if read < wanted => return Err(self.reached_the_end()),
            None if zeros => return Err(signature::incomplete("ONNX")),
            None => return Err(damaged(&format!("the field at byte {start} cannot be decoded"))),
        };
        let body = start + head_bytes..(start + head_bytes).saturating_add(length);
        if body.end > rest.end {
            return Err(damaged(&format!(
                "the field at byte {start} is longer than the message that holds it"
            )));
        }
        rest.start = body.end;
        Ok(Some(WireField { tag, start, body, delimited }))
    }

    /// Decodes whole fields into a message.
    async fn merge(&mut self, message: &mut impl Message, fields: Range<u64>) -> Result<()> {
        let length = within(fields.end - fields.start, MOST_FIELD_BYTES, "bytes in a name or a shape")?;
        self.kept_bytes = within(self.kept_bytes + length, MOST_KEPT_BYTES, "bytes of names and shapes")?;
        let bytes = self.window.range(fields.start, length).await?;
        if (bytes.len() as u64) < length {
            return Err(self.reached_the_end());
        }
        let fault = |_| damaged(&format!("the field at byte {} cannot be decoded", fields.start));
        message.merge(bytes).map_err(fault)
    }

    fn reached_the_end(&mut self) -> Error {
        self.graph.cut_off = true;
        cut_off()
    }
}

/// Returns a field's number, the bytes before its value, the length of its value and whether that length was
/// written out.
fn field_head(head: &[u8]) -> Option<(u32, u64, u64, bool)> {
    let mut rest = head;
    let (tag, wire_type) = decode_key(&mut rest).ok()?;
    let length = match wire_type {
        WireType::LengthDelimited => decode_varint(&mut rest).ok()?,
        WireType::Varint => decode_varint(&mut rest).ok().map(|_| 0)?,
        WireType::ThirtyTwoBit => 4,
        WireType::SixtyFourBit => 8,
        WireType::StartGroup | WireType::EndGroup => return None,
    };
    Some((tag, (head.len() - rest.len()) as u64, length, wire_type == WireType::LengthDelimited))
}

fn elements(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |product, &length| product.saturating_mul(length))
}

fn tensor_of(tensor: TensorProto, data: Option<Range<u64>>) -> Result<OnnxTensor> {
    let refuse = |fault: &str| damaged(&format!("tensor {} {fault}", quoted(&tensor.name)));
    let element = ElementType::with_id(tensor.data_type)
        .ok_or_else(|| refuse(&format!("has the unknown type {}", tensor.data_type)))?;
    let shape = tensor.dims.iter().map(|&length| u64::try_from(length)).collect::<Result<Vec<_>, _>>();
    let shape = shape.map_err(|_| refuse("has a negative dimension"))?;
    let bytes = elements(&shape).saturating_mul(element.bits.into()).div_ceil(8);

    let entry =
        |key| tensor.external_data.iter().find(|each| each.key == key).map(|each| each.value.as_str());
    let number =
        |key| entry(key).map(str::parse::<u64>).transpose().map_err(|_| refuse(&format!("has a bad {key}")));
    let (place, offset, stored_bytes) = match data {
        _ if tensor.data_location == 1 => {
            let file = entry("location").filter(|path| is_within_folder(path));
            let file = file.ok_or_else(|| refuse("is not in a file within the model's folder"))?.to_owned();
            let offset = number("offset")?.unwrap_or(0);
            (OnnxPlace::External { file, offset }, offset, number("length")?)
        }
        Some(data) => (OnnxPlace::Inline { offset: data.start }, data.start, Some(data.end - data.start)),
        None => (OnnxPlace::Listed, 0, None),
    };
    // A dimension of zero counts as one here, because it would hide an overflow among the others.
    let span = shape.iter().fold(1u64, |span, &length| span.saturating_mul(length.max(1)));
    if span.max(offset.saturating_add(bytes)) > EXACT_INTEGER {
        return Err(refuse("has a size or an offset so large that it overflows"));
    }
    if let Some(stored) = stored_bytes.filter(|&stored| stored != bytes) {
        return Err(refuse(&format!("holds {stored} bytes, and its shape needs {bytes}")));
    }
    Ok(OnnxTensor { name: tensor.name, element, shape, bytes, place })
}

fn value_of(value: ValueInfoProto) -> OnnxValue {
    let tensor = value.r#type.and_then(|kind| kind.tensor_type).unwrap_or_default();
    let lengths =
        tensor.shape.unwrap_or_default().dim.into_iter().map(|each| each.dim_value?.try_into().ok());
    OnnxValue { name: value.name, element: ElementType::with_id(tensor.elem_type), shape: lengths.collect() }
}

fn within(count: u64, limit: u64, things: &str) -> Result<u64> {
    if count <= limit {
        return Ok(count);
    }
    Err(Error::bad_file(format!("The ONNX file has more than {limit} {things}, which is the limit.")))
}

fn damaged(fault: &str) -> Error {
    Error::bad_file(format!("The ONNX file is damaged: {fault}. Download it again."))
}

fn cut_off() -> Error {
    Error::bad_file("The ONNX file is cut off: it ends within its graph. Download it again.")
}
