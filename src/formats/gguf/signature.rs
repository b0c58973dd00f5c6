//! Tells from a file's first bytes what it is.

use super::quoted;
use crate::base::error::Error;

/// This many bytes tell every kind of file apart. It is also the length of the fixed start of a GGUF file.
pub(crate) const BYTES: usize = 24;

const GGUF: &[u8] = b"GGUF";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The first bytes of files that people pass by mistake, each with what the file is and what to do about it.
const KNOWN_STARTS: &[(&[u8], &str)] = &[
    (
        b"version https://git-lfs",
        "a Git LFS pointer, which stands in for the real file. Run `git lfs pull`, or use the download link \
         (on Hugging Face, `resolve/` in place of `raw/`)",
    ),
    (b"\x1f\x8b", "a gzip archive. Decompress it first"),
    (b"PK\x03\x04", "a zip archive or a PyTorch checkpoint. Unpack or convert it first"),
    (b"lmgg", OLDER_FORMAT),
    (b"fmgg", OLDER_FORMAT),
    (b"tjgg", OLDER_FORMAT),
];
const OLDER_FORMAT: &str = "in the GGML format that came before GGUF. Convert it, or download a newer copy";

/// Whether these bytes, however few, could start a GGUF file.
pub(crate) fn is_gguf(start: &[u8]) -> bool {
    !start.is_empty() && start.iter().zip(GGUF).all(|(byte, expected)| byte == expected)
}

/// Safetensors has no magic number: it starts with a 64-bit length, far below 2^32, and then a JSON object.
pub(crate) fn is_safetensors(start: &[u8]) -> bool {
    matches!(start, [_, _, _, _, 0, 0, 0, 0, b'{', ..])
}

/// Returns the error for a file that starts with these bytes and is not of the `wanted` kind.
pub(crate) fn wrong_kind(start: &[u8], wanted: &str) -> Error {
    if start.is_empty() {
        return Error::bad_file(format!(
            "The file is empty, so it is not a {wanted} file. Download it again."
        ));
    }
    Error::bad_file(format!("This is not a {wanted} file: it is {}.", describe(start)))
}

fn describe(start: &[u8]) -> String {
    // Safetensors is tested first, because it starts with a length whose bytes could match any other
    // signature.
    if is_safetensors(start) {
        return "a safetensors file. Use a GGUF conversion of the model".into();
    }
    if let Some((_, description)) = KNOWN_STARTS.iter().find(|(known, _)| start.starts_with(known)) {
        return (*description).into();
    }
    let text = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start).trim_ascii();
    if !text.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
        let bytes: String = start.iter().take(8).map(|byte| format!(" {byte:02x}")).collect();
        format!("data of an unknown kind, starting with the bytes{bytes}")
    } else if text.starts_with(b"<") {
        "a web page. Use the link that downloads the file itself, and check that it needs no login".into()
    } else {
        format!("text that starts with {}", quoted(&String::from_utf8_lossy(text)))
    }
}
