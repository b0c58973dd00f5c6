//! Typed inputs from JSON values, for a program that gets them as data.

use serde_json::Value;

use super::{
    CompareOptions, Contract, ContractOptions, DeviceOptions, Error, ErrorCode, Job, KernelOptions,
    KernelSpec, MeasuredRoofs, ModelFile, ModelOptions, ModelSet, QuantOptions, Report, RouteOptions,
    TuneOptions,
};
use crate::base::json;
use crate::report::saved;

/// An input that can be read from JSON with the keys that the npm package uses.
///
/// ```
/// use ridgepoint::{DeviceOptions, FromValue};
///
/// let error = DeviceOptions::from_value(serde_json::json!({ "presets": "full" })).unwrap_err();
/// assert_eq!(error.field.as_deref(), Some("presets"));
/// assert!(error.message.ends_with("Did you mean `preset`?"));
/// ```
pub trait FromValue: Sized {
    /// Reads the input.
    ///
    /// # Errors
    /// When a key is unknown or a value cannot be used. The error names the field.
    fn from_value(value: Value) -> Result<Self, Error>;
}

impl FromValue for Report {
    fn from_value(value: Value) -> Result<Self, Error> {
        saved::from_value(value).map(Self::new)
    }
}

impl FromValue for Contract {
    fn from_value(value: Value) -> Result<Self, Error> {
        Self::read(json::from_value(value))
    }
}

impl FromValue for KernelSpec {
    fn from_value(value: Value) -> Result<Self, Error> {
        Self::from_value_and_arrays(value, Vec::new())
    }
}

/// Implements the trait for types whose `Deserialize` does all the checking. Each has the words for it in an error.
macro_rules! from_value {
    ($($words:literal: $($input:ty),+;)+) => {$($(
        impl FromValue for $input {
            fn from_value(value: Value) -> Result<Self, Error> {
                json::from_value(value)
                    .map_err(|fault| fault.into_error(ErrorCode::BadInput, concat!($words, " cannot be used")))
            }
        }
    )+)+};
}

from_value! {
    "The options": DeviceOptions, QuantOptions, KernelOptions, TuneOptions, ModelOptions;
    "The options": CompareOptions, ContractOptions, RouteOptions;
    "The job": Job;
    "The roofs": MeasuredRoofs;
    "The models' headers": ModelFile, ModelSet;
}
