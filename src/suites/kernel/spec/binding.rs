//! One binding: what the shader declares, sized and filled as the spec says.

use super::bound::BoundResource;
use super::contents::{Contents, Reader};
use super::params::Params;
use super::{BindingSpec, TypedArray, at};
use crate::base::error::{Error, Result};
use crate::base::units::{Bytes, GIB};
use crate::wgsl::declarations::Declaration;
use crate::wgsl::expr::Outcome;
use crate::wgsl::layout::Layout;
use crate::wgsl::resource::{Access, Form};
use crate::wgsl::scalar::Scalar;
use crate::wgsl::shader::ResolvedShader;
use crate::wgsl::texture::{SamplerKind, Texture, TextureRole, View};
use crate::wgsl::token::cut;

/// No browser binds more. The device's own limit is applied when it is known.
const MOST_BYTES: u64 = 4 * GIB;
/// Twice what any device offers.
const LONGEST_TEXTURE_SIDE: u32 = 1 << 16;

/// A binding in one shader. `declared` is missing where the spec alone tells of it.
pub(crate) struct Site<'a> {
    pub name: &'a str,
    pub declared: Option<&'a Declaration<'a>>,
    pub given: &'a BindingSpec,
    pub shader: &'a ResolvedShader<'a>,
}

impl<'a> Site<'a> {
    fn refusal(&self, key: &'static str) -> impl Fn(String) -> Error {
        move |cause| at(format!("bindings.{}.{key}", self.name).trim_end_matches('.'))(cause)
    }

    /// Its type's name and arguments.
    fn ty(&self) -> (&'a str, &'a [&'a str]) {
        self.declared.and_then(|declared| self.shader.spelt_out(declared.ty).ok()).unwrap_or_default()
    }

    /// Its group and its index in the group.
    pub fn slot(&self) -> Result<(u32, u32)> {
        let number = |key, given: Option<u32>| match (given, self.declared) {
            (Some(number), _) => Ok(number),
            (None, Some(declared)) => {
                Ok(self.shader.attribute(declared, key).map_err(self.refusal(key))?.unwrap_or(0) as u32)
            }
            (None, None) => Ok(0),
        };
        // WebGPU allows four groups by default, and a few devices eight.
        match number("group", self.given.group)? {
            group @ ..32 => Ok((group, number("binding", self.given.binding)?)),
            group => Err(self.refusal("group")(format!("it is {group}, and the limit is 31"))),
        }
    }

    pub fn access(&self) -> Result<Access> {
        let kind = self.given.kind.as_deref().map(|kind| kind.to_lowercase().replace('-', "_"));
        let template = self.declared.map_or(&[][..], |declared| declared.template);
        match (kind.as_deref(), template, self.ty()) {
            (Some("uniform"), ..) | (None, ["uniform", ..], _) => Ok(Access::Uniform),
            (Some("read_write"), ..)
            | (None, [_, ",", "read_write", ..], _)
            | (None, [], (_, [_, ",", "read_write", ..])) => Ok(Access::Write),
            (Some("read"), ..) | (None, ["storage", ..], _) | (None, [], (_, [_, ",", "read", ..])) => {
                Ok(Access::Read)
            }
            (None, [], (_, [_, ",", "write", ..])) => Ok(Access::WriteOnly),
            (None, [], _) if self.declared.is_some() => Ok(Access::Sampled { filtered: false }),
            _ => Err(self.refusal("kind")("it must be uniform, read or read_write".to_owned())),
        }
    }

    /// `like` is the same binding in the kernel that this one is the reference of.
    pub fn resolve(
        &self,
        params: &Params,
        arrays: &[TypedArray],
        like: Option<&BoundResource>,
    ) -> Result<BoundResource> {
        let (given, access) = (self.given, self.access()?);
        let form = self.form(params, like)?;
        let layout = match &form {
            Form::Buffer => self.declared_layout(),
            Form::Texture(texture) => texture.layout(),
            Form::Sampler(_) => Ok(Layout::scalar(Scalar::U32)),
        };
        let layout = layout.map_err(self.refusal(""))?;
        let reader = Reader { params, arrays, layout: &layout };
        let own = match (&given.init, &given.value, &given.words) {
            (None, None, None) => None,
            (Some(init), None, None) => Some(reader.init(init).map_err(self.refusal("init"))?),
            (None, Some(value), None) => Some(reader.values(value).map_err(self.refusal("value"))?),
            (None, None, Some(words)) if !words.is_empty() => {
                Some(Contents::Bytes(bytemuck::cast_slice(words).into()))
            }
            _ => {
                return Err(self.refusal("")(
                    "it takes one of `init`, `value` and `words`, with a value in it".to_owned(),
                ));
            }
        };
        if !access.writes() && given.expected.is_some() {
            return Err(self.refusal("expected")("the shader cannot write this binding".to_owned()));
        }
        let marked = given.output.unwrap_or(access == Access::WriteOnly).then_some(Contents::Poison);
        let (own, theirs) = (own.or(marked), like.map(|like| like.contents_for(&layout)));
        // A reference takes the same inputs, but its settings and the start of its outputs are its own.
        let own_first = access == Access::Uniform || theirs == Some(Contents::Poison);
        let contents = if own_first { own.or(theirs) } else { theirs.or(own) }.unwrap_or(Contents::Random);
        let expected = given
            .expected
            .as_ref()
            .map(|values| reader.values(values).map_err(self.refusal("expected")))
            .transpose()?;

        let (layout, bytes) = match form {
            Form::Buffer => self.sized(&layout, params, [Some(&contents), expected.as_ref()], like)?,
            _ => (layout.clone(), layout.size),
        };
        if bytes > MOST_BYTES {
            return Err(self.refusal("")(format!(
                "it is {}, and the limit is {}",
                Bytes(bytes),
                Bytes(MOST_BYTES)
            )));
        }
        let uniform = access == Access::Uniform;
        let bytes = bytes.next_multiple_of(if uniform { 16 } else { 4 });
        let bound =
            BoundResource { name: self.name.to_owned(), form, layout, bytes, uniform, contents, expected };
        bound.admits(&bound.contents, false).map_err(self.refusal(""))?;
        bound
            .expected
            .iter()
            .try_for_each(|values| bound.admits(values, true))
            .map_err(self.refusal("expected"))?;
        Ok(bound)
    }

    fn form(&self, params: &Params, like: Option<&BoundResource>) -> Result<Form> {
        let (name, arguments) = self.ty();
        let lowered = |text: &Option<String>| text.as_deref().map(|text| text.trim().to_lowercase());
        match (name, lowered(&self.given.filter).as_deref()) {
            ("sampler_comparison", _) => return Ok(Form::Sampler(SamplerKind::Comparison)),
            ("sampler", None) if self.has_unfilterable_texture() => {
                return Ok(Form::Sampler(SamplerKind::Nearest));
            }
            ("sampler", None | Some("linear")) => return Ok(Form::Sampler(SamplerKind::Linear)),
            ("sampler", Some("nearest")) => return Ok(Form::Sampler(SamplerKind::Nearest)),
            ("sampler", _) => return Err(self.refusal("filter")("it must be linear or nearest".to_owned())),
            _ if !name.starts_with("texture_") || self.shader.module.get(name).is_some() => {
                return Ok(Form::Buffer);
            }
            _ => {}
        }
        let view =
            View::of(name).ok_or_else(|| self.refusal("")(format!("the type `{name}` is not known")))?;
        let theirs =
            like.and_then(|like| if let Form::Texture(texture) = &like.form { Some(texture) } else { None });
        let mut size = match (&self.given.size, theirs) {
            (Some(sides), _) => params.grid(sides, LONGEST_TEXTURE_SIDE),
            (None, Some(texture)) => Ok(texture.size),
            (None, None) => Err("a texture needs one, such as [1024, 768]".to_owned()),
        }
        .map_err(self.refusal("size"))?;
        if matches!(view, View::Cube | View::Cubes) {
            size[2] = size[2].next_multiple_of(6);
        }
        let first = cut(arguments, ",").0;
        let sampled =
            self.shader.layout(first).map(|layout| (layout.scalars == 1).then(|| layout.locate(0).1));
        let format =
            match (lowered(&self.given.format).or(theirs.map(|texture| texture.format.clone())), sampled) {
                _ if name.contains("storage") => first.concat(),
                _ if name.contains("depth") => "depth16unorm".to_owned(),
                (Some(format), _) => format,
                (None, Ok(Some(Scalar::U32))) => "rgba8uint".to_owned(),
                (None, Ok(Some(Scalar::I32))) => "rgba8sint".to_owned(),
                (None, _) => "rgba8unorm".to_owned(),
            };
        let role = match name {
            "texture_external" => TextureRole::External,
            _ if name.contains("multisampled") => TextureRole::Multisampled,
            _ => TextureRole::Plain,
        };
        Ok(Form::Texture(Texture { format, view, size, role }))
    }

    /// Depth and integer textures cannot be filtered.
    fn has_unfilterable_texture(&self) -> bool {
        let mut types = self.shader.module.bindings().flat_map(|each| self.shader.spelt_out(each.ty));
        types.any(|(name, arguments)| {
            name.starts_with("texture_") && (name.contains("depth") || matches!(arguments, ["u32" | "i32"]))
        })
    }

    fn declared_layout(&self) -> Outcome<Layout> {
        let flat = |scalar| Layout::scalar(scalar).array(0);
        match (&self.given.r#type, self.declared.map(|declared| self.shader.layout(declared.ty))) {
            (Some(name), _) => Scalar::named(&name.to_lowercase())
                .map(flat)
                .ok_or_else(|| format!("its `type` is `{name}`, and must be f32, f16, u32 or i32")),
            (None, Some(Ok(layout))) if layout.with_count(1).scalars > 0 => Ok(layout),
            (None, Some(Err(cause))) if self.given.bytes.is_none() => {
                Err(format!("{cause}; give its `type` and `length`, or its `bytes`"))
            }
            _ => Ok(flat(Scalar::F32)),
        }
    }

    /// The layout with its array's length set, and the size of its buffer.
    fn sized(
        &self,
        layout: &Layout,
        params: &Params,
        data: [Option<&Contents>; 2],
        like: Option<&BoundResource>,
    ) -> Result<(Layout, u64)> {
        let count = |key, amount: &Option<_>| {
            amount
                .as_ref()
                .map(|amount| params.count(amount, MOST_BYTES).map_err(self.refusal(key)))
                .transpose()
        };
        let (length, bytes) = (count("length", &self.given.length)?, count("bytes", &self.given.bytes)?);
        let Some(tail) = layout.tail().filter(|tail| tail.count == 0) else {
            let declared = layout.tail().map_or(1, |tail| tail.count);
            return match length.filter(|&length| length != declared && length != layout.scalars) {
                Some(length) => Err(self.refusal("length")(format!(
                    "it is {length}, and the shader's type has {declared}"
                ))),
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
        let count =
            length.or(bytes.map(fitting)).or(like.and_then(|like| filled(like.layout.scalars))).or(by_data);
        let missing = || {
            Error::bad_input(format!(
                "The array `{0}` needs a length: add \"{0}\": {{ \"length\": … }} to `bindings`.",
                self.name
            ))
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
