//! The analysis of a real GPU's record, and of changes to it.

use super::Report;
use crate::record::{Cache, CheckStatus, Measurement, Record, WeightsFile, ids};

const Q4_K: &str = "quant/Q4_K/4096x1x14336";

fn record() -> Record {
    Report::from_json(include_str!("../../tests/fixtures/reports/format-1-device.json")).unwrap().record
}

fn changed(id: &str, change: impl FnOnce(&mut Measurement)) -> Report {
    let mut record = record();
    change(record.measurements.iter_mut().find(|each| each.id == id).unwrap());
    Report::new(record)
}

fn lasting(id: &str, time_ns: f64) -> Report {
    changed(id, |each| each.best.timing.samples_ns = vec![time_ns; 7])
}

fn codes(report: &Report) -> Vec<&str> {
    report.record.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

#[test]
fn a_quant_profile_follows_from_the_time_and_the_block_layout() {
    let report = lasting(Q4_K, 20_000.0);
    let quant = report.analysis.quant.iter().find(|each| each.format == "Q4_K").unwrap();
    let f32_ns = report.record.measurement("quant/F32/4096x1x14336").unwrap().median_ns().unwrap();
    assert_eq!((quant.weight_bytes, quant.bits_per_weight), (33_030_144, 4.5));
    assert_eq!(quant.profile.wall_time_us, 20.0);
    assert_eq!(quant.profile.superblocks_per_sec, 229_376.0 * 50_000.0);
    assert_eq!(quant.profile.effective_bandwidth_gbps, 1651.5072);
    assert_eq!(quant.profile.compression_speedup, f32_ns / 20_000.0);
    assert!(quant.int8_input && quant.float_time_us.unwrap() < quant.portable_time_us.unwrap());
}

#[test]
fn the_recommendation_is_the_fastest_format_within_the_budget() {
    let choice = |budget| {
        Report::new(Record { error_budget: Some(budget), ..record() }).analysis.recommendations[0].format
    };
    assert_eq!([0.1, 0.05, 0.02, 0.01, 0.0].map(choice), ["Q4_K", "Q5_K", "Q6_K", "Q8_0", "F32"].map(Some));
    let analysis = Report::new(record()).analysis;
    assert_eq!(
        analysis.quant.iter().filter(|each| !each.best_trade_off).map(|each| each.format).collect::<Vec<_>>(),
        ["NF4"]
    );
}

/// The recommendation when some formats have these samples, on weights from a file that is described so.
fn advice(times: &[(&str, [f64; 3])], file: Option<(&str, bool)>) -> (Option<&'static str>, bool, String) {
    let mut record = record();
    record.weights_file = file.map(|(format, gguf)| WeightsFile { format: format.to_owned(), gguf });
    for (format, samples) in times {
        let id = ids::product(format, [4096, 1, 14336]);
        let timing = &mut record.measurements.iter_mut().find(|each| each.id == id).unwrap().best.timing;
        (timing.samples_ns, timing.resolution_ns) = (samples.to_vec(), 1.0);
    }
    let advice = Report::new(record).analysis.recommendations.remove(0);
    (advice.format, advice.keep_stored, advice.message)
}

#[test]
fn formats_whose_times_overlap_are_ranked_by_their_error() {
    let fastest = ("Q4_K", [9e3, 10e3, 11e3]);
    let (format, _, message) = advice(&[fastest, ("Q6_K", [10.5e3, 11e3, 12e3])], None);
    assert_eq!((format, message.starts_with("Q6_K ties with Q4_K")), (Some("Q6_K"), true));
    assert_eq!(advice(&[fastest, ("Q6_K", [12e3, 13e3, 14e3])], None).0, Some("Q4_K"));
}

#[test]
fn only_a_format_that_the_file_can_hold_is_recommended() {
    let nf4 = [("NF4", [1e3; 3])];
    assert_eq!(advice(&nf4, Some(("BF16", false))).0, Some("NF4"));
    let (format, _, message) = advice(&nf4, Some(("BF16", true)));
    assert_eq!((format, message.contains("cannot hold NF4")), (Some("Q4_K"), true));
}

#[test]
fn a_tensor_that_is_already_quantized_is_kept_unless_another_format_is_clearly_faster() {
    let (format, keep, _) = advice(&[], Some(("Q4_K", true)));
    assert_eq!((format, keep), (None, true));
    let (format, keep, message) = advice(&[], Some(("Q8_0", true)));
    assert_eq!((format, keep, message.contains("on top of Q8_0's")), (Some("Q4_K"), false, true));
}

#[test]
fn a_wrong_kernel_is_shown_as_wrong_and_never_ranked() {
    let report = changed(Q4_K, |each| each.best.check.status = CheckStatus::Failed);
    assert!(
        report.analysis.case(Q4_K).is_none()
            && report.analysis.quant.iter().all(|each| each.format != "Q4_K")
    );
    assert_eq!(
        (report.analysis.recommendations[0].format, codes(&report)),
        (Some("Q5_K"), vec!["wrong-output"])
    );
    assert!(crate::base::table::text::render(&crate::report::tables::sections(&report)).contains("WRONG"));
}

#[test]
fn cache_levels_stand_apart_from_main_memory() {
    let roofline = Report::new(record()).analysis.roofline.unwrap();
    let levels: Vec<_> =
        roofline.memory_roofs.iter().map(|roof| (roof.up_to_bytes, (roof.gbps / 1000.0).round())).collect();
    assert_eq!(levels, [(None, 3.0), (Some(8 << 20), 8.0), (Some(1 << 20), 14.0), (Some(128 << 10), 29.0)]);
    assert_eq!(roofline.saturation_invocations, Some(262_144));
}

#[test]
fn a_case_is_judged_against_its_own_roofs() {
    let roofs = |report: Report| report.analysis.case(Q4_K).unwrap().roofs.unwrap();
    let cold = roofs(Report::new(record()));
    assert!(cold.peak_memory_bandwidth_gbps < 3200.0 && cold.peak_compute_gflops > 100_000.0);
    let cached = roofs(changed(Q4_K, |each| (each.cache, each.working_set_bytes) = (Cache::Warm, 4 << 20)));
    assert!(cached.peak_memory_bandwidth_gbps > 8000.0);
}

#[test]
fn occupancy_is_the_fill_of_the_device_times_the_fill_of_its_subgroups() {
    let report =
        changed(Q4_K, |each| (each.best.launch.workgroups, each.best.launch.workgroup_size) = (2048, 48));
    assert_eq!(report.analysis.case(Q4_K).unwrap().metrics.occupancy, 0.375 * 0.75 * 100.0);
}

#[test]
fn doubts_become_warnings_and_are_not_repeated_on_opening() {
    assert_eq!(codes(&Report::new(record())), [""; 0]);
    assert_eq!(codes(&lasting(Q4_K, 5000.0)), ["above-roof"]);
    assert_eq!(codes(&lasting(ids::DRIFT, 400_000.0)), ["drift"]);
    assert_eq!(codes(&lasting(ids::HALF_WORK, 3_800_000.0)), ["nonlinear"]);
    let noisy = changed(Q4_K, |each| each.best.timing.samples_ns = vec![18e3, 20e3, 30e3]);
    assert_eq!(codes(&Report::from_json(&noisy.to_json()).unwrap()), ["noisy"]);
}
