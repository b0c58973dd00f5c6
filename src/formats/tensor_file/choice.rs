//! Picks the wanted tensor from a file's list, and checks that it can be read.

use super::TensorPlace;
use crate::base::error::{Error, Result, suggestion};
use crate::formats::codecs::Format;
use crate::formats::gguf::quoted;

/// An error lists this many names, which shows a file's naming pattern and keeps the message short.
const NAMES_SHOWN: usize = 6;

/// A tensor as either kind of file describes it, not yet checked.
pub(crate) struct ListedTensor {
    pub name: String,
    /// The format that decodes the tensor or, if there is none, the name of its type in the file.
    pub format: Result<&'static Format, String>,
    /// The row length is the first dimension.
    pub dims: Vec<u64>,
    pub offset: u64,
    pub bytes: Option<u64>,
}

pub(crate) fn choose(tensors: &[ListedTensor], name: Option<&str>, file_bytes: u64) -> Result<TensorPlace> {
    if tensors.is_empty() {
        return Err(Error::bad_file(
            "The file holds no tensors. If it is one shard of a model, try the next.",
        ));
    }
    let matrices: Vec<&ListedTensor> = tensors.iter().filter(|tensor| tensor.dims.len() >= 2).collect();
    let chosen = match (name, &matrices[..]) {
        (Some(name), _) => tensors.iter().find(|tensor| tensor.name == name),
        (None, [only]) => Some(*only),
        (None, _) => None,
    };
    if let Some(tensor) = chosen {
        return tensor.place(file_bytes);
    }
    let cause = match name {
        Some(name) => {
            // A suggestion is printed unchanged, so names with control characters are not suggested.
            let names = tensors.iter().map(|tensor| tensor.name.as_str());
            let hint = suggestion(name, names.filter(|name| !name.contains(char::is_control)));
            format!("The file has no tensor named {}.{hint}", quoted(name))
        }
        None => format!("The file has {} matrices, so name the tensor to use.", matrices.len()),
    };
    let offered = if matrices.is_empty() { tensors.iter().collect() } else { matrices };
    Err(Error::bad_input(format!("{cause} It holds {}.", some_names(&offered, tensors.len()))))
}

fn some_names(offered: &[&ListedTensor], total: usize) -> String {
    let names: Vec<String> = offered.iter().take(NAMES_SHOWN).map(|tensor| quoted(&tensor.name)).collect();
    match total - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

impl ListedTensor {
    fn place(&self, file_bytes: u64) -> Result<TensorPlace> {
        let refuse = |fault: &str| Error::bad_file(format!("Tensor {} {fault}.", quoted(&self.name)));
        let format = *self.format.as_ref().map_err(|kind| {
            let (kind, known) = (quoted(kind), Format::names());
            refuse(&format!("has the type {kind}, which cannot be decoded. The formats that can are {known}"))
        })?;
        let row_length = self.dims.first().copied().unwrap_or(1);
        let rows = self.dims.iter().skip(1).fold(1u64, |rows, &length| rows.saturating_mul(length));
        if rows == 0 || row_length == 0 {
            return Err(refuse("is empty"));
        }
        let bytes = format.bytes_for(rows.saturating_mul(row_length));
        // A size that saturated above is refused as well, whatever the file claims.
        if self.bytes != Some(bytes) || bytes == u64::MAX {
            return Err(refuse("has a shape that does not match its size, so the file is damaged"));
        }
        if self.offset.checked_add(bytes).is_none_or(|end| end > file_bytes) {
            return Err(refuse(&format!(
                "takes {bytes} bytes from byte {}, past the end of the file at {file_bytes}. The file is cut \
                 off: download it again",
                self.offset
            )));
        }
        Ok(TensorPlace { name: self.name.clone(), format, rows, row_length, offset: self.offset })
    }
}
