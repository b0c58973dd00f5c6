//! Sections as text for a terminal.

use super::{Section, display_name, labels};

/// Prose wraps at this many characters.
const WIDTH: usize = 100;

pub(crate) fn render(sections: &[Section]) -> String {
    sections.iter().map(section).collect::<Vec<_>>().join("\n")
}

/// Text from a file must not steer the terminal.
pub(crate) fn plain(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

fn section(section: &Section) -> String {
    let mut out = plain(&section.title) + "\n";
    if !section.note.is_empty() {
        out += &format!("  {}\n", wrapped(&plain(&section.note), 2));
    }
    if !section.conditions.is_empty() {
        out += &format!("  [{}]\n", labels(&section.conditions));
    }
    let titles = section.columns.iter().map(|column| column.title.to_owned()).collect();
    let bases =
        section.columns.iter().map(|column| column.basis.map(display_name).unwrap_or_default()).collect();
    let mut lines: Vec<Vec<String>> = [titles, bases]
        .into_iter()
        .filter(|line: &Vec<String>| line.iter().any(|cell| !cell.is_empty()))
        .collect();
    lines.extend(section.rows.iter().map(|row| row.iter().map(|cell| plain(cell)).collect()));

    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..section.columns.len()).map(width).collect();
    for line in &lines {
        let mut text = String::new();
        for (index, cell) in line.iter().enumerate() {
            let padding = " ".repeat(widths[index] - cell.chars().count());
            text += "  ";
            text += &match (section.columns[index].numeric, line.len() == 2 && index == 1) {
                (true, _) => padding + cell,
                (false, true) => wrapped(cell, text.chars().count()),
                (false, false) => cell.clone() + &padding,
            };
        }
        out += text.trim_end();
        out += "\n";
    }
    out
}

/// Text that starts at column `indent`, broken between words.
fn wrapped(text: &str, indent: usize) -> String {
    let (mut out, mut column) = (String::new(), indent);
    for word in text.split(' ') {
        let length = word.chars().count();
        if column > indent && column + length >= WIDTH.max(indent + 40) {
            out += &format!("\n{}", " ".repeat(indent.min(WIDTH)));
            column = indent;
        } else if column > indent {
            out.push(' ');
            column += 1;
        }
        out += word;
        column += length;
    }
    out
}
