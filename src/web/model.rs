//! Model files: their headers with no GPU, and their speed with one.

use wasm_bindgen::prelude::*;

use super::files::{FileFolder, SlicedFile};
use super::profiler::{Caller, Engine};
use super::{Thrown, from_js, to_js};
use crate::api::{ModelFile, ModelOptions, ModelSet};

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
