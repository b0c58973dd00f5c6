//! The cases of a model profile: each distinct product, and attention.

use std::rc::Rc;

use super::attention::{Attention, LONGEST_KEY};
use super::{AttentionShape, Matrix};
use crate::base::error::Result;
use crate::base::units::{MIB, MS};
use crate::engine::case::{Case, Packing};
use crate::engine::kernels::{fma, launch, read};
use crate::engine::resource::Noise;
use crate::engine::scale::Scale;
use crate::engine::step::{Step, StepCases};
use crate::formats::codecs::{Format, synthetic};
use crate::record::model::{ModelFacts, ModelRun};
use crate::record::{Arithmetic, ids};
use crate::suites::quant::product::{Product, Weights};

/// A product tries the portable variant, and the likeliest winners with int8 and with float inputs. More
/// would cost a compile each.
pub(crate) const VARIANTS: usize = 3;
/// A prefill product tries only the portable tile and the likeliest winner.
const PREFILL_VARIANTS: usize = 2;
/// This is a prime number of the largest blocks, so that rows differ when the weights are repeated. It can be
/// small, because no error is measured on these weights.
const ENCODED_WEIGHTS: usize = 256 * 127;
/// The most shapes that are timed for one model and one batch size. Real models have under 20. Beyond the
/// limit, the times of the lightest shapes are scaled from the others.
const MOST_SHAPES: usize = 24;
const MOST_ATTENTION_SHAPES: usize = 4;
/// This is above the longest rows in use. A longer row is timed in part.
const MOST_DEPTH: u64 = 1 << 16;
/// A launch holds at most as much arithmetic as takes this long at the f32 roof.
const LAUNCH_NS: f64 = 10.0 * MS;
/// At least a few tiles of rows are timed. With fewer, the time would say nothing about the whole matrix.
const LEAST_ROWS: u64 = 256;
/// A software adapter gets through this many weights in a few milliseconds.
const SOFTWARE_WEIGHTS: u64 = 1 << 17;
const SOFTWARE_COLUMNS: u64 = 32;
/// This is a layer of an 8-billion-parameter model at 32,768 tokens. Its CPU reference takes about half a second.
const ATTENTION_FLOPS: f64 = (1u64 << 29) as f64;
const SOFTWARE_ATTENTION_FLOPS: f64 = (1u64 << 21) as f64;
/// This is six times the attention arithmetic per position of the widest real model.
const MOST_FLOPS_PER_POSITION: f64 = (1u64 << 20) as f64;
/// A cache, and a prompt's queries, each fit in the binding that every device offers.
const ATTENTION_BYTES: u64 = 128 * MIB;

/// Returns the steps that measure the roofs which a model's figures depend on.
pub(crate) fn roofs() -> Vec<Step> {
    let steps = [
        Step::one("Read bandwidth", ids::READ, |scale, id| {
            read::bandwidth(id, scale.stream_bytes, scale.lanes())
        }),
        Step::one("Dispatch cost", ids::DISPATCH, |_, id| launch::case(id, Packing::OnePass)),
        Step::one("f32 arithmetic", &ids::compute(Arithmetic::F32), |scale, id| {
            fma::case(id, Arithmetic::F32, scale.invocations(), fma::ROUNDS, scale.lanes())
        }),
    ];
    steps.map(|step| Step { reusable: true, ..step }).into()
}

/// Returns every distinct case that these models need, each with a label.
pub(crate) fn cases(run: &ModelRun, scale: &Scale) -> Result<Vec<(String, Case)>> {
    let mut products = Vec::new();
    for tokens in [1, run.prompt_tokens()] {
        for product in run.headers.iter().flat_map(|model| products_of(model, tokens, scale)) {
            if !products.contains(&product) {
                products.push(product);
            }
        }
    }
    let (values, input) = (synthetic::weights(ENCODED_WEIGHTS), Noise::seeded(10));
    let limits = &scale.environment.limits;
    let (mut encoded, mut cases) = (Vec::<Weights>::new(), Vec::new());
    for (format, dimensions @ [m, n, k]) in products {
        let known = encoded.iter().position(|weights| weights.format == format).unwrap_or(encoded.len());
        if known == encoded.len() {
            encoded.push(Weights::new(format, &format.quantize(&values)?)?);
        }
        let mut case = Product::new(&encoded[known], &input, dimensions, limits)
            .case(product_id(format, dimensions), &scale.environment);
        // Most visitors' browsers offer no matrix units, so a model's figures never rest on them.
        case.variants.retain(|variant| !variant.arithmetic.is_on_matrix_units());
        if n > 1 {
            case.variants.truncate(PREFILL_VARIANTS);
        }
        cases.push((format!("{} at {m}×{n}×{k}", format.name), case));
    }
    cases.extend(attention_cases(run, scale)?);
    Ok(cases)
}

fn attention_cases(run: &ModelRun, scale: &Scale) -> Result<Vec<(String, Case)>> {
    let format = Format::named(&run.kv_type)?;
    let (attention, mut cases) = (Attention::new(format)?, Vec::<(String, Case)>::new());
    for model in &run.headers {
        let all = model.cache_layers().iter().map(|layers| AttentionShape::of(layers, run.context));
        for shape in all.filter_map(|shape| timed_attention(shape, format, scale)).take(MOST_ATTENTION_SHAPES)
        {
            let id = format!("{}{}", shape.id_prefix(), shape.positions);
            if cases.iter().any(|(_, case)| case.id == id) {
                continue;
            }
            let [decode, floor] = attention.decode(shape, scale.lanes());
            cases.push((format!("Attention over {} tokens", shape.positions), decode));
            // A software adapter takes seconds to compile the tiled kernel, and its floor says nothing.
            if !scale.environment.software {
                cases.push(("Reading the cache".to_owned(), floor));
                let prefill = attention.prefill(timed_prompt(shape, run.prompt_tokens(), scale));
                if cases.iter().all(|(_, case)| case.id != prefill.id) {
                    cases.push(("Attention over a prompt".to_owned(), prefill));
                }
            }
        }
    }
    Ok(cases)
}

/// Makes the step of a case that is already built. A device that is short of memory rotates through fewer
/// copies.
pub(crate) fn step(label: String, case: Rc<Case>) -> Step {
    let ids = vec![case.id.clone()];
    let build = move |_: &Scale| Ok(StepCases { cases: vec![Case::clone(&case)], ..StepCases::default() });
    Step::new(&label, ids, build)
}

pub(crate) fn product_id(format: &Format, [m, n, k]: [impl std::fmt::Display; 3]) -> String {
    format!("model/{}/{m}x{n}x{k}", format.name)
}

/// Lists the formats and shapes to time for a model's products, with the most arithmetic first.
fn products_of(model: &ModelFacts, tokens: u32, scale: &Scale) -> Vec<(&'static Format, [u32; 3])> {
    let mut matrices = model.matrices(tokens);
    matrices.retain(|matrix| (matrix.dimensions[1] > 1) == (tokens > 1));
    matrices.sort_by(|a, b| b.flops().total_cmp(&a.flops()));
    // A software adapter takes a second to compile a tiled kernel for each format, so only one is timed.
    let most = if scale.environment.software && tokens > 1 { 1 } else { MOST_SHAPES };
    matrices.iter().take(most).map(|matrix| (matrix.timed_as, affordable(matrix, scale))).collect()
}

/// Returns a matrix's own shape, or as much of it as this device can time quickly.
fn affordable(matrix: &Matrix, scale: &Scale) -> [u32; 3] {
    let [m, n, k] = matrix.dimensions;
    let k = k.min(MOST_DEPTH);
    let (n, rows) = if scale.environment.software {
        (n.min(SOFTWARE_COLUMNS), (SOFTWARE_WEIGHTS / k).max(16))
    } else {
        let by_memory = scale.stream_bytes.max(64 * MIB).min(scale.budget.bytes / 3)
            / (matrix.timed_as.bytes_for(k) + n * 4);
        let by_time = (scale.gflops * LAUNCH_NS) as u64 / (2 * n * k);
        (n, by_memory.min(by_time).max(LEAST_ROWS))
    };
    // A power of two gives whole tiles, and keeps the id the same from run to run although the measured rate
    // varies.
    [if m <= rows { m } else { 1 << rows.ilog2() }, n, k].map(|side| side as u32)
}

/// Returns the shape with as many positions as can be timed quickly, or `None` if it is beyond any real
/// model's.
fn timed_attention(shape: AttentionShape, format: &Format, scale: &Scale) -> Option<AttentionShape> {
    let one = AttentionShape { positions: 1, ..shape };
    let is_too_long = shape.key_length.max(shape.value_length) > LONGEST_KEY;
    if one.flops() > MOST_FLOPS_PER_POSITION || is_too_long || shape.kv_heads > shape.heads {
        return None;
    }
    let flops = if scale.environment.software { SOFTWARE_ATTENTION_FLOPS } else { ATTENTION_FLOPS };
    let most =
        ((flops / one.flops()) as u64).min(attention_bytes(scale) / format.bytes_for(one.values())) as u32;
    Some(AttentionShape { positions: shape.positions.min(1 << most.max(1).ilog2()), ..shape })
}

/// Returns the shape with as many of a prompt's tokens as can be timed quickly.
fn timed_prompt(shape: AttentionShape, tokens: u32, scale: &Scale) -> AttentionShape {
    let one = AttentionShape { positions: 1, ..shape };
    let by_time = (2.0 * scale.gflops * LAUNCH_NS / one.flops()).sqrt() as u64;
    let by_memory =
        attention_bytes(scale) / u64::from(4 * shape.heads * (shape.key_length + shape.value_length));
    AttentionShape { positions: tokens.min(1 << by_time.min(by_memory).clamp(1, 1 << 16).ilog2()), ..shape }
}

fn attention_bytes(scale: &Scale) -> u64 {
    scale.stream_bytes.clamp(16 * MIB, ATTENTION_BYTES).min(scale.budget.bytes / 3)
}
