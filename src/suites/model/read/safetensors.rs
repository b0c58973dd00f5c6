//! Reads the files of a safetensors model, starting from any of them: a shard, the index or the configuration.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::json::{read_config, read_json_at};
use super::zeros::turns_to_zeros;
use super::{MOST_FILES, MOST_TENSORS, check_count, open};
use crate::base::error::{Error, Result};
use crate::formats::byte_source::{ByteSource, ModelFolder, is_within_folder};
use crate::formats::gguf::quoted;
use crate::formats::safetensors::SafetensorsReader;
use crate::formats::signature;
use crate::formats::window::FileWindow;
use crate::suites::model::ModelFile;
use crate::suites::model::import::config::ModelConfig;
use crate::suites::model::import::safetensors::SafetensorsShard;

const INDEX_ENDING: &str = ".index.json";
const SAFETENSORS: &str = ".safetensors";

pub(super) async fn read_safetensors<F: ByteSource + ?Sized>(
    name: &str,
    window: &mut FileWindow<'_, F>,
    folder: &(impl ModelFolder + ?Sized),
) -> Result<ModelFile> {
    let Some((stem, count)) = safetensors_shard(name) else {
        let shard = read_shard("The file".to_owned(), window).await?;
        return ModelFile::from_safetensors(
            name,
            &[shard],
            read_config(folder, "config.json").await?.as_ref(),
        );
    };
    let (whole_name, own_stem) = (format!("{stem}{SAFETENSORS}"), stem.rsplit('/').next().unwrap_or(stem));
    if let Ok(index) = read_json_at(folder, &format!("{own_stem}{SAFETENSORS}{INDEX_ENDING}")).await {
        return read_index(&whole_name, &index, folder).await;
    }
    let paths: Vec<_> =
        (1..=count).map(|number| format!("{own_stem}-{number:05}-of-{count:05}{SAFETENSORS}")).collect();
    let shards = read_shards(paths.iter().map(String::as_str).collect(), folder).await?;
    ModelFile::from_safetensors(&whole_name, &shards, read_config(folder, "config.json").await?.as_ref())
}

/// Returns the stem of a name such as `model-00002-of-00003.safetensors`, and the number of shards.
fn safetensors_shard(name: &str) -> Option<(&str, u32)> {
    let (rest, ending) = name.split_at_checked(name.len().checked_sub(SAFETENSORS.len())?)?;
    let (rest, count) = rest.rsplit_once("-of-").filter(|_| ending.eq_ignore_ascii_case(SAFETENSORS))?;
    let (stem, number) = rest.rsplit_once('-')?;
    number.parse::<u32>().ok()?;
    Some((stem, count.parse().ok().filter(|&count| (2..100_000).contains(&count))?))
}

/// Reads the model that an index or a configuration describes.
pub(super) async fn read_description(
    name: &str,
    json: Value,
    folder: &(impl ModelFolder + ?Sized),
) -> Result<ModelFile> {
    if json.get("weight_map").is_some() {
        return read_index(name.strip_suffix(INDEX_ENDING).unwrap_or(name), &json, folder).await;
    }
    let config = ModelConfig::of(json).ok_or_else(|| {
        Error::bad_file(
            "This JSON is neither a model's config.json nor a safetensors index. Give the model's own file.",
        )
    })?;
    let weights = format!("model{SAFETENSORS}");
    let shards = match read_json_at(folder, &format!("{weights}{INDEX_ENDING}")).await {
        Ok(index) => indexed_shards(&index, folder).await?,
        Err(_) => match open_with_start(folder, &weights).await {
            Some(file) => vec![read_shard(quoted(&weights), &mut FileWindow::new(&file)).await?],
            None => return config.import_alone(name),
        },
    };
    ModelFile::from_safetensors(name, &shards, Some(&config))
}

/// Opens a safetensors file, or returns `None` if there is none at this path.
async fn open_with_start<D: ModelFolder + ?Sized>(folder: &D, path: &str) -> Option<D::File> {
    let file = folder.open(path).await.ok()?;
    let start = file.read(0, signature::BYTES as u64).await.ok()?;
    signature::is_safetensors(&start).then_some(file)
}

async fn read_index(name: &str, index: &Value, folder: &(impl ModelFolder + ?Sized)) -> Result<ModelFile> {
    let shards = indexed_shards(index, folder).await?;
    ModelFile::from_safetensors(name, &shards, read_config(folder, "config.json").await?.as_ref())
}

async fn indexed_shards(
    index: &Value,
    folder: &(impl ModelFolder + ?Sized),
) -> Result<Vec<SafetensorsShard>> {
    let damaged = || {
        Error::bad_file(
            "The safetensors index is damaged: `weight_map` must map each tensor to a file within the model's folder.",
        )
    };
    let listed = index.get("weight_map").and_then(Value::as_object).ok_or_else(damaged)?;
    let paths = listed.values().map(|path| path.as_str().filter(|path| is_within_folder(path)));
    let shards = read_shards(paths.collect::<Option<_>>().ok_or_else(damaged)?, folder).await?;
    let found: HashSet<_> =
        shards.iter().flat_map(|shard| &shard.tensors).map(|tensor| &tensor.name).collect();
    match listed.keys().find(|name| !found.contains(name)) {
        Some(name) => Err(Error::bad_file(format!(
            "The index lists the tensor {}, which no shard holds. The files may be from different models.",
            quoted(name)
        ))),
        None => Ok(shards),
    }
}

async fn read_shards(
    paths: BTreeSet<&str>,
    folder: &(impl ModelFolder + ?Sized),
) -> Result<Vec<SafetensorsShard>> {
    check_count(paths.len(), MOST_FILES, "shards")?;
    let (mut shards, mut tensors) = (Vec::new(), 0);
    for path in paths {
        let called = format!("Its shard {}", quoted(path));
        let shard =
            async { read_shard(called.clone(), &mut FileWindow::new(&open(folder, path).await?)).await };
        let shard =
            shard.await.map_err(|error| error.about(&format!("{called} is missing or cannot be read")))?;
        tensors += shard.tensors.len();
        check_count(tensors, MOST_TENSORS, "tensors")?;
        shards.push(shard);
    }
    Ok(shards)
}

pub(crate) async fn read_shard<F: ByteSource + ?Sized>(
    called: String,
    window: &mut FileWindow<'_, F>,
) -> Result<SafetensorsShard> {
    let start = window.range(0, signature::BYTES as u64).await?.to_vec();
    if !signature::is_safetensors(&start) {
        return Err(signature::wrong_kind(&start, "safetensors"));
    }
    let size = window.file_bytes();
    let mut reader = SafetensorsReader::new(&start, size.unwrap_or(u64::MAX))?;
    let data_offset = reader.data_offset();
    let tensors = reader.push(window.range(0, data_offset).await?)?.ok_or_else(|| reader.cut_off())?;
    check_count(tensors.len(), MOST_TENSORS, "tensors")?;
    let ranges =
        tensors.iter().map(|tensor| tensor.offset..tensor.offset.saturating_add(tensor.bytes.unwrap_or(0)));
    let zeros = turns_to_zeros(window, ranges).await;
    Ok(SafetensorsShard { called, size, data_offset, tensors, zeros })
}
