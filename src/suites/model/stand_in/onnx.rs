//! The stand-in of an ONNX model: its real graph and its small tensors, and new data for its weights.

use super::pattern::TensorFill;
use super::{FileLayout, StandInLayout, fill_by_name};
use crate::base::error::{Error, Result};
use crate::base::units::KIB;
use crate::formats::onnx::{OnnxGraph, OnnxPlace, OnnxTensor};

/// Tensors up to this size are shapes, constants and the scales of whole matrices, so they keep their values.
const SMALL_BYTES: u64 = KIB;
/// Less is taken from a file of data, so that a stand-in can nearly always be made without that file.
const SMALL_EXTERNAL_BYTES: u64 = 32;

/// `size` is that of the graph's file.
pub(super) fn layout(graph: &OnnxGraph, size: Option<u64>) -> Result<StandInLayout> {
    let size = size.ok_or_else(|| {
        Error::bad_file("Its server does not tell this page the file's size, which a stand-in needs.")
    })?;
    let mut layout = StandInLayout::default();
    layout.files.push(FileLayout { size, ..FileLayout::default() });
    for tensor in &graph.tensors {
        let (file, offset) = match &tensor.place {
            OnnxPlace::Listed => continue,
            OnnxPlace::Inline { offset } => (0, *offset),
            OnnxPlace::External { file, offset } => (layout.file_at(file), *offset),
        };
        match fill_of(tensor) {
            Some(fill) => layout.fill(file, offset, tensor.bytes, fill)?,
            None if file > 0 => layout.files[file].keep(offset, offset + tensor.bytes),
            None => {}
        }
    }
    let own = &mut layout.files[0];
    own.put_in_order();
    let starts = std::iter::once(0).chain(own.filled.iter().map(|range| range.offset + range.length));
    let ends = own.filled.iter().map(|range| range.offset).chain([size]);
    own.kept = starts.zip(ends).filter(|(start, end)| start < end).map(|(start, end)| [start, end]).collect();
    Ok(layout)
}

/// Returns `None` for a tensor that keeps its values, as indices and masks must.
fn fill_of(tensor: &OnnxTensor) -> Option<TensorFill> {
    let is_external = matches!(tensor.place, OnnxPlace::External { .. });
    let most_kept = if is_external { SMALL_EXTERNAL_BYTES } else { SMALL_BYTES };
    fill_by_name(&tensor.name, tensor.element.name, &tensor.shape).filter(|_| tensor.bytes > most_kept)
}
