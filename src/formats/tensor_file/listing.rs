//! Lists the tensors of a GGUF or safetensors file, from its header alone.

use serde::Serialize;

use super::TensorFinder;
use crate::base::error::Result;
use crate::formats::byte_source::{ByteSource, SLICE_BYTES, read_slice};

/// One tensor in a GGUF or safetensors file.
///
/// ```no_run
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// for tensor in ridgepoint::TensorEntry::list(&std::fs::File::open("model.gguf")?).await? {
///     println!("{} {:?} {}", tensor.name, tensor.shape, tensor.format);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TensorEntry {
    /// Its name in the file.
    pub name: String,
    /// Its dimensions, with the length of a row last.
    pub shape: Vec<u64>,
    /// The name of the type that it is stored as.
    pub format: String,
    /// False when Ridgepoint cannot decode that type.
    pub readable: bool,
}

impl TensorEntry {
    /// Lists a file's tensors, in the file's order.
    ///
    /// # Errors
    /// When the file cannot be read, or its header is cut off or damaged.
    pub async fn list(file: &(impl ByteSource + ?Sized)) -> Result<Vec<Self>> {
        let mut finder = TensorFinder::new(file.size().unwrap_or(u64::MAX), None);
        let mut offset = 0;
        let tensors = loop {
            let slice = read_slice(file, offset, SLICE_BYTES).await?;
            offset += slice.len() as u64;
            match finder.list(&slice)? {
                Some(tensors) => break tensors,
                None if slice.is_empty() => return Err(finder.cut_off()),
                None => {}
            }
        };
        let entries = tensors.into_iter().map(|tensor| Self {
            name: tensor.name,
            shape: tensor.dims.into_iter().rev().collect(),
            readable: tensor.format.is_ok(),
            format: tensor.format.map_or_else(|name| name, |format| format.name.to_owned()),
        });
        Ok(entries.collect())
    }
}
