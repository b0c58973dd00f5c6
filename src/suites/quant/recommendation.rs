//! Chooses the weight format to use on each shape.

use serde::Serialize;

use super::analysis::QuantAnalysis;
use crate::base::units::{Figure, Share};
use crate::formats::codecs::{Family, Format};
use crate::formats::gguf::TensorType;
use crate::record::Record;

/// This budget admits the 4-bit formats that most people ship, and excludes the 2- and 3-bit ones.
const DEFAULT_ERROR_BUDGET: f64 = 0.1;

/// The format to use on one shape.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Recommendation {
    pub dimensions: [u32; 3],
    /// The largest `error.productError` allowed.
    pub error_budget: f64,
    /// The fastest format within the budget that the weights' file can hold. Among formats whose times overlap,
    /// it is the one with the least error. It is null when there is none, and when `keepStored` is true.
    pub format: Option<&'static str>,
    /// The format that the weights were already quantized to. Every error is then on top of that format's own.
    pub already_quantized: Option<&'static str>,
    /// True when the weights are already quantized, and no other format is worth converting them to.
    pub keep_stored: bool,
    pub message: String,
}

/// Returns the format that the user's tensor was stored in, if that had already lost the original weights.
pub(crate) fn already_quantized(record: &Record) -> Option<&'static str> {
    let stored = Format::find(&record.weights_file.as_ref()?.format)?;
    (stored.family != Family::Dense).then_some(stored.name)
}

pub(crate) fn recommend(record: &Record, quant: &[QuantAnalysis]) -> Vec<Recommendation> {
    let mut all: Vec<Recommendation> = Vec::new();
    for dimensions in quant.iter().map(|each| each.profile.dimensions) {
        if all.iter().all(|known| known.dimensions != dimensions) {
            all.push(for_shape(record, quant, dimensions));
        }
    }
    all
}

fn for_shape(record: &Record, quant: &[QuantAnalysis], dimensions: [u32; 3]) -> Recommendation {
    let error_budget = record.error_budget.unwrap_or(DEFAULT_ERROR_BUDGET);
    let (stored, budget) = (already_quantized(record), Share(error_budget));
    let error = |each: &QuantAnalysis| each.added_error(stored);
    let in_gguf = record.weights_file.as_ref().is_some_and(|file| file.gguf);
    let (candidates, unstorable): (Vec<_>, Vec<_>) = quant
        .iter()
        .filter(|each| each.profile.dimensions == dimensions && error(each) <= error_budget)
        .partition(|each| !in_gguf || TensorType::named(each.format).is_some());

    let time = |each: &QuantAnalysis| each.profile.wall_time_us;
    let fastest = candidates.iter().copied().min_by(|a, b| time(a).total_cmp(&time(b)));
    let chosen = fastest.and_then(|fastest| {
        let tied = candidates.iter().filter(|each| each.interval_ns[0] <= fastest.interval_ns[1]);
        // A wider format can hold quantized weights exactly too, and is then no better than their own.
        let rank = |each: &QuantAnalysis| (stored != Some(each.format), error(each), time(each));
        tied.copied().reduce(|best, each| if rank(each) < rank(best) { each } else { best })
    });
    let keep_stored = chosen.is_some_and(|chosen| stored == Some(chosen.format));

    let mut message = match (chosen, fastest) {
        (Some(chosen), _) if keep_stored => format!(
            "Keep the tensor as {}: no measured format that adds an error of at most {budget} is clearly faster.",
            chosen.format
        ),
        (Some(chosen), Some(fastest)) => {
            let standing = match chosen.format == fastest.format {
                true => format!("is the fastest format within an error of {budget}"),
                false => format!(
                    "ties with {} as the fastest format within an error of {budget}, and is more exact",
                    fastest.format
                ),
            };
            let on_top = stored.map(|stored| format!(" on top of {stored}'s")).unwrap_or_default();
            let (error, bits) = (Share(error(chosen)), Figure(chosen.bits_per_weight));
            format!("{} {standing}: its error is {error}{on_top}, at {bits} bits a weight.", chosen.format)
        }
        _ => format!(
            "No measured format can be used within an error of {budget}. Measure one with more bits, or raise the budget."
        ),
    };
    if !unstorable.is_empty() {
        let names: Vec<_> = unstorable.iter().map(|each| each.format).collect();
        message +=
            &format!(" A GGUF file cannot hold {}, so the choice is among the rest.", names.join(" or "));
    }
    let format = chosen.filter(|_| !keep_stored).map(|chosen| chosen.format);
    Recommendation { dimensions, error_budget, format, already_quantized: stored, keep_stored, message }
}
