//! Steps between wgpu and the browser, where wgpu has no way to do what is needed.

use js_sys::{Array, Object, Reflect};
use wasm_bindgen::prelude::*;

/// Runs `call`, which must call `object[method]` once and at once, with `answer` given in the method's
/// place. Returns the result, and the argument that the method would have had.
pub(super) fn intercept<T>(
    object: &Object,
    method: &str,
    answer: JsValue,
    call: impl FnOnce() -> T,
) -> (T, JsValue) {
    let seen = Array::new();
    let noted = seen.clone();
    let stand_in = Closure::<dyn Fn(JsValue) -> JsValue>::new(move |argument| {
        noted.push(&argument);
        answer.clone()
    });
    let key = JsValue::from_str(method);
    // A page may have put its own wrapper on this very object.
    let own = Object::has_own(object, &key).then(|| property(object, method));
    // Setting and deleting fail only on a frozen object, and then the real method runs.
    let _ = Reflect::set(object, &key, stand_in.as_ref());
    let result = call();
    let _ = match own {
        Some(original) => Reflect::set(object, &key, &original),
        None => Reflect::delete_property(object, &key),
    };
    (result, seen.get(0))
}

/// `object[name]`, or undefined when there is no such object.
pub(super) fn property(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &JsValue::from_str(name)).unwrap_or_default()
}

/// Starts `object[method](argument)`. The future gives its result, or the message of what it threw.
pub(super) fn call_async(
    object: &JsValue,
    method: &str,
    argument: &JsValue,
) -> impl Future<Output = Result<JsValue, String>> + use<> {
    let started = property(object, method).unchecked_into::<js_sys::Function>().call1(object, argument);
    let pending =
        started.map(|promise| wasm_bindgen_futures::JsFuture::from(js_sys::Promise::resolve(&promise)));
    async move {
        let outcome = async { pending?.await }.await;
        outcome.map_err(|thrown| property(&thrown, "message").as_string().unwrap_or_default())
    }
}

pub(super) fn object<const N: usize>(fields: [(&str, JsValue); N]) -> JsValue {
    let pairs: Array = fields.iter().map(|(name, value)| Array::of2(&(*name).into(), value)).collect();
    Object::from_entries(&pairs).unwrap_or_default().into()
}
