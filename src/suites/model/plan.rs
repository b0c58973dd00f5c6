//! The cases of a model profile: each distinct product, and attention.

use std::rc::Rc;

use super::{AttentionShape, Matrix, attention};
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

/// The portable variant, and the likeliest winners with int8 and with float inputs. Each costs a compile.
pub(crate) const VARIANTS: usize = 3;
/// The portable tile, and the likeliest winner.
const PREFILL_VARIANTS: usize = 2;
/// Whole blocks of every format, and a prime count of them, so that rows differ. No error is taken from them.
const ENCODED_WEIGHTS: usize = 256 * 127;
/// For one model and one batch size. Real models have under 20; past this, the lightest are scaled from the rest.
const MOST_SHAPES: usize = 24;
const MOST_ATTENTION_SHAPES: usize = 4;
/// Above the longest rows in use. A longer one is timed in part.
const MOST_DEPTH: u64 = 1 << 16;
/// Arithmetic in one launch, as time at the f32 roof.
const LAUNCH_NS: f64 = 10.0 * MS;
/// A few tiles of rows. With fewer, the time would say nothing of the whole matrix.
const LEAST_ROWS: u64 = 256;
/// What a software adapter gets through in a few milliseconds.
const SOFTWARE_WEIGHTS: u64 = 1 << 17;
const SOFTWARE_COLUMNS: u64 = 32;
/// Attention's CPU reference takes about a tenth of a second for this much arithmetic.
const ATTENTION_FLOPS: f64 = (1u64 << 27) as f64;
const SOFTWARE_ATTENTION_FLOPS: f64 = (1u64 << 21) as f64;
/// Six times that of the widest real model.
const MOST_FLOPS_A_POSITION: f64 = ATTENTION_FLOPS / 128.0;
/// Keys and values together. Each then fits the binding that every device offers.
const ATTENTION_BYTES: f64 = (128 * MIB) as f64;

/// The roofs that a model's figures rest on.
pub(crate) fn roofs() -> Vec<Step> {
    let steps = [
        Step::one("Read bandwidth", ids::READ, |scale, id| read::bandwidth(id, scale.stream_bytes)),
        Step::one("Dispatch cost", ids::DISPATCH, |_, id| launch::case(id, Packing::OnePass)),
        Step::one("f32 arithmetic", &ids::compute(Arithmetic::F32), |scale, id| {
            fma::case(id, Arithmetic::F32, scale.invocations(), fma::ROUNDS)
        }),
    ];
    steps.map(|step| Step { reusable: true, ..step }).into()
}

/// Every case for these models, each once, with a label for each.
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
        if n > 1 {
            case.variants.truncate(PREFILL_VARIANTS);
        }
        cases.push((format!("{} at {m}×{n}×{k}", format.name), case));
    }

    let mut shapes = Vec::new();
    for model in &run.headers {
        let all = model.cache_layers().iter().map(|layers| AttentionShape::of(layers, run.context));
        for shape in all.filter_map(|shape| timed_attention(shape, scale)).take(MOST_ATTENTION_SHAPES) {
            if !shapes.contains(&shape) {
                shapes.push(shape);
                cases.push((format!("Attention over {} tokens", shape.positions), attention::case(shape)));
            }
        }
    }
    Ok(cases)
}

/// The step of a case that is already built. A device short of memory rotates through fewer copies of it.
pub(crate) fn step(label: String, case: Rc<Case>) -> Step {
    let ids = vec![case.id.clone()];
    let build = move |_: &Scale| Ok(StepCases { cases: vec![Case::clone(&case)], ..StepCases::default() });
    Step::new(&label, ids, build)
}

pub(crate) fn product_id(format: &Format, [m, n, k]: [impl std::fmt::Display; 3]) -> String {
    format!("model/{}/{m}x{n}x{k}", format.name)
}

/// What to time of a model's products, heaviest first.
fn products_of(model: &ModelFacts, tokens: u32, scale: &Scale) -> Vec<(&'static Format, [u32; 3])> {
    let mut matrices = model.matrices(tokens);
    matrices.retain(|matrix| (matrix.dimensions[1] > 1) == (tokens > 1));
    matrices.sort_by(|a, b| b.flops().total_cmp(&a.flops()));
    // A software adapter takes a second to compile a tile for each format, so one stands for all.
    let most = if scale.environment.software && tokens > 1 { 1 } else { MOST_SHAPES };
    matrices.iter().take(most).map(|matrix| (matrix.timed_as, affordable(matrix, scale))).collect()
}

/// A matrix's own shape, or as much of it as this device can time quickly.
fn affordable(matrix: &Matrix, scale: &Scale) -> [u32; 3] {
    let [m, n, k] = matrix.dimensions;
    let k = k.min(MOST_DEPTH);
    let (n, rows) = if scale.environment.software {
        (n.min(SOFTWARE_COLUMNS), (SOFTWARE_WEIGHTS / k).max(16))
    } else {
        let by_memory = scale.stream_bytes.max(64 * MIB) / (matrix.timed_as.bytes_for(k) + n * 4);
        let by_time = (scale.gflops * LAUNCH_NS) as u64 / (2 * n * k);
        (n, by_memory.min(by_time).max(LEAST_ROWS))
    };
    // Whole tiles, and the same id from run to run although the measured rate moves.
    [if m <= rows { m } else { 1 << rows.ilog2() }, n, k].map(|side| side as u32)
}

/// The shape with as many positions as can be timed quickly; `None` for one beyond any real model's.
fn timed_attention(shape: AttentionShape, scale: &Scale) -> Option<AttentionShape> {
    let one = AttentionShape { positions: 1, ..shape };
    if one.flops() > MOST_FLOPS_A_POSITION || shape.kv_heads > shape.heads {
        return None;
    }
    let flops = if scale.environment.software { SOFTWARE_ATTENTION_FLOPS } else { ATTENTION_FLOPS };
    let most = (flops / one.flops()).min(ATTENTION_BYTES / one.bytes()) as u32;
    Some(AttentionShape { positions: shape.positions.min(1 << most.max(1).ilog2()), ..shape })
}
