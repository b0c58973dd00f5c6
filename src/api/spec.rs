//! Ways to make a kernel's spec in Rust.

use serde_json::{Value, json};

use super::{Error, KernelSpec, TypedArray};
use crate::suites::kernel::spec;

impl TypedArray {
    /// The little-endian bytes of the typed array whose constructor has this name, such as `Float16Array`.
    pub fn new(kind: &str, bytes: &[u8]) -> Self {
        Self { kind: kind.to_owned(), bytes: bytes.into() }
    }
}

macro_rules! typed_array_from {
    ($($number:ty => $kind:literal),+) => {$(
        impl From<&[$number]> for TypedArray {
            fn from(numbers: &[$number]) -> Self {
                Self::new($kind, bytemuck::cast_slice(numbers))
            }
        }
    )+};
}

typed_array_from!(f32 => "Float32Array", u32 => "Uint32Array", i32 => "Int32Array", u8 => "Uint8Array");

impl KernelSpec {
    /// Starts a spec for this WGSL.
    pub fn builder(source: &str) -> KernelSpecBuilder {
        KernelSpecBuilder { json: json!({ "source": source }), arrays: Vec::new() }
    }

    /// The JSON of a first spec for a shader, with sizes that fit together. What `previous` says of names that
    /// remain is kept. Without an `entry`, it is for the entry point of `previous`, or else for the first.
    ///
    /// # Errors
    /// When the shader does not parse or lacks that entry point, or `previous` is not a spec.
    pub fn draft(source: &str, previous: Option<&Value>, entry: Option<&str>) -> Result<Value, Error> {
        spec::draft(source, previous, entry)
    }

    /// The names of a shader's compute entry points, in the order written.
    ///
    /// # Errors
    /// When the shader does not parse.
    pub fn entry_points(source: &str) -> Result<Vec<String>, Error> {
        spec::entry_points(source)
    }
}

/// Builds the usual kinds of [`KernelSpec`]. [`KernelSpec::from_json`] takes every key that a spec can have.
///
/// An amount is a number, or a string of arithmetic over the params such as `"ceil(N / WG)"`.
///
/// ```
/// let source = "
///     @group(0) @binding(0) var<storage, read_write> y: array<f32>;
///     override WG = 64u;
///     @compute @workgroup_size(WG) fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] *= 2; }";
/// let spec = ridgepoint::KernelSpec::builder(source)
///     .param("N", 1024)
///     .workgroups(["N / WG"])
///     .init("y", [1.0f32; 1024].as_slice())
///     .expected("y", [2.0f32; 1024].as_slice())
///     .sweep("WG", [64, 256])
///     .build()?;
/// # Ok::<(), ridgepoint::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct KernelSpecBuilder {
    json: Value,
    arrays: Vec<TypedArray>,
}

impl KernelSpecBuilder {
    fn set(mut self, path: &[&str], value: impl Into<Value>) -> Self {
        *path.iter().fold(&mut self.json, |parent, key| &mut parent[key]) = value.into();
        self
    }

    fn set_array(mut self, binding: &str, key: &str, array: TypedArray) -> Self {
        self.arrays.push(array);
        let place = json!({ "$array": self.arrays.len() - 1 });
        self.set(&["bindings", binding, key], place)
    }

    /// Names the results. The default is the entry point's name.
    pub fn name(self, name: &str) -> Self {
        self.set(&["name"], name)
    }

    /// Chooses the entry point, where there are several.
    pub fn entry(self, entry: &str) -> Self {
        self.set(&["entry"], entry)
    }

    /// Gives a param its amount. One with the name of an `override` sets that.
    pub fn param(self, name: &str, amount: impl Into<Value>) -> Self {
        self.set(&["params", name], amount)
    }

    /// How many workgroups to launch, as one to three amounts.
    pub fn workgroups(self, amounts: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        self.set(&["workgroups"], Value::from_iter(amounts))
    }

    /// The elements of a binding's runtime-sized array. They are random unless [`Self::init`] gives them.
    pub fn length(self, binding: &str, amount: impl Into<Value>) -> Self {
        self.set(&["bindings", binding, "length"], amount)
    }

    /// What a binding holds before a launch.
    pub fn init(self, binding: &str, values: impl Into<TypedArray>) -> Self {
        self.set_array(binding, "init", values.into())
    }

    /// Gives one member of a uniform struct its amount. Members that are left out are zero.
    pub fn member(self, binding: &str, member: &str, amount: impl Into<Value>) -> Self {
        self.set(&["bindings", binding, "value", member], amount)
    }

    /// Marks a binding that is only written, so that what is never written shows.
    pub fn output(self, binding: &str) -> Self {
        self.set(&["bindings", binding, "output"], true)
    }

    /// What a binding must hold after one launch.
    pub fn expected(self, binding: &str, values: impl Into<TypedArray>) -> Self {
        self.set_array(binding, "expected", values.into())
    }

    /// Declares the arithmetic operations in one launch, and the bytes that it must read and write.
    pub fn cost(self, flops: impl Into<Value>, bytes: impl Into<Value>) -> Self {
        self.set(&["flops"], flops).set(&["bytes"], bytes)
    }

    /// The amounts of a param or an override that [`Context::tune`](crate::Context::tune) tries.
    pub fn sweep(self, name: &str, amounts: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        self.set(&["sweep", name], Value::from_iter(amounts))
    }

    /// Finishes the spec.
    ///
    /// # Errors
    /// When the shader or the sweep is too large. What depends on the shader is judged when the spec is run.
    pub fn build(self) -> Result<KernelSpec, Error> {
        KernelSpec::from_value_and_arrays(self.json, self.arrays)
    }
}
