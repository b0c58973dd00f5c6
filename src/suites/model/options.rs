//! What a caller can ask about models.

use serde::{Deserialize, Deserializer};

use super::shards;
use crate::base::error::{Error, Result};
use crate::base::units::EXACT_INTEGER;
use crate::record::model::{ModelFacts, ModelRun};

const DEFAULT_CONTEXT: u32 = 4096;
/// Above the ten million tokens of the longest trained context.
pub(super) const MOST_CONTEXT: u32 = 1 << 24;
/// This spans every real connection, and keeps the time of any download finite.
pub(super) const DOWNLOAD_MBPS: std::ops::RangeInclusive<f64> = 1e-3..=1e6;
/// The formats that ggml can keep a cache in. The first is the default.
pub(crate) const KV_TYPES: [&str; 9] =
    ["F16", "F32", "BF16", "Q8_0", "Q5_1", "Q5_0", "Q4_1", "Q4_0", "IQ4_NL"];

/// The options of [`Context::profile_model`](crate::Context::profile_model) and [`ModelSet::inspect`](crate::ModelSet::inspect).
///
/// ```
/// let mut options = ridgepoint::ModelOptions::default();
/// options.context = Some(8192);
/// options.memory_budget = Some(4 << 30);
/// assert!(options.validate().is_ok());
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ModelOptions {
    /// Tokens in the KV cache. The default is 4096.
    #[serde(deserialize_with = "read_context")]
    pub context: Option<u32>,
    /// The format of the KV cache, such as `Q8_0`. The default is `F16`.
    pub kv_type: Option<String>,
    /// Bytes that weights, cache and working buffers may take together. Browsers do not tell how much GPU
    /// memory is free.
    #[serde(deserialize_with = "read_memory_budget")]
    pub memory_budget: Option<u64>,
    /// The least decoding speed with the cache full. An upper bound can rule a model out, but only an engine
    /// can show that it is met.
    pub min_tokens_per_sec: Option<f64>,
    /// The speed of the connection, in megabits a second, for the time of a download. The default is 100.
    pub download_mbps: Option<f64>,
    /// Lets a file be chosen over others although the error of its weight formats is not known.
    pub allow_unknown_quality: bool,
    /// Allocates and fills as much GPU memory as each model needs, then frees it. Other tabs may lose theirs.
    pub trial_allocation: bool,
    /// Also runs all of a token's matrix products in order, which holds as much memory as they read.
    pub trial_run: bool,
    /// Measures only the cases whose ids hold this text. `*` stands for any text, and commas part choices.
    pub only: Option<String>,
}

fn checked_context(tokens: f64) -> Result<u32> {
    if tokens.fract() == 0.0 && (1.0..=MOST_CONTEXT.into()).contains(&tokens) {
        return Ok(tokens as u32);
    }
    let message =
        format!("The context is a whole number of tokens from 1 to {MOST_CONTEXT}, and not {tokens}.");
    Err(Error::bad_input(message).at_field("context"))
}

fn checked_memory_budget(bytes: f64) -> Result<u64> {
    if (1.0..=EXACT_INTEGER as f64).contains(&bytes) {
        return Ok(bytes as u64);
    }
    let message = format!("The memory budget is a number of bytes from 1 to 2^53, and not {bytes}.");
    Err(Error::bad_input(message).at_field("memoryBudget"))
}

/// JSON has one kind of number, so a fraction or a negative one is refused here in the same words as any other.
fn read_number<'de, D: Deserializer<'de>, T>(
    from: D,
    check: fn(f64) -> Result<T>,
) -> Result<Option<T>, D::Error> {
    let checked = Option::<f64>::deserialize(from)?.map(check).transpose();
    checked.map_err(|error| serde::de::Error::custom(error.message.trim_end_matches('.')))
}

fn read_context<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u32>, D::Error> {
    read_number(from, checked_context)
}

fn read_memory_budget<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    read_number(from, checked_memory_budget)
}

impl ModelOptions {
    /// Refuses what a call would refuse, before any file is read.
    ///
    /// # Errors
    /// [`ErrorCode::BadInput`](crate::ErrorCode::BadInput), with the field at fault.
    pub fn validate(&self) -> Result<()> {
        self.checked().map(drop)
    }

    /// The question as a record keeps it, with no models yet.
    pub(crate) fn checked(&self) -> Result<ModelRun> {
        let context = checked_context(self.context.unwrap_or(DEFAULT_CONTEXT).into())?;
        let wanted = self.kv_type.as_deref().map_or(KV_TYPES[0], str::trim);
        let kv_type = KV_TYPES.iter().find(|known| known.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
            Error::bad_input(format!("A KV cache cannot be {wanted:?}. Choose from {}.", KV_TYPES.join(", ")))
                .at_field("kvType")
        })?;
        let memory_budget =
            self.memory_budget.map(|bytes| checked_memory_budget(bytes as f64)).transpose()?;
        if let Some(speed) = self.min_tokens_per_sec.filter(|&speed| speed < 0.0 || !speed.is_finite()) {
            return Err(Error::bad_input(format!(
                "The least speed is 0 or more tokens a second, and not {speed}."
            ))
            .at_field("minTokensPerSec"));
        }
        if let Some(rate) = self.download_mbps.filter(|rate| !DOWNLOAD_MBPS.contains(rate)) {
            let message =
                format!("The download rate is from 0.001 to 1,000,000 megabits a second, and not {rate}.");
            return Err(Error::bad_input(message).at_field("downloadMbps"));
        }
        Ok(ModelRun {
            context,
            default_context: self.context.is_none(),
            download_mbps: self.download_mbps,
            allow_unknown_quality: self.allow_unknown_quality,
            kv_type: (*kv_type).to_owned(),
            memory_budget,
            min_tokens_per_sec: self.min_tokens_per_sec,
            ..ModelRun::default()
        })
    }

    pub(crate) fn about(&self, headers: Vec<ModelFacts>) -> Result<ModelRun> {
        shards::check_count(headers.len())?;
        Ok(ModelRun { headers, ..self.checked()? })
    }
}
