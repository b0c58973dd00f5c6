//! Bounds what declarations can build by referring to each other.
//!
//! naga follows references by recursion, and copies a constant wherever it is used. So a few hundred bytes, in
//! which each constant is an array of two of the one before, would take all of WebAssembly's memory.

use std::collections::BTreeMap;

use super::source_text::{declarations, tokens};

/// The longest chain of references between module-scope declarations, and the deepest nesting of arrays.
const LONGEST_CHAIN: usize = 256;
/// The most tokens in a constant once the constants that it names are written out. No shader that is short enough
/// to be read holds more.
const MOST_TOKENS: usize = 1 << 20;

/// An upper bound on what a declaration stands for.
#[derive(Clone, Copy, Default)]
struct Extent {
    depth: usize,
    tokens: usize,
}

struct References<'a> {
    /// The tokens of each module-scope declaration from its keyword on, by its name.
    declared: BTreeMap<&'a str, Vec<&'a str>>,
    extents: BTreeMap<&'a str, Extent>,
}

/// The text must hold no comments.
pub(super) fn check_references(text: &str) -> Result<(), String> {
    let mut declared = BTreeMap::new();
    for range in declarations(text) {
        let words = tokens(&text[range]).map(|(_, token)| token);
        let is_keyword = |word: &&str| ["const", "override", "alias", "struct", "fn"].contains(word);
        let words: Vec<_> = words.skip_while(|word| !is_keyword(word)).collect();
        if let Some(&name) = words.get(1) {
            declared.insert(name, words);
        }
    }
    let mut references = References { declared: declared.clone(), extents: BTreeMap::new() };
    declared.keys().try_for_each(|name| references.extent_of(name, 0).map(drop))?;
    declared.values().filter(|words| words[0] == "fn").try_for_each(|words| references.check_locals(words))
}

impl<'a> References<'a> {
    /// `chain` is the number of references that were followed to reach this name.
    fn extent_of(&mut self, name: &'a str, chain: usize) -> Result<Extent, String> {
        // A declaration is taken out while it is looked at, so that a cycle ends here and is left for naga to name.
        let Some(words) = self.declared.remove(name) else {
            return Ok(self.extents.get(name).copied().unwrap_or_default());
        };
        checked(name, Extent { depth: chain, tokens: 0 })?;
        let named = words[2..].iter().map(|word| self.extent_of(word, chain + 1));
        let inner = combined(&words, &named.collect::<Result<Vec<_>, _>>()?);
        let extent = checked(name, Extent { depth: inner.depth + 1, ..inner })?;
        self.extents.insert(name, extent);
        Ok(extent)
    }

    /// A function's own declarations can only refer to earlier ones.
    fn check_locals(&self, function: &[&'a str]) -> Result<(), String> {
        let mut locals = BTreeMap::<&str, Extent>::new();
        for statement in function.split(|word| [";", "{", "}"].contains(word)) {
            let start = statement.iter().position(|word| ["const", "let", "var"].contains(word));
            let Some(words @ [_, name, rest @ ..]) = start.map(|start| &statement[start..]) else { continue };
            let named = rest.iter().flat_map(|word| [locals.get(word), self.extents.get(word)]).flatten();
            let inner = combined(words, &named.copied().collect::<Vec<_>>());
            let depth = inner.depth + usize::from(words.contains(&"array"));
            locals.insert(name, checked(name, Extent { depth, ..inner })?);
        }
        Ok(())
    }
}

/// The extent of a declaration, from those of the names in it. Operators on constants are folded, so only a
/// constant with a call in it, which may build an array or a struct, is as large as all that it names together.
fn combined(words: &[&str], named: &[Extent]) -> Extent {
    let depth = named.iter().map(|each| each.depth).max().unwrap_or(0);
    let sizes = named.iter().map(|each| each.tokens);
    let is_call = |pair: &[&str]| pair[1] == "(" && pair[0].starts_with(char::is_alphabetic);
    let builds = words.contains(&"array") || words.get(2..).is_some_and(|rest| rest.windows(2).any(is_call));
    let tokens = match words[0] {
        "const" if builds => sizes.fold(words.len(), usize::saturating_add),
        "const" => sizes.fold(1, usize::max),
        _ => 0,
    };
    Extent { depth, tokens }
}

fn checked(name: &str, extent: Extent) -> Result<Extent, String> {
    if extent.depth > LONGEST_CHAIN {
        return Err(format!(
            "`{name}` is in a chain of over {LONGEST_CHAIN} declarations that refer to each other"
        ));
    }
    if extent.tokens > MOST_TOKENS {
        return Err(format!("the constant `{name}` is too large once the constants in it are written out"));
    }
    Ok(extent)
}
