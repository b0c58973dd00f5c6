//! The steps that measure the roofs that other runs are judged against.

use super::kernels::{matrix, packed_dot, saturation, workgroup_memory};
use crate::base::units::Bytes;
use crate::engine::case::{Case, Packing};
use crate::engine::kernels::fma::{self, ROUNDS};
use crate::engine::kernels::{launch, read};
use crate::engine::resource::Noise;
use crate::engine::scale::Scale;
use crate::engine::step::Step;
use crate::record::{Arithmetic, Subject, ids};

/// What any kernel is judged against, in the order that draws a roofline soonest.
pub(crate) fn roofs(scale: &Scale) -> Vec<Step> {
    let steps = [
        Step::one("Read bandwidth", ids::READ, |scale, id| {
            read::bandwidth(id, scale.stream_bytes, scale.lanes())
        }),
        Step::each(
            "f32 arithmetic",
            vec![ids::compute(Arithmetic::F32), ids::HALF_WORK.to_owned()],
            |scale, id, index| {
                let subject =
                    [Subject::Compute, Subject::Control { of: ids::compute(Arithmetic::F32) }][index].clone();
                Case {
                    subject,
                    ..fma::case(id, Arithmetic::F32, scale.invocations(), ROUNDS >> index, scale.lanes())
                }
            },
        ),
        Step::each(
            "f16 and int8 arithmetic",
            [Arithmetic::F16, Arithmetic::Int8].map(ids::compute).into(),
            |scale, id, index| match index {
                0 => fma::case(id, Arithmetic::F16, scale.invocations(), ROUNDS, scale.lanes()),
                _ => packed_dot::case(id, scale.invocations(), scale.lanes()),
            },
        ),
        Step::one("Dispatch cost", ids::DISPATCH, |_, id| launch::case(id, Packing::OnePass)).rough(),
        saturation(scale, 2).rough(),
    ];
    let mut steps = Vec::from(steps);
    steps.splice(3..3, matrix_roofs(scale));
    steps.into_iter().map(|step| Step { reusable: true, ..step }).collect()
}

/// The roofs of the matrix units, if the adapter offers any.
fn matrix_roofs(scale: &Scale) -> Option<Step> {
    let mut kinds = Vec::from(Arithmetic::ON_MATRIX_UNITS);
    kinds.retain(|&kind| !matrix::units(&scale.environment, kind).is_empty());
    let ids: Vec<_> = kinds.iter().copied().map(ids::compute).collect();
    (!ids.is_empty()).then(|| {
        Step::each("Matrix units", ids, move |scale, id, index| {
            matrix::case(id, kinds[index], &scale.environment, scale.invocations(), matrix::ROUNDS)
        })
    })
}

/// The bandwidth of workgroup memory with no bank conflicts.
pub(crate) fn workgroup_memory() -> Step {
    Step::one("Workgroup memory", "bandwidth/workgroup", |scale, id| {
        workgroup_memory::case(id, scale.invocations() / 2, scale.lanes())
    })
}

/// A size as part of an id: `16MiB`.
pub(crate) fn sized(prefix: &str, bytes: u64) -> String {
    format!("{prefix}/{}", Bytes(bytes)).replace(' ', "")
}

/// Sizes from 16 KiB, `doublings` apart. The read roof is the curve's far end.
pub(crate) fn working_sets(scale: &Scale, doublings: usize) -> Step {
    let sizes: Vec<u64> =
        (14..scale.stream_bytes.ilog2()).step_by(doublings).map(|power| 1 << power).collect();
    let ids = sizes.iter().map(|&bytes| sized("working-set", bytes)).collect();
    let noise = Noise::seeded(1);
    Step::each("Bandwidth by working set", ids, move |scale, id, index| {
        // A step down in memory leaves the ids as they are, and each case records its own size.
        read::working_set(
            id.to_owned(),
            &noise,
            sizes[index].min(scale.stream_bytes),
            scale.stream_bytes,
            scale.lanes(),
        )
    })
}

/// Invocation counts `doublings` apart, up to the count that the arithmetic roofs use.
pub(crate) fn saturation(scale: &Scale, doublings: usize) -> Step {
    let top = scale.invocations().ilog2().clamp(12, 20);
    let counts: Vec<u32> =
        (top.saturating_sub(12).max(6)..=top).rev().step_by(doublings).map(|power| 1 << power).collect();
    let ids = counts.iter().map(|count| format!("saturation/{count}")).collect();
    // A chain long enough that the dispatch's own cost is a small part even of the smallest launch.
    let rounds = if scale.environment.software { 32 } else { 1024 };
    Step::each("Saturation", ids, move |_, id, index| saturation::case(id.to_owned(), counts[index], rounds))
}
