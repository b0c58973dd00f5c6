//! The formats of weights, and of the files that hold them.

pub(crate) mod byte_source;
pub(crate) mod codecs;
pub(crate) mod gguf;
pub(crate) mod tensor_file;
