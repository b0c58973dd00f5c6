//! Runs within a memory budget, on a simulated device.

use pollster::block_on;

use super::tests::{large, run, warns};
use super::*;
use crate::base::json::options;
use crate::base::units::MIB;
use crate::engine::simulated::{GBPS, Simulated};

fn on_a_phone() -> Simulated {
    let mut device = large();
    device.environment.user_agent = "Mozilla/5.0 (iPhone) Version/26.0 Mobile Safari".to_owned();
    device
}

#[test]
fn a_fast_phone_stays_within_its_budget_and_skips_nothing_for_it() {
    let report = run(on_a_phone(), Preset::Quick, RunControl::new()).unwrap();
    let record = &report.record;
    assert_eq!(record.memory_budget_bytes, Some(240 * MIB));
    assert!((128 * MIB..=240 * MIB).contains(&record.peak_gpu_bytes), "{}", record.peak_gpu_bytes);
    assert!(record.skipped.iter().all(|skip| skip.code == ErrorCode::Unsupported), "{:?}", record.skipped);
    assert!(warns(&report, "memory-budget") && !warns(&report, "over-budget"));
    assert!((f64::from(report.roofline().unwrap().peak_memory_bandwidth_gbps) / GBPS - 1.0).abs() < 0.01);
}

#[test]
fn a_budget_that_is_given_refuses_larger_work_and_a_default_one_warns_of_it() {
    let f32_product = |context: &Context, rows: u32, control| {
        let json = format!(r#"{{ "formats": ["F32"], "dimensions": [{rows}, 1, 4096] }}"#);
        block_on(context.profile_quant_with(&options(&json).unwrap(), control))
    };
    let within = |bytes| RunControl::new().memory_budget_bytes(bytes);
    let mut laptop = large();
    laptop.environment.vendor = "intel".to_owned();
    let context = Context::on(laptop);
    let over = f32_product(&context, 81_920, RunControl::new()).unwrap();
    assert!(warns(&over, "over-budget") && over.quant().count() == 1);
    let refused = f32_product(&context, 8192, within(64 * MIB)).unwrap();
    let skip = refused.record.skipped.iter().find(|skip| skip.id.starts_with("quant/")).unwrap();
    assert!(skip.code == ErrorCode::OutOfMemory && skip.message.contains("budget is 64 MiB"), "{skip:?}");
    assert!(
        refused.record.peak_gpu_bytes <= 64 * MIB
            && refused.record.measurements.iter().all(|each| !each.reused)
    );
    let error = f32_product(&context, 64, within(MIB)).unwrap_err().error;
    assert!(error.code == ErrorCode::BadInput && error.message.contains("at least 32 MiB"));
}
