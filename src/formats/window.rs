//! Reads a file at any offset through one buffer, so that neighbouring fields cost one request together.

use super::byte_source::{ByteSource, SLICE_BYTES, read_slice};
use crate::base::error::Result;
use crate::base::units::KIB;

/// After a jump over a tensor's data, the next tensor's description and a few small tensors fit in this.
const FIRST_SLICE_BYTES: u64 = 32 * KIB;
/// Slices grow to this while reading goes on without a jump, so that a long header takes few requests.
const LARGEST_SLICE_BYTES: u64 = 4 * SLICE_BYTES;

/// The part of a file that was read last.
pub(crate) struct FileWindow<'a, F: ?Sized> {
    file: &'a F,
    start: u64,
    bytes: Vec<u8>,
    slice_bytes: u64,
}

impl<'a, F: ByteSource + ?Sized> FileWindow<'a, F> {
    pub fn new(file: &'a F) -> Self {
        Self { file, start: 0, bytes: Vec::new(), slice_bytes: SLICE_BYTES }
    }

    /// The size of the file. A server tells it only with its first answer.
    pub fn file_bytes(&self) -> Option<u64> {
        self.file.size()
    }

    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// Returns the bytes from `offset` on. There are at least `length` of them, unless the file ends first.
    pub async fn at_least(&mut self, offset: u64, length: u64) -> Result<&[u8]> {
        if !(self.start..=self.end()).contains(&offset) {
            (self.start, self.slice_bytes) = (offset, FIRST_SLICE_BYTES);
            self.bytes.clear();
        }
        while self.end() - offset < length && self.file_bytes().is_none_or(|size| self.end() < size) {
            self.bytes.drain(..(offset - self.start) as usize);
            self.start = offset;
            let wanted = self.slice_bytes.max(length - self.bytes.len() as u64).min(LARGEST_SLICE_BYTES);
            let slice = read_slice(self.file, self.end(), wanted).await?;
            if slice.is_empty() {
                break;
            }
            self.bytes.extend(slice);
            self.slice_bytes = (2 * self.slice_bytes).min(LARGEST_SLICE_BYTES);
        }
        Ok(&self.bytes[(offset - self.start) as usize..])
    }

    /// Returns `length` bytes from `offset`, or fewer if the file ends first.
    pub async fn range(&mut self, offset: u64, length: u64) -> Result<&[u8]> {
        let bytes = self.at_least(offset, length).await?;
        Ok(&bytes[..length.min(bytes.len() as u64) as usize])
    }
}
