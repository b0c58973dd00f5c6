//! The values, types and sizes in a shader once its overrides are set.
//!
//! naga works each of them out from a small module of its own, which holds only the declarations that the answer
//! depends on, with overrides rewritten as constants. What naga does not know elsewhere in the shader then does no harm.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use naga::common::wgsl::TryToWgsl;
use naga::{ArraySize, Expression, ImageClass, Literal, ScalarKind, TypeInner};

use super::declarations::{Declaration, Declarations};
use super::front_end;
use super::layout::{Layout, MemberType};
use super::scalar::Scalar;
use super::texture::View;
use super::token::{self, Tokens, cut};

/// The name of the declaration that naga is asked about. It is unlikely to be one of the user's.
const ANSWER: &str = "ridgepoint_answer";
/// naga follows dependencies by recursion, and this keeps it within wasm's stack. Real sizes depend on a few dozen.
const MOST_DEPENDENCIES: usize = 1024;

/// Why a value or a type could not be worked out. Its text is the end of a sentence.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum SizingError {
    #[error("the override `{0}` has no value; give it one in `params`")]
    UnsetOverride(String),
    #[error("{0}")]
    Unreadable(String),
}

/// What a module-scope variable holds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum VariableType {
    Data(Layout),
    Texture(View, ImageClass),
    Sampler { comparison: bool },
}

pub(crate) struct ResolvedShader<'a> {
    pub declarations: &'a Declarations<'a>,
    /// The values that replace the overrides' defaults, by name.
    overrides: BTreeMap<&'a str, f64>,
    /// The types that naga has already been asked for, by their text.
    known_types: RefCell<BTreeMap<String, Result<VariableType, SizingError>>>,
}

impl<'a> ResolvedShader<'a> {
    pub fn new(declarations: &'a Declarations<'a>, overrides: BTreeMap<&'a str, f64>) -> Self {
        Self { declarations, overrides, known_types: RefCell::default() }
    }

    /// The value of a WGSL expression over the shader's constants and overrides.
    pub fn number(&self, expression: &str) -> Result<f64, SizingError> {
        if let Ok(whole) = expression.parse::<u32>() {
            return Ok(whole.into());
        }
        let module = self.with_dependencies(&format!("const {ANSWER} = f64({expression});"))?;
        let answer = module.constants.iter().find(|(_, each)| each.name.as_deref() == Some(ANSWER));
        match answer.map(|(_, answer)| &module.global_expressions[answer.init]) {
            Some(Expression::Literal(Literal::F64(value))) => Ok(as_written(*value)),
            _ => Err(SizingError::Unreadable(format!("`{expression}` is not a single number"))),
        }
    }

    /// The number in an attribute such as `@group(0)`, or `None` if the declaration lacks the attribute.
    pub fn attribute(&self, declaration: &Declaration<'a>, name: &str) -> Result<Option<u64>, SizingError> {
        declaration.attribute(name).map(|arguments| self.count(cut(arguments, ",").0)).transpose()
    }

    /// The three sides of an entry point's workgroup.
    pub fn workgroup_size(&self, entry: &Declaration<'a>) -> Result<[u64; 3], SizingError> {
        let mut sides = [1; 3];
        let written = token::list(entry.attribute("workgroup_size").unwrap_or_default());
        for (side, tokens) in sides.iter_mut().zip(written) {
            *side = self.count(tokens)?;
        }
        Ok(sides)
    }

    /// The invocations in one of an entry point's workgroups, or 0 if they cannot be worked out.
    pub fn invocations(&self, entry: &Declaration<'a>) -> u64 {
        self.workgroup_size(entry).map_or(0, |sides| sides.into_iter().fold(1, u64::saturating_mul))
    }

    /// The bytes of the workgroup variables among the `used` names. WebGPU rounds each up to 16.
    pub fn workgroup_memory(&self, used: &BTreeSet<&str>) -> u32 {
        let variables = self.declarations.all("var").filter(|each| used.contains(each.name));
        let shared = variables.filter(|each| each.template.first() == Some(&"workgroup"));
        let sizes = shared.map(|each| match self.type_of(each) {
            Ok(VariableType::Data(layout)) => layout.size.div_ceil(16).saturating_mul(16),
            _ => 0,
        });
        sizes.fold(0, u64::saturating_add).try_into().unwrap_or(u32::MAX)
    }

    /// The key that a pipeline knows an override by: its `@id`, or else its name.
    pub fn override_key(&self, declaration: &Declaration<'a>) -> String {
        let id = self.attribute(declaration, "id").ok().flatten();
        id.map_or_else(|| declaration.name.to_owned(), |id| id.to_string())
    }

    /// An override's type, whether it is written or follows from its default.
    pub fn override_type(&self, declaration: &Declaration<'a>) -> Option<naga::Scalar> {
        *declaration.override_type.get_or_init(|| {
            let needed = self.dependencies(&[declaration.name]).ok()?;
            let module = parse(needed.into_iter().map(|each| self.as_declared(each))).ok()?;
            let (_, own) =
                module.overrides.iter().find(|(_, each)| each.name.as_deref() == Some(declaration.name))?;
            module.types[own.ty].inner.scalar()
        })
    }

    pub fn type_of(&self, variable: &Declaration<'a>) -> Result<VariableType, SizingError> {
        let text = self.declarations.text(&variable.ty);
        self.known_types.borrow_mut().entry(text.to_owned()).or_insert_with(|| self.read_type(text)).clone()
    }

    fn read_type(&self, text: &str) -> Result<VariableType, SizingError> {
        let module = self.with_dependencies(&format!("var<private> {ANSWER}: {text};"))?;
        let unknown = || SizingError::Unreadable(format!("the type `{text}` cannot be given"));
        let (_, variable) = module.global_variables.iter().next().ok_or_else(unknown)?;
        match module.types[variable.ty].inner {
            TypeInner::Sampler { comparison } => Ok(VariableType::Sampler { comparison }),
            TypeInner::Image { dim, arrayed, class } => {
                Ok(VariableType::Texture(View::of(dim, arrayed), class))
            }
            _ => {
                // A type comes after the types that it is made of, so one pass lays them all out.
                let mut layouts = Vec::new();
                for (_, ty) in module.types.iter() {
                    layouts.push(self.layout(ty, &layouts));
                }
                layouts.swap_remove(variable.ty.index()).map(VariableType::Data).ok_or_else(unknown)
            }
        }
    }

    /// Offsets are worked out here, since naga's `bool` is one byte and it drops `@align` from a struct's alignment.
    fn layout(&self, ty: &naga::Type, earlier: &[Option<Layout>]) -> Option<Layout> {
        let part = |handle: naga::Handle<naga::Type>| earlier.get(handle.index())?.clone();
        Some(match ty.inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => Layout::scalar(Scalar::of(scalar)?),
            TypeInner::Vector { size, scalar } => Layout::vector(Scalar::of(scalar)?, size as u64),
            TypeInner::Matrix { columns, rows, scalar } => {
                Layout::vector(Scalar::of(scalar)?, rows as u64).array(columns as u64)
            }
            TypeInner::Array { base, size, .. } => {
                let count = if let ArraySize::Constant(count) = size { count.get().into() } else { 0 };
                part(base).filter(|element| element.scalars > 0)?.array(count)
            }
            TypeInner::Struct { ref members, .. } => {
                let declared = self.declarations.get(ty.name.as_deref()?)?;
                let member = |(member, written): (&naga::StructMember, Declaration<'a>)| {
                    let layout = part(member.ty)?;
                    let align = self.attribute(&written, "align").ok()?.unwrap_or(layout.align).max(1);
                    let size = self.attribute(&written, "size").ok()?.unwrap_or(layout.size);
                    Some(MemberType { name: written.name.to_owned(), layout, align, size })
                };
                Layout::of_struct(members.iter().zip(declared.members()).map(member).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    fn count(&self, tokens: Tokens<'_, 'a>) -> Result<u64, SizingError> {
        Ok(self.number(self.declarations.text(tokens))? as u64)
    }

    /// The module of one declaration and of those that it depends on.
    fn with_dependencies(&self, declaration: &str) -> Result<naga::Module, SizingError> {
        let mut texts = vec![declaration.to_owned()];
        for each in self.dependencies(&token::split(declaration))? {
            texts.push(if each.keyword == "override" {
                self.as_constant(each)?
            } else {
                self.as_declared(each)
            });
        }
        parse(texts.into_iter())
    }

    /// The constants, overrides and types that these tokens name, directly or through each other.
    fn dependencies(&self, tokens: Tokens) -> Result<Vec<&'a Declaration<'a>>, SizingError> {
        let (mut found, mut waiting) = (BTreeMap::new(), vec![tokens]);
        while let Some(tokens) = waiting.pop() {
            for (at, token) in tokens.iter().enumerate() {
                let is_member = matches!(tokens[..at], [.., "." | "@"]) || tokens.get(at + 1) == Some(&":");
                let named = self.declarations.get(token).filter(|each| !matches!(each.keyword, "fn" | "var"));
                if let Some(each) = named.filter(|_| !is_member)
                    && found.insert(each.name, each).is_none()
                {
                    waiting.push(&each.ty);
                    // The default of an override that is set is still needed where it alone gives the type.
                    if each.ty.is_empty() || !self.overrides.contains_key(each.name) {
                        waiting.push(&each.body);
                    }
                }
            }
        }
        if found.len() > MOST_DEPENDENCIES {
            let cause = format!("it depends on more declarations than the limit of {MOST_DEPENDENCIES}");
            return Err(SizingError::Unreadable(cause));
        }
        Ok(found.into_values().collect())
    }

    fn as_declared(&self, declaration: &Declaration<'a>) -> String {
        let Declaration { keyword, name, .. } = declaration;
        let [ty, body] = [&declaration.ty, &declaration.body].map(|tokens| self.declarations.text(tokens));
        match (*keyword, ty) {
            ("struct", _) => format!("struct {name} {{ {body} }}"),
            (_, "") => format!("{keyword} {name} = {body};"),
            ("override", _) => format!("override {name}: {ty};"),
            _ => format!("{keyword} {name}: {ty} = {body};"),
        }
    }

    /// An override as a constant with the value that it will have.
    fn as_constant(&self, declaration: &Declaration<'a>) -> Result<String, SizingError> {
        let name = declaration.name;
        let scalar = self.override_type(declaration);
        let ty = scalar.and_then(TryToWgsl::try_to_wgsl).unwrap_or_default();
        match (self.overrides.get(name), self.declarations.text(&declaration.body)) {
            (Some(value), _) if scalar.is_some_and(|scalar| scalar.kind != ScalarKind::Float) => {
                Ok(format!("const {name} = {ty}({value});"))
            }
            (Some(value), _) => Ok(format!("const {name} = {ty}({value:?});")),
            (None, "") => Err(SizingError::UnsetOverride(name.to_owned())),
            (None, default) => Ok(format!("const {name} = {ty}({default});")),
        }
    }
}

fn parse(declarations: impl Iterator<Item = String>) -> Result<naga::Module, SizingError> {
    let text = declarations.fold("enable f16, wgpu_f64;".to_owned(), |text, each| text + "\n" + &each);
    front_end::check_depth(&text).map_err(SizingError::Unreadable)?;
    naga::front::wgsl::parse_str(&text).map_err(|error| SizingError::Unreadable(error.message().to_owned()))
}

/// An `f32` constant such as 0.1 as its author wrote it, so that a spec's `N * SHARE` comes out whole.
fn as_written(value: f64) -> f64 {
    // An f32 keeps any six significant digits.
    let short: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    if value.fract() != 0.0 && f64::from(short as f32) == value { short } else { value }
}

#[cfg(test)]
#[path = "shader_tests.rs"]
mod tests;
