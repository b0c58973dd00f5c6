//! The only `#[wasm_bindgen]` exports. Data crosses as JSON text, which the npm package wraps in types.

#[cfg(feature = "js-api")]
mod capture;
#[cfg(feature = "js-api")]
mod decisions;
#[cfg(feature = "js-api")]
mod exports;
#[cfg(feature = "js-api")]
mod files;
#[cfg(feature = "js-api")]
mod kernel;
#[cfg(feature = "js-api")]
mod model;
#[cfg(feature = "js-api")]
mod offline;
mod profiler;

use js_sys::Reflect;
use serde::Serialize;
use wasm_bindgen::prelude::*;

use crate::base::error::Error;
use crate::engine::session::Failure;

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("exports hold only plain data")
}

/// What JavaScript catches: an `Error` with a `code`, and perhaps the partial `report` or a compiler's `diagnostics` as text.
pub struct Thrown(Failure);

impl From<Failure> for Thrown {
    fn from(failure: Failure) -> Self {
        Self(failure)
    }
}

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        Self(error.into())
    }
}

impl From<Thrown> for JsValue {
    fn from(Thrown(Failure { error, partial }): Thrown) -> Self {
        let thrown = js_sys::Error::new(&error.message);
        let fields = [
            ("code", Some(json(&error.code).replace('"', ""))),
            ("report", partial.map(|report| report.to_json())),
            ("diagnostics", (!error.diagnostics.is_empty()).then(|| json(&error.diagnostics))),
        ];
        for (name, value) in fields.into_iter().filter(|(_, value)| value.is_some()) {
            // Setting a property of a new object cannot fail.
            let _ = Reflect::set(&thrown, &name.into(), &value.into());
        }
        thrown.into()
    }
}

/// Has `listener` told of a panic, which would otherwise leave its call's promise pending for ever.
#[wasm_bindgen(js_name = onPanic)]
pub fn on_panic(listener: js_sys::Function) {
    thread_local!(static LISTENER: std::cell::OnceCell<js_sys::Function> = const { std::cell::OnceCell::new() });
    LISTENER.with(|cell| cell.set(listener).unwrap_or_default());
    std::panic::set_hook(Box::new(|panic| {
        LISTENER.with(|cell| {
            cell.get().map(|listener| listener.call1(&JsValue::NULL, &panic.to_string().into()))
        });
    }));
}
