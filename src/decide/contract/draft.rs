//! Drafts a contract that a given report meets with some room to spare.

use super::{Bound, Contract};
use crate::base::error::{Error, Result};
use crate::base::pattern;
use crate::base::stats::check_share;
use crate::decide::compare::capture::{CaptureCase, Unit, cases};
use crate::decide::compare::is_sized_to_fit;
use crate::decide::identity::Identity;
use crate::record::{CheckStatus, RunKind, Subject, ids};
use crate::report::Report;

/// This is several times the drift between runs on an idle GPU.
const DEFAULT_TOLERANCE: f64 = 0.1;

impl Contract {
    /// Bounds that let each case whose id matches `only` take `tolerance` more time, and have that much more error.
    pub(crate) fn kept_by(report: &Report, tolerance: Option<f64>, only: Option<&str>) -> Result<Self> {
        check_share("tolerance", tolerance)?;
        let (record, room) = (&report.record, 1.0 + tolerance.unwrap_or(DEFAULT_TOLERANCE));
        let mut bounds = capture_bounds(report, room, only);
        for each in &record.measurements {
            let background = match each.subject {
                Subject::Control { .. } | Subject::Floor { .. } | Subject::Cpu => true,
                _ if record.kind == RunKind::Device => false,
                _ => each.subject.is_about_the_device() || each.id.starts_with(ids::BASE),
            };
            if !only.map_or(!background, |pattern| pattern::matches(pattern, &each.id)) {
                continue;
            }
            if each.best.check.status == CheckStatus::Failed {
                return Err(Error::bad_input(format!(
                    "{} is wrong in this report, so it sets no bound.",
                    each.id
                )));
            }
            let Some(case) = report.analysis.case(&each.id) else { continue };
            let mut bound = Bound { id: each.id.clone(), ..Bound::default() };
            match is_sized_to_fit(record, each) {
                true if each.flops > each.bytes => {
                    bound.min_gflops = Some(rounded(case.gflops / room, f64::floor))
                }
                true => bound.min_gbps = Some(rounded(case.gbps / room, f64::floor)),
                false => bound.max_time_ns = Some(rounded(case.time.median_ns * room, f64::ceil)),
            }
            let quant = report.analysis.quant.iter().find(|quant| quant.id == each.id);
            bound.max_product_error = quant.map(|quant| rounded(quant.error.product_error * room, f64::ceil));
            if let Some(counts) = &each.counts {
                // A kernel that has no such fault is held to that. One that has is not given an allowance.
                let none = |count: f64| (count == 0.0).then_some(0.0);
                (bound.max_races, bound.max_out_of_bounds) =
                    (none(counts.total.races), none(counts.total.out_of_bounds));
            }
            bounds.push(bound);
        }
        if bounds.is_empty() {
            let wanted = only.map(|pattern| format!(" that matches {pattern:?}")).unwrap_or_default();
            return Err(Error::bad_input(format!("The report has no timed case{wanted} to set a bound on.")));
        }
        Ok(Self { device: Some(Identity::of(&record.environment)), bounds, ..Self::default() })
    }
}

/// Bounds on the cases of a capture that have a figure. One run says too little of its 99th percentile.
fn capture_bounds(report: &Report, room: f64, only: Option<&str>) -> Vec<Bound> {
    let captured = report.record.capture.as_ref().zip(report.analysis.capture.as_ref());
    let all = captured.into_iter().flat_map(|(capture, analysis)| cases(capture, analysis));
    let bound = |case: CaptureCase| {
        let (limit, mut bound) = (case.value.ok()? * room, Bound { id: case.id, ..Bound::default() });
        match case.unit {
            Unit::Nanoseconds => bound.max_time_ns = Some(rounded(limit, f64::ceil)),
            Unit::Bytes => bound.max_bytes = Some(limit.ceil()),
            Unit::Count => bound.max_count = Some(limit.floor().max(case.value.ok()?)),
        }
        Some(bound)
    };
    all.filter(|case| only.map_or(case.is_compared(), |only| pattern::matches(only, &case.id)))
        .filter_map(bound)
        .collect()
}

/// Rounds to four digits for people to read. `outward` rounds in the direction that loosens the limit.
fn rounded(value: f64, outward: fn(f64) -> f64) -> f64 {
    let power = if value > 0.0 { value.log10().floor() as i32 - 3 } else { 0 };
    // Negative powers of ten are not exact in binary, so a small value is multiplied by a positive power.
    let unit = 10f64.powi(power.abs());
    if power < 0 { outward(value * unit) / unit } else { outward(value / unit) * unit }
}
