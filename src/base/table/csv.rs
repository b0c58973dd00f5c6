//! Sections as CSV, and the quoting that every CSV file uses.

use super::text::plain;
use super::{Condition, Section, display_name};
use crate::base::units::plain_amount;

/// Programs rely on these names, so a new one goes at the end.
const COLUMNS: &str = "table,row,name,column,text,value,unit,basis,conditions";

/// Writes a row for each cell, since tables with different columns can share no other header.
pub(crate) fn render(sections: &[Section]) -> String {
    let mut out = format!("{COLUMNS}\r\n");
    for section in sections {
        for (number, row) in (1..).zip(&section.rows) {
            for (column, cell) in section.columns.iter().zip(row).skip(1) {
                let (value, unit) = plain_amount(cell).filter(|_| column.numeric).unzip();
                let cells = [
                    text(&section.id),
                    format!("{number}"),
                    text(&row[0]),
                    text(column.title),
                    text(cell),
                    value.map(|value| value.to_string()).unwrap_or_default(),
                    text(unit.unwrap_or_default()),
                    column.basis.map(display_name).unwrap_or_default(),
                    kinds(&section.conditions),
                ];
                out += &(cells.join(",") + "\r\n");
            }
        }
    }
    out
}

/// The conditions as one cell, which holds their kinds with a space between them.
pub(crate) fn kinds(conditions: &[Condition]) -> String {
    let mut kinds: Vec<_> = conditions.iter().map(|each| display_name(each.kind).replace(' ', "-")).collect();
    kinds.dedup();
    kinds.join(" ")
}

/// A cell that stays one cell of text. A spreadsheet runs what begins like a formula even in quotes, but not after
/// an apostrophe. Some locales part cells at a semicolon, so what follows one is guarded too.
pub(crate) fn text(text: &str) -> String {
    let guard = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{part}", if formula { "'" } else { "" })
    };
    let guarded = plain(text).split(';').map(guard).collect::<Vec<_>>().join(";");
    if guarded.contains([',', '"', ';']) { format!("\"{}\"", guarded.replace('"', "\"\"")) } else { guarded }
}

#[cfg(test)]
mod tests {
    use super::super::{Basis, ConditionKind, number_column, row, text_column};
    use super::*;

    #[test]
    fn text_stays_one_cell_of_text() {
        for (given, expected) in [
            ("bandwidth/read", "bandwidth/read"),
            ("=1+1", "'=1+1"),
            ("\t@SUM(A1)", "' @SUM(A1)"),
            ("-2", "'-2"),
            ("a;+b", "\"a;'+b\""),
            ("say \"a\",\r\nb", "\"say \"\"a\"\",  b\""),
        ] {
            assert_eq!(text(given), expected);
        }
    }

    #[test]
    fn each_cell_is_a_row_with_its_figure_as_a_plain_number() {
        let columns = [text_column("Kernel"), number_column("Time", Basis::Measured), text_column("Note")];
        let mut section = Section::new("id", "", "", &columns, vec![row!["=a", "1.50 µs ±2.0%", "7 ms"]]);
        section.conditions = vec![Condition::new(ConditionKind::HiddenTab, "", "")];
        assert_eq!(
            render(&[section]).lines().skip(1).collect::<Vec<_>>(),
            ["id,1,'=a,Time,1.50 µs ±2.0%,1500,ns,measured,hidden-tab", "id,1,'=a,Note,7 ms,,,,hidden-tab"]
        );
    }
}
