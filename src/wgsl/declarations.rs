//! What a shader declares at module scope.
//!
//! The browser has judged the shader, so this judges nothing, and function bodies are only searched for names.
//! New syntax in them cannot break it. Sizes stay expressions until overrides are set, which a sweep needs and
//! reflection libraries do not offer.

use std::collections::{BTreeMap, BTreeSet};

use super::token;
use super::token::{Tokens, cut};

/// A `const`, `override`, `var`, `alias`, `struct` or `fn`, or a struct's member.
#[derive(Clone, Debug, Default)]
pub(crate) struct Declaration<'a> {
    pub keyword: &'a str,
    pub name: &'a str,
    attributes: Vec<(&'a str, Tokens<'a>)>,
    /// A variable's address space and access, or a function's parameters.
    pub template: Tokens<'a>,
    pub ty: Tokens<'a>,
    /// What follows `=`, or lies between braces.
    pub body: Tokens<'a>,
}

impl<'a> Declaration<'a> {
    /// An attribute's arguments.
    pub fn attribute(&self, name: &str) -> Option<Tokens<'a>> {
        self.attributes.iter().find(|(own, _)| *own == name).map(|(_, arguments)| *arguments)
    }

    /// The names in a function's body that no parameter or local shadows.
    fn free_names(&self) -> Vec<&'a str> {
        // Locals with the depth of their block, and how many of each name are in scope.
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

    /// A struct's members, or a function's parameters.
    pub fn members(&self) -> impl Iterator<Item = Self> + use<'a> {
        token::list(if self.keyword == "fn" { self.template } else { self.body }).map(|member| {
            let (attributes, rest) = attributes(member);
            let (name, ty) = cut(rest, ":");
            Self { name: name.first().unwrap_or(&""), attributes, ty, ..Self::default() }
        })
    }
}

fn attributes<'a>(mut rest: Tokens<'a>) -> (Vec<(&'a str, Tokens<'a>)>, Tokens<'a>) {
    let mut found = Vec::new();
    while let ["@", name, after @ ..] = rest {
        let arguments;
        (arguments, rest) = after.strip_prefix(&["("]).map_or((&[][..], after), |inner| cut(inner, ")"));
        found.push((*name, arguments));
    }
    (found, rest)
}

pub(crate) struct Module<'a> {
    /// In the order written.
    pub declarations: Vec<Declaration<'a>>,
    places: BTreeMap<&'a str, usize>,
}

impl<'a> Module<'a> {
    pub fn read(mut rest: Tokens<'a>) -> Self {
        let mut declarations = Vec::new();
        while !rest.is_empty() {
            let attributes;
            (attributes, rest) = self::attributes(rest);
            let mut found = Declaration { attributes, ..Declaration::default() };
            if let [keyword @ ("fn" | "struct"), name, after @ ..] = rest {
                (found.keyword, found.name) = (keyword, name);
                found.template = after.strip_prefix(&["("]).map_or(&[], |inner| cut(inner, ")").0);
                (found.body, rest) = cut(cut(after, "{").1, "}");
            } else {
                let statement;
                (statement, rest) = cut(rest, ";");
                let [keyword @ ("const" | "override" | "var" | "alias"), after @ ..] = statement else {
                    continue;
                };
                let (template, after) =
                    after.strip_prefix(&["<"]).map_or((&[][..], after), |inner| cut(inner, ">"));
                let (head, body) = cut(after, "=");
                let (name, ty) = cut(head, ":");
                found =
                    Declaration { keyword, name: name.first().unwrap_or(&""), template, ty, body, ..found };
            }
            declarations.push(found);
        }
        let places = declarations.iter().enumerate().map(|(place, each)| (each.name, place)).collect();
        Self { declarations, places }
    }

    pub fn get(&self, name: &str) -> Option<&Declaration<'a>> {
        self.places.get(name).map(|&place| &self.declarations[place])
    }

    pub fn all(&self, keyword: &'static str) -> impl Iterator<Item = &Declaration<'a>> {
        self.declarations.iter().filter(move |each| each.keyword == keyword)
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
