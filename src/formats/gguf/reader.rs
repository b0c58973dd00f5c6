//! Turns slices of any size into the whole fields that the grammar asks for.

use super::grammar::{HeaderGrammar, NextField};
use super::{Header, signature};
use crate::base::error::{Error, Result};

/// Reads a header from a file's bytes, pushed in order from its start.
///
/// It looks at each byte at most once and holds on to at most one field, so a tokenizer costs no memory.
pub(crate) struct HeaderReader {
    file_bytes: Option<u64>,
    grammar: HeaderGrammar,
    next: NextField,
    /// If the last slice ended inside a field, this holds the start of that field.
    partial: Vec<u8>,
    /// How many bytes have been consumed, `partial` included.
    position: u64,
    /// Once the reader has failed or finished, every push returns this error.
    stopped: Option<Error>,
}

impl HeaderReader {
    /// If the file's size is given, an impossible count fails at once, and a last tensor of unknown type gets
    /// a size.
    pub fn new(file_bytes: Option<u64>) -> Self {
        Self {
            file_bytes,
            grammar: HeaderGrammar::new(file_bytes),
            next: NextField::START,
            partial: Vec::new(),
            position: 0,
            stopped: None,
        }
    }

    /// Takes the next bytes. Returns the header once it is whole, and ignores whatever follows it.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Option<Header>> {
        if let Some(error) = &self.stopped {
            return Err(error.clone());
        }
        let outcome = match self.consume(bytes) {
            Ok(None) if self.file_bytes.is_some_and(|end| self.position >= end) => Err(self.cut_off()),
            outcome => outcome,
        };
        self.stopped = match &outcome {
            Ok(None) => None,
            Ok(Some(_)) => Some(Error::bad_input("The GGUF header has already been read.")),
            Err(error) => Some(error.clone()),
        };
        outcome
    }

    /// Returns the error to give when the input ends before `push` has returned a header.
    pub fn cut_off(&self) -> Error {
        if let Some(error) = &self.stopped {
            return error.clone();
        }
        if self.position < signature::BYTES as u64 && !signature::is_gguf(&self.partial) {
            return signature::wrong_kind(&self.partial, "GGUF");
        }
        Error::bad_file(format!(
            "The GGUF file is cut off: it ends after {} bytes, within its header. Download it again.",
            self.position
        ))
    }

    fn consume(&mut self, mut bytes: &[u8]) -> Result<Option<Header>> {
        loop {
            self.next.skip -= self.advance(&mut bytes, self.next.skip).len();
            if self.next.skip > 0 {
                return Ok(None);
            }
            let Some(field) = self.next.field else {
                return self.grammar.finish(self.position).map(Some);
            };
            let mut whole = self.advance(&mut bytes, self.next.length - self.partial.len());
            if whole.len() < self.next.length {
                self.partial.extend_from_slice(whole);
                if self.partial.len() < self.next.length {
                    return Ok(None);
                }
                whole = &self.partial;
            }
            self.next = self.grammar.accept(field, whole, self.position)?;
            self.partial.clear();
        }
    }

    /// Takes up to `count` bytes from the front of `bytes`.
    fn advance<'a>(&mut self, bytes: &mut &'a [u8], count: usize) -> &'a [u8] {
        let (taken, rest) = bytes.split_at(count.min(bytes.len()));
        *bytes = rest;
        self.position += taken.len() as u64;
        taken
    }
}
