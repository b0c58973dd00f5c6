//! Whether a job is done sooner on the GPU or on the CPU.

mod costs;
mod job;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use costs::JobCost;
pub use job::{Job, JobKind, JobSize, Side};

use super::identity::Identity;
use crate::base::units::{Figure, Nanos};
use crate::record::{Environment, Record};
use crate::report::Report;
use costs::{Costs, SideCosts};
use job::MOST_ELEMENTS;

const DAY_MS: f64 = 86_400_000.0;
/// Drivers update about monthly and a browser does not reveal their version, so a profile expires after a
/// month.
const DEFAULT_MAX_AGE_MS: f64 = 30.0 * DAY_MS;

/// Where a job is done sooner, and why.
///
/// ```
/// fn explain(profile: &ridgepoint::Report) -> Result<String, ridgepoint::Error> {
///     Ok(ridgepoint::route(Some(profile), &ridgepoint::Job::elementwise(1 << 24), &Default::default())?.message)
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Route {
    /// `gpu` only when a sound profile shows it to be clearly faster.
    pub target: Side,
    /// Why that is the target.
    pub reason: RouteReason,
    /// The answer in a sentence.
    pub message: String,
    /// The job's cost on the GPU. It is null when the profile lacks a case that the estimate needs.
    pub gpu: Option<JobCost>,
    /// The job's cost on the CPU. It is null in the same cases.
    pub cpu: Option<JobCost>,
    /// The size of a job of this shape from which the GPU is faster; null when one side always is. Estimated.
    pub crossover: Option<JobSize>,
}

/// Why a [`Route`] has its target.
///
/// ```
/// fn should_measure_again(route: &ridgepoint::Route) -> bool {
///     use ridgepoint::RouteReason::*;
///     matches!(route.reason, NoProfile | OtherDevice | Stale)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RouteReason {
    /// The target is the faster side.
    Faster,
    /// No profile was given.
    NoProfile,
    /// The profile is from another adapter or browser, or there is no WebGPU here.
    OtherDevice,
    /// The profile is too old.
    Stale,
    /// The profile lacks a case, or the two sides are too close to tell apart.
    Inconclusive,
    /// The profile is from an adapter that runs on the CPU.
    SoftwareAdapter,
}

/// Where and when a job is to run, which decides whether a profile still applies.
///
/// ```
/// let mut options = ridgepoint::RouteOptions::default();
/// options.max_age_ms = Some(7.0 * 86_400_000.0);
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RouteOptions {
    /// The device that is to run the job. Without it, the profile is taken to be of that device.
    pub environment: Option<Environment>,
    /// The age in milliseconds at which a profile is stale. The default is 30 days.
    pub max_age_ms: Option<f64>,
}

impl Route {
    pub(crate) fn of(profile: Option<&Report>, job: &Job, options: &RouteOptions, now_ms: f64) -> Self {
        let mut route = Self {
            target: Side::Cpu,
            reason: RouteReason::NoProfile,
            message: "There is no profile. Run profileDevice() first.".to_owned(),
            gpu: None,
            cpu: None,
            crossover: None,
        };
        let Some(Report { record, analysis, .. }) = profile else { return route };
        match Costs::of(&analysis.samples, record, job.kind) {
            Ok(costs) => route.decide(costs.estimate(job, 1.0), crossover(&costs, job)),
            Err(id) => {
                route.reason = RouteReason::Inconclusive;
                route.message =
                    format!("The profile has no time for {id}. Run profileDevice() with every case.");
            }
        }
        if let Some((reason, message)) = reason_to_reject(record, options, now_ms) {
            (route.target, route.reason, route.message) = (Side::Cpu, reason, message);
        }
        route
    }

    fn decide(
        &mut self,
        SideCosts { gpu, cpu, gpu_saving_ns: [least, most] }: SideCosts,
        crossover: Option<JobSize>,
    ) {
        let (target, reason, outcome) = match () {
            () if least > 0.0 => (Side::Gpu, RouteReason::Faster, "The GPU is faster"),
            () if most < 0.0 => (Side::Cpu, RouteReason::Faster, "The CPU is faster"),
            () => (Side::Cpu, RouteReason::Inconclusive, "This profile cannot tell the two apart"),
        };
        let (there, here) = (Nanos(gpu.total_ns), Nanos(cpu.total_ns));
        let message = format!("{outcome}: an estimated {there} on the GPU and {here} on the CPU.");
        *self = Self { target, reason, message, gpu: Some(gpu), cpu: Some(cpu), crossover };
    }
}

/// Returns the reason that a profile does not apply to this device at this time, if there is one.
fn reason_to_reject(record: &Record, options: &RouteOptions, now_ms: f64) -> Option<(RouteReason, String)> {
    if record.environment.software {
        return Some((
            RouteReason::SoftwareAdapter,
            "The profile is from a software adapter, not a GPU.".into(),
        ));
    }
    let then = Identity::of(&record.environment);
    let here = options.environment.as_ref().map(Identity::of);
    if let Some(here) = here.filter(|here| !then.differences("", here).is_empty()) {
        let message = format!(
            "The profile is from {} in {}, and this is {} in {}.",
            then.adapter, then.browser, here.adapter, here.browser
        );
        return Some((RouteReason::OtherDevice, message));
    }
    let (age_ms, most_ms) = (now_ms - record.created_at, options.max_age_ms.unwrap_or(DEFAULT_MAX_AGE_MS));
    // A date up to a day ahead is allowed, as clocks disagree. One far ahead would keep a profile fresh
    // forever.
    (!(-DAY_MS..=most_ms).contains(&age_ms)).then(|| {
        let (age, most) = (Figure(age_ms / DAY_MS), Figure(most_ms / DAY_MS));
        (
            RouteReason::Stale,
            format!("The profile is {age} days old, and the limit is {most}. Measure again."),
        )
    })
}

/// Finds the size above which the GPU is always faster.
fn crossover(costs: &Costs, job: &Job) -> Option<JobSize> {
    /// Bisecting a factor of two this many times finds the size to about one part in a million.
    const ROUNDS: usize = 20;
    let unit = 1.0 / job.largest_array();
    let gpu_leads = |elements: f64| {
        let SideCosts { gpu, cpu, .. } = costs.estimate(job, elements * unit);
        gpu.total_ns < cpu.total_ns
    };
    let mut sizes = (0..=MOST_ELEMENTS.log2() as i32).map(|power| 2f64.powi(power));
    let mut low = sizes.rfind(|&size| !gpu_leads(size)).filter(|&size| size < MOST_ELEMENTS)?;
    let mut high = low * 2.0;
    for _ in 0..ROUNDS {
        let middle = (low + high) / 2.0;
        *(if gpu_leads(middle) { &mut high } else { &mut low }) = middle;
    }
    Some(job.size(high * unit))
}
