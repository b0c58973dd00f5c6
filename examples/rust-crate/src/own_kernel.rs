//! Profiles a kernel of this crate's own, cancels a second run of it, and compares two reports.

use std::cell::Cell;

use ridgepoint::{
    CompareOptions, Comparison, Context, Error, KernelOptions, KernelSpec, Report, RunControl, RunError,
};

const ELEMENTS: usize = 1 << 18;

/// The kernel, with its input and the output that it must give.
pub fn spec() -> Result<KernelSpec, Error> {
    let input: Vec<f32> = (0..ELEMENTS).map(|index| (index % 1000) as f32).collect();
    let doubled: Vec<f32> = input.iter().map(|value| 2.0 * value).collect();
    KernelSpec::builder(include_str!("double.wgsl"))
        .param("N", ELEMENTS)
        .workgroups(["ceil(N / 64)"])
        .init("values", input.as_slice())
        .expected("values", doubled.as_slice())
        .build()
}

/// Profiles the kernel, and tells `show` of each step.
pub async fn profile(context: &Context, mut show: impl FnMut(String)) -> Result<Report, Error> {
    let control = RunControl::new()
        .on_progress(|progress| show(format!("{} of {}: {}", progress.done, progress.total, progress.label)));
    Ok(context.profile_kernel(&spec()?, &KernelOptions::default(), control).await?)
}

/// Starts to profile the kernel, and cancels as soon as the run has its roofs. The error holds the partial report.
pub async fn profile_until_the_roofs(context: &Context) -> Result<Report, RunError> {
    let has_roofs = Cell::new(false);
    let control = RunControl::new()
        .on_progress(|progress| has_roofs.set(progress.report.roofline().is_some()))
        .cancel_when(|| has_roofs.get());
    context.profile_kernel(&spec()?, &KernelOptions::default(), control).await
}

/// Compares a report with one that was saved earlier. This needs no GPU.
pub fn compare_with_saved(saved: &str, head: &Report) -> Result<Comparison, Error> {
    ridgepoint::compare(&Report::from_json(saved)?, head, &CompareOptions::default())
}
