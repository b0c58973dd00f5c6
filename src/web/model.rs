//! Model files: their headers with no GPU, and their speed with one.

use wasm_bindgen::prelude::*;

use super::files::SlicedFile;
use super::profiler::{Caller, Engine};
use super::{Thrown, json};
use crate::base::json;
use crate::suites::model;
use crate::suites::model::ModelRequest;
use crate::suites::model::run::{inspect, read_file};

/// Refuses what [`inspect_models`] would, before any file is read.
#[wasm_bindgen(js_name = checkModelOptions)]
pub fn check_model_options(options: &str) -> Result<(), Thrown> {
    json::options::<ModelRequest>(options)?.checked()?;
    Ok(())
}

/// One file's facts, for [`join_model_files`].
#[wasm_bindgen(js_name = readModelFile)]
pub async fn read_model_file(name: String, file: SlicedFile) -> Result<String, Thrown> {
    Ok(json(&read_file(&name, &file).await?))
}

/// The headers of the models that these files make.
#[wasm_bindgen(js_name = joinModelFiles)]
pub fn join_model_files(files: &str) -> Result<String, Thrown> {
    Ok(json(&model::join(json::options(files)?)?))
}

#[wasm_bindgen(js_name = inspectModels)]
pub fn inspect_models(headers: &str, options: &str) -> Result<String, Thrown> {
    let models = json::options::<ModelRequest>(options)?.about(json::options(headers)?)?;
    Ok(inspect(models, js_sys::Date::now()).to_json())
}

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(js_name = profileModel)]
    pub async fn profile_model(
        &self,
        headers: String,
        options: String,
        caller: Caller,
    ) -> Result<String, Thrown> {
        let (headers, request) = (json::options(&headers)?, json::options(&options)?);
        Ok(self.0.turn().await?.profile_model(headers, &request, &caller).await?.to_json())
    }
}
