//! Splits WGSL, or a spec's arithmetic, into words, numbers and single punctuation marks.

/// A run of tokens, each of which is a slice of the text that was split.
pub(crate) type Tokens<'list, 'text> = &'list [&'text str];

/// WGSL ends a line at any of these.
const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200e}' | '\u{200f}')
}

fn is_word_character(c: char) -> bool {
    c == '_' || c.is_ascii_alphanumeric() || !(c.is_ascii() || is_blank(c))
}

pub(crate) fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| is_word_character(c) && !c.is_ascii_digit())
}

/// The tokens of any text, with blanks and comments left out. It never fails, and judges nothing.
pub(crate) fn split(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start_matches(is_blank);
        let length = if text.is_empty() {
            return tokens;
        } else if text.starts_with("//") {
            text.find(LINE_BREAKS).unwrap_or(text.len())
        } else if text.starts_with("/*") {
            block_comment_length(text.as_bytes())
        } else {
            tokens.push(&text[..token_length(text)]);
            tokens[tokens.len() - 1].len()
        };
        text = &text[length..];
    }
}

fn token_length(text: &str) -> usize {
    let number = text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit());
    let decimal = number && !text.starts_with("0x") && !text.starts_with("0X");
    let mut last = ' ';
    let ends = |c: char| {
        let exponent_sign = matches!((std::mem::replace(&mut last, c), c), ('e' | 'E', '+' | '-'));
        !(is_word_character(c) || (number && c == '.') || (decimal && exponent_sign))
    };
    text.find(ends).unwrap_or(text.len()).max(1)
}

/// Block comments nest.
fn block_comment_length(text: &[u8]) -> usize {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 && at < text.len() {
        (depth, at) = match &text[at..] {
            [b'/', b'*', ..] => (depth + 1, at + 2),
            [b'*', b'/', ..] => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    at
}

/// The tokens before and after the first `mark` that is outside any brackets. With none, all come before.
pub(crate) fn cut<'t, 'a>(tokens: Tokens<'t, 'a>, mark: &str) -> (Tokens<'t, 'a>, Tokens<'t, 'a>) {
    let (mut brackets, mut templates) = (0usize, 0usize);
    for (at, &token) in tokens.iter().enumerate() {
        // Only a comma can be inside a template and belong to it.
        if token == mark && brackets == 0 && (templates == 0 || mark != ",") {
            return (&tokens[..at], &tokens[at + 1..]);
        }
        match token {
            "(" | "[" | "{" => brackets += 1,
            ")" | "]" | "}" => brackets = brackets.saturating_sub(1),
            // Two in a row are a shift.
            "<" if brackets == 0 && tokens.get(at + 1) != Some(&"<") && tokens[at.max(1) - 1] != "<" => {
                templates += 1
            }
            ">" if brackets == 0 => templates = templates.saturating_sub(1),
            _ => {}
        }
    }
    (tokens, &[])
}

/// The parts between commas.
pub(crate) fn list<'t, 'a>(mut rest: Tokens<'t, 'a>) -> impl Iterator<Item = Tokens<'t, 'a>> {
    std::iter::from_fn(move || {
        let (part, after) = cut(Some(rest).filter(|rest| !rest.is_empty())?, ",");
        rest = after;
        Some(part)
    })
}
