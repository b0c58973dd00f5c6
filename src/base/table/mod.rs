//! Values to text. A report becomes sections once, and every output draws those.

pub(crate) mod capture;
pub(crate) mod csv;
pub(crate) mod decisions;
mod device;
mod kernel;
pub(crate) mod markdown;
pub(crate) mod merged;
mod model;
mod quant;
pub(crate) mod text;

use serde::Serialize;

use crate::analysis::Basis;
use crate::record::ClockSource;
use crate::report::Report;
use crate::units::{Bytes, MS, Nanos};

/// A titled table, ready to show. Every cell is plain text.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Section {
    /// What it is about, such as `headline`, `kernels` or `quant/4096x1x14336`.
    pub id: String,
    pub title: String,
    /// What the table shows, in a sentence or two.
    pub note: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Column {
    pub title: &'static str,
    /// Whether its cells are figures, which line up on the right.
    pub numeric: bool,
    /// How its figures were come by, where they all agree.
    pub basis: Option<Basis>,
}

const fn words(title: &'static str) -> Column {
    Column { title, numeric: false, basis: None }
}

const fn figures(title: &'static str, basis: Basis) -> Column {
    Column { title, numeric: true, basis: Some(basis) }
}

/// Figures that are given, or whose basis each row states.
const fn numbers(title: &'static str) -> Column {
    Column { title, numeric: true, basis: None }
}

impl Section {
    fn new(id: &str, title: &str, note: &str, columns: &[Column], rows: Vec<Vec<String>>) -> Self {
        Self {
            id: id.to_owned(),
            title: title.to_owned(),
            note: note.to_owned(),
            columns: columns.to_vec(),
            rows,
        }
    }
}

/// A row of cells from anything that prints.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
use row;

/// A figure, or a dash where there is none.
fn or_dash(figure: Option<impl ToString>) -> String {
    figure.map_or_else(|| "–".to_owned(), |figure| figure.to_string())
}

/// The name that a value has in a report's JSON, with spaces.
fn spelt(value: impl Serialize) -> String {
    serde_json::to_string(&value).unwrap_or_default().trim_matches('"').replace('-', " ")
}

/// The sections of a report that have anything in them.
pub(crate) fn sections(report: &Report) -> Vec<Section> {
    let record = &report.record;
    let skipped = record.skipped.iter().map(|skip| row![skip.id, skip.message]).collect();
    let warnings = record.warnings.iter().map(|warning| row![warning.code, warning.message]).collect();
    let mut all = vec![environment(report)];
    all.extend(kernel::sections(report));
    match &record.model {
        Some(run) if !run.on_device => all = [vec![model::no_device()], model::sections(report)].concat(),
        Some(_) => all.extend(model::sections(report)),
        None => all.extend(device::sections(report)),
    }
    all.extend(quant::sections(report));
    all.extend(decisions::sections(report));
    all.extend(capture::sections(report));
    all.push(Section::new("skipped", "Skipped", "", &[words("Case"), words("Reason")], skipped));
    all.push(Section::new("warnings", "Warnings", "", &[words("Warning"), words("What it means")], warnings));
    all.retain(|section| !section.rows.is_empty());
    all
}

fn environment(report: &Report) -> Section {
    let record = &report.record;
    let (environment, clock) = (&record.environment, &record.clock);
    let software = if environment.software { " (SOFTWARE ADAPTER, not a GPU)" } else { "" };
    let mut rows = vec![
        row!["Adapter", environment.adapter_name() + software],
        row!["Browser", environment.browser_name()],
    ];
    if clock.step_ns > 0.0 {
        let source = if clock.source == ClockSource::Timestamp { "GPU timestamps" } else { "wall clock" };
        rows.push(row!["Clock", format!("{source}, in steps of {}", Nanos(clock.step_ns))]);
    }
    let unfinished = if record.complete { "" } else { ", unfinished" };
    rows.push(row![
        "Run",
        format!(
            "{}, at most {} of GPU memory{unfinished}",
            Nanos(record.duration_ms * MS),
            Bytes(record.peak_gpu_bytes)
        )
    ]);
    Section::new("environment", "Device", "", &[words(""), words("")], rows)
}
