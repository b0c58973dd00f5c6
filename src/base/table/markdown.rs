//! Sections as GitHub's Markdown.

use super::text::plain;
use super::{Column, Section, display_name, labels};

pub(crate) fn render(sections: &[Section]) -> String {
    sections.iter().map(section).collect::<Vec<_>>().join("\n")
}

fn section(section: &Section) -> String {
    let mut out = format!("### {}\n", escaped(&section.title));
    if !section.note.is_empty() {
        out += &format!("\n{}\n", paragraph(&section.note));
    }
    if !section.conditions.is_empty() {
        out += &format!("\n**{}**\n", escaped(&labels(&section.conditions)));
    }
    if section.rows.is_empty() {
        return out;
    }
    let head = |column: &Column| match column.basis {
        Some(basis) => format!("{} ({})", escaped(column.title), display_name(basis)),
        None => escaped(column.title),
    };
    let rule = |column: &Column| if column.numeric { "--:" } else { ":--" }.to_owned();
    out += "\n";
    out += &line(section.columns.iter().map(head));
    out += &line(section.columns.iter().map(rule));
    for row in &section.rows {
        out += &line(row.iter().map(|cell| escaped(cell)));
    }
    out
}

fn line(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
}

/// Text that stays text within a line: no emphasis, code, link, tag, entity, formula, emoji or end of cell.
fn escaped(text: &str) -> String {
    let text: Vec<char> = plain(text).trim().chars().collect();
    let is = |index: usize, test: fn(char) -> bool| text.get(index).copied().is_some_and(test);
    let mut out = String::new();
    for (index, &c) in text.iter().enumerate() {
        let special = match c {
            // Inside a word it is no emphasis, and names such as Q4_K stay legible in the source.
            '_' => {
                !(is(index.wrapping_sub(1), char::is_alphanumeric) && is(index + 1, char::is_alphanumeric))
            }
            // A bare address becomes a link by its `://` or its `www.`.
            ':' => is(index + 1, |next| next != ' '),
            '.' => is(index.wrapping_sub(1), |last| last.eq_ignore_ascii_case(&'w')),
            _ => "\\`*[]<>|&~$#@!".contains(c),
        };
        if special {
            out.push('\\');
        }
        out.push(c);
        // GitHub finds mentions and issue numbers after it has read the escapes. A word joiner hides them.
        if matches!(c, '@' | '#') && is(index + 1, char::is_alphanumeric) {
            out += "&#8288;";
        }
    }
    out
}

/// At the start of a line, `-`, `+` and `1.` would also begin a list or a rule.
fn paragraph(text: &str) -> String {
    let mut text = escaped(text);
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    if text[digits..].starts_with(['-', '+', '.', ')']) {
        text.insert(digits, '\\');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::super::{number_column, text_column};
    use super::*;
    use crate::base::table::Basis;

    #[test]
    fn a_section_is_a_heading_a_note_and_a_table() {
        let columns = [text_column("Format"), number_column("Time", Basis::Measured)];
        let rows = vec![vec!["Q4_K".to_owned(), "1.5 µs".to_owned()]];
        assert_eq!(
            render(&[Section::new("id", "Formats", "Note: fast.", &columns, rows)]),
            "### Formats\n\nNote: fast.\n\n| Format | Time (measured) |\n| :-- | --: |\n| Q4_K | 1.5 µs |\n"
        );
    }

    #[test]
    fn markup_stays_text() {
        for (text, expected) in [
            ("a|b\r\nc", r"a\|b  c"),
            (r"a\|b", r"a\\\|b"),
            ("<img src=x>", r"\<img src=x\>"),
            ("![a](https://b)", r"\!\[a\](https\://b)"),
            ("_a_ *b* `c` ~d~ $e$ &lt;", r"\_a\_ \*b\* \`c\` \~d\~ \$e\$ \&lt;"),
            ("www.example.com", r"www\.example.com"),
            ("@team #12", r"\@&#8288;team \#&#8288;12"),
        ] {
            assert_eq!(escaped(text), expected);
        }
        assert_eq!(paragraph("    1. one"), r"1\. one");
        assert_eq!(paragraph("---"), r"\---");
    }
}
