//! Checks every variant of every built-in kernel against its CPU reference, on sizes that are not whole
//! tiles.

use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};

use super::device::kernels::matmul::Style;
use super::device::kernels::stream::StreamOperation;
use super::device::kernels::transfer::Transfer;
use super::device::kernels::{intensity, matmul, reduce, softmax, stream, transfer, transpose};
use super::matrix_mock;
use super::model::AttentionShape;
use super::model::attention::Attention;
use super::quant::product::{Product, Weights};
use crate::base::error::ErrorCode;
use crate::base::units::{KIB, MIB};
use crate::engine::built_in::NamedBindings;
use crate::engine::case::{Case, Dispatch, Packing, Shader, Variant};
use crate::engine::check;
use crate::engine::device::Device;
use crate::engine::gpu::Gpu;
use crate::engine::kernels::{fma, launch, read};
use crate::engine::resource::{Noise, Resource};
use crate::formats::codecs::{Family, Format, fixture};
use crate::record::{Arithmetic, Check, CheckStatus, Environment};
use crate::roofline::kernels::{packed_dot, saturation, workgroup_memory};
use crate::{Context, MemoryBandwidthProfiler};

wasm_bindgen_test_configure!(run_in_browser);

async fn open() -> Gpu {
    Gpu::open().await.expect("the tests need a WebGPU adapter")
}

/// Runs each variant that this device has the features for, and returns its name and its check.
async fn checks(gpu: &mut Gpu, case: &Case) -> Vec<(String, Check)> {
    let environment = gpu.environment();
    let runs = |variant: &&Variant| {
        variant.needs.iter().all(|need| environment.has(need)) && variant.fits(&environment.limits)
    };
    let variants: Vec<&Variant> = case.variants.iter().filter(runs).collect();
    gpu.load(&variants).await.unwrap().into_iter().for_each(|loaded| loaded.unwrap());
    let outputs = gpu.read_outputs(&(0..variants.len()).collect::<Vec<_>>()).await.unwrap();
    assert_eq!(outputs.len(), variants.len());
    let judge = |(variant, contents): (&Variant, Vec<Vec<u8>>)| {
        assert_eq!(contents.len(), variant.outputs.len());
        let each = variant.outputs.iter().zip(contents).map(|(output, bytes)| (output.judge)(&bytes));
        (variant.name.clone(), check::merge(each))
    };
    variants.into_iter().zip(outputs).map(judge).collect()
}

async fn pass(gpu: &mut Gpu, case: Case) {
    let checks = checks(gpu, &case).await;
    // A case may be left out only for lack of f16, which one of the two tested browsers has.
    assert!(
        !checks.is_empty() || case.variants.iter().all(|variant| variant.needs == ["shader-f16"]),
        "{} did not run",
        case.id
    );
    for (name, check) in checks {
        assert!(check.status == CheckStatus::Passed && check.compared > 0, "{} ({name}): {check:?}", case.id);
    }
}

#[wasm_bindgen_test]
async fn memory_kernels_are_right() {
    let gpu = &mut open().await;
    pass(gpu, read::bandwidth("read", 3 * MIB + 48, 256)).await;
    pass(gpu, read::working_set("set".into(), &Noise::seeded(1), 64 * KIB, MIB, 256)).await;
    use StreamOperation::*;
    for operation in [Write, Copy, Triad, Add, Multiply, Silu] {
        pass(gpu, stream::case(&format!("{operation:?}"), operation, 10_004)).await;
    }
    for elements in [1, 1001, 300_007] {
        pass(gpu, reduce::case("sum", elements, 256)).await;
    }
    pass(gpu, softmax::case("softmax", 7, 1100, 256)).await;
    pass(gpu, transpose::case("transpose", 68, 100, 256)).await;
    for transfer in [Transfer::Upload, Transfer::Download, Transfer::Readback] {
        pass(gpu, transfer::case("transfer".into(), transfer, 1001)).await;
    }
    pass(gpu, launch::case("launch", Packing::OnePass)).await;
}

#[wasm_bindgen_test]
async fn a_reset_restores_every_word() {
    let (first, count) = (Noise::seeded(6), 70_004);
    let restored = Resource::poisoned("restored", count * 4).shared();
    let expected = check::Expected::sample(check::Element::F32, count, 1, |at| first.at(at).into());
    let variant = Variant::new("reset", Vec::new(), vec![expected.within(0.0, &restored)]);
    let variants = vec![variant.with_resets(&[[first.floats("first", count).shared(), restored]])];
    pass(&mut open().await, Case { variants, ..Case::default() }).await;
}

#[wasm_bindgen_test]
async fn a_dispatch_past_65535_workgroups_is_folded() {
    let case = saturation::case("folded".into(), 64 * 65_537, 1);
    assert_eq!(case.variants[0].dispatches()[0].workgroups, [32_769, 2, 1]);
    pass(&mut open().await, case).await;
}

#[wasm_bindgen_test]
async fn arithmetic_kernels_are_right() {
    let gpu = &mut open().await;
    for real in [Arithmetic::F32, Arithmetic::F16] {
        pass(gpu, fma::case("fma", real, 300, fma::ROUNDS, 256)).await;
        pass(gpu, matmul::case("naive", Style::Naive, real, [19, 22, 7])).await;
        pass(gpu, matmul::case("tiled", Style::Tiled, real, [259, 132, 36])).await;
    }
    pass(gpu, packed_dot::case("dot", 300, 256)).await;
    pass(gpu, workgroup_memory::case("workgroup", 300, 256)).await;
    let noise = Noise::seeded(1);
    for steps in [1, 64] {
        pass(
            gpu,
            intensity::case(
                "intensity".into(),
                &noise,
                &noise.floats("source", MIB / 4).shared(),
                MIB,
                steps,
                256,
            ),
        )
        .await;
    }
}

/// Uses ggml's own blocks if the fixture has the format, and otherwise our encoding of the same weights.
fn real_weights(format: &'static Format) -> Weights {
    let ours = || format.quantize(&fixture::source()).unwrap();
    Weights::new(format, &fixture::ggml_blocks(format).map_or_else(ours, <[u8]>::to_vec)).unwrap()
}

fn product(format: &'static Format, input: &Noise, dimensions: [u32; 3], on: &Environment) -> Case {
    Product::new(&real_weights(format), input, dimensions, &on.limits)
        .case(format!("{} {dimensions:?}", format.name), on)
}

#[wasm_bindgen_test]
async fn every_format_is_right_on_ggml_blocks_odd_rows_and_large_inputs() {
    let gpu = &mut open().await;
    let here = gpu.environment().clone();
    let input = Noise::seeded(2);
    // These inputs are far larger than f16 can hold.
    let large = input.map(|value| value * 3e7);
    for format in Format::all() {
        pass(gpu, product(format, &input, [16, 1, 1536], &here)).await;
        pass(gpu, product(format, &large, [37, 1, 1536], &here)).await;
    }
}

#[wasm_bindgen_test]
async fn every_format_is_right_in_batches_and_tiles() {
    let gpu = &mut open().await;
    let here = gpu.environment().clone();
    let large = Noise::seeded(3).map(|value| value * 3e7);
    for format in Format::all() {
        // Rows of an odd count of blocks start at every alignment that the format can have.
        let depth = format.block_weights.max(16) * 3;
        for columns in [5, 67] {
            let mut case = product(format, &large, [261, columns, depth], &here);
            // The later variants use the same WGSL files at other sizes, so one format of each family covers
            // them.
            if !["F16", "Q6_K", "NF4"].contains(&format.name) {
                case.variants.truncate(if columns == 5 && format.family != Family::Dense { 3 } else { 2 });
            }
            pass(gpu, case).await;
        }
    }
}

#[wasm_bindgen_test]
async fn long_rows_ragged_rows_and_split_matrices_are_right() {
    let gpu = &mut open().await;
    let here = gpu.environment().clone();
    let input = Noise::seeded(4);
    let named = |name| Format::named(name).unwrap();
    pass(gpu, product(named("Q4_K"), &input, [4099, 1, 9216], &here)).await;
    pass(gpu, product(named("Q4_0"), &input, [9, 9, 96], &here)).await;
    for name in ["F32", "F16", "BF16"] {
        pass(gpu, product(named(name), &input, [3, 9, 77], &here)).await;
    }
    let mut small = here;
    small.limits.max_storage_buffer_binding_size = 16 * KIB;
    for name in ["NF4", "MXFP4"] {
        let case = product(named(name), &input, [45, 1, 1536], &small);
        assert_eq!(case.variants[0].dispatches().len(), 3);
        pass(gpu, case).await;
    }
}

#[wasm_bindgen_test]
async fn attention_is_right_for_every_cache_type() {
    let gpu = &mut open().await;
    // The heads fill no team, the keys and values differ in length, and the positions fill no tile.
    let ragged = AttentionShape { heads: 6, kv_heads: 2, key_length: 40, value_length: 136, positions: 75 };
    for name in super::model::options::KV_TYPES {
        let attention = Attention::new(Format::named(name).unwrap()).unwrap();
        let [mut decode, floor] = attention.decode(ragged, 256);
        // The other variants and the tiled kernel read a cache through the same files, so two types cover them.
        if ["F16", "Q5_1"].contains(&name) {
            pass(gpu, attention.prefill(ragged)).await;
            pass(gpu, floor).await;
        } else {
            decode.variants.truncate(1);
        }
        pass(gpu, decode).await;
    }
    // With this many teams, each chunk has several tiles.
    let long = AttentionShape { heads: 256, kv_heads: 256, key_length: 8, value_length: 8, positions: 700 };
    let [mut decode, _] = Attention::new(Format::named("F16").unwrap()).unwrap().decode(long, 256);
    decode.variants.truncate(1);
    pass(gpu, decode).await;
}

/// No software adapter has matrix units, so their functions are emulated. The benchmarks check the real ones.
#[wasm_bindgen_test]
async fn matrix_kernels_are_right_on_emulated_units() {
    let gpu = &mut open().await;
    for case in matrix_mock::emulated_cases() {
        pass(gpu, case).await;
    }
}

#[wasm_bindgen_test]
async fn a_kernel_that_writes_nothing_is_caught_even_after_one_that_was_right() {
    let mut case = stream::case("copy", StreamOperation::Copy, 4096);
    let mut idle = case.variants[0].dispatches().to_vec();
    idle[0].shader = Shader::built_in(&["@compute @workgroup_size(LANES) fn main() {}"], 1, &[]).into();
    case.variants.push(Variant::new("idle", idle, case.variants[0].outputs.clone()));
    let (_, check) = checks(&mut open().await, &case).await.pop().unwrap();
    assert_eq!((check.status, check.wrong), (CheckStatus::Failed, 4096));
}

#[wasm_bindgen_test]
async fn a_shader_that_does_not_compile_fails_alone() {
    let result = Resource::poisoned("result", 4).shared();
    let bindings =
        NamedBindings { uniform: ("value", &[("value", 0)]), inputs: &[], output: ("result", &result) };
    let broken = Dispatch::built_in(Shader::built_in(&["fn main( {"], 1, &[]), bindings, 1);
    let variants =
        [&Variant::new("broken", vec![broken], Vec::new()), &launch::case("", Packing::OnePass).variants[0]];
    let loaded = open().await.load(&variants).await.unwrap();
    assert_eq!(
        loaded.into_iter().map(|each| each.map_err(|error| error.code)).collect::<Vec<_>>(),
        [Err(ErrorCode::CompileError), Ok(())]
    );
}

#[wasm_bindgen_test]
async fn the_public_types_measure_through_a_context() {
    let context = Context::new().await.unwrap();
    let mut profiler = MemoryBandwidthProfiler::new();
    let (rate, report) = futures::future::join(
        profiler.measure_bandwidth::<[u8; 3]>(&context, 1_500_001),
        context.profile_quant(&["q8_0"], [64, 1, 256]),
    )
    .await;
    let rate = rate.unwrap();
    assert!(rate > 0.0 && rate.is_finite());
    assert_eq!((profiler.average_bandwidth(), profiler.peak_bandwidth()), (rate, rate));
    assert_eq!(profiler.measure_bandwidth::<()>(&context, 8).await.unwrap_err().code, ErrorCode::BadInput);
    assert_eq!(
        report.unwrap().quant().map(|quant| quant.kernel).collect::<Vec<_>>(),
        [crate::QuantKernel::Q8Gemv]
    );
}
