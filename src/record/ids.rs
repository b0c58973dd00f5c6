//! The ids by which the analysis finds what the plan measured.

use std::collections::BTreeMap;

use super::Arithmetic;

pub(crate) const READ: &str = "bandwidth/read";
/// The first case again, run last.
pub(crate) const DRIFT: &str = "control/drift";
/// The f32 roof's kernel with half the steps.
pub(crate) const HALF_WORK: &str = "control/half-work";
pub(crate) const DISPATCH: &str = "launch/dispatch";
/// A pass that holds one dispatch.
pub(crate) const PASS: &str = "launch/pass";
/// A submit that holds one such pass.
pub(crate) const SUBMIT: &str = "launch/submit";
/// One such submit, and the wait for it.
pub(crate) const ROUND_TRIP: &str = "launch/round-trip";
pub(crate) const READBACK: &str = "launch/readback";
/// An element-wise job, a reduction and a matmul. On the CPU, a size follows each.
pub(crate) const GPU_JOBS: [&str; 3] = ["elementwise/add", "reduction/sum", "matmul/f32"];
pub(crate) const CPU_JOBS: [&str; 3] = ["cpu/add", "cpu/sum", "cpu/matmul"];

pub(crate) fn compute(arithmetic: Arithmetic) -> String {
    format!("compute/{}", arithmetic.name())
}

pub(crate) fn product(format: &str, [m, n, k]: [u32; 3]) -> String {
    format!("quant/{format}/{m}x{n}x{k}")
}

pub(crate) fn floor(product: &str) -> String {
    format!("{product}/floor")
}

/// The ids of a user's kernel start with these: the kernel, the one that it is set against, and a sweep's settings.
pub(crate) const KERNEL: &str = "kernel/";
pub(crate) const BASE: &str = "base/";
pub(crate) const TUNE: &str = "tune/";

pub(crate) fn setting_name(setting: &BTreeMap<String, f64>) -> String {
    setting.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(",")
}

pub(crate) fn setting(kernel: &str, setting: &BTreeMap<String, f64>) -> String {
    format!("{TUNE}{kernel}/{}", setting_name(setting))
}
