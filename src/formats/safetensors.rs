//! The safetensors header: a 64-bit length, then a JSON object with an entry for each tensor.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::gguf::quoted;
use super::signature;
use crate::base::error::{Error, Result};

const LENGTH_BYTES: usize = 8;
/// This is the limit that safetensors itself sets on the size of the JSON.
const LARGEST_JSON: u64 = 100_000_000;
/// The one entry that is not a tensor.
const METADATA_KEY: &str = "__metadata__";

/// A tensor as the header lists it, not yet checked.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SafetensorsTensor {
    pub name: String,
    pub dtype: String,
    /// The row length is the first dimension, as it is in GGUF.
    pub dims: Vec<u64>,
    /// Where the data starts, counted from the start of the file.
    pub offset: u64,
    /// This is `None` if the data is said to end before it starts.
    pub bytes: Option<u64>,
}

/// Gathers the header from the start of the file. Its memory grows only as bytes arrive.
pub(crate) struct SafetensorsReader {
    header: Vec<u8>,
    /// Where the header ends and the tensor data starts.
    data_offset: usize,
}

impl SafetensorsReader {
    /// `start` is used only to find the header's length, so those bytes must still be pushed.
    pub fn new(start: &[u8], file_bytes: u64) -> Result<Self> {
        let length = start.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        if length > LARGEST_JSON {
            return Err(damaged(&format!("it declares {length} bytes, past the limit of {LARGEST_JSON}")));
        }
        let data_offset = LENGTH_BYTES + length as usize;
        if data_offset as u64 > file_bytes {
            return Err(cut_off_after(file_bytes));
        }
        Ok(Self { header: Vec::new(), data_offset })
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<Option<Vec<SafetensorsTensor>>> {
        self.header.extend_from_slice(&bytes[..bytes.len().min(self.data_offset - self.header.len())]);
        if self.header.len() < self.data_offset {
            return Ok(None);
        }
        if self.header.last() == Some(&0) {
            return Err(signature::incomplete("safetensors"));
        }
        let mut json = serde_json::Deserializer::from_slice(&self.header[LENGTH_BYTES..]);
        json.deserialize_map(EntriesVisitor { data_offset: self.data_offset as u64 })
            .and_then(|tensors| json.end().map(|()| Some(tensors)))
            .map_err(|error| damaged(&quoted(&error.to_string())))
    }

    /// Where the header ends and the tensor data starts.
    pub fn data_offset(&self) -> u64 {
        self.data_offset as u64
    }

    pub fn cut_off(&self) -> Error {
        cut_off_after(self.header.len() as u64)
    }
}

pub(crate) fn cut_off_after(bytes: u64) -> Error {
    Error::bad_file(format!(
        "The file is cut off: it ends after {bytes} bytes, within its header. Download it again."
    ))
}

pub(crate) fn damaged(fault: &str) -> Error {
    Error::bad_file(format!("The safetensors header is damaged: {fault}."))
}

#[derive(Deserialize)]
struct SafetensorsEntry {
    dtype: String,
    /// The row length is the last dimension.
    shape: Vec<u64>,
    /// The offsets of the first byte and of the byte after the last, counted from the end of the header.
    data_offsets: [u64; 2],
}

/// Reads the entries in the file's order, passing over the metadata without building it.
struct EntriesVisitor {
    data_offset: u64,
}

impl<'de> Visitor<'de> for EntriesVisitor {
    type Value = Vec<SafetensorsTensor>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object of tensors")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut tensors = Vec::new();
        while let Some(name) = map.next_key::<String>()? {
            if name == METADATA_KEY {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            let SafetensorsEntry { dtype, shape: mut dims, data_offsets: [start, end] } = map.next_value()?;
            dims.reverse();
            tensors.push(SafetensorsTensor {
                name,
                dtype,
                dims,
                offset: self.data_offset.saturating_add(start),
                bytes: end.checked_sub(start),
            });
        }
        Ok(tensors)
    }
}
