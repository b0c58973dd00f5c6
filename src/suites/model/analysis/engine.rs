//! The speed that a real engine reached on a model's stand-in.

use serde::Serialize;

use super::ModelAnalysis;
use crate::base::stats::TimeSummary;
use crate::base::units::{Bytes, MS};
use crate::record::engine_run::{EngineFailure, EngineRequest, EngineRun};

/// Browsers round a page's clock to this or less.
const CLOCK_STEP_MS: f64 = 1.0;
const SECOND_NS: f64 = 1e9;

/// What a real engine did with a file that has the model's header and random weights. Every figure is measured.
///
/// ```
/// fn real_speed(model: &ridgepoint::ModelAnalysis) -> Option<f64> {
///     model.engine.as_ref()?.decode_tokens_per_sec
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EngineSpeed {
    /// The engine's name.
    pub name: String,
    /// The time to start the engine and load the model, with no download.
    pub load_ms: Option<f64>,
    /// The wait for the first token of the first request, which has a short prompt. It includes compiling.
    pub first_token_ms: Option<f64>,
    /// A prompt's tokens over the time that it takes to answer it with one token, as a median.
    pub prefill_tokens_per_sec: Option<f64>,
    /// That median's 95% confidence interval.
    pub prefill_interval: Option<[f64; 2]>,
    /// The rate of the tokens after the first, as the median of the timed requests. It is null for a model that
    /// generates nothing, such as an embedder.
    pub decode_tokens_per_sec: Option<f64>,
    /// That median's 95% confidence interval.
    pub decode_interval: Option<[f64; 2]>,
    /// The length of the timed requests' prompts. Decoding was timed with that many tokens in the cache.
    pub prompt_tokens: Option<u32>,
    /// The most bytes of GPU buffers that it held at once. It is null where that could not be seen.
    pub gpu_bytes: Option<u64>,
    /// Whether it dispatched kernels while it answered. It is null where that could not be seen.
    pub on_gpu: Option<bool>,
    /// Why it has no rates, if it failed.
    pub failure: Option<EngineFailure>,
}

/// A rate and its interval, from each request's milliseconds and the tokens that took that long.
fn rate(spans: impl Iterator<Item = (f64, f64)>) -> Option<(f64, [f64; 2])> {
    let (mut each_ns, mut step_ns) = (Vec::new(), 0.0f64);
    for (ms, tokens) in spans.filter(|&(_, tokens)| tokens > 0.0) {
        each_ns.push(ms * MS / tokens);
        step_ns = step_ns.max(CLOCK_STEP_MS * MS / tokens);
    }
    let TimeSummary { median_ns, interval_ns: [least, most], .. } = TimeSummary::of(&each_ns, step_ns)?;
    // A time that the clock cannot tell from zero gives no rate.
    let rates = [median_ns, most, least].map(|ns| SECOND_NS / ns);
    rates.iter().all(|rate| rate.is_finite() && *rate > 0.0).then_some((rates[0], [rates[1], rates[2]]))
}

impl EngineSpeed {
    pub(super) fn of(run: &EngineRun) -> Self {
        // Work that the GPU refused takes no time, and its error comes late. So no request of a failed run counts.
        let sound = run.requests.iter().filter(|_| run.failure.is_none());
        let timed: Vec<&EngineRequest> = sound.clone().filter(|request| !request.warm_up).collect();
        let prefill = rate(timed.iter().filter_map(|each| match each.token_ms[..] {
            [only] => Some((only, each.prompt_tokens.into())),
            _ => None,
        }));
        // An engine that hands each token over a step late gives its last two together, so the last is left out.
        let decode = rate(timed.iter().filter_map(|each| match each.token_ms[..] {
            [first, .., before_last, _] => Some((before_last - first, (each.token_ms.len() - 2) as f64)),
            _ => None,
        }));
        let known = run.dispatched || (!run.unseen_worker && run.failure.is_none());
        Self {
            name: run.name.clone(),
            load_ms: run.load_ms,
            first_token_ms: sound.take(1).find_map(|request| request.token_ms.first().copied()),
            prefill_tokens_per_sec: prefill.map(|(rate, _)| rate),
            prefill_interval: prefill.map(|(_, interval)| interval),
            decode_tokens_per_sec: decode.map(|(rate, _)| rate),
            decode_interval: decode.map(|(_, interval)| interval),
            prompt_tokens: timed.first().map(|request| request.prompt_tokens),
            gpu_bytes: (known || run.gpu_bytes > 0).then_some(run.gpu_bytes),
            on_gpu: known.then_some(run.dispatched),
            failure: run.failure.clone(),
        }
    }
}

/// The code and the text of what must be said about a model's engine.
pub(super) fn warning(model: &ModelAnalysis) -> Option<(&'static str, String)> {
    let EngineSpeed { name, on_gpu, gpu_bytes, failure, .. } = model.engine.as_ref()?;
    if let Some(failure) = failure {
        return Some(("engine-failed", format!("{name} gave no speed. {}", failure.message)));
    }
    match (on_gpu, gpu_bytes) {
        (None, _) => Some((
            "engine-unseen",
            format!(
                "{name} works in a worker that could not be watched, so its GPU memory is not known, nor whether it used the GPU."
            ),
        )),
        (Some(false), _) => {
            let cause = model.fit.lacks.first().map_or_else(String::new, |lack| format!(" {}", lack.message));
            Some((
                "engine-on-cpu",
                format!("{name} was not seen to use the GPU, so its speed is the CPU's.{cause}"),
            ))
        }
        (Some(true), &Some(held)) if held < model.bytes_per_token => Some((
            "engine-partly-on-cpu",
            format!(
                "{name} held {} on the GPU, less than the {} of weights that a token reads, so part of the model ran on the CPU.",
                Bytes(held),
                Bytes(model.bytes_per_token)
            ),
        )),
        _ => None,
    }
}
