//! The ids by which the analysis finds what the plan measured.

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

pub(crate) fn compute(arithmetic: Arithmetic) -> String {
    format!("compute/{}", arithmetic.name())
}

pub(crate) fn product(format: &str, [m, n, k]: [u32; 3]) -> String {
    format!("quant/{format}/{m}x{n}x{k}")
}

pub(crate) fn floor(product: &str) -> String {
    format!("{product}/floor")
}
