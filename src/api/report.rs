//! What a report gives out: typed values, tables and files.

use serde_json::Value;

use super::{
    Comparison, ComputeProfileSamples, Condition, Environment, Error, KernelMetrics, KernelStats,
    MemoryBandwidthProfiler, ModelAnalysis, ModelChoice, ModelOptions, ModelSet, QuantProfile, Report,
    RooflineModel, Section, Skip, Tuning, Verdict, Warning,
};
use crate::base::table::{self, markdown, text};
use crate::record::Subject;
use crate::report::{csv, saved, tables};
use crate::suites::{capture, model};

/// A report or a decision as titled tables of text, the same that the command line prints.
/// Their wording is not stable.
///
/// ```
/// fn pull_request_comment(report: &ridgepoint::Report) -> String {
///     report.tables().to_markdown()
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tables {
    /// The tables, in the order in which they are shown.
    pub sections: Vec<Section>,
}

impl Tables {
    /// The tables as text for a terminal.
    pub fn to_text(&self) -> String {
        text::render(&self.sections)
    }

    /// The tables as GitHub's Markdown.
    pub fn to_markdown(&self) -> String {
        markdown::render(&self.sections)
    }

    /// The tables as CSV, with a row for each cell.
    pub fn to_csv(&self) -> String {
        table::csv::render(&self.sections)
    }
}

impl Report {
    /// Opens a saved report, and works its analysis out again from its facts.
    ///
    /// # Errors
    /// [`ErrorCode::BadReport`](crate::ErrorCode::BadReport) for text that is cut off, is not a report, or is
    /// from a newer release.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        saved::from_text(text).map(Self::new)
    }

    /// The report of what the npm package's recorder saw an app do.
    #[doc(hidden)]
    pub fn from_recording(recording: Value) -> Result<Self, Error> {
        capture::recording::record_of(recording).map(Self::new)
    }

    /// The report as it is saved.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a report holds only plain data")
    }

    /// The report's cases as CSV, a row for each. A model that was only inspected has no cases, and gives
    /// [`Tables::to_csv`].
    pub fn to_csv(&self) -> String {
        if self.record.model.is_some() && self.record.measurements.is_empty() {
            return self.tables().to_csv();
        }
        csv::render(self)
    }

    /// The report as tables, which can be written as text or Markdown.
    pub fn tables(&self) -> Tables {
        Tables { sections: tables::sections(self) }
    }

    /// A capture's timeline as the text of a Chrome trace, which Perfetto opens.
    ///
    /// # Errors
    /// When this is not a capture of an app.
    pub fn to_trace(&self) -> Result<String, Error> {
        Ok(capture::export_trace::trace(&self.record)?.to_string())
    }

    /// Dispatches of a capture, by their ids, as the JSON of kernel specs.
    ///
    /// # Errors
    /// When this is not a capture of an app, or it lacks the source or the values of one of them.
    pub fn dispatch_specs(&self, ids: &[usize]) -> Result<Vec<Value>, Error> {
        capture::export_spec::specs(&self.record, ids)
    }

    /// The same specs with only the `group` and `binding` of each binding, for the npm package to fill with
    /// the data that its recorder copied.
    #[doc(hidden)]
    pub fn dispatch_specs_to_fill(&self, ids: &[usize]) -> Result<Vec<Value>, Error> {
        capture::export_spec::specs_to_fill(&self.record, ids)
    }

    /// False when the run is still going, was cancelled or lost its device.
    pub fn is_complete(&self) -> bool {
        self.record.complete
    }

    /// The conditions that the figures were taken under, such as a hidden tab. Show them with the figures.
    pub fn conditions(&self) -> &[Condition] {
        &self.analysis.conditions
    }

    /// The browser and the adapter that were measured.
    pub fn environment(&self) -> &Environment {
        &self.record.environment
    }

    /// The reasons to trust a figure less, each with what to try.
    pub fn warnings(&self) -> &[Warning] {
        &self.record.warnings
    }

    /// The cases that could not run.
    pub fn skipped(&self) -> &[Skip] {
        &self.record.skipped
    }

    /// The main-memory and f32 roofs, once both are measured.
    pub fn roofline(&self) -> Option<RooflineModel> {
        self.analysis.roofline.as_ref().map(|roofline| roofline.model)
    }

    /// Each case on the GPU that has a speed.
    pub fn kernels(&self) -> impl Iterator<Item = (&KernelStats, &KernelMetrics)> {
        let on_cpu = |id| self.record.measurement(id).is_some_and(|each| each.subject == Subject::Cpu);
        self.analysis
            .cases
            .iter()
            .filter(move |case| !on_cpu(&case.id))
            .map(|case| (&case.stats, &case.metrics))
    }

    /// Each weight format whose kernel was right.
    pub fn quant(&self) -> impl Iterator<Item = &QuantProfile> {
        self.analysis.quant.iter().map(|each| &each.profile)
    }

    /// Raw rates of transfers, launches and kernels. [`route`](crate::route) decides from these.
    pub fn samples(&self) -> &ComputeProfileSamples {
        &self.analysis.samples
    }

    /// The rates to the GPU and back, one for each size that was timed. Their peak is the report's round-trip figure.
    pub fn transfers(&self) -> &MemoryBandwidthProfiler {
        &self.analysis.transfers
    }

    /// What limits your kernel, or the winner of your sweep. A kernel that was not timed has no verdict.
    pub fn verdicts(&self) -> &[Verdict] {
        &self.analysis.verdicts
    }

    /// The outcome of a sweep.
    pub fn tuning(&self) -> Option<&Tuning> {
        self.analysis.tuning.as_ref()
    }

    /// Your kernel against the older one that it took turns with.
    pub fn against(&self) -> Option<&Comparison> {
        self.analysis.against.as_ref()
    }

    /// Each model's size, fit and speed, in the order of their first files.
    pub fn models(&self) -> &[ModelAnalysis] {
        &self.analysis.models
    }

    /// Which model to download, when the options gave something to choose by.
    pub fn model_choice(&self) -> Option<&ModelChoice> {
        self.analysis.model_choice.as_ref()
    }
}

impl ModelSet {
    /// The models that a report is about, so that their files need not be read again.
    pub fn from_report(report: &Report) -> Option<Self> {
        report.record.model.as_ref().map(|run| Self { headers: run.headers.clone() })
    }

    /// The models' sizes, and whether they fit a budget. It needs no GPU.
    ///
    /// # Errors
    /// When the options cannot be used.
    pub fn inspect(&self, options: &ModelOptions) -> Result<Report, Error> {
        model::run::inspect(self, options).map(Report::new)
    }
}
