//! The conditions that figures were taken under, which go wherever the figures go.

use serde::Serialize;

/// A fact about how a report was made that changes what its figures mean.
///
/// ```
/// fn is_from_a_whole_run(report: &ridgepoint::Report) -> bool {
///     report.conditions().iter().all(|condition| condition.kind != ridgepoint::ConditionKind::Partial)
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Condition {
    /// Which condition it is.
    pub kind: ConditionKind,
    /// A few words that mark a table or a chart.
    pub label: String,
    /// What it means for the figures.
    pub message: String,
}

/// The kinds of [`Condition`].
///
/// ```
/// assert_ne!(ridgepoint::ConditionKind::Copied, ridgepoint::ConditionKind::Stale);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ConditionKind {
    /// The report comes with Ridgepoint, and is not from the reader's device.
    Example,
    /// The work ran on the CPU.
    SoftwareAdapter,
    /// The run is still going, was cancelled or lost its device.
    Partial,
    /// Some samples were taken while the tab was hidden.
    HiddenTab,
    /// The roofs were measured by an earlier run.
    Copied,
    /// The copied roofs are too old to be trusted, or their age is not known.
    Stale,
}

impl Condition {
    pub(crate) fn new(kind: ConditionKind, label: &str, message: &str) -> Self {
        Self { kind, label: label.to_owned(), message: message.to_owned() }
    }
}

/// Joins the conditions' labels into one line.
pub(crate) fn labels(conditions: &[Condition]) -> String {
    conditions.iter().map(|condition| condition.label.as_str()).collect::<Vec<_>>().join(" · ")
}
