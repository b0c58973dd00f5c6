//! Makes numbers cross to and from JavaScript as they would in JSON.
//!
//! `serde-wasm-bindgen` alone fails on an integer above 2^53, passes on NaN, and widens an f32 so that 0.1
//! arrives as 0.10000000149. A report must be the same whether it came from a run or from its saved text.

use serde::ser::{self, Serialize, Serializer};
use serde_json::Value;

/// Above this, a JavaScript number cannot hold every integer.
const LARGEST_EXACT_INTEGER: f64 = (1u64 << 53) as f64;

/// Turns the large whole numbers that arrived as floats back into integers.
pub(super) fn restore_large_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(restore_large_integers),
        Value::Object(fields) => fields.values_mut().for_each(restore_large_integers),
        _ => {
            let large =
                value.as_f64().filter(|number| (LARGEST_EXACT_INTEGER..=u64::MAX as f64).contains(number));
            large.into_iter().for_each(|number| *value = (number as u64).into());
        }
    }
}

/// Wraps a value, a serializer or a part of one, and passes everything but numbers through unchanged.
pub(super) struct JsonNumbers<T>(pub T);

impl<T: Serialize + ?Sized> Serialize for JsonNumbers<&T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(JsonNumbers(serializer))
    }
}

/// Passes on the methods that write a value with nothing inside it.
macro_rules! plain_values {
    ($($method:ident($($argument:ident: $kind:ty),*);)+) => {$(
        fn $method(self, $($argument: $kind),*) -> Result<S::Ok, S::Error> {
            self.0.$method($($argument),*)
        }
    )+};
}

/// Passes on the methods that write one value inside another, and wraps that value.
macro_rules! nested_values {
    ($($method:ident($($argument:ident: $kind:ty),*);)+) => {$(
        fn $method<T: Serialize + ?Sized>(self, $($argument: $kind,)* value: &T) -> Result<S::Ok, S::Error> {
            self.0.$method($($argument,)* &JsonNumbers(value))
        }
    )+};
}

/// Passes on the methods that begin a collection, and wraps the part that writes it.
macro_rules! collections {
    ($($method:ident($($argument:ident: $kind:ty),*) -> $part:ident;)+) => {$(
        type $part = JsonNumbers<S::$part>;

        fn $method(self, $($argument: $kind),*) -> Result<Self::$part, S::Error> {
            self.0.$method($($argument),*).map(JsonNumbers)
        }
    )+};
}

impl<S: Serializer> Serializer for JsonNumbers<S> {
    type Ok = S::Ok;
    type Error = S::Error;

    fn serialize_u64(self, number: u64) -> Result<S::Ok, S::Error> {
        self.0.serialize_f64(number as f64)
    }

    fn serialize_i64(self, number: i64) -> Result<S::Ok, S::Error> {
        self.0.serialize_f64(number as f64)
    }

    fn serialize_f32(self, number: f32) -> Result<S::Ok, S::Error> {
        // Rust's own formatting rounds a tie such as 7699.28125 another way than JSON text does.
        let text = serde_json::to_string(&number).map_err(ser::Error::custom)?;
        self.serialize_f64(js_sys::parse_float(&text))
    }

    fn serialize_f64(self, number: f64) -> Result<S::Ok, S::Error> {
        if number.is_finite() { self.0.serialize_f64(number) } else { self.0.serialize_none() }
    }

    plain_values! {
        serialize_bool(value: bool);
        serialize_i8(value: i8);
        serialize_i16(value: i16);
        serialize_i32(value: i32);
        serialize_u8(value: u8);
        serialize_u16(value: u16);
        serialize_u32(value: u32);
        serialize_char(value: char);
        serialize_str(value: &str);
        serialize_bytes(value: &[u8]);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(name: &'static str);
        serialize_unit_variant(name: &'static str, index: u32, variant: &'static str);
    }

    nested_values! {
        serialize_some();
        serialize_newtype_struct(name: &'static str);
        serialize_newtype_variant(name: &'static str, index: u32, variant: &'static str);
    }

    collections! {
        serialize_seq(length: Option<usize>) -> SerializeSeq;
        serialize_tuple(length: usize) -> SerializeTuple;
        serialize_tuple_struct(name: &'static str, length: usize) -> SerializeTupleStruct;
        serialize_tuple_variant(name: &'static str, index: u32, variant: &'static str, length: usize) -> SerializeTupleVariant;
        serialize_map(length: Option<usize>) -> SerializeMap;
        serialize_struct(name: &'static str, length: usize) -> SerializeStruct;
        serialize_struct_variant(name: &'static str, index: u32, variant: &'static str, length: usize) -> SerializeStructVariant;
    }
}

/// Implements each part that writes a collection, wrapping every item that it is given.
macro_rules! collection_parts {
    ($($part:ident: $($method:ident($($key:ident: $kind:ty)?)),+;)+) => {$(
        impl<P: ser::$part> ser::$part for JsonNumbers<P> {
            type Ok = P::Ok;
            type Error = P::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: $kind,)? item: &T) -> Result<(), P::Error> {
                self.0.$method($($key,)? &JsonNumbers(item))
            })+

            fn end(self) -> Result<P::Ok, P::Error> {
                self.0.end()
            }
        }
    )+};
}

collection_parts! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(key: &'static str);
    SerializeStructVariant: serialize_field(key: &'static str);
}
