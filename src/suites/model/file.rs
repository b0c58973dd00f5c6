//! The neutral model: what an importer makes of one model's files, whatever their format.

use serde::{Deserialize, Serialize};

use crate::base::units::Bytes;
use crate::record::model::{ModelFacts, ModelKind, Role, TensorGroup, total};

/// Names are cut to this length, which is above the longest in use.
const KEPT_CHARACTERS: usize = 160;

/// The codes of the caveats that the analysis acts on.
pub(crate) mod caveat {
    /// The file only accompanies a model.
    pub const NOT_A_MODEL: &str = "not-a-model";
    /// The file ends where its weights would start.
    pub const HEADER_ALONE: &str = "partial-file";
    /// The file ends partway through its weights, or turns to zeros there.
    pub const CUT_OFF: &str = "cut-off";
    /// A file that holds some of the weights cannot be read.
    pub const MISSING_DATA: &str = "missing-data";
    /// Some tensors are left out of the figures, so the model is not known to fit.
    pub const UNKNOWN_SIZE: &str = "unknown-size";
    /// The graph of a language model takes no cache.
    pub const NO_CACHE: &str = "no-cache";
    pub const APPROXIMATE_CACHE: &str = "approximate-cache";
}

/// What the headers of a model's files say. It is a whole model, or one shard of a GGUF model.
///
/// ```
/// # pollster::block_on(async {
/// let error = ridgepoint::ModelFile::read("notes.txt", b"not a model".as_slice()).await.unwrap_err();
/// assert_eq!(error.code, ridgepoint::ErrorCode::BadFile);
/// # });
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelFile {
    /// Its `tensors` and `layer_bytes` stay empty until the shards are joined.
    pub(crate) facts: ModelFacts,
    pub(crate) tensors: Vec<ModelTensor>,
    /// How often a token passes through the layers, if that is more than once.
    pub(crate) loops: Option<u32>,
    /// Whether the layers past `facts.layers` are known to be there only for predicting further tokens.
    pub(crate) spare_layers: bool,
    pub(crate) shard: Option<Shard>,
    /// Its place among the caller's inputs, if that is not its place among the files.
    pub(crate) input: Option<u32>,
    /// The file's link, if the caller found it by listing a repository.
    pub(crate) url: Option<String>,
}

/// One tensor of a model, or several of one layer that are alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ModelTensor {
    pub group: TensorGroup,
    pub layer: Option<u32>,
    /// Whether it is the table of tokens, in a format where that stands in for a missing output matrix.
    pub token_table: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Shard {
    /// Shards are counted from 0.
    pub index: u32,
    pub count: u32,
    /// The number of tensors in all the shards together.
    pub tensors: Option<u32>,
}

impl ModelTensor {
    /// `dims` has the row length first. The tensor multiplies if it is a matrix, unless its role rules that out.
    pub fn new(name: &str, role: Role, format: String, dims: Vec<u64>, bytes: u64) -> Self {
        let name = shortened(name);
        let mut group =
            TensorGroup { name, count: 1, role, multiplies: false, format, dims, bytes, parts: 1, passes: 1 };
        group.multiplies = !matches!(role, Role::Embedding | Role::Norm) && group.is_matrix();
        Self { group, layer: None, token_table: false }
    }
}

impl TensorGroup {
    pub fn is_matrix(&self) -> bool {
        self.rows().min(self.row_length()) > 1
    }
}

impl ModelKind {
    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Language => "a language model",
            Self::Embedding => "an embedding model or another text encoder",
            Self::EncoderDecoder => "an encoder-decoder model",
            Self::Image => "an image model",
            Self::Speech => "a speech model",
            Self::Part => "one part of a model that runs as several graphs",
            Self::Companion => "a companion to a model",
            Self::Unknown => "a model of an unknown kind",
        }
    }
}

impl ModelFacts {
    pub(crate) fn add_zeros_caveat(&mut self, called: &str) {
        self.add_caveat(
            caveat::CUT_OFF,
            format!("{called} is incomplete: its weights turn to zeros. Download it again."),
        );
    }

    /// Adds a file to the model, and a caveat if it does not hold all the weights that it should. They lie in
    /// `data`. A file that ends where they start is a bare header, which stands for the whole file.
    pub(crate) fn add_file(&mut self, called: &str, size: Option<u64>, data: std::ops::Range<u64>) {
        self.files = self.files.saturating_add(1);
        self.file_bytes = total([self.file_bytes, size.unwrap_or(0).max(data.end)]);
        let Some(size) = size.filter(|&size| size < data.end) else { return };
        let holds = format!("holds {} of the {} that it should", Bytes(size), Bytes(data.end));
        if size <= data.start && size > 0 {
            let message =
                format!("{called} is a header alone: it {holds}. The figures are for the whole file.");
            self.add_caveat(caveat::HEADER_ALONE, message);
        } else {
            self.add_caveat(caveat::CUT_OFF, format!("{called} is cut off: it {holds}. Download it again."));
        }
    }
}

pub(crate) fn shortened(text: &str) -> String {
    text.chars().take(KEPT_CHARACTERS).collect()
}
