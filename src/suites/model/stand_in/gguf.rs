//! The stand-in of a GGUF file: its own header, and new data for every tensor.

use super::pattern::TensorFill;
use super::{FileLayout, StandInLayout};
use crate::base::error::{Error, Result};
use crate::formats::codecs::{Family, Format};
use crate::formats::gguf::{Header, Tensor, quoted};

/// `size` is that of the file that was read, which may end with its header.
pub(super) fn layout(header: &Header, size: Option<u64>) -> Result<StandInLayout> {
    let mut layout = StandInLayout::default();
    // A bare header may lack the padding that follows it.
    let kept = vec![[0, size.map_or(header.data_offset, |size| size.min(header.data_offset))]];
    layout.files.push(FileLayout { size: header.data_offset, kept, ..FileLayout::default() });
    for tensor in &header.tensors {
        let (Some(kind), Some(bytes)) = (tensor.tensor_type(), tensor.bytes) else {
            let (name, id) = (quoted(&tensor.name), tensor.type_id);
            return Err(Error::bad_file(format!(
                "No stand-in can be made, because tensor {name} has type {id}, which ggml does not define."
            )));
        };
        layout.fill(0, tensor.offset, bytes, fill_of(tensor, kind.name))?;
    }
    layout.files[0].size = layout.files[0].size.next_multiple_of(header.alignment);
    Ok(layout)
}

fn fill_of(tensor: &Tensor, format: &str) -> TensorFill {
    let name = tensor.name.as_str();
    let is_float = Format::find(format).is_some_and(|format| format.family == Family::Dense);
    let is_vector = tensor.weights() == tensor.row_length();
    match format {
        // Integers are indices, and 0 is always in range.
        "I8" | "I16" | "I32" | "I64" => TensorFill::Byte(0),
        // A recurrent state decays by the exponential of this, and would otherwise grow without bound.
        _ if is_float && name.ends_with(".ssm_a") => TensorFill::Constant(format.into(), -1.0),
        // Norms, scales and the factors of a rotation multiply or divide.
        _ if is_float && !name.ends_with(".bias") && (is_vector || name.contains("norm")) => {
            TensorFill::Constant(format.into(), 1.0)
        }
        _ => TensorFill::Weights(format.into()),
    }
}
