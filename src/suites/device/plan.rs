//! The steps of the `quick` and `full` presets.

use super::kernels::matmul::Style;
use super::kernels::stream::StreamOperation;
use super::kernels::transfer::Transfer;
use super::kernels::{intensity, matmul, reduce, softmax, stream, transfer, transpose};
use super::options::Preset;
use crate::base::units::{KIB, MIB};
use crate::engine::case::{Case, Packing, Work};
use crate::engine::kernels::fma::ROUNDS;
use crate::engine::kernels::{launch, read};
use crate::engine::matrix_units::MatrixTile;
use crate::engine::resource::Noise;
use crate::engine::scale::Scale;
use crate::engine::step::{Step, StepCases};
use crate::formats::codecs::Format;
use crate::record::{Arithmetic, Subject, ids};
use crate::roofline::plan::{roofs, saturation, sized, workgroup_memory, working_sets};
use crate::suites::quant::plan as quant;
use crate::suites::quant::plan::WeightSource;

const CORE_FORMATS: [&str; 6] = ["F32", "Q8_0", "Q4_K", "Q5_K", "Q6_K", "NF4"];

pub(crate) fn steps(preset: Preset, scale: &Scale) -> Vec<Step> {
    let full = preset == Preset::Full;
    let mut steps: Vec<Step> =
        roofs(scale).into_iter().map(|step| Step { reusable: false, ..step }).collect();
    // Copy is measured before the slower steps. In a full run, a finer saturation sweep replaces the coarse
    // one.
    steps.insert(2, streaming("Copy bandwidth", "bandwidth/copy", StreamOperation::Copy, 1));
    if full {
        steps.pop();
        steps.extend([
            saturation(scale, 1),
            streaming("Write bandwidth", "bandwidth/write", StreamOperation::Write, 1),
            streaming("Triad bandwidth", "bandwidth/triad", StreamOperation::Triad, 2),
            workgroup_memory(),
            intensity(),
        ]);
    }
    steps.push(working_sets(scale, if full { 1 } else { 3 }).rough());

    let formats: Vec<_> =
        Format::all().filter(|format| full || CORE_FORMATS.contains(&format.name)).collect();
    steps.extend(kernels(full));
    steps.extend((full && !MatrixTile::offered(&scale.environment).is_empty()).then(ragged_matmul));
    steps.extend(quant::steps(&formats, &[scale.shape()], WeightSource::synthetic(), full));
    steps.push(Step::one("Drift", ids::DRIFT, |scale, id| Case {
        subject: Subject::Control { of: ids::READ.to_owned() },
        ..read::bandwidth(id, scale.stream_bytes, scale.lanes())
    }));
    steps.extend(wall_clock_steps(full, scale));
    steps.into_iter().map(|step| Step { rough: step.rough && !full, ..step }).collect()
}

/// Returns the steps that the wall clock times. They go last, because they leave the GPU idle and any kernel
/// after them would have to warm it up again.
fn wall_clock_steps(full: bool, scale: &Scale) -> Vec<Step> {
    let mut steps = Vec::new();
    steps.extend((!scale.environment.software).then(|| small_jobs(scale).rough()));
    if full {
        steps.extend([
            Step::one("Pass cost", ids::PASS, |_, id| launch::case(id, Packing::PassEach)),
            Step::one("Submit cost", ids::SUBMIT, |_, id| launch::case(id, Packing::SubmitEach)),
            Step::one("Readback cost", ids::READBACK, |_, id| {
                transfer::case(id.to_owned(), Transfer::Readback, 4)
            }),
        ]);
    }
    steps.push(Step::one("Launch round trip", ids::ROUND_TRIP, |_, id| launch::case(id, Packing::WaitEach)));
    let largest = scale.stream_bytes.min(if full { 64 * MIB } else { 16 * MIB });
    let smaller = [16 * KIB, 256 * KIB, 4 * MIB].into_iter().filter(|&bytes| full && bytes < largest);
    steps.extend(smaller.chain([largest]).map(transfers));
    steps
}

fn kernels(full: bool) -> Vec<Step> {
    let product = |label, id, style: Style<'static>, arithmetic| {
        Step::one(label, id, move |scale, id| matmul::case(id, style, arithmetic, [scale.matmul_side(); 3]))
    };
    let mut steps = vec![
        streaming("Element-wise add", "elementwise/add", StreamOperation::Add, 4),
        Step::one("Reduction", "reduction/sum", |scale, id| {
            reduce::case(id, scale.stream_bytes / 8, scale.lanes())
        }),
        product("Matmul", "matmul/f32", Style::Tiled, Arithmetic::F32),
    ];
    if full {
        // Softmax and transpose each take a quarter of the stream's bytes, in rows as long as a model's.
        let rows = |scale: &Scale| (scale.stream_bytes / 16 / 4096) as u32;
        steps.extend([
            streaming("Element-wise multiply", "elementwise/multiply", StreamOperation::Multiply, 4),
            streaming("Activation", "elementwise/silu", StreamOperation::Silu, 4),
            Step::one("Softmax", "softmax", move |scale, id| {
                softmax::case(id, rows(scale), 4096, scale.lanes())
            }),
            Step::one("Transpose", "transpose", move |scale, id| {
                transpose::case(id, rows(scale), 4096, scale.lanes())
            }),
            product("Naive matmul", "matmul/f32-naive", Style::Naive, Arithmetic::F32),
            Step::one("f16 matmul", "matmul/f16", |scale, id| {
                matmul::case(
                    id,
                    Style::Fastest(&scale.environment),
                    Arithmetic::F16,
                    [scale.matmul_side(); 3],
                )
            }),
            product("Naive f16 matmul", "matmul/f16-naive", Style::Naive, Arithmetic::F16),
        ]);
    }
    steps
}

/// A matmul whose sides fit no tile, so that the matrix units' outputs are checked at the edges too.
fn ragged_matmul() -> Step {
    Step::one("Ragged f16 matmul", "matmul/f16-ragged", |scale, id| {
        let side = scale.matmul_side();
        let mut case = matmul::case(
            id,
            Style::Fastest(&scale.environment),
            Arithmetic::F16,
            [side - 5, side - 8, side - 24],
        );
        case.variants.retain(|variant| variant.arithmetic.is_on_matrix_units());
        case
    })
}

/// A wait costs more when the work is not finished the first time that the browser checks, which in Chromium
/// adds about 2 ms. Jobs of three lengths show where that begins.
fn small_jobs(scale: &Scale) -> Step {
    let sides = ids::SMALL_JOB_SIDES.into_iter().filter(|&side| side <= scale.matmul_side());
    Step::each("Waiting for small jobs", sides.flat_map(ids::small_job).collect(), |scale, id, index| {
        let mut case = matmul::case(id, Style::Tiled, Arithmetic::F32, [ids::SMALL_JOB_SIDES[index / 2]; 3]);
        let fitting = case.variants.iter().position(|variant| variant.fits(&scale.environment.limits));
        case.variants.swap(0, fitting.unwrap_or(0));
        case.variants.truncate(1);
        if let (Work::Kernel(_, packing), 1) = (&mut case.variants[0].work, index % 2) {
            *packing = Packing::WaitEach;
        }
        Case { subject: Subject::Launch, ..case }
    })
}

/// Makes the step of an element-wise kernel on arrays that are each `1 / share` of the stream size.
fn streaming(label: &str, id: &str, operation: StreamOperation, share: u64) -> Step {
    Step::one(label, id, move |scale, id| stream::case(id, operation, scale.stream_bytes / share / 4))
}

pub(crate) fn transfers(bytes: u64) -> Step {
    let ids = vec![sized("transfer/upload", bytes), sized("transfer/download", bytes)];
    Step::each("Upload and download", ids, move |_, id, index| {
        transfer::case(id.to_owned(), [Transfer::Upload, Transfer::Download][index], bytes)
    })
}

fn intensity() -> Step {
    let steps: Vec<u32> = (0..10).map(|power| 1 << power).collect();
    let ids: Vec<String> = steps.iter().map(|steps| format!("intensity/{steps}")).collect();
    let own = ids.clone();
    let build = move |scale: &Scale| {
        let noise = Noise::seeded(9);
        let bytes = scale.stream_bytes / 2;
        let source = noise.floats("source", bytes / 4).rotating();
        let case = |(id, &steps): (&String, &u32)| {
            // Far past the ridge point, a launch over the whole buffer would be long and its bytes no longer
            // matter, so it reads less.
            let affordable = scale.invocations() as u64 * u64::from(ROUNDS) * 1024 / u64::from(steps);
            intensity::case(id.clone(), &noise, &source, bytes.min(affordable), steps, scale.lanes())
        };
        Ok(StepCases { cases: own.iter().zip(&steps).map(case).collect(), ..StepCases::default() })
    };
    Step::new("Intensity sweep", ids, build)
}
