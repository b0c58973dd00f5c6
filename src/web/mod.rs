//! The only `#[wasm_bindgen]` exports. Data crosses as JSON text, which the npm package wraps in types.

mod files;
mod kernel;
mod profiler;

use js_sys::Reflect;
use serde::Serialize;
use wasm_bindgen::prelude::*;

use crate::error::Error;
use crate::export;
use crate::profiler::run::Failure;
use crate::quant::Format;
use crate::report::Report;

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

#[wasm_bindgen(js_name = readReport)]
pub fn read_report(text: &str) -> Result<String, Thrown> {
    Ok(Report::from_json(text)?.to_json())
}

/// A report's sections, as JSON.
#[wasm_bindgen]
pub fn summarize(report: &str) -> Result<String, Thrown> {
    Ok(json(&export::sections(&Report::from_json(report)?)))
}

#[wasm_bindgen(js_name = toText)]
pub fn to_text(report: &str) -> Result<String, Thrown> {
    Ok(export::text::render(&export::sections(&Report::from_json(report)?)))
}

#[wasm_bindgen(js_name = formatNames)]
pub fn format_names() -> Vec<String> {
    Format::all().map(|format| format.name.to_owned()).collect()
}

#[wasm_bindgen]
pub fn quantize(format: &str, weights: &[f32]) -> Result<Vec<u8>, Thrown> {
    Ok(Format::named(format)?.quantize(weights)?)
}

#[wasm_bindgen]
pub fn dequantize(format: &str, bytes: &[u8]) -> Result<Vec<f32>, Thrown> {
    Ok(Format::named(format)?.dequantize(bytes)?)
}
