//! The formats of weights, and of the files that hold them.

pub(crate) mod byte_source;
pub(crate) mod codecs;
pub(crate) mod gguf;
pub(crate) mod onnx;
pub(crate) mod safetensors;
pub(crate) mod signature;
pub(crate) mod tensor_file;
pub(crate) mod window;
