//! Reads models' files up to the end of their headers.

use serde::{Deserialize, Serialize};

use super::{ModelFile, shards};
use crate::base::error::Result;
use crate::formats::byte_source::{ByteSource, SLICE_BYTES, read_slice};
use crate::formats::gguf::HeaderReader;
use crate::record::model::ModelFacts;

/// Slices grow to this, so that a long header takes few requests and little is read past its end.
const LARGEST_SLICE_BYTES: u64 = 4 * SLICE_BYTES;

impl ModelFile {
    /// Reads the header of a GGUF file, and little more. The report calls the model by `name`.
    ///
    /// # Errors
    /// [`ErrorCode::BadFile`](crate::ErrorCode::BadFile) when it is not a GGUF file, or its header is cut off.
    pub async fn read(name: &str, file: &(impl ByteSource + ?Sized)) -> Result<Self> {
        let mut slice = read_slice(file, 0, SLICE_BYTES).await?;
        // A server tells the size with its first answer.
        let mut reader = HeaderReader::new(file.size());
        let mut offset = 0;
        loop {
            offset += slice.len() as u64;
            match reader.push(&slice)? {
                Some(header) => return Self::of(name, &header, file.size()),
                None if slice.is_empty() => return Err(reader.cut_off()),
                None => {
                    slice = read_slice(file, offset, offset.clamp(SLICE_BYTES, LARGEST_SLICE_BYTES)).await?
                }
            }
        }
    }
}

/// The models that one call is about.
///
/// ```no_run
/// use ridgepoint::{ModelFile, ModelOptions, ModelSet};
///
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// let file = ModelFile::read("model.gguf", &std::fs::File::open("model.gguf")?).await?;
/// let report = ModelSet::from_files(vec![file])?.inspect(&ModelOptions::default())?;
/// println!("{} bytes of weights", report.models()[0].weight_bytes);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
#[non_exhaustive]
pub struct ModelSet {
    pub(crate) headers: Vec<ModelFacts>,
}

impl ModelSet {
    /// Sorts files into models, joining the shards of each.
    ///
    /// # Errors
    /// When there are no files or too many, or a model lacks one of its shards.
    pub fn from_files(files: Vec<ModelFile>) -> Result<Self> {
        Ok(Self { headers: shards::join(files)? })
    }
}
