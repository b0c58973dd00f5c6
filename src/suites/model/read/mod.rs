//! Reads a model's files up to the end of their headers, and finds the files that go with them.

mod json;
mod safetensors;
mod zeros;

use std::io;

use serde::{Deserialize, Serialize};

use self::json::{read_config, read_json};
pub(super) use self::safetensors::read_shard;
use self::safetensors::{read_description, read_safetensors};
use self::zeros::turns_to_zeros;
use super::file::caveat;
use super::groups::merged_in_layers;
use super::import::onnx::data_files;
use super::{ModelFile, shards};
use crate::base::error::{Error, Result};
use crate::formats::byte_source::{ByteSource, ModelFolder};
use crate::formats::gguf::{Header, HeaderReader, quoted};
use crate::formats::onnx::{OnnxGraph, OnnxPlace};
use crate::formats::signature;
use crate::formats::window::FileWindow;
use crate::record::model::ModelFacts;

/// This is above the shards of the largest models.
const MOST_FILES: usize = 1024;
/// This is the limit that the GGUF reader has too.
const MOST_TENSORS: usize = 500_000;
pub(super) const WANTED_KINDS: &str = "GGUF, ONNX or safetensors";

/// Stands for the folder of a file that was given alone.
struct NoFolder;

impl ModelFolder for NoFolder {
    type File = Vec<u8>;

    async fn open(&self, _: &str) -> io::Result<Vec<u8>> {
        Err(io::Error::other("It was not given."))
    }
}

impl ModelFile {
    /// Reads the header of one file, and no other file. The report calls the model by `name`.
    ///
    /// # Errors
    /// [`ErrorCode::BadFile`](crate::ErrorCode::BadFile) when it is not a model's file, or its header is cut off.
    pub async fn read(name: &str, file: &(impl ByteSource + ?Sized)) -> Result<Self> {
        Self::read_in(name, file, &NoFolder).await
    }

    /// Reads a GGUF, ONNX or safetensors file, a safetensors index or a `config.json`, and takes from `folder`
    /// the files that go with it: its configuration, its external data and its safetensors shards.
    ///
    /// # Errors
    /// As for [`ModelFile::read`], and when a safetensors shard is missing.
    pub async fn read_in(
        name: &str,
        file: &(impl ByteSource + ?Sized),
        folder: &(impl ModelFolder + ?Sized),
    ) -> Result<Self> {
        let mut window = FileWindow::new(file);
        let start = window.range(0, signature::BYTES as u64).await?.to_vec();
        let file = if signature::is_gguf(&start) {
            read_gguf(name, &mut window).await
        } else if signature::is_safetensors(&start) {
            read_safetensors(name, &mut window, folder).await
        } else if signature::is_onnx(&start) {
            read_onnx(name, &mut window, folder).await
        } else if signature::is_json(&start) {
            read_description(name, read_json(&mut window).await?, folder).await
        } else {
            Err(signature::wrong_kind(&start, WANTED_KINDS))
        }?;
        Ok(Self { tensors: merged_in_layers(file.tensors), ..file })
    }
}

pub(super) async fn gguf_header<F: ByteSource + ?Sized>(window: &mut FileWindow<'_, F>) -> Result<Header> {
    let (mut reader, mut offset) = (HeaderReader::new(window.file_bytes()), 0);
    loop {
        let slice = window.at_least(offset, 1).await?;
        offset += slice.len() as u64;
        match reader.push(slice)? {
            Some(header) => return Ok(header),
            None if slice.is_empty() => return Err(reader.cut_off()),
            None => {}
        }
    }
}

async fn read_gguf<F: ByteSource + ?Sized>(name: &str, window: &mut FileWindow<'_, F>) -> Result<ModelFile> {
    let header = gguf_header(window).await?;
    let mut model = ModelFile::from_gguf(name, &header, window.file_bytes());
    let ranges = header.tensors.iter().map(|tensor| tensor.offset..tensor.offset + tensor.bytes.unwrap_or(0));
    if turns_to_zeros(window, ranges).await {
        model.facts.add_zeros_caveat("The file");
    }
    Ok(model)
}

async fn read_onnx<F: ByteSource + ?Sized>(
    name: &str,
    window: &mut FileWindow<'_, F>,
    folder: &(impl ModelFolder + ?Sized),
) -> Result<ModelFile> {
    let graph = OnnxGraph::read_up_to_cut(window).await?;
    check_count(graph.tensors.len(), MOST_TENSORS, "tensors")?;
    // A repository keeps its graphs in `onnx/`, and the configuration in the folder above.
    let config = match read_config(folder, "config.json").await? {
        None => read_config(folder, "../config.json").await?,
        found => found,
    };
    let mut model = ModelFile::from_onnx(name, &graph, window.file_bytes(), config.as_ref());
    let files = data_files(&graph);
    check_count(files.len(), MOST_FILES, "data files")?;
    for (path, end) in files {
        let called = format!("Its data file {}", quoted(path));
        let ranges = graph.tensors.iter().filter_map(|tensor| match &tensor.place {
            OnnxPlace::External { file, offset } if file == path => Some(*offset..offset + tensor.bytes),
            _ => None,
        });
        let looked = async {
            let file = open(folder, path).await?;
            let mut window = FileWindow::new(&file);
            // A server tells the size with its first answer.
            window.range(0, 1).await?;
            Ok((file.size(), turns_to_zeros(&mut window, ranges).await))
        };
        let (size, zeros) = looked.await.unwrap_or_else(|error: Error| {
            model
                .facts
                .add_caveat(caveat::MISSING_DATA, format!("{called} cannot be read. {}", error.message));
            (None, false)
        });
        if zeros {
            model.facts.add_zeros_caveat(&called);
        }
        model.facts.add_file(&called, size, 0..end);
    }
    Ok(model)
}

async fn open<D: ModelFolder + ?Sized>(folder: &D, path: &str) -> Result<D::File> {
    folder.open(path).await.map_err(|error| Error::bad_file(error.to_string()))
}

fn check_count(count: usize, limit: usize, things: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::bad_file(format!("The model has more than {limit} {things}, which is the limit.")))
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

    /// For each model that `from_files` gives, the indices of its files.
    ///
    /// # Errors
    /// When there are no files or too many.
    #[doc(hidden)]
    pub fn file_groups(files: &[ModelFile]) -> Result<Vec<Vec<usize>>> {
        shards::grouped(files)
    }
}
