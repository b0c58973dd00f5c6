//! Finds one tensor in a GGUF or safetensors file from the file's first bytes, and does no I/O itself.

mod choice;
pub(crate) mod listing;
pub(crate) mod rows;
#[cfg(test)]
mod tests;

use choice::ListedTensor;

use super::codecs::{Family, Format};
use super::gguf::{HeaderReader, Tensor};
use super::safetensors::{SafetensorsReader, SafetensorsTensor, cut_off_after};
use super::signature;
use crate::base::error::{Error, Result};

const WANTED_KINDS: &str = "GGUF or safetensors";

/// Where a matrix lies in a file. It has at least one weight, and all its bytes are within the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TensorPlace {
    pub name: String,
    pub format: &'static Format,
    /// The product of all dimensions except the row length.
    pub rows: u64,
    /// This is always a whole number of the format's blocks.
    pub row_length: u64,
    /// Where the data starts, counted from the start of the file.
    pub offset: u64,
}

/// Looks a tensor up in a file whose bytes are pushed in order from its start.
pub(crate) struct TensorFinder {
    file_bytes: u64,
    name: Option<String>,
    state: FinderState,
    /// Whether the file has turned out to be a GGUF file.
    pub is_gguf: bool,
}

enum FinderState {
    /// Too few bytes have come to tell the kind of file.
    Start(Vec<u8>),
    Gguf(Box<HeaderReader>),
    Safetensors(SafetensorsReader),
    /// The search has failed or finished, and any further push returns this error.
    Stopped(Error),
}

impl TensorFinder {
    /// With no name, it finds the file's only matrix.
    pub fn new(file_bytes: u64, name: Option<&str>) -> Self {
        Self {
            file_bytes,
            name: name.map(str::to_owned),
            state: FinderState::Start(Vec::new()),
            is_gguf: false,
        }
    }

    /// Takes the next bytes. Returns the place once the header is whole, and ignores whatever follows it.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Option<TensorPlace>> {
        let outcome = self.list(bytes).and_then(|tensors| {
            tensors.map(|tensors| choice::choose(&tensors, self.name.as_deref(), self.file_bytes)).transpose()
        });
        match &outcome {
            Ok(None) => {}
            Ok(Some(_)) => {
                self.state = FinderState::Stopped(Error::bad_input("The tensor has already been found."))
            }
            Err(error) => self.state = FinderState::Stopped(error.clone()),
        }
        outcome
    }

    /// Returns the error to give when the input ends before `push` has returned a place.
    pub fn cut_off(&self) -> Error {
        match &self.state {
            FinderState::Start(start) if signature::is_gguf(start) || signature::is_safetensors(start) => {
                cut_off_after(start.len() as u64)
            }
            FinderState::Start(start) => signature::wrong_kind(start, WANTED_KINDS),
            FinderState::Gguf(reader) => reader.cut_off(),
            FinderState::Safetensors(reader) => reader.cut_off(),
            FinderState::Stopped(error) => error.clone(),
        }
    }

    fn list(&mut self, bytes: &[u8]) -> Result<Option<Vec<ListedTensor>>> {
        match &mut self.state {
            FinderState::Start(start) => {
                let wanted = self.file_bytes.min(signature::BYTES as u64) as usize;
                let (first, rest) = bytes.split_at(bytes.len().min(wanted - start.len()));
                start.extend_from_slice(first);
                if start.len() < wanted {
                    return Ok(None);
                }
                let start = std::mem::take(start);
                self.is_gguf = signature::is_gguf(&start);
                self.state = reader_for(&start, self.file_bytes)?;
                self.list(&start)?.map_or_else(|| self.list(rest), |tensors| Ok(Some(tensors)))
            }
            FinderState::Gguf(reader) => {
                Ok(reader.push(bytes)?.map(|header| header.tensors.into_iter().map(list_gguf).collect()))
            }
            FinderState::Safetensors(reader) => {
                Ok(reader.push(bytes)?.map(|tensors| tensors.into_iter().map(list_safetensors).collect()))
            }
            FinderState::Stopped(error) => Err(error.clone()),
        }
    }
}

fn reader_for(start: &[u8], file_bytes: u64) -> Result<FinderState> {
    if signature::is_gguf(start) {
        Ok(FinderState::Gguf(Box::new(HeaderReader::new(Some(file_bytes)))))
    } else if signature::is_safetensors(start) {
        SafetensorsReader::new(start, file_bytes).map(FinderState::Safetensors)
    } else {
        Err(signature::wrong_kind(start, WANTED_KINDS))
    }
}

fn list_gguf(tensor: Tensor) -> ListedTensor {
    let format = match tensor.tensor_type() {
        Some(kind) => Format::find(kind.name).ok_or_else(|| kind.name.to_owned()),
        None => Err(format!("id {}", tensor.type_id)),
    };
    ListedTensor { name: tensor.name, format, dims: tensor.dims, offset: tensor.offset, bytes: tensor.bytes }
}

fn list_safetensors(tensor: SafetensorsTensor) -> ListedTensor {
    let SafetensorsTensor { name, dtype, dims, offset, bytes } = tensor;
    let format = Format::find(&dtype).filter(|format| format.family == Family::Dense).ok_or(dtype);
    ListedTensor { name, format, dims, offset, bytes }
}
