//! Writes GGUF headers for tests.

use super::tensor_type::TYPES;
use super::{Header, HeaderReader, Value};

/// This is GGUF's default alignment, and `tensor` aligns each tensor to it.
const ALIGNMENT: u64 = 32;
const TEXT_TYPE: u32 = 8;
const ARRAY_TYPE: u32 = 9;

/// A version 3 header, built an entry at a time.
#[derive(Clone, Debug, Default)]
pub(crate) struct HeaderBuilder {
    entries: Vec<u8>,
    entry_count: u64,
    tensors: Vec<u8>,
    tensor_count: u64,
    data_bytes: u64,
}

impl HeaderBuilder {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an entry of any type id, with `bytes` as its value.
    pub fn raw(mut self, key: &str, type_id: u32, bytes: &[u8]) -> Self {
        self.entries.extend([&text(key)[..], &type_id.to_le_bytes(), bytes].concat());
        self.entry_count += 1;
        self
    }

    /// Adds a scalar, text, or an array of them. Numbers are written with 32 bits, as real files have them.
    pub fn value(self, key: &str, value: &Value) -> Self {
        let (type_id, bytes) = encode(value);
        self.raw(key, type_id, &bytes)
    }

    pub fn number(self, key: &str, value: u32) -> Self {
        self.value(key, &Value::Unsigned(value.into()))
    }

    pub fn numbers(self, key: &str, values: &[u32]) -> Self {
        self.value(key, &Value::Array(values.iter().map(|&value| Value::Unsigned(value.into())).collect()))
    }

    pub fn text(self, key: &str, value: &str) -> Self {
        self.raw(key, TEXT_TYPE, &text(value))
    }

    /// Adds an array of `count` short texts, like a tokenizer's.
    pub fn tokens(self, key: &str, count: usize) -> Self {
        let head = [&TEXT_TYPE.to_le_bytes()[..], &(count as u64).to_le_bytes()].concat();
        self.raw(key, ARRAY_TYPE, &[head, text("token").repeat(count)].concat())
    }

    /// Adds a tensor of a named type after the last one. `dims` has the row length first.
    pub fn tensor(self, name: &str, dims: &[u64], type_name: &str) -> Self {
        let kind = TYPES.iter().find(|kind| kind.name == type_name).unwrap();
        let blocks = dims.iter().product::<u64>() / u64::from(kind.block_weights);
        self.tensor_of_id(name, dims, kind.id, blocks * u64::from(kind.block_bytes))
    }

    /// Adds a tensor of any type id after the last one.
    pub fn tensor_of_id(mut self, name: &str, dims: &[u64], type_id: u32, bytes: u64) -> Self {
        let offset = self.data_bytes;
        self.data_bytes += bytes.next_multiple_of(ALIGNMENT);
        self.tensor_at(name, dims, type_id, offset)
    }

    /// Adds a tensor at any offset from the start of the data, and sets no bytes aside for it.
    pub fn tensor_at(mut self, name: &str, dims: &[u64], type_id: u32, offset: u64) -> Self {
        self.tensors.extend(text(name));
        self.tensors.extend((dims.len() as u32).to_le_bytes());
        self.tensors.extend(dims.iter().flat_map(|length| length.to_le_bytes()));
        self.tensors.extend(type_id.to_le_bytes());
        self.tensors.extend(offset.to_le_bytes());
        self.tensor_count += 1;
        self
    }

    /// Returns the header's bytes, without the padding that follows them in a file.
    pub fn bytes(&self) -> Vec<u8> {
        let counts = [self.tensor_count, self.entry_count].map(u64::to_le_bytes).concat();
        [b"GGUF\x03\0\0\0", &counts[..], &self.entries, &self.tensors].concat()
    }

    /// The size of the whole file, tensor data included.
    pub fn file_bytes(&self) -> u64 {
        (self.bytes().len() as u64).next_multiple_of(ALIGNMENT) + self.data_bytes
    }

    /// The header as the reader returns it.
    pub fn header(&self) -> Header {
        HeaderReader::new(Some(self.file_bytes())).push(&self.bytes()).unwrap().unwrap()
    }
}

/// The header of SmolLM2-135M-Instruct in Q4_K_M, up to where its tensor data starts.
pub(crate) fn real_header() -> Vec<u8> {
    /// The fixed part of a gzip header, and the flag for a zero-terminated file name after it.
    const GZIP_HEAD: usize = 10;
    const HAS_NAME: u8 = 8;
    let gzip = include_bytes!("../../../tests/fixtures/gguf/smollm2-135m-q4_k_m-header.gguf.gz");
    let mut deflated = &gzip[GZIP_HEAD..];
    if gzip[3] & HAS_NAME != 0 {
        deflated = deflated.splitn(2, |&byte| byte == 0).nth(1).unwrap();
    }
    miniz_oxide::inflate::decompress_to_vec(deflated).unwrap()
}

fn text(value: &str) -> Vec<u8> {
    [&(value.len() as u64).to_le_bytes(), value.as_bytes()].concat()
}

fn encode(value: &Value) -> (u32, Vec<u8>) {
    match value {
        Value::Unsigned(value) => (4, u32::try_from(*value).unwrap().to_le_bytes().into()),
        Value::Signed(value) => (5, i32::try_from(*value).unwrap().to_le_bytes().into()),
        Value::Float(value) => (6, (*value as f32).to_le_bytes().into()),
        Value::Bool(value) => (7, vec![u8::from(*value)]),
        Value::Text(value) => (TEXT_TYPE, text(value)),
        Value::Array(values) => {
            let element_type = values.first().map_or(0, |first| encode(first).0);
            let mut bytes = [&element_type.to_le_bytes()[..], &(values.len() as u64).to_le_bytes()].concat();
            bytes.extend(values.iter().flat_map(|value| encode(value).1));
            (ARRAY_TYPE, bytes)
        }
        Value::SkippedText(_) | Value::SkippedArray(_) => panic!("a skipped value has no bytes to write"),
    }
}
