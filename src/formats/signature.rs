//! Tells from a file's first bytes what it is.

use super::gguf::quoted;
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
    (b"\x89PNG", "a PNG image. Give the model's own file in its place"),
    (b"\xff\xd8\xff", "a JPEG image. Give the model's own file in its place"),
    (b"GIF8", "a GIF image. Give the model's own file in its place"),
    (b"RIFF", "a WebP image, or a WAV or AVI recording. Give the model's own file in its place"),
    (b"%PDF", "a PDF document. Give the model's own file in its place"),
    (b"\x89HDF", "an HDF5 file, as Keras saves. Convert it first"),
    (b"\x93NUMPY", "a NumPy array. Convert it first"),
    (b"\x80\x02", "a Python pickle, as older PyTorch saves. Convert it first"),
    (b"\0\0\0\0\0\0\0\0", "incomplete, with zeros in place of its start. Download it again"),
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

/// ONNX has no magic number either. Its first field is a small version number, and a known field follows it.
pub(crate) fn is_onnx(start: &[u8]) -> bool {
    matches!(start, [0x08, 1..=0x20, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42, ..])
}

/// Whether these bytes start a JSON object.
pub(crate) fn is_json(start: &[u8]) -> bool {
    start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start).trim_ascii_start().starts_with(b"{")
}

/// Returns the error for a file whose header turns to zeros. Downloaders make a file at its full size first.
pub(crate) fn incomplete(kind: &str) -> Error {
    Error::bad_file(format!(
        "The {kind} file is incomplete: its header turns to zeros, as in a download that did not finish. \
         Download it again."
    ))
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
    if is_onnx(start) {
        return "an ONNX model".into();
    }
    if matches!(start, [_, _, _, _, b'T', b'F', b'L', b'3', ..] | [_, _, _, _, b'O', b'R', b'T', b'M', ..]) {
        return "a TensorFlow Lite or ORT model. Use the file that it was converted from".into();
    }
    if let Some((_, description)) = KNOWN_STARTS.iter().find(|(known, _)| start.starts_with(known)) {
        return (*description).into();
    }
    let text = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start).trim_ascii();
    if !text.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
        let bytes: String = start.iter().take(8).map(|byte| format!(" {byte:02x}")).collect();
        format!("data of an unknown kind, starting with the bytes{bytes}. Check that it is the right file")
    } else if text.starts_with(b"<") {
        "a web page. Use the link that downloads the file itself, and check that it needs no login".into()
    } else {
        format!("text that starts with {}", quoted(&String::from_utf8_lossy(text)))
    }
}
