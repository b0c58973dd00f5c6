//! What a GGUF header says.

use super::{TensorType, Value};

/// A file's metadata and its table of tensors.
///
/// Every size and offset is below 2^53, and so are the tensors' total weights and total bytes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Header {
    /// The version is 2 or 3, and both have the same layout.
    pub version: u32,
    pub alignment: u64,
    /// Where the tensor data starts, from the start of the file.
    pub data_offset: u64,
    /// Keys and values, in the file's order.
    pub metadata: Vec<(String, Value)>,
    /// The tensors, in the file's order. If a file was cut off after its header, their data lies past its
    /// end.
    pub tensors: Vec<Tensor>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tensor {
    pub name: String,
    /// There are up to four dimensions, and the row length is first.
    pub dims: Vec<u64>,
    pub type_id: u32,
    /// Where the tensor's data starts, counted from the start of the file.
    pub offset: u64,
    /// The size of the data. For an unknown type, it is the distance to the next tensor or to the end of the
    /// file, padding included. It is `None` only when such a tensor is the last, and the file's end is
    /// unknown or comes before it.
    pub bytes: Option<u64>,
}

impl Header {
    /// Returns the first value with this key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.metadata.iter().find(|(known, _)| known == key).map(|(_, value)| value)
    }
}

impl Tensor {
    /// Returns `None` for an unknown type.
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
