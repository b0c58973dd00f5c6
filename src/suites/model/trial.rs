//! Trials that hold a whole model on the device. They are off by default.

use std::rc::Rc;

use super::plan::product_id;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::units::{Bytes, GIB, MIB};
use crate::engine::case::{Access, Case, Variant, Work};
use crate::engine::check::Output;
use crate::engine::resource::{Noise, Resource, ResourceId};
use crate::record::model::{ModelFacts, ModelRun};
use crate::record::{CheckStatus, Record};

/// A trial allocates pieces of this size, which is small enough that rounding up to whole pieces adds little.
const PIECE_BYTES: u64 = 16 * MIB;
/// The limit is above the memory of the largest GPUs. A software adapter's limit is much lower, because it
/// takes its memory from the system, which may run out before it refuses.
const MOST_BYTES: u64 = 256 * GIB;
const MOST_SOFTWARE_BYTES: u64 = GIB;
/// This is several times the number of products in a token of the deepest model.
const MOST_PRODUCTS: f64 = 4096.0;

fn refusal(message: String) -> Error {
    Error::new(ErrorCode::Unsupported, message)
}

/// Returns the memory that a model needs, or an error if that is beyond the budget or the limit for a trial.
pub(crate) fn checked_size(run: &ModelRun, model: &ModelFacts, software: bool) -> Result<u64> {
    let limit = if software { MOST_SOFTWARE_BYTES } else { MOST_BYTES };
    let (bytes, limit) =
        (run.memory_bytes(model), run.memory_budget.map_or(limit, |budget| budget.min(limit)));
    if bytes <= limit {
        return Ok(bytes);
    }
    Err(refusal(format!("It was not tried: it needs {}, and may take {}.", Bytes(bytes), Bytes(limit))))
}

/// Returns a variant that allocates and fills `bytes` of the device's memory when it is loaded.
pub(crate) fn allocation(bytes: u64) -> Variant {
    let piece = Noise::seeded(14).floats("model", PIECE_BYTES / 4).rotating();
    Variant { work: Work::Readback(piece), copies: bytes.div_ceil(PIECE_BYTES) as u32, ..Variant::default() }
}

/// Makes a case that runs all of one token's products in one launch. Each product has weights of its own, and
/// uses the variant that was fastest when it was timed alone.
pub(crate) fn sequence(id: String, model: &ModelFacts, timed: &[Rc<Case>], record: &Record) -> Result<Case> {
    let matrices = model.matrices(1);
    if !(1.0..=MOST_PRODUCTS).contains(&matrices.iter().map(|matrix| matrix.count).sum()) {
        return Err(refusal(format!("A trial run takes from 1 to {MOST_PRODUCTS} products.")));
    }
    let mut order = Vec::new();
    for matrix in &matrices {
        let own = product_id(matrix.timed_as, matrix.dimensions);
        let best = record
            .measurement(&own)
            .map(|each| &each.best)
            .filter(|best| best.check.status != CheckStatus::Failed);
        let winner = timed.iter().find(|case| case.id == own).zip(best).and_then(|(case, best)| {
            Some((case, case.variants.iter().find(|variant| variant.name == best.variant)?))
        });
        let winner =
            winner.ok_or_else(|| refusal(format!("It was not tried: {own} was not timed whole.")))?;
        // Spreading each kind of product evenly through the sequence imitates the order of a model's layers.
        let count = matrix.count.round() as u32;
        order.extend((1..=count).map(|turn| (f64::from(turn) / f64::from(count), winner)));
    }
    order.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut whole = Case { id, ..Case::default() };
    let (mut dispatches, mut outputs) = (Vec::new(), Vec::new());
    for (_, (case, variant)) in order {
        let mut duplicates: Vec<(ResourceId, Rc<Resource>)> = Vec::new();
        for binding in variant.dispatches().iter().flat_map(|dispatch| &dispatch.bindings) {
            if binding.resource.rotates || binding.access == Access::Write {
                duplicates.push((
                    binding.resource.id,
                    Resource { rotates: false, ..binding.resource.duplicate() }.shared(),
                ));
            }
        }
        let own = |resource: &Rc<Resource>| {
            duplicates.iter().find(|(old, _)| *old == resource.id).map_or(resource, |(_, new)| new).clone()
        };
        for mut dispatch in variant.dispatches().iter().cloned() {
            dispatch.bindings.iter_mut().for_each(|binding| binding.resource = own(&binding.resource));
            dispatches.push(dispatch);
        }
        outputs.extend(
            variant.outputs.iter().map(|output| Output { resource: own(&output.resource), ..output.clone() }),
        );
        whole.flops += case.flops;
        whole.bytes += case.bytes;
    }
    let variants =
        vec![Variant { tuned: true, ..Variant::new("each product's fastest", dispatches, outputs) }];
    Ok(Case { variants, working_set_bytes: whole.bytes as u64, ..whole })
}
