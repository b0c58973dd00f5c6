//! Chooses which of several models to download.

use serde::Serialize;

use super::fit::NO_F16;
use super::{EngineSpeed, ModelAnalysis};
use crate::base::units::{Bytes, Figure, Share};
use crate::record::Record;
use crate::record::model::{ModelContainer, ModelFacts, ModelKind, ModelRun};
use crate::suites::model::file::caveat;

/// Files whose core matrices differ in size by less than this share are taken to be of one model.
const SAME_MODEL_SHARE: f64 = 0.01;
/// Formats of under three bits have more error than this. A model in them is commonly no better than one of
/// half its size in a finer format, so it counts as that size.
const HEAVY_ERROR: f64 = 0.2;

/// The best file that meets what was asked. Among files of one model it is the one with the least error, and
/// among models it is the one with the most weights.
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
    /// Whether an engine was seen to reach the least speed with it. It is false when there is only an upper
    /// bound, which does not rule it out. It is null when no speed was asked for, or no model was chosen.
    pub speed_confirmed: Option<bool>,
    /// The choice in a few sentences.
    pub message: String,
    /// For each model, the reason that it is unsuitable, or null if it is suitable.
    pub objections: Vec<Option<String>>,
}

/// One model, with what was asked of it.
#[derive(Clone, Copy)]
struct ModelCandidate<'a> {
    run: &'a ModelRun,
    facts: &'a ModelFacts,
    model: &'a ModelAnalysis,
    /// Whether a trial allocation was asked for.
    trial: bool,
}

/// Returns `None` when the user set no requirement, or when the run is unfinished.
pub(crate) fn choose(record: &Record, models: &[ModelAnalysis]) -> Option<ModelChoice> {
    let run = record.model.as_ref().filter(|_| record.complete)?;
    let trial =
        !run.allocations.is_empty() || record.skipped.iter().any(|skip| skip.id.ends_with("/allocation"));
    if run.memory_budget.is_none() && run.min_tokens_per_sec.is_none() && !trial {
        return None;
    }
    let all: Vec<_> = run
        .headers
        .iter()
        .zip(models)
        .map(|(facts, model)| ModelCandidate { run, facts, model, trial })
        .collect();
    let objections: Vec<_> = all.iter().map(|each| each.objection(models)).collect();
    let suitable: Vec<_> = (0..all.len()).filter(|&index| objections[index].is_none()).collect();
    let best = best_of(&all, &suitable);
    let message = match best {
        Some(index) => all[index].recommendation(models.len()),
        None => refusal(models, &objections),
    };
    let chosen = best.map(|index| all[index]);
    let speed_confirmed =
        chosen.filter(|each| each.least_speed().is_some()).map(|each| engine_speed(each.model).is_some());
    Some(ModelChoice {
        model: best,
        input: chosen.map(|each| each.facts.input),
        speed_confirmed,
        message,
        objections,
    })
}

/// The rate at which a real engine was measured to decode the model, if one ran it.
fn engine_speed(model: &ModelAnalysis) -> Option<f64> {
    model.engine.as_ref()?.decode_tokens_per_sec
}

/// Takes the best file of each model, and then the largest of those. The first of equals wins.
fn best_of(all: &[ModelCandidate], suitable: &[usize]) -> Option<usize> {
    let cores: Vec<_> = all.iter().map(|each| each.facts.core_weights() as f64).collect();
    let same_model =
        |a: usize, b: usize| (cores[a] - cores[b]).abs() <= SAME_MODEL_SHARE * cores[a].max(cores[b]);
    let loss = |index: usize| {
        let ModelCandidate { facts, model, .. } = all[index];
        // Errors are not negative, so their bits are in the same order as they are.
        let error = model.weight_error.unwrap_or(f64::INFINITY).to_bits();
        (
            facts.has_caveat(caveat::NO_CACHE),
            error,
            facts.has_caveat(caveat::HEADER_ALONE),
            model.weight_bytes,
        )
    };
    let best_file = |index: &usize| {
        suitable.iter().copied().filter(|&other| same_model(*index, other)).min_by_key(|&other| loss(other))
    };
    let size = |index: usize| {
        let heavy = all[index].model.weight_error.is_none_or(|error| error > HEAVY_ERROR);
        cores[index] * if heavy { 0.5 } else { 1.0 }
    };
    suitable.iter().filter_map(best_file).min_by(|&a, &b| size(b).total_cmp(&size(a)))
}

fn refusal(models: &[ModelAnalysis], objections: &[Option<String>]) -> String {
    let first = objections.first().cloned().flatten().unwrap_or_default();
    match models {
        [only] => format!("{} is not recommended: {first}.", only.name),
        _ if objections.iter().all(|each| each.as_ref() == Some(&first)) => {
            format!("None of these is recommended, each for the same reason: {first}.")
        }
        _ if models.iter().all(|model| model.fit.within_budget == Some(false)) => {
            "None of these fits the budget. Try a smaller model or a shorter context.".to_owned()
        }
        _ => "None of these is known to meet what was asked. Each one's verdict says why.".to_owned(),
    }
}

impl ModelCandidate<'_> {
    fn least_speed(self) -> Option<f64> {
        self.run.min_tokens_per_sec.filter(|&least| least > 0.0)
    }

    /// Returns the first reason that it is unsuitable, when it is one of `all`.
    fn objection(self, all: &[ModelAnalysis]) -> Option<String> {
        self.file_objection(all)
            .or_else(|| self.memory_objection())
            .or_else(|| self.engine_objection())
            .or_else(|| self.quality_objection(all))
            .or_else(|| self.speed_objection())
    }

    fn file_objection(self, all: &[ModelAnalysis]) -> Option<String> {
        let Self { run, facts, model, .. } = self;
        let among_language_models = all.iter().any(|each| each.kind == ModelKind::Language);
        let converted = run.headers.iter().any(|each| each.container != ModelContainer::Safetensors);
        let too_short =
            facts.trained_context.filter(|&trained| !run.default_context && trained < run.context.into());
        Some(match model.kind {
            _ if facts.has_caveat(caveat::CUT_OFF) => "it is incomplete. Download it again".to_owned(),
            _ if facts.has_caveat(caveat::MISSING_DATA) => "a file with its weights is missing".to_owned(),
            ModelKind::Companion => "it is not a language model".to_owned(),
            ModelKind::Part => format!("it is {}", model.kind.in_words()),
            kind if kind != ModelKind::Language && among_language_models => {
                format!("it is {}, and not a language model", kind.in_words())
            }
            kind if !facts.reads_tokens() => {
                format!("it is {}, whose working memory is not known", kind.in_words())
            }
            // A repository often holds the weights that its other files were converted from.
            _ if facts.url.is_some() && facts.container == ModelContainer::Safetensors && converted => {
                "it is in safetensors, which llama.cpp and ONNX Runtime do not load".to_owned()
            }
            _ => format!(
                "it is too short: it was trained on {} tokens, and the context is {}",
                too_short?, run.context
            ),
        })
    }

    fn memory_objection(self) -> Option<String> {
        let Self { run, facts, model, trial } = self;
        let unknown = !run.footprint(facts).is_known();
        Some(match (run.memory_budget, model.fit.allocated) {
            (Some(budget), _) if model.fit.within_budget == Some(false) => {
                format!("it is {} over the budget", Bytes(model.fit.total_bytes - budget))
            }
            (_, Some(false)) => "the device could not allocate it".to_owned(),
            (budget, _) if unknown && (budget.is_some() || trial) => {
                let what = if model.kv_cache_bytes.is_none() { "its KV cache" } else { "some tensors" };
                format!("it is not known to fit, because the size of {what} is unknown")
            }
            (_, None) if trial => "its allocation was not tried".to_owned(),
            _ if facts.container == ModelContainer::Onnx
                && model.fit.lacks.iter().any(|lack| lack.code == NO_F16) =>
            {
                format!("it needs {NO_F16}, which this device lacks")
            }
            _ => return None,
        })
    }

    fn engine_objection(self) -> Option<String> {
        let EngineSpeed { name, failure, gpu_bytes, .. } = self.model.engine.as_ref()?;
        if let Some(failure) = failure {
            return Some(format!("{name} could not run it ({})", failure.code.replace('-', " ")));
        }
        let over = gpu_bytes.as_ref()?.checked_sub(self.run.memory_budget?).filter(|&over| over > 0)?;
        Some(format!("{name} took {} more than the budget", Bytes(over)))
    }

    /// A file that was given alone was asked for, whatever its formats are.
    fn quality_objection(self, all: &[ModelAnalysis]) -> Option<String> {
        let unasked = all.len() > 1 && !self.run.allow_unknown_quality;
        (unasked && self.model.weight_error.is_none())
            .then(|| format!("the quality of {} is not known", self.facts.unknown_formats().join(" and ")))
    }

    fn speed_objection(self) -> Option<String> {
        let least = self.least_speed()?;
        match (engine_speed(self.model), self.model.decode_tokens_per_sec) {
            (Some(rate), _) => {
                (rate < least).then(|| format!("it is too slow, at {} tokens a second", Figure(rate)))
            }
            (None, Some(bound)) => (bound.tuned < least)
                .then(|| format!("it is too slow, at {} tokens a second at most", Figure(bound.tuned))),
            (None, None) => Some("its speed was not measured".to_owned()),
        }
    }

    /// Says only what is known to hold: a least speed is among the terms only if an engine reached it.
    fn recommendation(self, models: usize) -> String {
        let Self { run, model, trial, .. } = self;
        let mut terms = Vec::new();
        terms.extend(run.memory_budget.map(|bytes| format!("fits in {}", Bytes(bytes))));
        terms.extend(trial.then(|| "could be allocated".to_owned()));
        let reached = self.least_speed().filter(|_| engine_speed(model).is_some());
        terms.extend(reached.map(|speed| format!("reaches {} tokens a second", Figure(speed))));
        let terms = if terms.is_empty() { "is not ruled out".to_owned() } else { terms.join(" and ") };
        let best = if models > 1 { " is the best that" } else { "" };
        let error = match model.weight_error {
            Some(0.0) => "its weights lose nothing".to_owned(),
            Some(error) => format!("its weights have an error of about {}", Share(error)),
            None => "the quality of its formats is not known".to_owned(),
        };
        let mut message = format!(
            "{}{best} {terms}. It takes about {}, and {error}.",
            model.name,
            Bytes(model.fit.total_bytes)
        );
        if let (Some(engine), Some(rate)) = (&model.engine, engine_speed(model)) {
            let place = if engine.on_gpu == Some(false) { ", on the CPU" } else { "" };
            message += &format!(" {} decodes {} tokens a second with it{place}.", engine.name, Figure(rate));
        }
        if let (None, Some(bound)) = (engine_speed(model), model.decode_tokens_per_sec) {
            message += &format!(
                " It decodes at most {} tokens a second, which is an upper bound from kernel speed.",
                Figure(bound.tuned)
            );
            if let Some(least) = self.least_speed() {
                message += &format!(
                    " Whether an engine gets to {} is not known until one is measured.",
                    Figure(least)
                );
            }
        }
        model.fit.lacks.iter().for_each(|lack| message += &format!(" {}", lack.message));
        message
    }
}
