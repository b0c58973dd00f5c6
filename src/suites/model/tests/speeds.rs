//! Whole profiles on a simulated device, whose every kernel runs at the speed of its memory.

use pollster::block_on;

use super::{ModelAnalysis, described, facts, inspected, llama, read_first};
use crate::api::tests::{cancel_after, large};
use crate::api::{Context, ModelSet, RunControl};
use crate::base::json::options;
use crate::base::table::Basis;
use crate::base::units::{GIB, MIB};
use crate::engine::simulated::{GBPS, Simulated};
use crate::formats::gguf::builder::HeaderBuilder;
use crate::record::{Cache, CheckStatus};
use crate::report::Report;

fn profiled(device: Simulated, builders: &[HeaderBuilder], json: &str) -> Report {
    let models = ModelSet { headers: facts(builders) };
    block_on(Context::on(device).profile_model(&models, &options(json).unwrap(), RunControl::new())).unwrap()
}

fn near(actual: f64, expected: f64, share: f64) -> bool {
    (actual / expected - 1.0).abs() < share
}

#[test]
fn a_tokens_time_is_the_sum_of_its_parts_and_matches_a_trial_run() {
    let report = profiled(large(), &[llama("Q4_K")], r#"{"trialRun": true, "trialAllocation": true}"#);
    let model = &report.analysis.models[0];
    let (rate, speed) = (model.decode_tokens_per_sec.unwrap(), model.speed.as_ref().unwrap());
    assert!(near(rate.ceiling, GBPS * 1e9 / (model.bytes_per_token + 512 * MIB) as f64, 0.01));
    assert!(near(speed.products_ns, model.bytes_per_token as f64 / GBPS, 0.02));
    assert!(near(speed.products_ns, speed.trial_run_ns.unwrap(), 0.01));
    assert!(near(speed.token_time.iter().map(|part| part.tuned_ns).sum(), 1e9 / rate.tuned, 1e-9));
    // Every kernel here runs at the speed of memory, so only the small dispatches keep a token from the ceiling.
    // Those are 65 norms, a lookup and 7 more for each of 32 layers, at 2 µs each.
    let token_ns = (model.bytes_per_token + 512 * MIB) as f64 / GBPS + 290.0 * 2000.0;
    assert!(near(speed.token_time.iter().map(|part| part.tuned_ns).sum(), token_ns, 0.02));
    assert!(near(speed.token_time.iter().map(|part| part.portable_ns).sum(), token_ns, 0.02));
    assert!(near(rate.portable, 1e9 / token_ns, 0.02) && rate.tuned < rate.ceiling);
    assert!(rate.tuned < speed.empty_cache_tokens_per_sec.tuned);
    assert!(speed.products.iter().all(|each| each.basis == Basis::Measured));
    assert_eq!((speed.estimated_share, speed.scaled_share, model.fit.allocated), (0.0, 0.0, Some(true)));
    // 7 billion weights meet each token of a prompt, at 10 TFLOP/s.
    assert!(near(model.prefill_tokens_per_sec.unwrap().ceiling, 1e13 / 14e9, 0.02));

    let record = &report.record;
    assert_eq!(record.measurement("model/0/token").unwrap().best.launch.dispatches, 225);
    assert_eq!(record.measurement("model/Q4_K/1024x1x4096").unwrap().cache, Cache::Cold);
    assert_eq!(Report::from_json(&report.to_json()).unwrap().to_json(), report.to_json());
}

#[test]
fn a_format_with_no_kernel_is_timed_as_the_nearest_and_counted() {
    let report = profiled(large(), &[llama("IQ3_S")], "{}");
    let model = &report.analysis.models[0];
    let with_kernel = model.bytes_by_type["Q6_K"] as f64 / model.bytes_per_token as f64;
    assert!(near(model.speed.as_ref().unwrap().estimated_share, 1.0 - with_kernel, 0.001));
    assert!(report.record.measurement("model/Q3_K/4096x1x4096").is_some());
    assert!(report.record.warnings.iter().any(|each| each.code == "no-kernel"));
}

#[test]
fn a_wrong_kernels_time_is_not_used() {
    let mut record = profiled(large(), &[llama("Q4_K")], "{}").record;
    for wrong in record.measurements.iter_mut().filter(|each| each.id.contains("Q6_K")) {
        wrong.best.check.status = CheckStatus::Failed;
    }
    let speed = Report::new(record).analysis.models.remove(0).speed.unwrap();
    assert_eq!(speed.products.iter().find(|each| each.format == "Q6_K").unwrap().basis, Basis::Estimated);
    assert!(speed.estimated_share > 0.09);
}

#[test]
fn a_software_adapter_times_small_parts_and_says_so() {
    let mut device = Simulated::default();
    device.environment.software = true;
    let report = profiled(device, &[llama("Q4_K")], r#"{"trialAllocation": true}"#);
    let speed = report.analysis.models[0].speed.as_ref().unwrap();
    assert!(speed.scaled_share > 0.99 && report.record.peak_gpu_bytes < 16 * MIB);
    assert!(report.record.skipped[0].message.contains("may take 1 GiB"));
}

#[test]
fn speed_and_a_failed_allocation_both_rule_a_model_out() {
    let models = [llama("Q8_0"), llama("Q4_K"), llama("Q2_K")];
    let by_speed = profiled(large(), &models, r#"{"minTokensPerSec": 70}"#).analysis.model_choice.unwrap();
    assert_eq!(by_speed.model, Some(1));
    assert!(by_speed.objections[0].as_ref().unwrap().contains("too slow"));

    let mut device = large();
    device.memory_bytes = 4 * GIB;
    let analysis = profiled(device, &models, r#"{"trialAllocation": true}"#).analysis;
    let allocated: Vec<_> = analysis.models.iter().map(|model| model.fit.allocated.unwrap()).collect();
    assert_eq!((allocated, analysis.model_choice.unwrap().model), (vec![false, false, true], Some(2)));
}

#[test]
fn a_cancelled_run_has_sizes_and_no_speed() {
    let models = ModelSet { headers: facts(&[llama("Q4_K")]) };
    let failure = block_on(Context::on(large()).profile_model(&models, &Default::default(), cancel_after(5)));
    let model = failure.unwrap_err().report.unwrap().analysis.models.remove(0);
    assert!(model.weight_bytes > 0 && model.decode_tokens_per_sec.is_none());
}

#[test]
fn an_upper_bound_never_shows_that_a_least_speed_is_met() {
    let choice =
        profiled(large(), &[llama("Q4_K")], r#"{"minTokensPerSec": 1}"#).analysis.model_choice.unwrap();
    assert_eq!((choice.model, choice.speed_confirmed), (Some(0), Some(false)));
    assert!(choice.message.contains("upper bound") && choice.message.contains("gets to 1.00 is not known"));
    assert!(!choice.message.contains("reaches"), "{}", choice.message);
}

#[test]
fn a_skipped_trial_allocation_is_called_not_tried() {
    let mut device = Simulated::default();
    device.environment.software = true;
    let choice = profiled(device, &[llama("Q4_K"), tiny()], r#"{"trialAllocation": true}"#)
        .analysis
        .model_choice
        .unwrap();
    assert_eq!(
        (choice.model, choice.objections[0].as_deref()),
        (Some(1), Some("its allocation was not tried"))
    );
}

#[test]
fn what_an_engine_needs_and_the_device_lacks_is_named() {
    let lacks = |features: &[&str], builder| {
        let mut record = inspected(facts(&[builder]), "{}").record;
        record.model.as_mut().unwrap().on_device = true;
        record.environment.features = features.iter().map(|&name| name.into()).collect();
        Report::new(record).analysis.models.remove(0).fit.lacks
    };
    let [f16, binding] = &lacks(&[], llama("Q4_K"))[..] else { panic!("two things are lacking") };
    assert!(f16.code == "shader-f16" && f16.message.contains("whole model on the CPU"));
    assert!(
        binding.code == "binding-size"
            && binding.message.contains("128 MiB, and output.weight needs 411 MiB")
    );
    // A table that is only looked up stays on the CPU in any case.
    let table =
        tiny().tensor("token_embd.weight", &[4096, 16_384], "F32").tensor("output.weight", &[64, 64], "F32");
    assert!(lacks(&["shader-f16"], table).is_empty());
}

#[test]
fn an_embedder_has_no_decoding_and_an_image_model_no_speed() {
    let matrix = |builder: HeaderBuilder| builder.tensor("blk.0.attn_q.weight", &[256, 256], "F16");
    let models = [matrix(described("bert", &[])), matrix(described("flux", &[]))];
    let speeds = |model: &ModelAnalysis| {
        (model.decode_tokens_per_sec.is_some(), model.prefill_tokens_per_sec.is_some())
    };
    let all: Vec<_> = profiled(large(), &models, "{}").analysis.models.iter().map(speeds).collect();
    assert_eq!(all, [(false, true), (false, false)]);
}

#[test]
fn an_onnx_models_blocks_are_timed_by_their_own_kernels() {
    let file = read_first(&[("a.onnx", super::onnx::decoder("F32").bytes())]).unwrap();
    let models = ModelSet::from_files(vec![file]).unwrap();
    let report =
        block_on(Context::on(large()).profile_model(&models, &Default::default(), RunControl::new()))
            .unwrap();
    for id in ["model/MatMulNBits/128x1x64", "model/MatMulNBits_ZP/128x1x64"] {
        assert!(report.record.measurement(id).is_some(), "{id}");
    }
    assert_eq!(report.analysis.models[0].speed.as_ref().unwrap().estimated_share, 0.0);
}

fn tiny() -> HeaderBuilder {
    described("llama", &[("block_count", 1), ("embedding_length", 64), ("attention.head_count", 1)]).tensor(
        "blk.0.attn_q.weight",
        &[64, 64],
        "F32",
    )
}
