//! What a Rust program can do with no GPU, through the public API alone.

#![cfg(not(target_arch = "wasm32"))]

use pollster::block_on;
use ridgepoint::{
    Bottleneck, Change, Context, Contract, ErrorCode, FindingStatus, Job, Limit, ModelFile, ModelOptions,
    ModelSet, Placing, Report, RouteOptions, RouteReason, TensorRows,
};

fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn text(path: &str) -> String {
    String::from_utf8(fixture(path)).unwrap()
}

fn report(kind: &str) -> Report {
    Report::from_json(&text(&format!("reports/format-1-{kind}.json"))).unwrap()
}

#[test]
fn a_context_is_refused_outside_a_browser() {
    assert_eq!(block_on(Context::new()).err().map(|error| error.code), Some(ErrorCode::NoWebgpu));
}

#[test]
fn reports_and_errors_can_cross_threads() {
    fn shareable<T: Send + Sync + 'static>(value: T) -> bool {
        std::thread::spawn(move || drop(value)).join().is_ok()
    }
    assert!(shareable(report("device")) && shareable(Report::from_json("").unwrap_err()));
}

#[test]
fn a_report_gives_typed_verdicts_settings_and_models() {
    let kernel = report("kernel");
    let [verdict] = kernel.verdicts() else { panic!("one kernel has one verdict") };
    assert_eq!((verdict.limit, verdict.bottleneck), (Limit::Compute, Bottleneck::Compute));

    let sweep = report("tune");
    let best = &sweep.tuning().unwrap().settings[0];
    assert_eq!((best.status, best.setting["DEPTH"]), (Placing::Winner, 8.0));

    let models = report("model");
    let rates = models.models()[0].decode_tokens_per_sec.unwrap();
    assert!(rates.portable > 0.0 && models.models()[0].weight_bytes > 0);
}

#[test]
fn comparing_merging_routing_and_exporting_need_no_gpu() {
    let (device, kernel) = (report("device"), report("kernel"));
    let comparison = ridgepoint::compare(&kernel, &kernel, &Default::default()).unwrap();
    assert!(
        !comparison.results.is_empty() && comparison.results.iter().all(|case| case.verdict == Change::Same)
    );
    assert!(comparison.tables().to_markdown().contains("kernel/matmul-naive/cold"));

    let merged = ridgepoint::merge(&[report("tune"), report("tune")]).unwrap();
    assert_eq!(merged.devices.len(), 2);
    assert_eq!(merged.sweeps[0].best_worst_case.as_deref(), Some("DEPTH=8,X=16,Y=16"));

    let mut options = RouteOptions::default();
    options.max_age_ms = Some(0.0);
    let route = ridgepoint::route(Some(&device), &Job::reduction(1 << 20), &options).unwrap();
    assert_eq!(route.reason, RouteReason::Stale);

    assert!(device.to_csv().lines().any(|row| row.starts_with("bandwidth/read,passed,")));
    assert!(report("capture").to_trace().unwrap().contains("traceEvents"));
    assert_eq!(device.to_trace().unwrap_err().code, ErrorCode::BadInput);
}

#[test]
fn a_released_contract_still_holds_its_report() {
    let kernel = Report::from_json(&text("released/kernel-report.json")).unwrap();
    assert!(kernel.warnings().iter().any(|warning| warning.code == "software-adapter"));
    let mut contract = Contract::from_json(&text("released/contract.json")).unwrap();
    let status = |contract: &Contract| contract.check(&kernel, None).unwrap().results[0].status;
    assert_eq!(status(&contract), FindingStatus::Met);
    contract.bounds[0].max_time_ns = Some(1.0);
    assert_eq!(status(&contract), FindingStatus::Broken);
    contract.bounds[0].max_regression = Some(0.1);
    assert_eq!(contract.check(&kernel, None).unwrap_err().field.as_deref(), Some("bounds[0]"));
}

#[test]
fn a_file_on_disk_and_its_bytes_give_the_same_model_and_tensor() {
    let bytes = fixture("gguf/formats.gguf");
    let file = std::fs::File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/gguf/formats.gguf"))
        .unwrap();
    let files = [block_on(ModelFile::read("a", &file)), block_on(ModelFile::read("b", bytes.as_slice()))];
    let models = ModelSet::from_files(files.map(Result::unwrap).into()).unwrap();
    let report = models.inspect(&ModelOptions::default()).unwrap();
    let sizes: Vec<u64> = report.models().iter().map(|model| model.file_bytes).collect();
    assert_eq!(sizes, [bytes.len() as u64; 2]);

    let from_disk = block_on(TensorRows::read(&file, Some("no such tensor"))).unwrap_err();
    assert_eq!(from_disk, block_on(TensorRows::read(bytes.as_slice(), Some("no such tensor"))).unwrap_err());
    assert_eq!(from_disk.code, ErrorCode::BadInput);
}
