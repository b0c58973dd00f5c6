mod bad_files;
mod good_files;
mod properties;

use super::builder::HeaderBuilder;
use super::{Header, HeaderReader, Value};
use crate::base::error::Result;

/// Reads as a caller would: slice by slice until there is a header, an error or no more input.
fn read(bytes: &[u8], file_bytes: Option<u64>, slice: usize) -> Result<Header> {
    let mut reader = HeaderReader::new(file_bytes);
    for bytes in bytes.chunks(slice) {
        if let Some(header) = reader.push(bytes)? {
            return Ok(header);
        }
    }
    Err(reader.cut_off())
}

/// A header with every kind of field.
fn sample() -> HeaderBuilder {
    HeaderBuilder::new()
        .text("general.architecture", "llama")
        .number("general.alignment", 32)
        .numbers("llama.attention.head_count_kv", &[8, 0, 8])
        .value("epsilon", &Value::Float(0.5))
        .tokens("tokenizer.ggml.tokens", 5)
        .text("", "")
        .tensor("token_embd.weight", &[256, 10], "Q4_K")
        .tensor_of_id("fork", &[64, 2], 137, 96)
        .tensor("norm", &[256], "F32")
}
