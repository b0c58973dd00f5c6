//! Values to text. A report becomes sections once, and every output draws those.

mod condition;
pub(crate) mod csv;
pub(crate) mod markdown;
pub(crate) mod text;

use serde::Serialize;

pub(crate) use condition::labels;
pub use condition::{Condition, ConditionKind};

/// How a figure was come by.
///
/// ```
/// fn is_a_guess(column: &ridgepoint::Column) -> bool {
///     column.basis == Some(ridgepoint::Basis::Estimated)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Basis {
    /// Read from a clock or counted.
    Measured,
    /// Worked out from measured times and declared costs.
    Derived,
    /// Rests on an assumption that was not measured.
    Estimated,
}

/// A titled table, ready to show. Every cell is plain text.
///
/// ```
/// fn titles(report: &ridgepoint::Report) -> Vec<String> {
///     report.tables().sections.into_iter().map(|section| section.title).collect()
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Section {
    /// What it is about, such as `headline`, `kernels` or `quant/4096x1x14336`.
    pub id: String,
    /// Its heading.
    pub title: String,
    /// What the table shows, in a sentence or two.
    pub note: String,
    /// Its columns, from the left.
    pub columns: Vec<Column>,
    /// Its rows, each with a cell for every column.
    pub rows: Vec<Vec<String>>,
    /// The conditions that its figures were taken under. Show their labels wherever the table is shown.
    pub conditions: Vec<Condition>,
}

/// One column of a [`Section`].
///
/// ```
/// fn header(section: &ridgepoint::Section) -> Vec<&str> {
///     section.columns.iter().map(|column| column.title).collect()
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Column {
    /// Its heading, which may be empty.
    pub title: &'static str,
    /// Whether its cells are figures, which line up on the right.
    pub numeric: bool,
    /// How its figures were come by, where they all agree.
    pub basis: Option<Basis>,
}

/// Makes a column of text, which lines up on the left.
pub(crate) const fn text_column(title: &'static str) -> Column {
    Column { title, numeric: false, basis: None }
}

/// Makes a column of figures that all have the same basis.
pub(crate) const fn number_column(title: &'static str, basis: Basis) -> Column {
    Column { title, numeric: true, basis: Some(basis) }
}

/// Makes a column of figures that have no common basis, because they are given or each row states its own.
pub(crate) const fn plain_number_column(title: &'static str) -> Column {
    Column { title, numeric: true, basis: None }
}

impl Section {
    pub(crate) fn new(id: &str, title: &str, note: &str, columns: &[Column], rows: Vec<Vec<String>>) -> Self {
        Self {
            id: id.to_owned(),
            title: title.to_owned(),
            note: note.to_owned(),
            columns: columns.to_vec(),
            rows,
            conditions: Vec::new(),
        }
    }
}

/// The ids of the sections that hold no result, and so need no mark of its conditions.
const WITHOUT_FIGURES: [&str; 4] = ["environment", "devices", "skipped", "warnings"];

/// Marks each table of figures with `conditions`, and puts a table that explains them after the first section.
pub(crate) fn with_conditions(mut sections: Vec<Section>, conditions: &[Condition]) -> Vec<Section> {
    if conditions.is_empty() {
        return sections;
    }
    for section in sections.iter_mut().filter(|section| !WITHOUT_FIGURES.contains(&section.id.as_str())) {
        section.conditions = conditions.to_vec();
    }
    let rows = conditions.iter().map(|each| vec![each.label.clone(), each.message.clone()]).collect();
    let explanation = Section::new("conditions", "Conditions", "", &[text_column(""), text_column("")], rows);
    sections.insert(sections.len().min(1), explanation);
    sections
}

/// A row of cells from anything that prints.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
pub(crate) use row;

/// A figure, or a dash where there is none.
pub(crate) fn or_dash(figure: Option<impl ToString>) -> String {
    figure.map_or_else(|| "–".to_owned(), |figure| figure.to_string())
}

/// Returns the name that a value has in a report's JSON, with spaces in place of hyphens.
pub(crate) fn display_name(value: impl Serialize) -> String {
    serde_json::to_string(&value).unwrap_or_default().trim_matches('"').replace('-', " ")
}
