//! Model files: their headers with no GPU, and their speed with one.

use wasm_bindgen::prelude::*;

use super::files::{FileFolder, SlicedFile};
use super::profiler::{Caller, Engine};
use super::{Thrown, from_js, to_js};
use crate::api::{ModelFile, ModelOptions, ModelSet, StandInLayout};

/// Refuses what [`inspect_models`] would, before any file is read.
#[wasm_bindgen(js_name = checkModelOptions)]
pub fn check_model_options(options: JsValue) -> Result<(), Thrown> {
    Ok(from_js::<ModelOptions>(options)?.validate()?)
}

/// One file's facts, for [`join_model_files`].
#[wasm_bindgen(js_name = readModelFile)]
pub async fn read_model_file(name: String, file: SlicedFile, folder: FileFolder) -> Result<JsValue, Thrown> {
    Ok(to_js(&ModelFile::read_in(&name, &file, &folder).await?))
}

/// The models that these files make.
#[wasm_bindgen(js_name = joinModelFiles)]
pub fn join_model_files(files: Vec<JsValue>) -> Result<JsValue, Thrown> {
    Ok(to_js(&ModelSet::from_files(files.into_iter().map(from_js).collect::<Result<_, _>>()?)?))
}

/// For each of those models, the indices of its files.
#[wasm_bindgen(js_name = groupModelFiles)]
pub fn group_model_files(files: Vec<JsValue>) -> Result<JsValue, Thrown> {
    Ok(to_js(&ModelSet::file_groups(&files.into_iter().map(from_js).collect::<Result<Vec<_>, _>>()?)?))
}

/// The layout of a file's stand-in, and then the patterns that it repeats.
#[wasm_bindgen(js_name = standInLayout)]
pub async fn stand_in_layout(file: SlicedFile) -> Result<js_sys::Array, Thrown> {
    let layout = StandInLayout::read(&file).await?;
    let patterns = layout.patterns()?;
    let patterns: js_sys::Array = patterns.iter().map(|bytes| js_sys::Uint8Array::from(&bytes[..])).collect();
    Ok(js_sys::Array::of2(&to_js(&layout), &patterns))
}

#[wasm_bindgen(js_name = inspectModels)]
pub fn inspect_models(models: JsValue, options: JsValue) -> Result<JsValue, Thrown> {
    Ok(to_js(&from_js::<ModelSet>(models)?.inspect(&from_js(options)?)?))
}

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(js_name = profileModel)]
    pub async fn profile_model(
        &self,
        models: JsValue,
        options: JsValue,
        caller: Caller,
    ) -> Result<JsValue, Thrown> {
        Ok(to_js(&self.0.profile_model(&from_js(models)?, &from_js(options)?, caller.control()).await?))
    }
}
