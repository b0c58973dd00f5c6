//! The steps of the `quick` and `full` presets, and the roofs that other runs stand on.

use super::quant::{self, Source};
use super::{Group, Scale, Step};
use crate::kernels::arithmetic::{self, ROUNDS};
use crate::kernels::case::{Case, Packing, Work};
use crate::kernels::host::{self, Transfer};
use crate::kernels::matmul::{self, Style};
use crate::kernels::resource::Noise;
use crate::kernels::stream::{self, Operation};
use crate::kernels::{read, reduce, transpose};
use crate::quant::Format;
use crate::record::{Arithmetic, Subject, ids};
use crate::request::Preset;
use crate::units::{Bytes, KIB, MIB};

const CORE_FORMATS: [&str; 6] = ["F32", "Q8_0", "Q4_K", "Q5_K", "Q6_K", "NF4"];

/// What any kernel is judged against, in the order that draws a roofline soonest.
pub(crate) fn roofs(scale: &Scale) -> Vec<Step> {
    let steps = [
        Step::one("Read bandwidth", ids::READ, |scale, id| read::bandwidth(id, scale.stream_bytes)),
        Step::each(
            "f32 arithmetic",
            vec![ids::compute(Arithmetic::F32), ids::HALF_WORK.to_owned()],
            |scale, id, index| {
                let subject =
                    [Subject::Compute, Subject::Control { of: ids::compute(Arithmetic::F32) }][index].clone();
                Case { subject, ..arithmetic::fma(id, Arithmetic::F32, scale.invocations(), ROUNDS >> index) }
            },
        ),
        Step::each(
            "f16 and int8 arithmetic",
            [Arithmetic::F16, Arithmetic::Int8].map(ids::compute).into(),
            |scale, id, index| match index {
                0 => arithmetic::fma(id, Arithmetic::F16, scale.invocations(), ROUNDS),
                _ => arithmetic::packed_dot(id, scale.invocations()),
            },
        ),
        Step::one("Dispatch cost", ids::DISPATCH, |_, id| host::launch(id, Packing::OnePass)).rough(),
        saturation(scale, 2).rough(),
    ];
    steps.map(|step| Step { reusable: true, ..step }).into()
}

pub(crate) fn steps(preset: Preset, scale: &Scale) -> Vec<Step> {
    let full = preset == Preset::Full;
    let mut steps: Vec<Step> =
        roofs(scale).into_iter().map(|step| Step { reusable: false, ..step }).collect();
    // Copy comes before the slower steps, and the finer sweep takes the coarse one's place.
    steps.insert(2, streaming("Copy bandwidth", "bandwidth/copy", Operation::Copy, 1));
    if full {
        steps.pop();
        steps.extend([
            saturation(scale, 1),
            streaming("Write bandwidth", "bandwidth/write", Operation::Write, 1),
            streaming("Triad bandwidth", "bandwidth/triad", Operation::Triad, 2),
            Step::one("Workgroup memory", "bandwidth/workgroup", |scale, id| {
                arithmetic::workgroup_memory(id, scale.invocations() / 2)
            }),
            intensity(),
        ]);
    }
    steps.push(working_sets(scale, if full { 1 } else { 3 }).rough());

    let formats: Vec<_> =
        Format::all().filter(|format| full || CORE_FORMATS.contains(&format.name)).collect();
    steps.extend(kernels(full));
    steps.extend(quant::steps(&formats, &[scale.shape()], Source::synthetic(), full));
    steps.push(Step::one("Drift", ids::DRIFT, |scale, id| Case {
        subject: Subject::Control { of: ids::READ.to_owned() },
        ..read::bandwidth(id, scale.stream_bytes)
    }));
    steps.extend(trips(full, scale));
    steps.into_iter().map(|step| Step { rough: step.rough && !full, ..step }).collect()
}

/// What the wall clock times. These leave the GPU idle, and any kernel after them would have to warm it again.
fn trips(full: bool, scale: &Scale) -> Vec<Step> {
    let mut steps = Vec::new();
    steps.extend((!scale.environment.software).then(|| small_jobs(scale).rough()));
    if full {
        steps.extend([
            Step::one("Pass cost", ids::PASS, |_, id| host::launch(id, Packing::PassEach)),
            Step::one("Submit cost", ids::SUBMIT, |_, id| host::launch(id, Packing::SubmitEach)),
            Step::one("Readback cost", ids::READBACK, |_, id| {
                host::transfer(id.to_owned(), Transfer::Readback, 4)
            }),
        ]);
    }
    steps.push(Step::one("Launch round trip", ids::ROUND_TRIP, |_, id| host::launch(id, Packing::WaitEach)));
    let largest = scale.stream_bytes.min(if full { 64 * MIB } else { 16 * MIB });
    let smaller = [16 * KIB, 256 * KIB, 4 * MIB].into_iter().filter(|&bytes| full && bytes < largest);
    steps.extend(smaller.chain([largest]).map(transfers));
    steps
}

fn kernels(full: bool) -> Vec<Step> {
    let product = |label, id, style, arithmetic| {
        Step::one(label, id, move |scale, id| matmul::case(id, style, arithmetic, [scale.matmul_side(); 3]))
    };
    let mut steps = vec![
        streaming("Element-wise add", "elementwise/add", Operation::Add, 4),
        Step::one("Reduction", "reduction/sum", |scale, id| reduce::sum(id, scale.stream_bytes / 8)),
        product("Matmul", "matmul/f32", Style::Tiled, Arithmetic::F32),
    ];
    if full {
        // Both hold a quarter of the stream's bytes, in rows as long as a model's.
        let rows = |scale: &Scale| (scale.stream_bytes / 16 / 4096) as u32;
        steps.extend([
            streaming("Element-wise multiply", "elementwise/multiply", Operation::Multiply, 4),
            streaming("Activation", "elementwise/silu", Operation::Silu, 4),
            Step::one("Softmax", "softmax", move |scale, id| reduce::softmax(id, rows(scale), 4096)),
            Step::one("Transpose", "transpose", move |scale, id| transpose::case(id, rows(scale), 4096)),
            product("Naive matmul", "matmul/f32-naive", Style::Naive, Arithmetic::F32),
            product("f16 matmul", "matmul/f16", Style::Tiled, Arithmetic::F16),
            product("Naive f16 matmul", "matmul/f16-naive", Style::Naive, Arithmetic::F16),
        ]);
    }
    steps
}

/// A wait costs more when the work is not done by the browser's first look: in Chromium, some 2 ms more.
/// Jobs of three lengths show where that begins.
fn small_jobs(scale: &Scale) -> Step {
    let sides = ids::SMALL_JOB_SIDES.into_iter().filter(|&side| side <= scale.matmul_side());
    Step::each("Waiting for small jobs", sides.flat_map(ids::small_job).collect(), |_, id, index| {
        let mut case = matmul::case(id, Style::Tiled, Arithmetic::F32, [ids::SMALL_JOB_SIDES[index / 2]; 3]);
        case.variants.truncate(1);
        if let (Work::Kernel(_, packing), 1) = (&mut case.variants[0].work, index % 2) {
            *packing = Packing::WaitEach;
        }
        Case { subject: Subject::Launch, ..case }
    })
}

/// An element-wise kernel on arrays that are each `1 / share` of the stream size.
fn streaming(label: &str, id: &str, operation: Operation, share: u64) -> Step {
    Step::one(label, id, move |scale, id| stream::case(id, operation, scale.stream_bytes / share / 4))
}

/// A size as part of an id: `16MiB`.
fn sized(prefix: &str, bytes: u64) -> String {
    format!("{prefix}/{}", Bytes(bytes)).replace(' ', "")
}

pub(crate) fn transfers(bytes: u64) -> Step {
    let ids = vec![sized("transfer/upload", bytes), sized("transfer/download", bytes)];
    Step::each("Upload and download", ids, move |_, id, index| {
        host::transfer(id.to_owned(), [Transfer::Upload, Transfer::Download][index], bytes)
    })
}

/// Sizes from 16 KiB, `doublings` apart. The read roof is the curve's far end.
pub(crate) fn working_sets(scale: &Scale, doublings: usize) -> Step {
    let sizes: Vec<u64> =
        (14..scale.stream_bytes.ilog2()).step_by(doublings).map(|power| 1 << power).collect();
    let ids = sizes.iter().map(|&bytes| sized("working-set", bytes)).collect();
    let noise = Noise::seeded(1);
    Step::each("Bandwidth by working set", ids, move |scale, id, index| {
        // A step down in memory leaves the ids as they are, and each case records its own size.
        read::working_set(id.to_owned(), &noise, sizes[index].min(scale.stream_bytes), scale.stream_bytes)
    })
}

/// Invocation counts `doublings` apart, up to the count that the arithmetic roofs use.
fn saturation(scale: &Scale, doublings: usize) -> Step {
    let top = scale.invocations().ilog2().clamp(12, 20);
    let counts: Vec<u32> =
        (top.saturating_sub(12).max(6)..=top).rev().step_by(doublings).map(|power| 1 << power).collect();
    let ids = counts.iter().map(|count| format!("saturation/{count}")).collect();
    // A chain long enough that the dispatch's own cost is a small part even of the smallest launch.
    let rounds = if scale.environment.software { 32 } else { 1024 };
    Step::each("Saturation", ids, move |_, id, index| {
        arithmetic::saturation(id.to_owned(), counts[index], rounds)
    })
}

fn intensity() -> Step {
    let steps: Vec<u32> = (0..10).map(|power| 1 << power).collect();
    let ids: Vec<String> = steps.iter().map(|steps| format!("intensity/{steps}")).collect();
    let own = ids.clone();
    let build = move |scale: &Scale| {
        let noise = Noise::seeded(9);
        let bytes = scale.stream_bytes / 2;
        let source = noise.floats(bytes / 4).rotating();
        let case = |(id, &steps): (&String, &u32)| {
            // Far past the knee a launch over the whole buffer would be long, and the bytes no longer matter.
            let affordable = scale.invocations() as u64 * u64::from(ROUNDS) * 1024 / u64::from(steps);
            arithmetic::intensity(id.clone(), &noise, &source, bytes.min(affordable), steps)
        };
        Ok(Group { cases: own.iter().zip(&steps).map(case).collect(), ..Group::default() })
    };
    Step::new("Intensity sweep", ids, build)
}
