//! Knows the order of a header's fields: given one field, it says which comes next and how long that is.
//!
//! Nothing is allocated from a count in the file. Collections grow only as their bytes arrive.

use std::mem::take;

use super::value::{ScalarType, ValueType, little_endian};
use super::{Header, Tensor, Value, limits, placement, quoted, signature};
use crate::base::error::{Error, Result};

/// Lengths, counts, dimensions and offsets are all u64.
const WORD: u64 = 8;
/// Type ids and the number of dimensions are u32.
const TAG: u64 = 4;
/// The smallest metadata entry has an empty key, a type and a one-byte value.
const SMALLEST_ENTRY: u64 = WORD + TAG + 1;
/// The smallest tensor entry has an empty name, no dimensions, a type and an offset.
const SMALLEST_TENSOR: u64 = WORD + TAG + TAG + WORD;
/// Each kept value counts as this much memory. The figure is fixed so that every target accepts the same
/// files.
const VALUE_BYTES: u64 = 32;

#[derive(Clone, Copy)]
pub(super) enum Field {
    /// The magic number, the version and the two counts.
    Start,
    KeyLength,
    KeyAndType,
    Scalar(ScalarType),
    TextLength,
    Text,
    ArrayTypeAndLength,
    Array(ScalarType),
    /// The length of one text in an array, and how many follow it.
    SkippedTextLength {
        following: u64,
    },
    NameLength,
    NameAndRank,
    DimsTypeAndOffset,
}

/// Tells the reader to pass over `skip` bytes, and then read a field of `length` bytes. If there is no field,
/// the header ends after the skipped bytes.
pub(super) struct NextField {
    pub skip: usize,
    pub field: Option<Field>,
    pub length: usize,
}

impl NextField {
    pub const START: Self = Self { skip: 0, field: Some(Field::Start), length: signature::BYTES };

    /// Every `length` has been checked against a limit, so it fits in 32 bits.
    fn read(field: Field, length: u64) -> Self {
        Self { skip: 0, field: Some(field), length: length as usize }
    }

    /// `skip` has been checked against the limit on the header's size.
    fn after(self, skip: u64) -> Self {
        Self { skip: skip as usize, ..self }
    }
}

#[derive(Default)]
pub(super) struct HeaderGrammar {
    file_bytes: Option<u64>,
    /// The end of the field last accepted.
    position: u64,
    version: u32,
    entries_left: u64,
    tensors_left: u64,
    /// The key or tensor name being read.
    name: String,
    kept_bytes: u64,
    metadata: Vec<(String, Value)>,
    /// Until the header is finished, these have no sizes, and their offsets count from the start of the data.
    tensors: Vec<Tensor>,
}

impl HeaderGrammar {
    pub fn new(file_bytes: Option<u64>) -> Self {
        Self { file_bytes, ..Self::default() }
    }

    /// Takes the field that the last [`NextField`] asked for, which ends at `position`.
    pub fn accept(&mut self, field: Field, bytes: &[u8], position: u64) -> Result<NextField> {
        self.position = position;
        within(position, limits::HEADER_BYTES, "bytes")?;
        match field {
            Field::Start => self.start(bytes),
            Field::KeyLength => {
                let length = within(little_endian(bytes), limits::KEY_BYTES, "bytes in a metadata key")?;
                self.keep(length + VALUE_BYTES)?;
                Ok(NextField::read(Field::KeyAndType, length + TAG))
            }
            Field::KeyAndType => {
                let type_id = self.name_and_tag(bytes);
                Ok(match self.value_type(type_id)? {
                    ValueType::Scalar(scalar) => {
                        NextField::read(Field::Scalar(scalar), scalar.bytes().into())
                    }
                    ValueType::Text => NextField::read(Field::TextLength, WORD),
                    ValueType::Array => NextField::read(Field::ArrayTypeAndLength, TAG + WORD),
                })
            }
            Field::Scalar(scalar) => Ok(self.end_entry(scalar.read(bytes))),
            Field::TextLength => self.text(little_endian(bytes)),
            Field::Text => Ok(self.end_entry(Value::Text(String::from_utf8_lossy(bytes).into_owned()))),
            Field::ArrayTypeAndLength => {
                let (type_id, length) = bytes.split_at(TAG as usize);
                self.array(self.value_type(little_endian(type_id))?, little_endian(length))
            }
            Field::Array(scalar) => {
                let values = bytes.chunks_exact(scalar.bytes().into()).map(|bytes| scalar.read(bytes));
                Ok(self.end_entry(Value::Array(values.collect())))
            }
            Field::SkippedTextLength { following } => {
                let length = self.room_for(little_endian(bytes), 1, "bytes of text")?;
                Ok(self.skip_texts(following).after(length))
            }
            Field::NameLength => {
                let length = within(name_length(bytes)?, limits::NAME_BYTES, "bytes in a tensor's name")?;
                Ok(NextField::read(Field::NameAndRank, length + TAG))
            }
            Field::NameAndRank => self.rank(bytes),
            Field::DimsTypeAndOffset => Ok(self.end_tensor(bytes)),
        }
    }

    /// Returns the finished header, whose last field ended at `position`.
    pub fn finish(&mut self, position: u64) -> Result<Header> {
        let (metadata, tensors) = (take(&mut self.metadata), take(&mut self.tensors));
        let unplaced =
            Header { version: self.version, alignment: 0, data_offset: position, metadata, tensors };
        placement::place(unplaced, self.file_bytes)
    }

    fn start(&mut self, bytes: &[u8]) -> Result<NextField> {
        if !signature::is_gguf(bytes) {
            return Err(signature::wrong_kind(bytes, "GGUF"));
        }
        self.version = supported_version(little_endian(&bytes[4..8]) as u32)?;
        self.tensors_left = within(little_endian(&bytes[8..16]), limits::TENSORS, "tensors")?;
        self.entries_left = within(little_endian(&bytes[16..]), limits::ENTRIES, "metadata entries")?;
        self.room_for(self.tensors_left, SMALLEST_TENSOR, "tensors")?;
        self.room_for(self.entries_left, SMALLEST_ENTRY, "metadata entries")?;
        Ok(self.next_item())
    }

    fn next_item(&mut self) -> NextField {
        if self.entries_left > 0 {
            self.entries_left -= 1;
            NextField::read(Field::KeyLength, WORD)
        } else if self.tensors_left > 0 {
            self.tensors_left -= 1;
            NextField::read(Field::NameLength, WORD)
        } else {
            NextField { skip: 0, field: None, length: 0 }
        }
    }

    /// Keeps the name, and returns the u32 that follows it.
    fn name_and_tag(&mut self, bytes: &[u8]) -> u64 {
        let (name, tag) = bytes.split_at(bytes.len() - TAG as usize);
        self.name = String::from_utf8_lossy(name).into_owned();
        little_endian(tag)
    }

    fn value_type(&self, id: u64) -> Result<ValueType> {
        ValueType::with_id(id).ok_or_else(|| {
            let key = quoted(&self.name);
            Error::bad_file(format!("The GGUF header is damaged: {key} has the unknown value type {id}."))
        })
    }

    fn text(&mut self, length: u64) -> Result<NextField> {
        self.room_for(length, 1, "bytes of text")?;
        if length > limits::KEPT_TEXT_BYTES {
            return Ok(self.end_entry(Value::SkippedText(length)).after(length));
        }
        self.keep(length)?;
        Ok(NextField::read(Field::Text, length))
    }

    fn array(&mut self, element: ValueType, length: u64) -> Result<NextField> {
        match element {
            ValueType::Scalar(scalar) => {
                let bytes = self.room_for(length, scalar.bytes().into(), "elements in an array")?;
                if length > limits::KEPT_ARRAY_LENGTH {
                    return Ok(self.end_entry(Value::SkippedArray(length)).after(bytes));
                }
                self.keep(length * VALUE_BYTES)?;
                Ok(NextField::read(Field::Array(scalar), bytes))
            }
            ValueType::Text => {
                self.room_for(length, WORD, "elements in an array")?;
                self.metadata.push((take(&mut self.name), Value::SkippedArray(length)));
                Ok(self.skip_texts(length))
            }
            ValueType::Array => Err(Error::bad_file(format!(
                "The GGUF header nests arrays within the array {}, which is not supported.",
                quoted(&self.name)
            ))),
        }
    }

    fn skip_texts(&mut self, count: u64) -> NextField {
        match count.checked_sub(1) {
            Some(following) => NextField::read(Field::SkippedTextLength { following }, WORD),
            None => self.next_item(),
        }
    }

    fn end_entry(&mut self, value: Value) -> NextField {
        self.metadata.push((take(&mut self.name), value));
        self.next_item()
    }

    fn rank(&mut self, bytes: &[u8]) -> Result<NextField> {
        let rank = self.name_and_tag(bytes);
        if rank > limits::DIMENSIONS {
            return Err(Error::bad_file(format!(
                "Tensor {} has {rank} dimensions, and GGUF allows at most {}.",
                quoted(&self.name),
                limits::DIMENSIONS
            )));
        }
        Ok(NextField::read(Field::DimsTypeAndOffset, rank * WORD + TAG + WORD))
    }

    fn end_tensor(&mut self, bytes: &[u8]) -> NextField {
        let (dims, rest) = bytes.split_at(bytes.len() - (TAG + WORD) as usize);
        let (type_id, offset) = rest.split_at(TAG as usize);
        self.tensors.push(Tensor {
            name: take(&mut self.name),
            dims: dims.chunks_exact(WORD as usize).map(little_endian).collect(),
            type_id: little_endian(type_id) as u32,
            offset: little_endian(offset),
            bytes: None,
        });
        self.next_item()
    }

    /// Returns the bytes that `count` items of `size` bytes take. Fails if they do not fit in the rest of the
    /// file, or within the limit on a header's size.
    fn room_for(&self, count: u64, size: u64, things: &str) -> Result<u64> {
        let end = count.saturating_mul(size).saturating_add(self.position);
        match self.file_bytes {
            Some(file_bytes) if end > file_bytes => Err(Error::bad_file(format!(
                "The GGUF file is cut off or damaged: its header declares {count} {things}, which cannot fit \
                 in what is left of its {file_bytes} bytes. Download it again."
            ))),
            _ => within(end, limits::HEADER_BYTES, "bytes").map(|end| end - self.position),
        }
    }

    fn keep(&mut self, bytes: u64) -> Result<()> {
        self.kept_bytes = within(self.kept_bytes + bytes, limits::KEPT_BYTES, "bytes of short metadata")?;
        Ok(())
    }
}

/// No writer leaves a tensor unnamed. A file with zeros in place of its header would read as a list of
/// them.
fn name_length(bytes: &[u8]) -> Result<u64> {
    Some(little_endian(bytes)).filter(|&length| length > 0).ok_or_else(|| signature::incomplete("GGUF"))
}

fn within(count: u64, limit: u64, things: &str) -> Result<u64> {
    if count <= limit {
        return Ok(count);
    }
    Err(Error::bad_file(format!(
        "The GGUF header declares {count} {things}, past the limit of {limit}. It is probably damaged."
    )))
}

fn supported_version(version: u32) -> Result<u32> {
    Err(Error::bad_file(match (version, version.swap_bytes()) {
        (2 | 3, _) => return Ok(version),
        (1, _) => {
            "This is GGUF version 1, which is obsolete. Use a copy of the model in version 2 or 3.".into()
        }
        (_, 1..=3) => "This GGUF file is big-endian. Use a little-endian copy of the model.".into(),
        _ => format!("This is GGUF version {version}, and only versions 2 and 3 can be read."),
    }))
}
