//! What a GGUF header says.

use super::{TensorType, Value};

/// A file's metadata and its table of tensors.
///
/// Every size and offset is below 2^53, and so are the tensors' total weights and total bytes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Header {
    /// 2 or 3, which are laid out alike.
    pub version: u32,
    pub alignment: u64,
    /// Where the tensor data starts, from the start of the file.
    pub data_offset: u64,
    /// Keys and values, in the file's order.
    pub metadata: Vec<(String, Value)>,
    /// In the file's order. Their data may lie past the end of a file that was cut off after its header.
    pub tensors: Vec<Tensor>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tensor {
    pub name: String,
    /// Up to four, with the row length first.
    pub dims: Vec<u64>,
    pub type_id: u32,
    /// From the start of the file.
    pub offset: u64,
    /// For an unknown type, the distance to the next tensor or the end of the file, padding included.
    /// `None` only when such a tensor is the last and the file's end is unknown or comes before it.
    pub bytes: Option<u64>,
}

impl Header {
    /// The first value with this key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.metadata.iter().find(|(known, _)| known == key).map(|(_, value)| value)
    }
}

impl Tensor {
    /// `None` for an unknown type.
    pub fn tensor_type(&self) -> Option<&'static TensorType> {
        TensorType::with_id(self.type_id)
    }

    pub fn weights(&self) -> u64 {
        self.dims.iter().fold(1, |product, &length| product.saturating_mul(length))
    }

    pub fn row_length(&self) -> u64 {
        self.dims.first().copied().unwrap_or(1)
    }
}
