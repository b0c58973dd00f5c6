//! A shader's declarations with its overrides set: values, types and sizes.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::declarations::{Declaration, Module};
use super::expr::{KnownValues, Names, Number, Outcome};
use super::layout::Layout;
use super::scalar::Scalar;
use super::token;
use super::token::{Tokens, cut};

pub(crate) struct ResolvedShader<'a> {
    pub module: &'a Module<'a>,
    /// By name.
    pub overrides: BTreeMap<&'a str, f64>,
    memory: KnownValues,
    structs: RefCell<BTreeMap<String, Layout>>,
}

impl Names for ResolvedShader<'_> {
    const WGSL: bool = true;

    fn memory(&self) -> &KnownValues {
        &self.memory
    }

    fn define(&self, name: &str) -> Outcome<Number> {
        if let Some((vector, component)) = name.split_once('.') {
            return self
                .component(vector, component)
                .unwrap_or_else(|| Err(format!("`{name}` is not a constant")));
        }
        let constant = self.module.get(name).filter(|each| matches!(each.keyword, "const" | "override"));
        let constant = constant.ok_or_else(|| format!("`{name}` is not a constant"))?;
        let written = match constant.body {
            [] => Err(format!("the override `{name}` has no value; give it one in `params`")),
            body => self.evaluate(body),
        };
        let integer = match constant.ty {
            [] => written.as_ref().is_ok_and(|number| number.integer),
            ty => self.layout(ty)?.any(Scalar::is_integer),
        };
        let value = self.overrides.get(name).copied().map_or(written.map(|number| number.value), Ok)?;
        Ok(Number { value, integer })
    }
}

impl<'a> ResolvedShader<'a> {
    pub fn new(module: &'a Module<'a>, overrides: BTreeMap<&'a str, f64>) -> Self {
        Self { module, overrides, memory: KnownValues::default(), structs: RefCell::default() }
    }

    /// One number of a const such as `vec2u(8, 4)`.
    fn component(&self, vector: &str, component: &str) -> Option<Outcome<Number>> {
        let body = self.module.get(vector).filter(|each| each.keyword == "const")?.body;
        let arguments: Vec<_> = token::list(cut(cut(body, "(").1, ")").0).collect();
        let place = ["x", "y", "z", "w"].iter().position(|each| *each == component)?;
        Some(self.evaluate(arguments.get(if arguments.len() == 1 { 0 } else { place })?))
    }

    fn count(&self, tokens: Tokens) -> Outcome<u64> {
        Ok(self.evaluate(tokens)?.value as u64)
    }

    /// The number in an attribute such as `@group(0)`.
    pub fn attribute(&self, declaration: &Declaration, name: &str) -> Outcome<Option<u64>> {
        declaration.attribute(name).map(|arguments| self.count(cut(arguments, ",").0)).transpose()
    }

    pub fn workgroup_size(&self, entry: &Declaration) -> Outcome<Vec<u64>> {
        token::list(entry.attribute("workgroup_size").unwrap_or_default())
            .map(|side| self.count(side))
            .collect()
    }

    /// A type's name and arguments, through any aliases.
    pub fn spelt_out(&self, ty: Tokens<'a>) -> Outcome<(&'a str, Tokens<'a>)> {
        match ty {
            [name, "<", arguments @ .., ">"] => Ok((name, arguments)),
            [name] => match self.module.get(name).filter(|each| each.keyword == "alias") {
                Some(alias) => self.memory.nested(|| self.spelt_out(alias.body)),
                None => Ok((name, &[])),
            },
            _ => Err("it has no type".to_owned()),
        }
    }

    pub fn layout(&self, ty: Tokens<'a>) -> Outcome<Layout> {
        let (name, arguments) = self.spelt_out(ty)?;
        if let Some(declared) = self.module.get(name).filter(|each| each.keyword == "struct") {
            return self.memory.nested(|| self.record(declared));
        }
        let (inner, count) = cut(arguments, ",");
        let inner = || self.memory.nested(|| self.layout(inner));
        let unknown = || format!("the type `{name}` is not known");
        let scalar = |suffix: &[u8]| match suffix {
            [] => Ok(sized(inner()?)?.locate(0).1),
            letter => str::from_utf8(letter).ok().and_then(Scalar::named).ok_or_else(unknown),
        };
        let digit = |digit: &u8| u64::from(digit - b'0');
        match name.as_bytes() {
            b"atomic" => inner(),
            b"array" if count.is_empty() => Ok(sized(inner()?)?.array(0)),
            b"array" => sized(sized(inner()?)?.array(self.count(cut(count, ",").0)?)),
            [b'v', b'e', b'c', length @ b'2'..=b'4', suffix @ ..]
                if !(suffix.is_empty() && arguments.is_empty()) =>
            {
                Ok(Layout::vector(scalar(suffix)?, digit(length)))
            }
            [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4', suffix @ ..] => {
                Ok(Layout::vector(scalar(suffix)?, digit(rows)).array(digit(columns)))
            }
            _ => Scalar::named(name).map(Layout::scalar).ok_or_else(unknown),
        }
    }

    /// Each struct is laid out once, so that structs made of pairs of structs cannot take for ever.
    fn record(&self, declared: &Declaration<'a>) -> Outcome<Layout> {
        if let Some(known) = self.structs.borrow().get(declared.name) {
            return Ok(known.clone());
        }
        let field = |member: Declaration<'a>| {
            let layout = self.layout(member.ty)?;
            let align = self.attribute(&member, "align")?.unwrap_or(layout.align).max(1);
            let size = self.attribute(&member, "size")?.unwrap_or(layout.size);
            Ok((member.name.to_owned(), layout, align, size))
        };
        let layout = Layout::record(declared.members().map(field).collect::<Outcome<_>>()?);
        self.structs.borrow_mut().insert(declared.name.to_owned(), layout.clone());
        Ok(layout)
    }
}

fn sized(layout: Layout) -> Outcome<Layout> {
    if layout.scalars > 0 { Ok(layout) } else { Err("an array or struct in it is empty".to_owned()) }
}
