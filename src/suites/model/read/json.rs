//! Reads the JSON files that describe a model.

use serde_json::Value;

use super::open;
use crate::base::error::{Error, Result};
use crate::base::units::{Bytes, MIB};
use crate::formats::byte_source::{ByteSource, ModelFolder};
use crate::formats::signature;
use crate::formats::window::FileWindow;
use crate::suites::model::import::config::ModelConfig;

/// The index of the largest models lists some 100,000 tensors in 10 MiB.
const MOST_JSON_BYTES: u64 = 32 * MIB;

/// Returns `None` if the folder has no model's configuration at this path. One that is damaged is an error.
pub(super) async fn read_config(
    folder: &(impl ModelFolder + ?Sized),
    path: &str,
) -> Result<Option<ModelConfig>> {
    let Ok(file) = folder.open(path).await else { return Ok(None) };
    let mut window = FileWindow::new(&file);
    // Some servers answer with their front page for a file that they lack.
    if !window.range(0, signature::BYTES as u64).await.is_ok_and(signature::is_json) {
        return Ok(None);
    }
    read_json(&mut window).await.map(ModelConfig::of).map_err(|error| error.about("Its config.json"))
}

pub(super) async fn read_json_at(folder: &(impl ModelFolder + ?Sized), path: &str) -> Result<Value> {
    read_json(&mut FileWindow::new(&open(folder, path).await?)).await
}

pub(super) async fn read_json<F: ByteSource + ?Sized>(window: &mut FileWindow<'_, F>) -> Result<Value> {
    let too_large =
        || Error::bad_file(format!("The JSON is larger than the limit of {}.", Bytes(MOST_JSON_BYTES)));
    if window.file_bytes() > Some(MOST_JSON_BYTES) {
        return Err(too_large());
    }
    let bytes = window.range(0, MOST_JSON_BYTES + 1).await?;
    if bytes.len() as u64 > MOST_JSON_BYTES {
        return Err(too_large());
    }
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    // Python writes these three words for floats that JSON cannot hold.
    let from_python = || {
        ["-Infinity", "Infinity", "NaN"].iter().fold(text.to_owned(), |text, word| text.replace(word, "null"))
    };
    serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(&from_python()))
        .map_err(|error| Error::bad_file(format!("The JSON cannot be read: {error}.")))
}
