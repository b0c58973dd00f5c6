//! What a caller can ask about models.

use serde::Deserialize;

use super::shards;
use crate::base::error::{Error, Result};
use crate::formats::codecs::Format;
use crate::record::model::{EXACT_INTEGER, ModelFacts, ModelRun, total};

const DEFAULT_CONTEXT: u32 = 4096;
/// Above the ten million tokens of the longest trained context.
const MOST_CONTEXT: u32 = 1 << 24;
/// The formats that ggml can keep a cache in. The first is the default.
const KV_TYPES: [&str; 9] = ["F16", "F32", "BF16", "Q8_0", "Q5_1", "Q5_0", "Q4_1", "Q4_0", "IQ4_NL"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct ModelRequest {
    pub context: Option<f64>,
    pub kv_type: Option<String>,
    pub memory_budget: Option<f64>,
    pub min_tokens_per_sec: Option<f64>,
    pub trial_allocation: bool,
    pub trial_run: bool,
    pub only: Option<String>,
}

impl ModelRequest {
    /// The question as a record keeps it, with no models yet.
    pub fn checked(&self) -> Result<ModelRun> {
        let context = self.context.unwrap_or(DEFAULT_CONTEXT.into());
        if context.fract() != 0.0 || !(1.0..=MOST_CONTEXT.into()).contains(&context) {
            return Err(Error::bad_input(format!(
                "The context is a whole number of tokens from 1 to {MOST_CONTEXT}, and not {context}."
            )));
        }
        let wanted = self.kv_type.as_deref().map_or(KV_TYPES[0], str::trim);
        let kv_type = KV_TYPES.iter().find(|known| known.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
            Error::bad_input(format!("A KV cache cannot be {wanted:?}. Choose from {}.", KV_TYPES.join(", ")))
        })?;
        if let Some(budget) = self.memory_budget.filter(|bytes| !(1.0..=EXACT_INTEGER as f64).contains(bytes))
        {
            return Err(Error::bad_input(format!(
                "The memory budget is a number of bytes from 1 to 2^53, and not {budget}."
            )));
        }
        if let Some(speed) = self.min_tokens_per_sec.filter(|&speed| speed < 0.0) {
            return Err(Error::bad_input(format!(
                "The least speed is 0 or more tokens a second, and not {speed}."
            )));
        }
        Ok(ModelRun {
            context: context as u32,
            kv_type: (*kv_type).to_owned(),
            memory_budget: self.memory_budget.map(|bytes| bytes as u64),
            min_tokens_per_sec: self.min_tokens_per_sec,
            ..ModelRun::default()
        })
    }

    pub fn about(&self, headers: Vec<ModelFacts>) -> Result<ModelRun> {
        shards::check_count(headers.len())?;
        Ok(ModelRun { headers, ..self.checked()? })
    }
}

impl ModelRun {
    /// `None` when the header, or a format that this release knows, does not give it.
    pub fn cache_bytes(&self, model: &ModelFacts) -> Option<u64> {
        let format = Format::find(&self.kv_type)?;
        Some(total(model.cache.as_ref()?.iter().map(|layers| layers.total_bytes(self.context, format))))
    }

    /// Weights and cache together.
    pub fn memory_bytes(&self, model: &ModelFacts) -> u64 {
        total([model.weight_bytes(), self.cache_bytes(model).unwrap_or(0)])
    }
}
