//! A model's size, whether it fits and how fast it runs.

mod choice;
mod engine;
mod fit;
mod rates;
mod speed;

use std::collections::BTreeMap;

use serde::Serialize;

pub use choice::ModelChoice;
pub(crate) use choice::choose;
pub use engine::EngineSpeed;
pub use fit::{DeviceLack, ModelFit, OversizedTensors};
pub(crate) use speed::ModelSpeed;
pub use speed::TokensPerSec;

use self::rates::Rates;
use super::file::caveat;
use super::options::DOWNLOAD_MBPS;
use crate::base::stats::ratio;
use crate::base::units::Share;
use crate::record::model::{ModelFacts, ModelKind, ModelRun, Role, TensorGroup, total};
use crate::record::{Record, Warning};

/// A common speed of home broadband, in megabits a second.
const DEFAULT_DOWNLOAD_MBPS: f64 = 100.0;

/// A model's size, whether it fits, and how fast it can run.
///
/// ```
/// fn show_models(report: &ridgepoint::Report) {
///     for model in report.models() {
///         println!("{} needs {} bytes", model.name, model.fit.total_bytes);
///     }
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ModelAnalysis {
    /// The name of its file, less any shard's number.
    pub name: String,
    /// The link to its first file, if it was found by listing a repository.
    pub url: Option<String>,
    /// What it is for.
    pub kind: ModelKind,
    /// Its architecture, such as `llama`.
    pub architecture: String,
    /// The weights in all its tensors.
    pub parameters: u64,
    /// How many tensors it has.
    pub tensor_count: u64,
    /// The size of the download.
    pub file_bytes: u64,
    /// The time of that download at `downloadMbps`, which is 100 megabits a second by default.
    pub download_seconds: f64,
    /// The size of all its tensors.
    pub weight_bytes: u64,
    /// That size by the format of the tensors.
    pub bytes_by_type: BTreeMap<String, u64>,
    #[cfg_attr(test, schemars(with = "BTreeMap<String, u64>"))]
    pub(crate) bytes_by_role: BTreeMap<Role, u64>,
    /// That size in bits, over its parameters.
    pub bits_per_weight: f64,
    /// The RMS error that its formats bring, as a share of the RMS of its weights. It is estimated from each
    /// format's error on real weights, and is null if that is not known for one of them.
    pub weight_error: Option<f64>,
    /// The weight bytes that one token reads. It also reads the cache.
    pub bytes_per_token: u64,
    /// The size of the KV cache at the chosen context. It is null when the header does not give the shape of
    /// attention.
    pub kv_cache_bytes: Option<u64>,
    /// True where engines differ in what they cache. A warning says how.
    pub kv_cache_approximate: bool,
    /// How it stands against the device's limits and the budget.
    pub fit: ModelFit,
    /// Upper bounds on the speed of decoding with the context full. They are null until a run on a device is
    /// complete, and for any but a language model.
    pub decode_tokens_per_sec: Option<TokensPerSec>,
    /// Upper bounds on the speed of reading a prompt of 512 tokens, or of the whole context if that is shorter.
    pub prefill_tokens_per_sec: Option<TokensPerSec>,
    /// What a real engine did with it. It is null if none was given, or if the model is over the budget.
    pub engine: Option<EngineSpeed>,
    /// The breakdown of a decoded token's time.
    pub(crate) speed: Option<ModelSpeed>,
}

pub(crate) fn analyse(record: &Record) -> Vec<ModelAnalysis> {
    let Some(run) = &record.model else { return Vec::new() };
    // An unfinished run gives no speeds, because most products would be scaled from the few that were timed.
    let rates = Rates::of(record).filter(|_| record.complete);
    let one = |(model, index): (&ModelFacts, u32)| {
        let (parameters, weight_bytes) =
            (total(model.tensors.iter().map(TensorGroup::total_weights)), model.weight_bytes());
        let decoding = rates.as_ref().filter(|_| model.kind == ModelKind::Language);
        let decode = decoding.and_then(|rates| speed::decode(run, model, rates));
        let whole_token = record.measurement(&format!("model/{index}/token"));
        ModelAnalysis {
            name: model.name.clone(),
            url: model.url.clone(),
            // Reports from before kinds were recorded mark a companion by its caveat alone.
            kind: if model.has_caveat(caveat::NOT_A_MODEL) { ModelKind::Companion } else { model.kind },
            download_seconds: model.file_bytes as f64 * 8.0 / (run.download_rate() * 1e6),
            weight_error: model.weight_error(),
            architecture: model.architecture.clone(),
            parameters,
            tensor_count: model.tensor_count(),
            file_bytes: model.file_bytes,
            weight_bytes,
            bytes_by_type: bytes_by(model, |group| group.format.clone()),
            bytes_by_role: bytes_by(model, |group| group.role),
            bits_per_weight: ratio(weight_bytes as f64 * 8.0, parameters as f64),
            bytes_per_token: model.bytes_per_token(),
            kv_cache_bytes: run.cache_bytes(model),
            kv_cache_approximate: model.cache_is_approximate(),
            fit: ModelFit::of(run, model, index, &record.environment),
            decode_tokens_per_sec: decode.as_ref().map(|(rate, _)| *rate),
            prefill_tokens_per_sec: rates.as_ref().and_then(|rates| speed::prefill(run, model, rates)),
            engine: run.engine_runs.iter().find(|each| each.model == index).map(EngineSpeed::of),
            speed: decode.map(|(_, speed)| ModelSpeed {
                trial_run_ns: whole_token.and_then(|each| each.median_ns()),
                ..speed
            }),
        }
    };
    run.headers.iter().zip(0..).map(one).collect()
}

impl ModelRun {
    /// The speed of the connection in megabits a second.
    pub fn download_rate(&self) -> f64 {
        self.download_mbps.filter(|rate| DOWNLOAD_MBPS.contains(rate)).unwrap_or(DEFAULT_DOWNLOAD_MBPS)
    }
}

fn bytes_by<Key: Ord>(model: &ModelFacts, key: impl Fn(&TensorGroup) -> Key) -> BTreeMap<Key, u64> {
    let mut sums = BTreeMap::new();
    for group in &model.tensors {
        let sum = sums.entry(key(group)).or_default();
        *sum = total([*sum, group.total_bytes()]);
    }
    sums
}

pub(crate) fn warnings(record: &Record, models: &[ModelAnalysis]) -> Vec<Warning> {
    let Some(run) = &record.model else { return Vec::new() };
    let of_model = |(facts, model): (&ModelFacts, &ModelAnalysis)| {
        let prefix = if models.len() > 1 { format!("{}: ", facts.name) } else { String::new() };
        let warning =
            move |(code, message)| Warning { code, message: format!("{prefix}{message}"), derived: true };
        let of_engine = engine::warning(model).map(|(code, message)| (code.to_owned(), message));
        of_engine.into_iter().chain(warning_texts(run, facts, model)).map(warning)
    };
    let slowing = Some(rates::slowing(record)).filter(|&slowing| slowing != [1.0; 2]);
    let sustained = slowing.map(|slowing| {
        let [memory, arithmetic] = slowing.map(|times| Share(1.0 / times));
        let message = format!(
            "The estimated speeds are for a long chat. Under a steady load, this device settles at {memory} of the memory speed and {arithmetic} of the arithmetic speed that it had in this run."
        );
        Warning { code: "sustained-speed".to_owned(), message, derived: true }
    });
    run.headers.iter().zip(models).flat_map(of_model).chain(sustained).collect()
}

fn warning_texts(run: &ModelRun, facts: &ModelFacts, model: &ModelAnalysis) -> Vec<(String, String)> {
    let mut all: Vec<_> =
        facts.caveats.iter().map(|caveat| (caveat.code.clone(), caveat.message.clone())).collect();
    let mut warn = |code: &str, message: String| all.push((code.to_owned(), message));
    if model.kv_cache_bytes.is_none() && facts.reads_tokens() {
        warn("unknown-cache", "Its header does not give the shape of attention, so the KV cache is left out of its speed, and it is not known to fit.".into());
    }
    if let Some(trained) = facts.trained_context.filter(|&trained| trained < run.context.into())
        && (model.kind == ModelKind::Language || !run.default_context)
    {
        warn(
            "long-context",
            format!("It was trained on {trained} tokens, fewer than the context of {}.", run.context),
        );
    }
    if facts.experts_used == 0 && model.bytes_by_role.contains_key(&Role::Experts) {
        warn(
            "unknown-routing",
            "Its header does not say how many experts a token uses, so all are counted.".into(),
        );
    }
    if let Some(speed) = model.speed.as_ref().filter(|speed| speed.estimated_share > 0.0) {
        let share = Share(speed.estimated_share);
        warn(
            "no-kernel",
            format!(
                "{share} of the bytes that a token reads are in formats that were not timed. Their time is estimated from another format."
            ),
        );
    }
    all
}
