//! Splits a shader into its module-scope declarations, without judging them.
//!
//! Browsers accept shaders that naga refuses, such as those with subgroup matrices, and those must still be timed.
//! Splitting lets [`super::shader`] give naga only the declarations that a size depends on. Function bodies are only
//! searched for names, so new syntax in them does no harm.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::token::{self, Tokens, cut};

/// A `const`, `override`, `var`, `alias`, `struct` or `fn`, or one of a struct's members or a function's parameters.
#[derive(Clone, Debug, Default)]
pub(crate) struct Declaration<'a> {
    pub keyword: &'a str,
    pub name: &'a str,
    attributes: Vec<(&'a str, Vec<&'a str>)>,
    /// A variable's address space and access, or a function's parameters.
    pub template: Vec<&'a str>,
    pub ty: Vec<&'a str>,
    /// What follows `=`, or lies between the braces.
    pub body: Vec<&'a str>,
    /// An override's type, kept once naga has worked it out, because it is the same for every setting of a sweep.
    pub(super) override_type: OnceCell<Option<naga::Scalar>>,
}

impl<'a> Declaration<'a> {
    /// The arguments of the attribute with this name.
    pub fn attribute(&self, name: &str) -> Option<Tokens<'_, 'a>> {
        self.attributes.iter().find(|(own, _)| *own == name).map(|(_, arguments)| arguments.as_slice())
    }

    /// A struct's members, or a function's parameters.
    pub fn members(&self) -> impl Iterator<Item = Self> {
        token::list(if self.keyword == "fn" { &self.template } else { &self.body }).map(|member| {
            let (attributes, rest) = split_attributes(member);
            let (name, ty) = cut(rest, ":");
            Self { name: name.first().unwrap_or(&""), attributes, ty: ty.to_vec(), ..Self::default() }
        })
    }

    /// The names in a function's body that no parameter or local variable shadows.
    fn free_names(&self) -> Vec<&'a str> {
        // Each local is kept with the depth of its block. `shadowed` counts the locals of each name that are in scope.
        let mut locals: Vec<(&str, usize)> = Vec::new();
        let mut shadowed: BTreeMap<&str, usize> =
            self.members().map(|parameter| (parameter.name, 1)).collect();
        let (mut free, mut declared, mut depth, mut brackets) = (Vec::new(), None, 0, 0usize);
        for (at, &token) in self.body.iter().enumerate() {
            match (token, &self.body[..at]) {
                ("(", _) => brackets += 1,
                (")", _) => brackets = brackets.saturating_sub(1),
                ("{", _) => depth += 1,
                ("}", _) => {
                    while let Some((name, _)) = locals.pop_if(|(_, own)| *own >= depth) {
                        shadowed.entry(name).and_modify(|count| *count -= 1);
                    }
                    depth = depth.saturating_sub(1);
                }
                // A local comes into scope after its statement. One in a loop's brackets belongs to the loop's body.
                (";", _) => locals.extend(declared.take().map(|name| {
                    *shadowed.entry(name).or_default() += 1;
                    (name, depth + brackets.min(1))
                })),
                (name, _) if !token::is_name(name) => {}
                (name, [.., "let" | "var" | "const"] | [.., "var", "<", _, ">"]) => declared = Some(name),
                (_, [.., "."]) => {}
                (name, _) => free.extend(shadowed.get(name).is_none_or(|&count| count == 0).then_some(name)),
            }
        }
        free
    }
}

/// The attributes at the start of `rest`, each with its arguments, and the tokens after them.
fn split_attributes<'t, 'a>(mut rest: Tokens<'t, 'a>) -> (Vec<(&'a str, Vec<&'a str>)>, Tokens<'t, 'a>) {
    let mut found = Vec::new();
    while let ["@", name, after @ ..] = rest {
        let arguments;
        (arguments, rest) = after.strip_prefix(&["("]).map_or((&[][..], after), |inner| cut(inner, ")"));
        found.push((*name, arguments.to_vec()));
    }
    (found, rest)
}

/// Everything that one shader declares at module scope.
pub(crate) struct Declarations<'a> {
    source: &'a str,
    in_order: Vec<Declaration<'a>>,
    places: BTreeMap<&'a str, usize>,
}

impl<'a> Declarations<'a> {
    pub fn read(source: &'a str) -> Self {
        let tokens = token::split(source);
        let (mut rest, mut in_order) = (tokens.as_slice(), Vec::new());
        while !rest.is_empty() {
            let (attributes, keyword, name, template, ty, body);
            (attributes, rest) = split_attributes(rest);
            if let [first @ ("fn" | "struct"), second, after @ ..] = rest {
                (keyword, name, ty) = (*first, *second, &[][..]);
                template = after.strip_prefix(&["("]).map_or(&[][..], |inner| cut(inner, ")").0);
                (body, rest) = cut(cut(after, "{").1, "}");
            } else {
                let (statement, head, named);
                (statement, rest) = cut(rest, ";");
                let [first @ ("const" | "override" | "var" | "alias"), after @ ..] = statement else {
                    continue;
                };
                (template, head) =
                    after.strip_prefix(&["<"]).map_or((&[][..], after), |inner| cut(inner, ">"));
                (named, body) = cut(head, "=");
                (keyword, name, ty) = (*first, named.first().copied().unwrap_or(""), cut(named, ":").1);
            }
            let [template, ty, body] = [template, ty, body].map(<[_]>::to_vec);
            let override_type = OnceCell::new();
            in_order.push(Declaration { keyword, name, attributes, template, ty, body, override_type });
        }
        let places = in_order.iter().enumerate().map(|(place, each)| (each.name, place)).collect();
        Self { source, in_order, places }
    }

    /// Where one of this shader's tokens starts in its source.
    pub fn offset_of(&self, token: &'a str) -> usize {
        // Tokens are slices of the source, so their addresses give their places in it.
        token.as_ptr() as usize - self.source.as_ptr() as usize
    }

    /// The source from the first of these tokens to the last.
    pub fn text(&self, tokens: Tokens<'_, 'a>) -> &'a str {
        let ends = tokens.first().zip(tokens.last());
        ends.map_or("", |(first, last)| {
            &self.source[self.offset_of(first)..self.offset_of(last) + last.len()]
        })
    }

    pub fn get(&self, name: &str) -> Option<&Declaration<'a>> {
        self.places.get(name).map(|&place| &self.in_order[place])
    }

    /// The struct that a type's name stands for, through any aliases.
    pub fn struct_named(&self, name: &str) -> Option<&Declaration<'a>> {
        let aliased =
            |alias: &&Declaration| self.get(alias.body.first().filter(|_| alias.keyword == "alias")?);
        let mut chain = std::iter::successors(self.get(name), aliased).take(self.in_order.len());
        chain.find(|each| each.keyword == "struct")
    }

    pub fn all(&self, keyword: &'static str) -> impl Iterator<Item = &Declaration<'a>> {
        self.in_order.iter().filter(move |each| each.keyword == keyword)
    }

    pub fn entry_points(&self) -> impl Iterator<Item = &Declaration<'a>> {
        self.all("fn").filter(|function| function.attribute("compute").is_some())
    }

    pub fn bindings(&self) -> impl Iterator<Item = &Declaration<'a>> {
        self.all("var").filter(|variable| variable.attribute("binding").is_some())
    }

    /// Every name that a function, or one that it calls, takes from outside itself.
    pub fn names_used_by(&self, function: &Declaration<'a>) -> BTreeSet<&'a str> {
        let (mut used, mut functions) = (BTreeSet::new(), vec![function]);
        while let Some(function) = functions.pop() {
            for name in function.free_names().into_iter().filter(|&name| used.insert(name)) {
                functions.extend(self.get(name).filter(|each| each.keyword == "fn"));
            }
        }
        used
    }
}
