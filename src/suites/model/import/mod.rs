//! One importer for each format of file. Each makes a [`ModelFile`](super::ModelFile).

pub(super) mod config;
pub(super) mod gguf;
mod names;
pub(super) mod onnx;
mod onnx_weights;
pub(super) mod safetensors;
