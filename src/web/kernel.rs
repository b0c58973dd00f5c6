//! The calls about a user's kernel.

use wasm_bindgen::prelude::*;

use super::profiler::{Caller, Engine};
use super::{Thrown, from_js, json_of, to_js};
use crate::api::{Error, KernelOptions, KernelSpec, TypedArray};

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = "
export interface GivenArray { kind: string; bytes: Uint8Array }
export interface GivenSpec { spec: unknown; arrays: GivenArray[] }";

#[wasm_bindgen]
extern "C" {
    /// A spec whose typed arrays have been taken out of it, so that they cross as bytes.
    #[wasm_bindgen(typescript_type = "GivenSpec")]
    pub type GivenSpec;
    #[wasm_bindgen(method, getter)]
    fn spec(this: &GivenSpec) -> JsValue;
    #[wasm_bindgen(method, getter)]
    fn arrays(this: &GivenSpec) -> Vec<GivenArray>;

    type GivenArray;
    #[wasm_bindgen(method, getter)]
    fn kind(this: &GivenArray) -> String;
    #[wasm_bindgen(method, getter)]
    fn bytes(this: &GivenArray) -> Vec<u8>;
}

fn read_spec(given: GivenSpec) -> Result<KernelSpec, Error> {
    let arrays = given.arrays().iter().map(|array| TypedArray::new(&array.kind(), &array.bytes())).collect();
    KernelSpec::from_value_and_arrays(json_of(given.spec()), arrays)
}

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(js_name = profileKernel)]
    pub async fn profile_kernel(
        &self,
        spec: GivenSpec,
        against: Option<GivenSpec>,
        options: JsValue,
        caller: Caller,
    ) -> Result<JsValue, Thrown> {
        let mut options: KernelOptions = from_js(options)?;
        options.against =
            against.map(read_spec).transpose().map_err(|error| error.within("In the base", "against"))?;
        Ok(to_js(&self.0.profile_kernel(&read_spec(spec)?, &options, caller.control()).await?))
    }

    pub async fn tune(&self, spec: GivenSpec, options: JsValue, caller: Caller) -> Result<JsValue, Thrown> {
        let options = from_js(options)?;
        Ok(to_js(&self.0.tune(&read_spec(spec)?, &options, caller.control()).await?))
    }
}

/// Refuses a spec that is wrong whatever the compiler says of its shader, with no GPU.
#[wasm_bindgen(js_name = checkSpec)]
pub fn check_spec(spec: GivenSpec) -> Result<(), Thrown> {
    Ok(read_spec(spec).map(drop)?)
}

#[wasm_bindgen(js_name = draftSpec)]
pub fn draft_spec(source: &str, previous: JsValue, entry: Option<String>) -> Result<JsValue, Thrown> {
    let previous = (!previous.is_undefined()).then(|| json_of(previous));
    Ok(to_js(&KernelSpec::draft(source, previous.as_ref(), entry.as_deref())?))
}

#[wasm_bindgen(js_name = entryPoints)]
pub fn entry_points(source: &str) -> Result<Vec<String>, Thrown> {
    Ok(KernelSpec::entry_points(source)?)
}
