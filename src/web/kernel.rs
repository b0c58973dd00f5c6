//! The calls about a user's kernel.

use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;

use super::profiler::{Caller, Engine};
use super::{Thrown, json};
use crate::base::json;
use crate::suites::kernel::options::KernelRequest;
use crate::suites::kernel::spec;
use crate::suites::kernel::spec::{KernelSpec, TypedArray};

/// `arrays` are pairs of a typed array's kind and its bytes.
fn typed(arrays: &Array) -> Vec<TypedArray> {
    let each = |pair: Array| TypedArray {
        kind: pair.get(0).as_string().unwrap_or_default(),
        bytes: pair.get(1).unchecked_into::<Uint8Array>().to_vec().into(),
    };
    arrays.iter().map(|pair| each(pair.unchecked_into())).collect()
}

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(js_name = profileKernel)]
    pub async fn profile_kernel(
        &self,
        spec: String,
        base: Option<String>,
        arrays: Array,
        options: String,
        caller: Caller,
    ) -> Result<String, Thrown> {
        let (request, arrays): (KernelRequest, _) = (json::options(&options)?, typed(&arrays));
        let base = base
            .map(|base| KernelSpec::parse(&base, arrays.clone()))
            .transpose()
            .map_err(|error| error.within("In the base", "against"))?;
        let spec = KernelSpec::parse(&spec, arrays)?;
        Ok(self.0.turn().await?.profile_kernel(&spec, base.as_ref(), &request, &caller).await?.to_json())
    }

    pub async fn tune(
        &self,
        spec: String,
        arrays: Array,
        options: String,
        caller: Caller,
    ) -> Result<String, Thrown> {
        let request: KernelRequest = json::options(&options)?;
        let spec = KernelSpec::parse(&spec, typed(&arrays))?;
        Ok(self.0.turn().await?.tune(&spec, &request, &caller).await?.to_json())
    }
}

/// Refuses what [`Engine::profile_kernel`] would whatever the compiler says, with no GPU.
#[wasm_bindgen(js_name = checkSpec)]
pub fn check_spec(spec: &str) -> Result<(), Thrown> {
    KernelSpec::parse(spec, Vec::new())?;
    Ok(())
}

#[wasm_bindgen(js_name = draftSpec)]
pub fn draft_spec(source: &str, previous: Option<String>) -> Result<String, Thrown> {
    Ok(json(&spec::draft(source, previous.as_deref())?))
}
