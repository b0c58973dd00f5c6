//! A shader's text, made ready for naga's parser.
//!
//! Whatever naga need not see is overwritten with spaces, so that every position in the text stays where it was.

use std::ops::Range;

use super::references::check_references;

/// The longest shader that is read. The longest that inference libraries generate are near 100 KB.
const MOST_BYTES: usize = 1 << 20;
/// How deep the syntax tree may be, where an operator counts 1, and a pair of brackets or an `else` counts
/// [`BRACKET_DEPTH`]. naga walks the tree by recursion, and WebAssembly cannot recover from a full stack.
pub(super) const MOST_DEPTH: usize = 512;
/// A level of brackets takes about 4 KB of naga's stack, and an operator about 1 KB. WebAssembly has 1 MB.
pub(super) const BRACKET_DEPTH: usize = 4;

/// The text with its comments and directives blanked.
#[derive(Clone, Debug)]
pub(super) struct SourceText {
    pub text: String,
    /// The `enable` and `requires` directives that were blanked, each with its semicolon.
    pub directives: Vec<String>,
}

impl SourceText {
    pub fn new(source: &str) -> Result<Self, String> {
        if source.len() > MOST_BYTES {
            return Err(format!("it is {} bytes long, and the limit is {MOST_BYTES}", source.len()));
        }
        let mut text = source.to_owned();
        for range in comments(source) {
            blank(&mut text, range);
        }
        if text.starts_with('\u{feff}') {
            blank(&mut text, 0..'\u{feff}'.len_utf8());
        }
        check_depth(&text)?;
        check_references(&text)?;

        let mut directives = Vec::new();
        for range in declarations(&text) {
            let words: Vec<_> = tokens(&text[range.clone()]).map(|(_, token)| token).collect();
            if !matches!(words[0], "enable" | "requires" | "diagnostic") {
                break;
            }
            if words[0] != "diagnostic" {
                directives.push(words.join(" "));
            }
            // naga does not know every extension that browsers do, and of them all it needs only f16 enabled.
            let is_needed = |token| ["enable", "f16", ";"].contains(&token) && words.contains(&"f16");
            let unneeded = tokens(&text[range.clone()]).filter(|(_, token)| !is_needed(token));
            let unneeded: Vec<_> = unneeded.map(|(at, token)| at..at + token.len()).collect();
            for Range { start, end } in unneeded {
                blank(&mut text, range.start + start..range.start + end);
            }
        }
        for range in diagnostic_attributes(&text) {
            blank(&mut text, range);
        }
        Ok(Self { text, directives })
    }
}

/// Each word, number and other character, with its position. The text must hold no comments.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_in_word = |each: char| {
        each == '_' || each.is_ascii_alphanumeric() || !(each.is_ascii() || each.is_whitespace())
    };
    let mut end = 0;
    std::iter::from_fn(move || {
        let rest = text[end..].trim_start();
        let (start, first) = (text.len() - rest.len(), rest.chars().next()?);
        let goes_on = |each| is_in_word(each) || (each == '.' && first.is_ascii_digit());
        let length =
            if is_in_word(first) { rest.find(|each| !goes_on(each)).unwrap_or(rest.len()) } else { 1 };
        end = start + length;
        Some((start, &text[start..end]))
    })
}

/// The range of each directive and module-scope declaration, with its attributes.
pub(super) fn declarations(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut start, mut braces) = (Vec::new(), None, 0usize);
    for (at, token) in tokens(text) {
        let first = *start.get_or_insert(at);
        braces = (braces + usize::from(token == "{")).saturating_sub(usize::from(token == "}"));
        if braces == 0 && matches!(token, ";" | "}") {
            found.push(first..at + 1);
            start = None;
        }
    }
    found
}

/// Overwrites a range with spaces, and keeps its line breaks.
fn blank(text: &mut String, range: Range<usize>) {
    let kept = |byte| if matches!(byte, b'\n' | b'\r') { char::from(byte) } else { ' ' };
    let spaces: String = text[range.clone()].bytes().map(kept).collect();
    text.replace_range(range, &spaces);
}

fn comments(source: &str) -> Vec<Range<usize>> {
    const LINE_BREAKS: [char; 7] = ['\n', '\u{b}', '\u{c}', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
    let (bytes, mut found) = (source.as_bytes(), Vec::new());
    let (mut at, mut start, mut depth) = (0, 0, 0usize);
    while let Some(pair) = bytes.get(at..at + 2) {
        at += match pair {
            b"//" if depth == 0 => {
                let length = source[at..].find(LINE_BREAKS).unwrap_or(source.len() - at);
                found.push(at..at + length);
                length
            }
            b"/*" => {
                start = if depth == 0 { at } else { start };
                depth += 1;
                2
            }
            b"*/" if depth > 0 => {
                depth -= 1;
                found.extend((depth == 0).then_some(start..at + 2));
                2
            }
            _ => 1,
        };
    }
    found
}

/// Every `@diagnostic(...)`. Browsers take one on any statement, and naga only on a function.
fn diagnostic_attributes(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut tokens) = (Vec::new(), tokens(text));
    while let Some((start, _)) = tokens.find(|(_, token)| *token == "@") {
        if tokens.next().is_some_and(|(_, name)| name == "diagnostic") {
            found.extend(tokens.find(|(_, token)| *token == ")").map(|(end, _)| start..end + 1));
        }
    }
    found
}

/// What has been seen between one pair of brackets.
#[derive(Default)]
struct Bracketed {
    /// The depth of the deepest statement or argument that has ended.
    deepest_item: usize,
    /// In the current statement or argument: its operators, and the depth of its deepest brackets.
    operators: usize,
    deepest_inner: usize,
    /// How many `<` are open. A list of template arguments nests across commas.
    angles: usize,
}

impl Bracketed {
    fn depth(&self) -> usize {
        self.deepest_item.max(self.operators + self.deepest_inner + self.angles * BRACKET_DEPTH)
    }

    fn end_item(&mut self) {
        *self = Self { deepest_item: self.depth(), angles: self.angles, ..Self::default() };
    }
}

/// Refuses text whose syntax tree could be deeper than [`MOST_DEPTH`], whether or not it is valid WGSL.
pub(crate) fn check_depth(text: &str) -> Result<(), String> {
    let (mut outer, mut inner) = (Vec::new(), Bracketed::default());
    let (mut previous, mut enclosing) = ("", 0);
    for (at, token) in tokens(text) {
        if previous == ";" || (previous == "}" && token != "else") {
            inner.end_item();
            inner.angles = 0;
        }
        match token {
            "(" | "[" | "{" => {
                // No template list holds a brace, so any `<` that is open here was a comparison.
                inner.angles = if token == "{" { 0 } else { inner.angles };
                inner.operators += usize::from(token == "[");
                let added = inner.operators + (inner.angles + 1) * BRACKET_DEPTH;
                enclosing += added;
                outer.push((std::mem::take(&mut inner), added));
            }
            ")" | "]" | "}" => {
                if let Some((parent, added)) = outer.pop() {
                    let depth = std::mem::replace(&mut inner, parent).depth() + BRACKET_DEPTH;
                    inner.deepest_inner = inner.deepest_inner.max(depth);
                    enclosing -= added;
                }
            }
            "," => inner.end_item(),
            "<" => inner.angles += 1,
            ">" if inner.angles > 0 => {
                (inner.angles, inner.operators) = (inner.angles - 1, inner.operators + 1)
            }
            "else" => inner.operators += BRACKET_DEPTH,
            "+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "!" | "~" | "=" | ">" | "." => {
                inner.operators += 1
            }
            _ => {}
        }
        if enclosing + inner.depth() > MOST_DEPTH {
            let line = Lines::new(text).line_at(at);
            return Err(format!(
                "line {line} is nested too deeply; the limit is about {MOST_DEPTH} operators or {} brackets",
                MOST_DEPTH / BRACKET_DEPTH
            ));
        }
        previous = token;
    }
    Ok(())
}

/// Where each line starts. A line ends at LF, CRLF or a lone CR, as it does in an editor.
#[derive(Clone, Debug)]
pub(super) struct Lines(Vec<usize>);

impl Lines {
    pub fn new(text: &str) -> Self {
        let breaks = text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        Self([0].into_iter().chain(breaks.map(|(at, _)| at + 1)).collect())
    }

    /// The line that holds a position, counted from 1.
    pub fn line_at(&self, position: usize) -> u32 {
        self.0.partition_point(|&start| start <= position) as u32
    }
}
