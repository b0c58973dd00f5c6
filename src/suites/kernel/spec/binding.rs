//! One binding: what the shader declares, sized and filled as the spec says.

use naga::common::wgsl::ToWgsl;
use naga::{ImageClass, ScalarKind, StorageAccess};
use serde_json::Value;

use super::bound::BoundResource;
use super::contents::{Contents, ValueReader};
use super::params::Params;
use super::problem::Problem;
use super::{BindingSpec, TypedArray};
use crate::base::error::{Error, Result};
use crate::base::units::{Bytes, GIB};
use crate::wgsl::declarations::Declaration;
use crate::wgsl::layout::Layout;
use crate::wgsl::resource::{Access, Form};
use crate::wgsl::scalar::Scalar;
use crate::wgsl::shader::{SizingError, VariableType};
use crate::wgsl::texture::{AddressMode, SamplerSettings, Texture, TextureRole, View};

/// No browser binds more. The device's own limit is applied when it is known.
const MOST_BYTES: u64 = 4 * GIB;
/// This is twice what any device offers.
const LONGEST_TEXTURE_SIDE: u32 = 1 << 16;
/// WebGPU allows four groups by default, and a few devices eight.
const HIGHEST_GROUP: u32 = 31;

/// A binding in one shader.
pub(super) struct BindingSite<'a> {
    pub name: &'a str,
    /// `None` where only the spec describes it.
    pub declared: Option<&'a Declaration<'a>>,
    pub given: &'a BindingSpec,
    pub params: &'a Params<'a>,
}

impl BindingSite<'_> {
    /// The error for one of the binding's keys. The empty key stands for the whole binding.
    fn refusal(&self, key: &str, problem: impl Into<Problem>) -> Error {
        problem.into().at(format!("bindings.{}.{key}", self.name).trim_end_matches('.'))
    }

    fn declared_type(&self) -> Option<Result<VariableType, SizingError>> {
        self.declared.map(|declared| self.params.shader.type_of(declared))
    }

    /// Its group and its index in the group.
    pub fn slot(&self) -> Result<(u32, u32)> {
        let number = |key, given: Option<u32>| match (given, self.declared) {
            (Some(number), _) => Ok(number),
            (None, Some(declared)) => {
                let written = self.params.shader.attribute(declared, key);
                written.map(|number| number.unwrap_or(0) as u32).map_err(|error| self.refusal(key, error))
            }
            (None, None) => Ok(0),
        };
        match number("group", self.given.group)? {
            group @ ..=HIGHEST_GROUP => Ok((group, number("binding", self.given.binding)?)),
            group => Err(self.refusal("group", format!("it is {group}, and the limit is {HIGHEST_GROUP}"))),
        }
    }

    pub fn access(&self) -> Result<Access> {
        let kind = self.given.kind.as_deref().map(|kind| kind.to_lowercase().replace('-', "_"));
        match (kind.as_deref(), self.declared.map(|declared| declared.template.as_slice())) {
            (Some("uniform"), _) | (None, Some(["uniform", ..])) => Ok(Access::Uniform),
            (Some("read_write"), _) | (None, Some([_, ",", "read_write", ..])) => Ok(Access::Write),
            (Some("read"), _) | (None, Some(["storage", ..])) => Ok(Access::Read),
            (None, Some([])) => Ok(match self.declared_type() {
                Some(Ok(VariableType::Texture(_, ImageClass::Storage { access, .. }))) => match access {
                    StorageAccess::LOAD => Access::Read,
                    StorageAccess::STORE => Access::WriteOnly,
                    _ => Access::Write,
                },
                _ => Access::Sampled { filtered: false },
            }),
            _ => Err(self.refusal("kind", "it must be uniform, read or read_write")),
        }
    }

    /// Its resource. In a reference, `in_kernel` is the kernel's resource of the same name.
    pub fn resolve(&self, arrays: &[TypedArray], in_kernel: Option<&BoundResource>) -> Result<BoundResource> {
        let (given, access) = (self.given, self.access()?);
        let form = self.form(in_kernel)?;
        let layout = match &form {
            Form::Buffer => self.buffer_layout()?,
            Form::Texture(texture) => texture.layout().map_err(|cause| self.refusal("format", cause))?,
            Form::Sampler(_) => Layout::scalar(Scalar::U32),
        };
        let reader = ValueReader { params: self.params, arrays, layout: &layout };
        let own = self.given_contents(&reader)?;
        if !access.writes() && given.expected.is_some() {
            return Err(self.refusal("expected", "the shader cannot write this binding"));
        }
        if given.reset == Some(true) && form != Form::Buffer {
            return Err(self.refusal("reset", "only a buffer can be reset between launches"));
        }
        let marked = given.output.unwrap_or(access == Access::WriteOnly).then_some(Contents::Poison);
        let (own, theirs) = (own.or(marked), in_kernel.map(|bound| bound.contents_for(&layout)));
        // A reference takes the kernel's inputs, but its uniforms and the first contents of its outputs are its own.
        let own_first = access == Access::Uniform || theirs == Some(Contents::Poison);
        let contents = if own_first { own.or(theirs) } else { theirs.or(own) }.unwrap_or(Contents::Random);
        let expected = given.expected.as_ref().map(|values| reader.values(values)).transpose();
        let expected = expected.map_err(|problem| self.refusal("expected", problem))?;

        let (layout, bytes) = match form {
            Form::Buffer => self.sized(&layout, [Some(&contents), expected.as_ref()], in_kernel)?,
            _ => (layout.clone(), layout.size),
        };
        if bytes > MOST_BYTES {
            let cause = format!("it comes to {}, and the limit is {}", Bytes(bytes), Bytes(MOST_BYTES));
            return Err(self.refusal(given.size_key(), cause));
        }
        let (name, uniform, reset) =
            (self.name.to_owned(), access == Access::Uniform, given.reset == Some(true));
        let bytes = bytes.next_multiple_of(if uniform { 16 } else { 4 });
        let bound = BoundResource { name, form, layout, bytes, uniform, contents, expected, reset };
        self.check_values_fit(&bound).map(|()| bound)
    }

    fn given_contents(&self, reader: &ValueReader) -> Result<Option<Contents>> {
        let contents = match (&self.given.init, &self.given.value, &self.given.words) {
            (None, None, None) => return Ok(None),
            (Some(init), None, None) => reader.init(init).map_err(|problem| self.refusal("init", problem)),
            (None, Some(value), None) => {
                reader.values(value).map_err(|problem| self.refusal("value", problem))
            }
            (None, None, Some(words)) if !words.is_empty() => {
                Ok(Contents::Bytes(bytemuck::cast_slice(words).into()))
            }
            _ => Err(self.refusal("", "it takes one of `init`, `value` and `words`, with a value in it")),
        };
        contents.map(Some)
    }

    fn check_values_fit(&self, bound: &BoundResource) -> Result<()> {
        let (key, written) = match self.given {
            BindingSpec { init: Some(init), .. } => ("init", init),
            BindingSpec { value: Some(value), .. } => ("value", value),
            BindingSpec { words: Some(_), .. } => ("words", &Value::Null),
            _ => ("", &Value::Null),
        };
        let fit = bound.check_fit(&bound.contents, false);
        fit.map_err(|problem| self.refusal(key, problem.within_written(written)))?;
        let Some((expected, written)) = bound.expected.as_ref().zip(self.given.expected.as_ref()) else {
            return Ok(());
        };
        bound
            .check_fit(expected, true)
            .map_err(|problem| self.refusal("expected", problem.within_written(written)))
    }

    fn form(&self, in_kernel: Option<&BoundResource>) -> Result<Form> {
        match self.declared_type() {
            Some(Ok(VariableType::Sampler { comparison: true })) => {
                Ok(Form::Sampler(SamplerSettings { comparison: true, ..SamplerSettings::default() }))
            }
            Some(Ok(VariableType::Sampler { comparison: false })) => self.sampler().map(Form::Sampler),
            Some(Ok(VariableType::Texture(view, class))) => {
                self.texture(view, class, in_kernel).map(Form::Texture)
            }
            _ => Ok(Form::Buffer),
        }
    }

    fn sampler(&self) -> Result<SamplerSettings> {
        let linear = |key, word: &Option<String>, default| match lowercase(word).as_deref() {
            None => Ok(default),
            Some("linear") => Ok(true),
            Some("nearest") => Ok(false),
            Some(_) => Err(self.refusal(key, "it must be linear or nearest")),
        };
        let given = self.given;
        let enlarged = linear("filter", &given.filter, !self.shader_has_unfilterable_texture())?;
        let shrunk = linear("minFilter", &given.min_filter, enlarged)?;
        let linear = [enlarged, shrunk, linear("mipmapFilter", &given.mipmap_filter, false)?];
        let mut sampler = SamplerSettings { linear, ..SamplerSettings::default() };
        for (axis, word) in given.address_modes.iter().flatten().enumerate() {
            let mode = match (axis, word.trim().to_lowercase().as_str()) {
                (0..3, "clamp-to-edge") => AddressMode::ClampToEdge,
                (0..3, "repeat") => AddressMode::Repeat,
                (0..3, "mirror-repeat") => AddressMode::MirrorRepeat,
                _ => {
                    let cause = "it takes up to three of clamp-to-edge, repeat and mirror-repeat";
                    return Err(self.refusal("addressModes", cause));
                }
            };
            sampler.address_modes[axis] = mode;
        }
        Ok(sampler)
    }

    fn texture(&self, view: View, class: ImageClass, in_kernel: Option<&BoundResource>) -> Result<Texture> {
        let theirs = in_kernel
            .and_then(|bound| if let Form::Texture(texture) = &bound.form { Some(texture) } else { None });
        let size = match (&self.given.size, theirs) {
            (Some(sides), _) => self.params.grid(sides, LONGEST_TEXTURE_SIDE),
            (None, Some(texture)) => Ok(texture.size),
            (None, None) => Err("a texture needs one, such as [1024, 768]".into()),
        };
        let mut size = size.map_err(|problem| self.refusal("size", problem))?;
        if matches!(view, View::Cube | View::Cubes) {
            size[2] = size[2].next_multiple_of(6);
        }
        let given = lowercase(&self.given.format).or(theirs.map(|texture| texture.format.clone()));
        let format = match (class, given.as_deref()) {
            (ImageClass::Storage { format, .. }, _) => format.to_wgsl(),
            (ImageClass::Depth { .. }, _) => "depth16unorm",
            (_, Some(format)) => format,
            (ImageClass::Sampled { kind: ScalarKind::Uint, .. }, None) => "rgba8uint",
            (ImageClass::Sampled { kind: ScalarKind::Sint, .. }, None) => "rgba8sint",
            (_, None) => "rgba8unorm",
        };
        let role = match class {
            ImageClass::External => TextureRole::External,
            _ if class.is_multisampled() => TextureRole::Multisampled,
            _ => TextureRole::Plain,
        };
        let levels = self.given.levels.or(theirs.map(|texture| texture.levels)).unwrap_or(1);
        let texture = Texture { format: format.to_owned(), view, size, role, levels };
        let sampled = role == TextureRole::Plain && !matches!(class, ImageClass::Storage { .. });
        let most = if sampled { texture.most_levels() } else { 1 };
        if !(1..=most).contains(&levels) {
            return Err(
                self.refusal("levels", format!("it is {levels}, and this texture can have 1 to {most}"))
            );
        }
        Ok(texture)
    }

    /// Depth and integer textures cannot be filtered.
    fn shader_has_unfilterable_texture(&self) -> bool {
        let shader = self.params.shader;
        shader.declarations.bindings().any(|each| match shader.type_of(each) {
            Ok(VariableType::Texture(_, ImageClass::Sampled { kind, .. })) => kind != ScalarKind::Float,
            Ok(VariableType::Texture(_, class)) => class.is_depth(),
            _ => false,
        })
    }

    /// A buffer's type, before its array has a length.
    fn buffer_layout(&self) -> Result<Layout> {
        let flat = |scalar| Layout::scalar(scalar).array(0);
        match (&self.given.r#type, self.declared_type()) {
            (Some(name), _) => Scalar::named(&name.to_lowercase()).map(flat).ok_or_else(|| {
                self.refusal("type", format!("it is `{name}`, and must be f32, f16, u32 or i32"))
            }),
            (None, Some(Ok(VariableType::Data(layout)))) if layout.with_count(1).scalars > 0 => Ok(layout),
            (None, Some(Err(cause))) if self.given.bytes.is_none() => {
                Err(self.refusal("", format!("{cause}; give its `type` and `length`, or its `bytes`")))
            }
            _ => Ok(flat(Scalar::F32)),
        }
    }

    /// The layout with its array's length set, and the size of its buffer.
    fn sized(
        &self,
        layout: &Layout,
        data: [Option<&Contents>; 2],
        in_kernel: Option<&BoundResource>,
    ) -> Result<(Layout, u64)> {
        let count = |key, amount: &Option<_>| {
            amount
                .as_ref()
                .map(|amount| {
                    self.params.count(amount, MOST_BYTES).map_err(|problem| self.refusal(key, problem))
                })
                .transpose()
        };
        let (length, bytes) = (count("length", &self.given.length)?, count("bytes", &self.given.bytes)?);
        let Some(tail) = layout.tail().filter(|tail| tail.count == 0) else {
            let declared = layout.tail().map_or(1, |tail| tail.count);
            return match length.filter(|&length| length != declared && length != layout.scalars) {
                Some(length) => {
                    Err(self
                        .refusal("length", format!("it is {length}, and the shader's type has {declared}")))
                }
                None => Ok((layout.clone(), layout.size.max(bytes.unwrap_or(0)))),
            };
        };
        let fitting = |bytes: u64| (bytes.saturating_sub(tail.offset) / tail.stride).max(1);
        let filled = |scalars: u64| {
            scalars
                .checked_sub(layout.scalars)
                .filter(|&more| more > 0)
                .map(|more| more.div_ceil(tail.scalars))
        };
        let by_data = data.into_iter().flatten().find_map(|contents| match contents {
            // One number stands for any count of them.
            Contents::Numbers(numbers) if numbers.len() as u64 > layout.scalars + 1 => {
                filled(numbers.len() as u64)
            }
            Contents::Bytes(bytes) => Some(fitting(bytes.len() as u64)),
            _ => None,
        });
        let count = length
            .or(bytes.map(fitting))
            .or(in_kernel.and_then(|bound| filled(bound.layout.scalars)))
            .or(by_data);
        let missing = || {
            Error::bad_input(format!(
                "The array `{0}` needs a length: add \"{0}\": {{ \"length\": … }} to `bindings`.",
                self.name
            ))
            .at_field(format!("bindings.{}.length", self.name))
        };
        let layout = layout.with_count(count.ok_or_else(missing)?);
        // A struct with one element in its array must still be bound whole, with its padding.
        let least = (tail.offset.saturating_add(tail.stride))
            .min(MOST_BYTES)
            .next_multiple_of(layout.align.min(MOST_BYTES));
        let bytes = layout.size.max(least).max(bytes.unwrap_or(0));
        Ok((layout, bytes))
    }
}

impl BindingSpec {
    /// The key that sets its size, or the empty key if none does.
    fn size_key(&self) -> &'static str {
        let keys = [
            ("length", self.length.is_some()),
            ("bytes", self.bytes.is_some()),
            ("size", self.size.is_some()),
        ];
        keys.into_iter().find(|(_, is_given)| *is_given).map_or("", |(key, _)| key)
    }
}

fn lowercase(word: &Option<String>) -> Option<String> {
    word.as_deref().map(|word| word.trim().to_lowercase())
}
