//! What runs plan and report on mocked adapters with matrix units.

use pollster::block_on;

use super::tests::large;
use super::*;
use crate::base::json::options;
use crate::engine::simulated::Simulated;
use crate::record::{Arithmetic, Environment, FLAGGED_MATRICES};
use crate::suites::matrix_mock::{adapter, cases};

fn device(mut environment: Environment) -> Simulated {
    let mut plain = large();
    environment.features.extend(plain.environment.features.clone());
    environment.limits.max_storage_buffer_binding_size =
        plain.environment.limits.max_storage_buffer_binding_size;
    plain.environment = environment;
    plain
}

fn profile(device: Simulated, only: &str) -> Report {
    let options = DeviceOptions { preset: Preset::Full, only: Some(only.to_owned()), sustain_seconds: None };
    block_on(Context::on(device).profile_device_with(&options, RunControl::new())).unwrap()
}

/// The name of each compute roof, and whether it needs a flag.
fn roofs(device: Simulated) -> (Vec<(&'static str, bool)>, Report) {
    let report = profile(device, "bandwidth/read,compute/*");
    let found = &report.analysis.roofline.as_ref().unwrap().compute_roofs;
    (found.iter().map(|roof| (roof.arithmetic.name(), roof.needs_flag)).collect(), report)
}

const PLAIN: [(&str, bool); 2] = [("f32", false), ("f16", false)];

#[test]
fn matrix_roofs_follow_what_the_adapter_lists() {
    let (found, report) = roofs(device(adapter([16, 8, 16], 32)));
    assert_eq!(found[2..], [("matrix-f16", true), ("matrix-int8", true)]);
    assert_eq!(report.record.measurement("compute/matrix-f16").unwrap().best.variant, "16×8×16, f32 sums");
    let f32_roof = report.record.measurement("compute/f32").unwrap().gflops().unwrap();
    assert_eq!(report.roofline().unwrap().peak_compute_gflops, f32_roof as f32);

    let mut standard = adapter([8; 3], 32);
    standard.features.retain(|name| name != FLAGGED_MATRICES);
    let (found, report) = roofs(device(standard.clone()));
    assert_eq!(found, PLAIN, "sizes mean nothing without the feature");
    assert!(report.record.skipped.iter().all(|skip| !skip.id.contains("matrix")));
    standard.features.push("subgroup-matrix".into());
    standard.subgroup_matrix_configs.pop();
    assert_eq!(roofs(device(standard)).0[2..], [("matrix-f16", false)]);
}

#[test]
fn a_matrix_shader_that_no_longer_compiles_costs_its_roof_alone() {
    let broken = |text| {
        let mut device = device(adapter([16; 3], 32));
        device.unknown_syntax = Some(text);
        device
    };
    let (found, report) = roofs(broken("subgroup_matrix_left<i8"));
    assert_eq!(found, [PLAIN[0], PLAIN[1], ("matrix-f16", true)]);
    let warning = report.record.warnings.iter().find(|warning| warning.code == "no-matrix-roof").unwrap();
    assert!(warning.message.contains("compute/matrix-int8"), "{}", warning.message);

    let matmul = profile(broken("subgroupMatrixLoad"), "matmul/f16").record.measurements.remove(0);
    assert_eq!((matmul.best.arithmetic, matmul.median_ns().is_some()), (Arithmetic::F16, true));
}

#[test]
fn matrix_variants_compete_with_the_others() {
    let arithmetic = |report: &Report, id: &str| {
        let trials = report.record.measurement(id).unwrap().trials();
        trials.map(|trial| trial.arithmetic.name()).collect::<std::collections::BTreeSet<_>>()
    };
    let mocked = || device(adapter([16; 3], 32));
    assert_eq!(arithmetic(&profile(mocked(), "matmul/f16"), "matmul/f16"), ["f16", "matrix-f16"].into());
    let options = options(r#"{"formats": ["Q4_K", "BF16"], "dimensions": [256, 128, 256]}"#).unwrap();
    let report = block_on(Context::on(mocked()).profile_quant_with(&options, RunControl::new())).unwrap();
    assert_eq!(arithmetic(&report, "quant/Q4_K/256x128x256"), ["f32", "matrix-f16"].into());
    assert_eq!(arithmetic(&report, "quant/BF16/256x128x256"), ["f32"].into());
}

#[test]
fn every_vendor_gets_kernels_in_its_own_sizes() {
    // These are the matrices and subgroups of NVIDIA, Apple, AMD and Intel.
    for (sides @ [m, n, k], subgroup) in [([16; 3], 32), ([8; 3], 32), ([16; 3], 64), ([8, 16, 16], 16)] {
        let environment = adapter(sides, subgroup);
        for variant in cases(&environment).iter().flat_map(|case| &case.variants) {
            let shader =
                &variant.dispatches().iter().find(|each| each.shader.source.contains("Sums")).unwrap().shader;
            assert!(shader.source.contains(&format!(", {k}, {m}>;\nalias Right")), "{sides:?}");
            assert!(shader.source.contains(&format!(", {n}, {m}>;\nalias Sum ")), "{sides:?}");
            assert!(shader.workgroup_size.is_multiple_of(subgroup) && variant.fits(&environment.limits));
        }
    }
}

#[test]
fn a_users_matrix_kernel_is_judged_against_the_matrix_roof() {
    let source = "enable f16, chromium_experimental_subgroup_matrix;
        @group(0) @binding(0) var<storage, read> a: array<f16>;
        @group(0) @binding(1) var<storage, read_write> c: array<f32>;
        @compute @workgroup_size(32) fn main() {
            let left = subgroupMatrixLoad<subgroup_matrix_left<f16, 16, 16>, row_major>(&a, 0u, 16u);
            let right = subgroupMatrixLoad<subgroup_matrix_right<f16, 16, 16>, row_major>(&a, 0u, 16u);
            let sums = subgroupMatrixMultiplyAccumulate(left, right, subgroup_matrix_result<f32, 16, 16>());
            subgroupMatrixStore<row_major>(&c, 0u, sums, 16u);
        }";
    let spec = serde_json::json!({
        "source": source, "workgroups": [1], "flops": 1e9, "bindings": { "a": { "length": 256 }, "c": { "length": 256 } },
    });
    let spec = crate::suites::kernel::spec::KernelSpec::from_json(&spec.to_string()).unwrap();
    let job = spec.job(&Default::default()).unwrap();
    assert_eq!(job.arithmetic, Arithmetic::MatrixF16);

    let (_, report) = roofs(device(adapter([16; 3], 32)));
    let roofline = report.analysis.roofline.unwrap();
    let mut measurement = crate::record::Measurement::default();
    measurement.best.arithmetic = job.arithmetic;
    assert_eq!(roofline.model_for(&measurement).peak_compute_gflops, roofline.compute_roofs[2].gflops as f32);
}
