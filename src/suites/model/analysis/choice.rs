//! Chooses which of several models to download.

use serde::Serialize;

use super::ModelAnalysis;
use crate::base::units::{Bytes, Figure};
use crate::record::Record;
use crate::record::model::{ModelFacts, ModelRun};
use crate::suites::model::NOT_A_MODEL;

/// The largest model that is within the budget and fast enough. Size is judged by parameters, and then by
/// bits.
///
/// ```
/// fn chosen(report: &ridgepoint::Report) -> Option<&str> {
///     Some(&report.models()[report.model_choice()?.model?].name)
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ModelChoice {
    /// The chosen model's index in `models`, or null when none is suitable.
    pub model: Option<usize>,
    /// The index of its first file among those that were given.
    pub input: Option<u32>,
    /// The choice in a sentence.
    pub message: String,
    /// For each model, the reason that it is unsuitable, or null if it is suitable.
    pub objections: Vec<Option<String>>,
}

/// Returns `None` when the user set no requirement, or when the run is unfinished.
pub(crate) fn choose(record: &Record, models: &[ModelAnalysis]) -> Option<ModelChoice> {
    let run = record.model.as_ref().filter(|_| record.complete)?;
    let mut terms = Vec::new();
    terms.extend(run.memory_budget.map(|bytes| format!("fits in {}", Bytes(bytes))));
    terms.extend(run.min_tokens_per_sec.map(|speed| format!("reaches {} tokens a second", Figure(speed))));
    terms.extend((!run.allocations.is_empty()).then(|| "could be allocated".to_owned()));
    if terms.is_empty() {
        return None;
    }
    let terms = terms.join(" and ");

    let objections: Vec<_> =
        run.headers.iter().zip(models).map(|(header, model)| objection(run, header, model)).collect();
    // `max_by_key` returns the last of equal models, so they are reversed to make the first one win.
    let fitting = (0..models.len()).rev().filter(|&index| objections[index].is_none());
    let best = fitting.max_by_key(|&index| (models[index].parameters, models[index].weight_bytes));
    let message = match (best.map(|index| &models[index]), models) {
        (Some(model), _) => {
            let verdict = if models.len() > 1 { " is the largest that" } else { "" };
            let speed = model.decode_tokens_per_sec.map(|rate| {
                format!(", and decodes about {} tokens a second by portable kernels", Figure(rate.portable))
            });
            let (name, bytes) = (&model.name, Bytes(model.fit.total_bytes));
            format!("{name}{verdict} {terms}. It takes {bytes}{}.", speed.unwrap_or_default())
        }
        (None, [only]) => {
            format!("{} will not do: {}.", only.name, objections[0].as_deref().unwrap_or_default())
        }
        (None, _) => format!(
            "None of these is known to be one that {terms}. Try a smaller model or a shorter context."
        ),
    };
    Some(ModelChoice { model: best, input: best.map(|index| run.headers[index].input), message, objections })
}

/// Returns the reason that a model is unsuitable. Speed is judged by the portable kernels, because an engine
/// is seldom tuned for the visitor's GPU.
fn objection(run: &ModelRun, header: &ModelFacts, model: &ModelAnalysis) -> Option<String> {
    if header.caveats.iter().any(|caveat| caveat.code == NOT_A_MODEL) {
        return Some("it is not a language model".to_owned());
    }
    if let Some(budget) = run.memory_budget.filter(|_| model.fit.within_budget == Some(false)) {
        return Some(format!("it is {} over the budget", Bytes(model.fit.total_bytes - budget)));
    }
    if model.fit.allocated == Some(false) {
        return Some("the device could not allocate it".to_owned());
    }
    let least = run.min_tokens_per_sec.filter(|&least| least > 0.0)?;
    match model.decode_tokens_per_sec {
        Some(rate) if rate.portable >= least => None,
        Some(rate) => Some(format!("it is too slow, at {} tokens a second", Figure(rate.portable))),
        None => Some("its speed was not measured".to_owned()),
    }
}
