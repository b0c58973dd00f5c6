//! The stand-in of a safetensors file: its own header, and new data for every tensor.

use super::pattern::TensorFill;
use super::{FileLayout, StandInLayout, fill_by_name};
use crate::base::error::{Error, Result};
use crate::base::units::EXACT_INTEGER;
use crate::formats::gguf::quoted;
use crate::formats::safetensors::SafetensorsTensor;

pub(super) fn layout(tensors: &[SafetensorsTensor], data_offset: u64) -> Result<StandInLayout> {
    let mut layout = StandInLayout::default();
    layout.files.push(FileLayout::default());
    layout.files[0].keep(0, data_offset);
    for SafetensorsTensor { name, dtype, dims, offset, bytes } in tensors {
        let bytes = bytes.filter(|bytes| offset.saturating_add(*bytes) <= EXACT_INTEGER);
        let bytes =
            bytes.ok_or_else(|| Error::bad_file(format!("Tensor {} has no valid size.", quoted(name))))?;
        // Some formats pack their codes into words. Other integers are indices, and 0 is always in range.
        let packed = dtype.ends_with("32") && name.ends_with("weight");
        let other = if packed { TensorFill::Codes } else { TensorFill::Byte(0) };
        layout.fill(0, *offset, bytes, fill_by_name(name, dtype, dims).unwrap_or(other))?;
    }
    Ok(layout)
}
