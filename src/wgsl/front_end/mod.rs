//! Reads WGSL into naga's typed module.
//!
//! The browser alone judges whether a shader is valid. So naga's own validation is left off, and what browsers
//! accept and naga does not is worked round. An error is the reason that a shader could not be read, as a clause
//! that can follow "because".

mod references;
mod source_text;
#[cfg(test)]
mod tests;

use naga::compact::{KeepUnused, compact};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Expression, Function, Module, ScalarKind, ShaderStage, Span, Type, TypeInner};

pub(super) use self::source_text::check_depth;
use self::source_text::{Lines, SourceText, declarations, tokens};

/// Built-in functions that naga lacks, written with those that it has.
const MISSING_BUILT_INS: [(&str, &str); 1] =
    [("subgroupElect", "fn subgroupElect() -> bool { return subgroupExclusiveAdd(1u) == 0u; }")];

/// A shader as naga's module, in which constant expressions have been evaluated.
#[derive(Clone, Debug)]
pub(crate) struct ParsedShader {
    pub module: Module,
    source: SourceText,
    lines: Lines,
}

/// Why a shader could not be read.
pub(crate) struct ParseFailure {
    pub message: String,
    /// The bytes of the source that naga objects to. It is `None` where the shader is beyond a limit.
    pub span: Option<std::ops::Range<usize>>,
}

impl ParseFailure {
    fn described(self, source: &str) -> String {
        match self.span {
            Some(span) => format!("line {}: {}", Lines::new(source).line_at(span.start), self.message),
            None => self.message,
        }
    }
}

impl ParsedShader {
    /// Reads the whole shader. Its overrides are left open.
    pub fn new(source: &str) -> Result<Self, String> {
        Self::read(source).map_err(|failure| failure.described(source))
    }

    /// The same, for a caller that needs the exact place of a failure.
    pub fn read(source: &str) -> Result<Self, ParseFailure> {
        let mut source = SourceText::new(source).map_err(|message| ParseFailure { message, span: None })?;
        for (name, definition) in MISSING_BUILT_INS {
            let words: Vec<_> = tokens(&source.text).map(|(_, token)| token).collect();
            if words.contains(&name) && !words.windows(2).any(|pair| pair == ["fn", name]) {
                source.text += definition;
            }
        }
        Self::parse(source)
    }

    fn parse(source: SourceText) -> Result<Self, ParseFailure> {
        let lines = Lines::new(&source.text);
        match naga::front::wgsl::parse_str(&source.text) {
            Ok(module) => Ok(Self { module, source, lines }),
            Err(error) => Err(ParseFailure {
                message: error.message().to_owned(),
                span: error.labels().find_map(|(span, _)| span.to_range()),
            }),
        }
    }

    /// The shader as one pipeline sees it: a single compute entry point, and only the declarations that it uses.
    ///
    /// Every override has become a constant of the same name, so workgroup sizes and array lengths are plain
    /// numbers. `overrides` has the keys that a pipeline takes: the `@id` where there is one, or else the name.
    pub fn for_entry_point(&self, entry: &str, overrides: &[(String, f64)]) -> Result<Self, String> {
        let used = self.clone().keep_only(entry)?;
        if self.module.overrides.is_empty() {
            return Ok(used);
        }
        let value_of = |each: &naga::Override| {
            let key = each.id.map(|id| id.to_string()).or(each.name.clone());
            overrides.iter().find(|(name, _)| Some(name) == key.as_ref()).map(|(_, value)| *value)
        };
        let mut needed = used.module.overrides.iter().map(|(_, each)| each);
        if let Some(unset) = needed.find(|each| each.init.is_none() && value_of(each).is_none()) {
            return Err(format!("the override `{}` has no value", unset.name.as_deref().unwrap_or_default()));
        }

        // The text is changed and read again, because naga's own pass over overrides validates the module strictly.
        let mut source = self.source.clone();
        for range in declarations(&self.source.text).into_iter().rev() {
            let declaration = &self.source.text[range.clone()];
            let name = tokens(declaration).skip_while(|(_, token)| *token != "override").nth(1);
            let Some((name_at, name)) = name else { continue };
            let mut all = self.module.overrides.iter().map(|(_, each)| each);
            let Some(each) = all.find(|each| each.name.as_deref() == Some(name)) else { continue };
            let default = declaration[name_at..].split_once('=').map(|(_, rest)| rest.trim_end_matches(';'));
            let constant = self.as_constant(name, each, value_of(each), default);
            let breaks = self.lines.line_at(range.end) - self.lines.line_at(range.start);
            source.text.replace_range(range, &(constant + &"\n".repeat(breaks as usize)));
        }
        let text = source.text.clone();
        Self::parse(source).map_err(|failure| failure.described(&text))?.keep_only(entry)
    }

    /// The declaration, on one line, of a constant that stands for an override.
    fn as_constant(
        &self,
        name: &str,
        of: &naga::Override,
        value: Option<f64>,
        default: Option<&str>,
    ) -> String {
        let scalar = self.module.types[of.ty].inner.scalar().unwrap_or(naga::Scalar::BOOL);
        // An override that has no value is not used by this entry point. 1 also serves as an array's length.
        let number = value.unwrap_or(1.0);
        let (ty, literal) = match scalar.kind {
            ScalarKind::Bool => ("bool", (number != 0.0).to_string()),
            ScalarKind::Uint => ("u32", (number as i64).to_string()),
            ScalarKind::Sint => ("i32", (number as i64).to_string()),
            _ => (if scalar.width == 2 { "f16" } else { "f32" }, format!("{number:e}")),
        };
        let default = default.filter(|_| value.is_none()).map(|text| text.replace(['\n', '\r'], " "));
        format!("const {name}: {ty} = {};", default.unwrap_or(literal))
    }

    fn keep_only(mut self, entry: &str) -> Result<Self, String> {
        self.module.entry_points.retain(|each| each.name == entry && each.stage == ShaderStage::Compute);
        if self.module.entry_points.is_empty() {
            return Err(format!("it has no compute entry point `{entry}`"));
        }
        compact(&mut self.module, KeepUnused::No);
        Ok(self)
    }

    /// The type of every expression, and how often each is used.
    ///
    /// naga gives these only for a module that it accepts, so they are taken from a twin that has the same
    /// expressions and lacks what naga refuses. What the twin says about the use of global variables is not kept
    /// true: after [`Self::for_entry_point`], the module holds only those that are used.
    pub fn expression_types(&self) -> Result<ModuleInfo, String> {
        let mut twin = self.module.clone();
        // naga refuses subgroup built-ins in a workgroup of several dimensions.
        twin.entry_points.iter_mut().for_each(|entry| entry.workgroup_size = [1; 3]);
        let mut functions = twin.functions.take();
        functions.iter_mut().for_each(|(_, function)| hide_pointer_arguments(function, &mut twin));
        twin.functions = functions;
        Validator::new(ValidationFlags::empty(), Capabilities::all()).validate(&twin).map_err(|error| {
            let causes =
                std::iter::successors(Some(error.as_inner() as &dyn std::error::Error), |each| each.source());
            let cause = causes.last().map(ToString::to_string).unwrap_or_default();
            match error.spans().last() {
                Some((span, _)) => format!("line {}: {cause}", self.line_of(*span)),
                None => cause,
            }
        })
    }

    /// The line on which a span of the module starts, counted from 1. It is 0 for an undefined span.
    pub fn line_of(&self, span: Span) -> u32 {
        span.to_range().map_or(0, |range| self.lines.line_at(range.start))
    }

    /// The first use of a name at or after a position.
    pub fn find_name(&self, name: &str, from: usize) -> Option<Span> {
        let (at, _) = tokens(self.source.text.get(from..)?).find(|(_, token)| *token == name)?;
        Some(Span::from(from + at..from + at + name.len()))
    }

    /// The shader's `enable` and `requires` directives, which the module does not hold.
    pub fn directives(&self) -> &[String] {
        &self.source.directives
    }
}

/// naga refuses an argument that points to a buffer or to workgroup memory. A global variable of the same type
/// takes its place in the function's expressions.
fn hide_pointer_arguments(function: &mut Function, module: &mut Module) {
    for (_, expression) in function.expressions.iter_mut() {
        let Expression::FunctionArgument(index) = *expression else { continue };
        let TypeInner::Pointer { base, space } = module.types[function.arguments[index as usize].ty].inner
        else {
            continue;
        };
        if !matches!(space, AddressSpace::Function | AddressSpace::Private) {
            let memory_decorations = naga::MemoryDecorations::empty();
            let global = naga::GlobalVariable {
                name: None,
                space,
                binding: None,
                ty: base,
                init: None,
                memory_decorations,
            };
            *expression = Expression::GlobalVariable(module.global_variables.append(global, Span::UNDEFINED));
        }
    }
    for argument in &mut function.arguments {
        let space = module.types[argument.ty].inner.pointer_space();
        if !matches!(space, None | Some(AddressSpace::Function | AddressSpace::Private)) {
            let word = Type { name: None, inner: TypeInner::Scalar(naga::Scalar::U32) };
            argument.ty = module.types.insert(word, Span::UNDEFINED);
        }
    }
}
