//! The only exports to JavaScript: a thin layer over the public API, whose values cross by `serde-wasm-bindgen`.

#[cfg(feature = "js-api")]
mod codecs;
#[cfg(feature = "js-api")]
mod decisions;
#[cfg(feature = "js-api")]
mod files;
#[cfg(feature = "js-api")]
mod kernel;
#[cfg(feature = "js-api")]
mod model;
mod numbers;
mod profiler;
#[cfg(feature = "js-api")]
mod reports;

use serde::Serialize;
use serde_json::Value;
use wasm_bindgen::prelude::*;

use self::numbers::JsonNumbers;
use crate::api::{Diagnostic, Error, ErrorCode, FromValue, Report, RunError, SourcePosition};

/// A value as plain objects, arrays and numbers, the same that parsing its JSON would give.
fn to_js(value: &impl Serialize) -> JsValue {
    let serializer = serde_wasm_bindgen::Serializer::json_compatible();
    JsonNumbers(value).serialize(&serializer).expect("exports hold only plain data")
}

/// A value that the package has made plain and bounded in depth.
fn json_of(value: JsValue) -> Value {
    let mut json = serde_wasm_bindgen::from_value(value).expect("the package passes only plain data");
    numbers::restore_large_integers(&mut json);
    json
}

/// A typed input. It goes by way of a JSON value, because `serde-wasm-bindgen` asks an object only for the
/// keys that a struct has, and so would let a misspelt option through.
fn from_js<T: FromValue>(value: JsValue) -> Result<T, Error> {
    T::from_value(json_of(value))
}

/// What JavaScript catches: an `Error` with these fields added.
#[derive(Serialize)]
struct ErrorFields {
    code: ErrorCode,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<SourcePosition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    diagnostics: Vec<Diagnostic>,
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<Box<Report>>,
}

/// An error on its way to JavaScript.
pub struct Thrown(RunError);

impl From<RunError> for Thrown {
    fn from(failed: RunError) -> Self {
        Self(failed)
    }
}

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        Self(error.into())
    }
}

impl From<Thrown> for JsValue {
    fn from(Thrown(RunError { error, report }): Thrown) -> Self {
        let Error { code, message, field, position, diagnostics } = error;
        let fields = to_js(&ErrorFields { code, field, position, diagnostics, report });
        let thrown: js_sys::Object = js_sys::Error::new(&message).into();
        js_sys::Object::assign(&thrown, fields.unchecked_ref()).into()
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
