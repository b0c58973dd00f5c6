//! The ids by which the analysis finds what the plan measured. Once released, an id cannot change, because
//! saved reports and contracts refer to it.

use std::collections::BTreeMap;

use super::Arithmetic;

pub(crate) const READ: &str = "bandwidth/read";
pub(crate) const SUSTAINED: &str = "sustained";
/// This repeats the first case at the end of a run, to show whether the device's speed changed.
pub(crate) const DRIFT: &str = "control/drift";
/// This takes turns with a user's kernel, to show how fast the GPU's cores ran while that was timed.
pub(crate) const CORE_CLOCK: &str = "control/core-clock";
/// This runs the f32 roof's kernel with half the steps, which should take half the time.
pub(crate) const HALF_WORK: &str = "control/half-work";
pub(crate) const DISPATCH: &str = "launch/dispatch";
/// This times a pass that holds one dispatch.
pub(crate) const PASS: &str = "launch/pass";
/// This times a submit that holds one such pass.
pub(crate) const SUBMIT: &str = "launch/submit";
/// This times one such submit together with the wait for it.
pub(crate) const ROUND_TRIP: &str = "launch/round-trip";
pub(crate) const READBACK: &str = "launch/readback";
/// These are an element-wise job, a reduction and a matmul. The ids on the CPU are followed by a size.
pub(crate) const GPU_JOBS: [&str; 3] = ["elementwise/add", "reduction/sum", "matmul/f32"];
pub(crate) const CPU_JOBS: [&str; 3] = ["cpu/add", "cpu/sum", "cpu/matmul"];

/// The sides of small matmuls that are timed both on the GPU and from submit to completion.
pub(crate) const SMALL_JOB_SIDES: [u32; 3] = [32, 128, 1024];

/// Returns the ids of a small matmul's two cases: its time on the GPU, and its round trip.
pub(crate) fn small_job(side: u32) -> [String; 2] {
    ["", "/round-trip"].map(|end| format!("launch/matmul-{side}{end}"))
}

pub(crate) fn compute(arithmetic: Arithmetic) -> String {
    format!("compute/{}", arithmetic.name())
}

pub(crate) fn product(format: &str, [m, n, k]: [u32; 3]) -> String {
    format!("quant/{format}/{m}x{n}x{k}")
}

pub(crate) fn floor(product: &str) -> String {
    format!("{product}/floor")
}

/// These prefixes mark a user's kernel, the kernel that it is compared with, and the settings of a sweep.
pub(crate) const KERNEL: &str = "kernel/";
pub(crate) const BASE: &str = "base/";
pub(crate) const TUNE: &str = "tune/";

pub(crate) fn setting_name(setting: &BTreeMap<String, f64>) -> String {
    setting.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(",")
}

pub(crate) fn setting(kernel: &str, setting: &BTreeMap<String, f64>) -> String {
    format!("{TUNE}{kernel}/{}", setting_name(setting))
}
