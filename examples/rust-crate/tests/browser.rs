//! Runs the example in a browser, under `wasm-pack test`.

#![cfg(target_arch = "wasm32")]

use ridgepoint::{Context, ErrorCode};
use ridgepoint_example::own_kernel;
use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};

wasm_bindgen_test_configure!(run_in_browser);

#[wasm_bindgen_test]
async fn a_kernel_is_profiled_a_second_run_is_cancelled_and_two_reports_are_compared() {
    let context = Context::new().await.expect("the test needs a WebGPU adapter");

    let mut steps = Vec::new();
    let first = own_kernel::profile(&context, |step| steps.push(step)).await.unwrap();
    assert!(steps.len() > 3 && steps.last().unwrap().ends_with("Done"), "{steps:?}");
    let [verdict] = first.verdicts() else { panic!("{}", first.tables().to_text()) };
    assert_eq!(verdict.name, "double");
    assert!(verdict.advice.iter().all(|advice| advice.code != "unchecked"));

    let cancelled = own_kernel::profile_until_the_roofs(&context).await.unwrap_err();
    assert_eq!(cancelled.error.code, ErrorCode::Cancelled);
    let partial = cancelled.report.unwrap();
    assert!(!partial.is_complete() && partial.roofline().is_some() && partial.verdicts().is_empty());

    let last = own_kernel::profile(&context, drop).await.unwrap();
    let comparison = own_kernel::compare_with_saved(&first.to_json(), &last).unwrap();
    let own = comparison.results.iter().find(|case| case.id == verdict.id).unwrap();
    assert!(comparison.same_device && comparison.wrong.is_empty());
    assert!(own.base_ns > 0.0 && own.head_ns > 0.0 && own.interval[0] < own.interval[1]);
}
