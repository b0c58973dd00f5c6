//! How a caller follows a run and cancels it.

use std::cell::RefCell;

use serde::Serialize;

use crate::base::error::{Error, ErrorCode, Result};
use crate::engine::device::Observer;
use crate::record::Record;
use crate::report::Report;

/// Where a run has got to.
///
/// ```
/// fn show(progress: &ridgepoint::Progress) {
///     println!("{} of {}: {}", progress.done, progress.total, progress.label);
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Progress {
    /// How many steps have finished. It can repeat, and starts again when a run enters its next stage.
    pub done: usize,
    /// How many steps this stage has.
    pub total: usize,
    /// What is being measured now.
    pub label: String,
    /// Everything measured so far.
    pub report: Report,
}

type ProgressListener<'a> = RefCell<Box<dyn FnMut(&Progress) + 'a>>;
type Predicate<'a> = Box<dyn Fn() -> bool + 'a>;

/// Follows one run, and can cancel it or limit its memory. The default does none of these.
///
/// ```
/// use std::cell::Cell;
///
/// // This cancels the run once it has measured a roofline.
/// let has_roofs = Cell::new(false);
/// let control = ridgepoint::RunControl::new()
///     .on_progress(|progress| has_roofs.set(progress.report.roofline().is_some()))
///     .cancel_when(|| has_roofs.get());
/// ```
#[derive(Default)]
#[must_use]
#[non_exhaustive]
pub struct RunControl<'a> {
    on_progress: Option<ProgressListener<'a>>,
    cancel_when: Option<Predicate<'a>>,
    hidden_when: Option<Predicate<'a>>,
    memory_budget: Option<u64>,
}

impl<'a> RunControl<'a> {
    /// A control that only waits for the end.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `listener` before each step and after the last, with everything measured so far.
    pub fn on_progress(self, listener: impl FnMut(&Progress) + 'a) -> Self {
        Self { on_progress: Some(RefCell::new(Box::new(listener))), ..self }
    }

    /// Asks `cancelled` between waits for the GPU, and ends the run with [`ErrorCode::Cancelled`] once it is true.
    /// Dropping a run's future also ends it, but gives no partial report.
    pub fn cancel_when(self, cancelled: impl Fn() -> bool + 'a) -> Self {
        Self { cancel_when: Some(Box::new(cancelled)), ..self }
    }

    /// Keeps the run within this much GPU memory, which must be at least 32 MiB. Without it the run takes a
    /// cautious budget from what the browser reveals.
    pub fn memory_budget_bytes(self, bytes: u64) -> Self {
        Self { memory_budget: Some(bytes), ..self }
    }

    /// Tells the run whether its tab is out of sight. The default reads `document.hidden`, which a worker cannot.
    pub fn hidden_when(self, hidden: impl Fn() -> bool + 'a) -> Self {
        Self { hidden_when: Some(Box::new(hidden)), ..self }
    }
}

/// A control as the engine sees it.
pub(super) struct ControlObserver<'a> {
    pub control: RunControl<'a>,
    /// Makes a report of this run's record.
    pub analyse: fn(Record) -> Report,
}

impl Observer for ControlObserver<'_> {
    fn proceed(&self) -> Result<()> {
        match self.control.cancel_when.as_ref().is_some_and(|cancelled| cancelled()) {
            true => Err(Error::new(ErrorCode::Cancelled, "The run was cancelled.")),
            false => Ok(()),
        }
    }

    fn hidden(&self) -> bool {
        self.control.hidden_when.as_ref().map_or_else(crate::engine::tab_is_hidden, |hidden| hidden())
    }

    fn memory_budget(&self) -> Option<u64> {
        self.control.memory_budget
    }

    fn advance(&self, done: usize, total: usize, label: &str, record: &Record) {
        if let Some(listener) = &self.control.on_progress {
            let report = (self.analyse)(record.clone());
            listener.borrow_mut()(&Progress { done, total, label: label.to_owned(), report });
        }
    }
}

/// A run that did not get to its end. `?` turns it into its [`Error`].
///
/// ```
/// fn explain(failed: &ridgepoint::RunError) {
///     let cases = failed.report.as_ref().map_or(0, |report| report.kernels().count());
///     println!("{} By then {cases} cases had been measured.", failed.error);
/// }
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct RunError {
    /// Why it ended.
    pub error: Error,
    /// What it had measured, when it was cancelled or lost its device.
    pub report: Option<Box<Report>>,
}

impl From<Error> for RunError {
    fn from(error: Error) -> Self {
        Self { error, report: None }
    }
}

impl From<RunError> for Error {
    fn from(failed: RunError) -> Self {
        failed.error
    }
}
