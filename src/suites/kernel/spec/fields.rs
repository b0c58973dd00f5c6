//! The keys of a spec. Their comments become the descriptions in `schema/kernel.schema.json` and in the TypeScript types.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Amount, TypedArray};
use crate::wgsl::data_flow::DataFlow;

/// A WGSL kernel with the sizes and inputs to run it on, and what it should compute.
///
/// ```
/// let spec = ridgepoint::KernelSpec::from_json(r#"{
///     "source": "@group(0) @binding(0) var<storage, read_write> y: f32; @compute @workgroup_size(1) fn main() { y = 1; }",
///     "workgroups": [1],
///     "bindings": { "y": { "expected": 1 } }
/// }"#)?;
/// # Ok::<(), ridgepoint::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "an object")]
#[non_exhaustive]
pub struct KernelSpec {
    /// The path or address of this file's JSON Schema, which gives completion in an editor. Ridgepoint ignores it.
    #[serde(rename = "$schema")]
    pub(super) schema: Option<String>,
    /// Names the results. The default is the name of the shader's file, or else of its entry point.
    pub(super) name: Option<String>,
    /// The path of a WGSL file, relative to the spec. Only the command line reads it.
    pub(super) shader: Option<String>,
    /// The WGSL itself.
    pub(super) source: Option<String>,
    /// The compute entry point. It is needed only where the shader has several.
    pub(super) entry: Option<String>,
    /// Named numbers for the spec's arithmetic. One that has the name or the `@id` of an override sets it.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, shapes::ParamValue>"))]
    pub(super) params: BTreeMap<String, Amount>,
    /// How many workgroups to launch, in one to three dimensions, such as `["ceil(N / workgroup_size.x)"]`.
    #[cfg_attr(test, schemars(with = "Vec<shapes::AmountShape>", length(min = 1, max = 3)))]
    pub(super) workgroups: Option<Value>,
    /// Several dispatches that are timed as one job. Each takes what it leaves out from the spec.
    pub(super) dispatches: Vec<DispatchSpec>,
    /// The size and contents of each binding, by its WGSL name.
    pub(super) bindings: BTreeMap<String, BindingSpec>,
    /// The arithmetic operations in one launch. A multiply-add counts two.
    #[cfg_attr(test, schemars(with = "shapes::AmountShape"))]
    pub(super) flops: Option<Amount>,
    /// The bytes that one launch must read and write.
    #[cfg_attr(test, schemars(with = "shapes::AmountShape"))]
    pub(super) bytes: Option<Amount>,
    /// A kernel with the same bindings that is known to be right. Only the command line reads a path.
    #[cfg_attr(test, schemars(with = "shapes::SpecOrPath"))]
    pub(super) reference: Option<Box<KernelSpec>>,
    /// The error allowed, as a share of the reference's values. The default is 1e-4, or 1e-2 for f16. Integers match exactly.
    #[cfg_attr(test, schemars(range(min = 0)))]
    pub(crate) tolerance: Option<f64>,
    /// The values of params and overrides that `tune` tries, in every combination.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, Vec<shapes::AmountShape>>"))]
    pub(super) sweep: BTreeMap<String, Vec<Amount>>,
    /// Comparisons that a setting of the sweep must meet to be tried, such as `"TILE * TILE <= 1024"`.
    pub(super) constraints: Vec<String>,
    /// The typed arrays that values of the form `{"$array": index}` stand for.
    #[serde(skip)]
    pub(super) arrays: Rc<[TypedArray]>,
    /// What its shaders do with their bindings, kept once it has been worked out.
    #[serde(skip)]
    pub(super) data_flow: OnceCell<Option<DataFlow>>,
}

/// One dispatch of a job. It takes what it leaves out from the spec.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub(super) struct DispatchSpec {
    /// The path of a WGSL file, relative to the spec. Only the command line reads it.
    pub shader: Option<String>,
    /// The WGSL itself.
    pub source: Option<String>,
    /// The compute entry point. It is needed only where the shader has several.
    pub entry: Option<String>,
    /// Params for this dispatch alone. They go before the spec's.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, shapes::ParamValue>"))]
    pub params: BTreeMap<String, Amount>,
    /// How many workgroups to launch, in one to three dimensions.
    #[cfg_attr(test, schemars(with = "Vec<shapes::AmountShape>", length(min = 1, max = 3)))]
    pub workgroups: Option<Value>,
}

/// The size and contents of one buffer, texture or sampler.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "an object")]
pub(super) struct BindingSpec {
    /// The elements of a runtime-sized array. The default is what the given values fill.
    #[cfg_attr(test, schemars(with = "shapes::AmountShape"))]
    pub length: Option<Amount>,
    /// The buffer's size, in place of `length`.
    #[cfg_attr(test, schemars(with = "shapes::AmountShape"))]
    pub bytes: Option<Amount>,
    /// A texture's width, height, and depth or layers.
    #[cfg_attr(test, schemars(with = "Vec<shapes::AmountShape>", length(min = 1, max = 3)))]
    pub size: Option<Vec<Amount>>,
    /// A sampled texture's format. The default is `rgba8unorm`, or its integer twin.
    #[cfg_attr(test, schemars(extend("examples" = ["rgba8unorm", "rgba16float", "r32float", "r32uint"])))]
    pub format: Option<String>,
    /// A sampled texture's mip levels. The default is 1. Its values are those of each level in turn.
    #[cfg_attr(test, schemars(range(min = 1)))]
    pub levels: Option<u32>,
    /// A sampler's filter: `linear` or `nearest`. The default is `linear` where the textures allow it.
    #[cfg_attr(test, schemars(extend("examples" = ["linear", "nearest"])))]
    pub filter: Option<String>,
    /// A sampler's filter where the texture is shrunk. The default is its `filter`.
    #[cfg_attr(test, schemars(extend("examples" = ["linear", "nearest"])))]
    pub min_filter: Option<String>,
    /// A sampler's filter between mip levels. The default is `nearest`.
    #[cfg_attr(test, schemars(extend("examples" = ["linear", "nearest"])))]
    pub mipmap_filter: Option<String>,
    /// What a sampler does past the edges, for u, v and w: `clamp-to-edge` (the default), `repeat` or `mirror-repeat`.
    #[cfg_attr(test, schemars(length(min = 1, max = 3)))]
    pub address_modes: Option<Vec<String>>,
    /// The first contents: `random` (the default), `zeros`, `iota`, or values, which repeat if they are too few.
    /// `random-small` keeps random integers from 0 to 255, and `random-bits` makes all their bits random.
    #[cfg_attr(test, schemars(with = "shapes::Values", extend("examples" = ["random", "zeros", "iota", "random-small", "random-bits"])))]
    pub init: Option<Value>,
    /// Values, as for a uniform. Members that are left out are zero.
    #[cfg_attr(test, schemars(with = "shapes::Values"))]
    pub value: Option<Value>,
    /// The contents as little-endian 32-bit words.
    pub words: Option<Vec<u32>>,
    /// Marks a binding that is only written, so that what is never written shows.
    pub output: Option<bool>,
    /// What it should hold after one launch: every number, or one for all.
    #[cfg_attr(test, schemars(with = "shapes::Values"))]
    pub expected: Option<Value>,
    /// Restores the first contents before each timed launch, for a kernel that works in place. That takes no part in its time.
    pub reset: Option<bool>,
    /// The buffer's `@group`, in place of the shader's own declaration.
    pub group: Option<u32>,
    /// The buffer's `@binding`, in place of the shader's own declaration.
    pub binding: Option<u32>,
    /// How the buffer is bound, in place of the shader's own declaration: `uniform`, `read` or `read_write`.
    #[cfg_attr(test, schemars(extend("examples" = ["uniform", "read", "read_write"])))]
    pub kind: Option<String>,
    /// Takes the buffer as a flat array of `f32`, `f16`, `u32` or `i32`, in place of its declared type.
    #[cfg_attr(test, schemars(extend("examples" = ["f32", "f16", "u32", "i32"])))]
    pub r#type: Option<String>,
}

/// What the schema says of the keys that are kept as plain JSON until the shader's types and the params are known.
#[cfg(test)]
#[expect(dead_code, reason = "only their schemas are used")]
mod shapes {
    use std::collections::BTreeMap;

    use schemars::JsonSchema;

    /// A number, or arithmetic over the params such as `"ceil(N / WG)"`.
    #[derive(JsonSchema)]
    #[schemars(untagged, rename = "Amount")]
    pub enum AmountShape {
        Number(f64),
        Arithmetic(String),
    }

    #[derive(JsonSchema)]
    #[schemars(untagged, inline)]
    pub enum ParamValue {
        Amount(AmountShape),
        Flag(bool),
    }

    /// Numbers in order with padding skipped, or a value shaped like the WGSL type. JavaScript may give a typed array.
    /// On the command line, `{ "$file": "weights.bin" }` gives the bytes of a file beside the spec.
    #[derive(JsonSchema)]
    #[schemars(untagged)]
    pub enum Values {
        Amount(AmountShape),
        Flag(bool),
        List(Vec<Values>),
        Members(BTreeMap<String, Values>),
    }

    #[derive(JsonSchema)]
    #[schemars(untagged, inline)]
    pub enum SpecOrPath {
        Spec(Box<super::KernelSpec>),
        Path(String),
    }
}
