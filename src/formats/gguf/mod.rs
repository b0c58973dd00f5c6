//! Reads the header of a GGUF model file from slices of bytes, and does no I/O itself.
//!
//! `gguf-rs-lib` does not fit here. It pulls its input through a blocking `Read`, which a browser's streams
//! cannot offer, and it refuses a whole file for one tensor type that it does not know.

#[cfg(test)]
pub(crate) mod builder;
mod grammar;
mod header;
mod limits;
mod placement;
mod reader;
mod tensor_type;
#[cfg(test)]
mod tests;
mod value;

use super::signature;

pub(crate) use header::{Header, Tensor};
pub(crate) use reader::HeaderReader;
pub(crate) use tensor_type::TensorType;
pub(crate) use value::Value;

/// Puts text from a file in backticks, and makes it short and printable for a message.
pub(crate) fn quoted(text: &str) -> String {
    /// This is above the length of the longest tensor names in use.
    const SHOWN_CHARACTERS: usize = 120;
    let mut characters = text.chars().map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c });
    let shown: String = characters.by_ref().take(SHOWN_CHARACTERS).collect();
    format!("`{shown}{}`", if characters.next().is_some() { "…" } else { "" })
}
