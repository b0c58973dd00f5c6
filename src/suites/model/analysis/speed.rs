//! Works out tokens per second from the times of a token's parts.

use std::collections::BTreeMap;

use serde::Serialize;

use super::rates::{RateSource, Rates, Times};
use crate::base::stats::ratio;
use crate::base::table::Basis;
use crate::formats::codecs::Format;
use crate::record::model::{ModelFacts, ModelRun, Role, total};
use crate::suites::model::AttentionShape;

/// Three upper bounds on the tokens that a model gets through in a second. They come from the speed of kernels
/// alone, and a real engine can be many times slower.
///
/// ```
/// fn ceiling(model: &ridgepoint::ModelAnalysis) -> Option<f64> {
///     Some(model.decode_tokens_per_sec?.ceiling)
/// }
/// ```
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TokensPerSec {
    /// The speed that the device's roofs allow. It is derived from bandwidth, and for a prompt also from f32
    /// arithmetic.
    pub ceiling: f64,
    /// The speed with our fastest kernels on this device. It is estimated from their measured times.
    pub tuned: f64,
    /// The speed with our float kernels that run on any device. It is estimated from their measured times.
    pub portable: f64,
}

impl TokensPerSec {
    fn of(tokens: f64, least_ns: f64, times: Times) -> Self {
        // Speeds are capped at the ceiling. A cache can let one matrix beat the roof, but not a whole model.
        let rate = |time_ns: f64| ratio(tokens * 1e9, time_ns.max(least_ns));
        Self { ceiling: rate(0.0), tuned: rate(times.tuned), portable: rate(times.portable) }
    }
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct ModelSpeed {
    /// The speed of decoding at the start of a conversation, with nothing in the cache.
    pub empty_cache_tokens_per_sec: TokensPerSec,
    /// Where a decoded token's time goes.
    pub token_time: Vec<TokenPart>,
    /// A token's matrix products, slowest first.
    pub products: Vec<TokenProducts>,
    /// The total time of those products with the fastest kernels.
    pub products_ns: f64,
    /// The measured time of really running them all in order. It is null without a trial run.
    pub trial_run_ns: Option<f64>,
    /// The share of a token's weight bytes whose format had no kernel, and was timed as another.
    pub estimated_share: f64,
    /// The share of a token's weight bytes whose time was scaled from another shape, as happens on a slow
    /// device.
    pub scaled_share: f64,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct TokenPart {
    pub part: Part,
    pub tuned_ns: f64,
    pub portable_ns: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Part {
    AttentionProducts,
    FeedForwardProducts,
    ExpertProducts,
    OutputProduct,
    OtherProducts,
    AttentionOverTheCache,
    SmallDispatches,
}

/// Products of one role, format and shape.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct TokenProducts {
    pub role: Role,
    pub format: String,
    /// The dimensions are `[M, N, K]`: output rows, activation columns and input length.
    pub dimensions: [u64; 3],
    /// How many of these products one token runs.
    pub count: f64,
    /// The time of one product with the fastest kernel.
    pub tuned_ns: f64,
    pub portable_ns: f64,
    pub basis: Basis,
}

pub(crate) fn decode(
    run: &ModelRun,
    model: &ModelFacts,
    rates: &Rates,
) -> Option<(TokensPerSec, ModelSpeed)> {
    let (mut parts, mut products) = (BTreeMap::<Part, Times>::new(), Vec::new());
    let (mut estimated_bytes, mut scaled_bytes) = (0.0, 0.0);
    for matrix in model.matrices(1) {
        let (times, source) = rates.product(&matrix)?;
        let sum = parts.entry(part_of(matrix.group.role)).or_default();
        *sum = *sum + times * matrix.count;
        match source {
            RateSource::Timed => {}
            RateSource::OtherShape => scaled_bytes += matrix.bytes(),
            RateSource::OtherFormat => estimated_bytes += matrix.bytes(),
        }
        products.push(TokenProducts {
            role: matrix.group.role,
            format: matrix.group.format.clone(),
            dimensions: matrix.dimensions,
            count: matrix.count,
            tuned_ns: times.tuned,
            portable_ns: times.portable,
            basis: if source == RateSource::Timed { Basis::Measured } else { Basis::Estimated },
        });
    }
    products.sort_by(|a, b| (b.tuned_ns * b.count).total_cmp(&(a.tuned_ns * a.count)));
    let multiplying = parts.values().copied().reduce(|sum, times| sum + times)?;

    let format = Format::find(run.kv_type_of(model))?;
    let attending = |context| {
        model.cache_layers().iter().fold(Times::default(), |sum, layers| {
            let bytes = total(layers.tensor_bytes(context, format));
            sum + rates.attention(&AttentionShape::of(layers, context), bytes) * layers.count.into()
        })
    };
    let (full, small) = (attending(run.context), Times::both(model.small_kernels() * rates.dispatch_ns));
    parts.extend([(Part::AttentionOverTheCache, full), (Part::SmallDispatches, small)]);

    let weights = model.bytes_per_token() as f64;
    let rate = |cache: u64, attention| {
        TokensPerSec::of(1.0, (weights + cache as f64) / rates.gbps, multiplying + attention + small)
    };
    let part = |(part, Times { tuned, portable })| TokenPart { part, tuned_ns: tuned, portable_ns: portable };
    let speed = ModelSpeed {
        empty_cache_tokens_per_sec: rate(0, attending(1)),
        token_time: parts.into_iter().map(part).collect(),
        products,
        products_ns: multiplying.tuned,
        trial_run_ns: None,
        estimated_share: ratio(estimated_bytes, weights).min(1.0),
        scaled_share: ratio(scaled_bytes, weights).min(1.0),
    };
    Some((rate(run.cache_bytes(model).unwrap_or(0), full), speed))
}

fn part_of(role: Role) -> Part {
    match role {
        Role::Attention => Part::AttentionProducts,
        Role::FeedForward => Part::FeedForwardProducts,
        Role::Experts => Part::ExpertProducts,
        Role::Output | Role::Embedding => Part::OutputProduct,
        Role::Norm | Role::Other => Part::OtherProducts,
    }
}

pub(crate) fn prefill(run: &ModelRun, model: &ModelFacts, rates: &Rates) -> Option<TokensPerSec> {
    let tokens = run.prompt_tokens();
    let (mut times, mut flops, mut bytes) = (Times::default(), 0.0, 0.0);
    for matrix in model.matrices(tokens) {
        times = times + rates.product(&matrix)?.0 * matrix.count;
        flops += matrix.flops();
        bytes += matrix.bytes();
    }
    let (by_flop, mut all_flops) = (times * ratio(1.0, flops), flops);
    for layers in model.cache_layers() {
        // On average, a token of the prompt attends to half of it.
        let own = AttentionShape::of(layers, tokens.div_ceil(2)).flops() * f64::from(tokens);
        // Where no prompt's attention was timed, it is taken to run at the products' rate.
        let timed = rates.prefill_attention(&AttentionShape::of(layers, tokens), own);
        times = times + timed.unwrap_or(by_flop * own) * layers.count.into();
        all_flops += own * f64::from(layers.count);
    }
    let times = times + Times::both(model.small_kernels() * rates.dispatch_ns);
    let least_ns = ratio(all_flops, rates.gflops?).max(bytes / rates.gbps);
    (flops > 0.0).then(|| TokensPerSec::of(tokens.into(), least_ns, times))
}
