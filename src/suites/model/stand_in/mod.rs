//! Lays out a stand-in: a file with a model's real header and random weights, which an engine loads in place of
//! the download. The npm package makes the bytes from this layout, as they are asked for.

mod gguf;
mod onnx;
mod pattern;
mod safetensors;
#[cfg(test)]
mod tests;

use serde::Serialize;

use self::pattern::TensorFill;
use super::read::{WANTED_KINDS, gguf_header, read_shard};
use crate::base::error::Result;
use crate::formats::byte_source::ByteSource;
use crate::formats::onnx::OnnxGraph;
use crate::formats::signature;
use crate::formats::window::FileWindow;

/// Tensors start this many blocks apart in their pattern, so that two of one shape differ. It is a prime.
const BLOCKS_BETWEEN_TENSORS: u64 = 977;

/// Which bytes of a model's files a stand-in keeps, and what it puts in place of the rest.
#[derive(Clone, Debug, Default, Serialize)]
#[doc(hidden)]
#[non_exhaustive]
pub struct StandInLayout {
    /// The file that was read, and then each file of data that it names.
    files: Vec<FileLayout>,
    #[serde(skip)]
    fills: Vec<TensorFill>,
}

/// Bytes that are neither kept nor filled are zeros.
#[derive(Clone, Debug, Default, Serialize)]
struct FileLayout {
    /// The path of a file of data, from the folder of the file that names it.
    location: Option<String>,
    size: u64,
    /// The start and the end of each range that is copied from the real file, in order.
    kept: Vec<[u64; 2]>,
    /// These are in order, and do not overlap.
    filled: Vec<FilledRange>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct FilledRange {
    offset: u64,
    length: u64,
    /// The index of the pattern that it repeats, and the byte of that pattern with which it starts.
    pattern: usize,
    pattern_start: u64,
}

impl StandInLayout {
    /// Reads a model's file, apart from its weights. The file may end with its header.
    ///
    /// # Errors
    /// When it is not a model's file, or has weights in a format that is not known.
    pub async fn read(file: &(impl ByteSource + ?Sized)) -> Result<Self> {
        let mut window = FileWindow::new(file);
        let start = window.range(0, signature::BYTES as u64).await?.to_vec();
        let mut layout = if signature::is_gguf(&start) {
            gguf::layout(&gguf_header(&mut window).await?, file.size())?
        } else if signature::is_safetensors(&start) {
            let shard = read_shard(String::new(), &mut window).await?;
            safetensors::layout(&shard.tensors, shard.data_offset)?
        } else if signature::is_onnx(&start) {
            onnx::layout(&OnnxGraph::read(file).await?, file.size())?
        } else {
            return Err(signature::wrong_kind(&start, WANTED_KINDS));
        };
        layout.files.iter_mut().for_each(FileLayout::put_in_order);
        Ok(layout)
    }

    /// The patterns that the filled ranges repeat.
    ///
    /// # Errors
    /// None is expected, because `read` has checked their formats.
    pub fn patterns(&self) -> Result<Vec<Vec<u8>>> {
        self.fills.iter().map(TensorFill::pattern).collect()
    }

    /// The index of the file of data at this path, which is added if it is new.
    fn file_at(&mut self, path: &str) -> usize {
        self.files.iter().position(|file| file.location.as_deref() == Some(path)).unwrap_or_else(|| {
            self.files.push(FileLayout { location: Some(path.to_owned()), ..FileLayout::default() });
            self.files.len() - 1
        })
    }

    fn fill(&mut self, file: usize, offset: u64, length: u64, fill: TensorFill) -> Result<()> {
        let (block_bytes, blocks) = fill.blocks()?;
        let pattern = self.fills.iter().position(|known| *known == fill).unwrap_or_else(|| {
            self.fills.push(fill);
            self.fills.len() - 1
        });
        let file = &mut self.files[file];
        let pattern_start = file.filled.len() as u64 * BLOCKS_BETWEEN_TENSORS % blocks * block_bytes;
        file.filled.push(FilledRange { offset, length, pattern, pattern_start });
        file.size = file.size.max(offset.saturating_add(length));
        Ok(())
    }
}

/// The fill of a tensor in ONNX or safetensors, by the words that exporters put in its name. It is `None` for a
/// type that weights do not have.
fn fill_by_name(name: &str, element: &str, shape: &[u64]) -> Option<TensorFill> {
    /// With this scale, random codes of four bits have about the deviation of trained weights, and those of eight
    /// bits do not overflow an f16 sum.
    const SCALE: f32 = 0.002;
    let name = name.to_ascii_lowercase();
    let named = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let is_vector = shape.iter().filter(|&&length| length > 1).count() <= 1;
    let is_zero_point = named(&["zero_point", "zeros", "_zp"]);
    Some(match element {
        "F32" | "F16" | "BF16" if named(&["scale", "absmax"]) => TensorFill::Constant(element.into(), SCALE),
        "F32" | "F16" | "BF16" if is_vector && !named(&["bias"]) => TensorFill::Constant(element.into(), 1.0),
        "F32" | "F16" | "BF16" => TensorFill::Weights(element.into()),
        // This is the middle of a byte's range, and of each of its halves.
        "U8" | "U4" if is_zero_point => TensorFill::Byte(0x88),
        "I8" | "I4" if is_zero_point => TensorFill::Byte(0),
        "U8" | "I8" | "U4" | "I4" | "U2" | "I2" | "F4" => TensorFill::Codes,
        // A random 8-bit float may be a NaN, and this one is small and positive in every such type.
        _ if element.starts_with("F8") => TensorFill::Byte(0x20),
        _ => return None,
    })
}

impl FileLayout {
    fn keep(&mut self, start: u64, end: u64) {
        self.kept.push([start, end]);
        self.size = self.size.max(end);
    }

    /// Tied tensors share their bytes, and the first of them fills those.
    fn put_in_order(&mut self) {
        self.kept.sort_unstable();
        self.kept.dedup_by(|range, before| range[0] < before[1]);
        self.filled.retain(|range| range.length > 0);
        self.filled.sort_by_key(|range| range.offset);
        self.filled.dedup_by(|range, before| range.offset < before.offset.saturating_add(before.length));
    }
}
