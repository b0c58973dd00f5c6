//! Reasons to trust a report less, each with what to try.

use super::analysis::Analysis;
use crate::base::units::{Figure, Nanos, Share};
use crate::record::{Arithmetic, CheckStatus, ClockSource, Measurement, Record, Subject, Warning, ids};
use crate::suites::kernel::verdict::{ABOVE_THE_ROOF, Advice, faults};
use crate::suites::{capture, model};

/// An interval wider than this, each way, is worth a word.
const NOISY: f64 = 0.05;
const DRIFT: f64 = 0.05;
/// How far half the work may be from half the time.
const NONLINEAR: f64 = 0.2;
/// Ids named in one warning.
const NAMED: usize = 4;

/// The warnings about a report's models, its own kernel and its capture.
pub(super) fn of_suites(record: &Record, analysis: &Analysis) -> Vec<Warning> {
    let mut all = model::analysis::warnings(record, &analysis.models);
    let own = record.measurements.iter().filter(|each| !each.id.starts_with(ids::BASE));
    if let Some(counts) =
        own.into_iter().find_map(|each| each.counts.as_ref()).filter(|_| analysis.verdicts.is_empty())
    {
        // A kernel that was too wrong to time has no verdict to hold its faults.
        let warning =
            |fault: Advice| Warning { code: fault.code.to_owned(), message: fault.message, derived: true };
        all.extend(faults(counts).into_iter().map(warning));
    }
    let captured = record.capture.as_ref().zip(analysis.capture.as_ref());
    all.extend(captured.into_iter().flat_map(|(facts, found)| capture::analysis::warnings(facts, found)));
    all
}

/// The warnings about how a report's cases were measured.
pub(super) fn of_measurements(record: &Record, analysis: &Analysis) -> Vec<Warning> {
    let mut all = Vec::new();
    let mut warn =
        |code: &str, message: String| all.push(Warning { code: code.to_owned(), message, derived: true });
    let (clock, software) = (&record.clock, record.environment.software);

    if software {
        warn("software-adapter", "This is a software adapter: the work ran on the CPU, at small sizes and with warm caches. Its speeds say nothing about any GPU. Turn on hardware acceleration, or use a machine with a GPU.".into());
    }
    if let (ClockSource::Wall, Some(reason)) = (clock.source, &clock.fallback_reason) {
        warn(
            "wall-clock",
            format!(
                "Kernels were timed by the wall clock, because {reason}. These times are coarser, and short kernels include the cost of encoding them."
            ),
        );
    }
    if clock.polled {
        warn(
            "polled-waits",
            format!(
                "This browser notices finished work only about every {}. Round trips include that wait. Transfer rates leave it out: they are slopes between two batch sizes, and are coarse.",
                Nanos(clock.wait_ns)
            ),
        );
    }
    let matrix_roofs = Arithmetic::ON_MATRIX_UNITS.map(ids::compute);
    for skip in record.skipped.iter().filter(|skip| matrix_roofs.contains(&skip.id)) {
        warn(
            "no-matrix-roof",
            format!(
                "The adapter offers subgroup matrices, but {} could not be measured. The feature is experimental, and may have changed in this browser. The other roofs are not affected. {}",
                skip.id, skip.message
            ),
        );
    }
    // A sweep that has a winner has done its job by leaving wrong settings out.
    let tuned = analysis.tuning.as_ref().is_some_and(|tuning| tuning.winner.is_some());
    for measurement in &record.measurements {
        for trial in measurement.trials().filter(|trial| trial.check.status == CheckStatus::Failed) {
            let first = trial.check.first_wrong.first().map(|wrong| {
                format!(" First, {} is {} and should be {}.", wrong.place, wrong.actual, wrong.expected)
            });
            let (wrong, compared) = (trial.check.wrong, trial.check.compared);
            warn(
                if tuned && measurement.id.starts_with(ids::TUNE) { "wrong-setting" } else { "wrong-output" },
                format!(
                    "{} ({}) is wrong on this device in {wrong} of {compared} values checked, so it has no speed.{}",
                    measurement.id,
                    trial.variant,
                    first.unwrap_or_default()
                ),
            );
        }
    }

    let mut warn_of = |code, text: &str, applies: &dyn Fn(&Measurement) -> bool| {
        let ids: Vec<&str> =
            record.measurements.iter().filter(|each| applies(each)).map(|each| each.id.as_str()).collect();
        if !ids.is_empty() {
            let more =
                if ids.len() > NAMED { format!(" and {} more", ids.len() - NAMED) } else { String::new() };
            warn(code, text.replace("{}", &(ids[..ids.len().min(NAMED)].join(", ") + &more)));
        }
    };
    warn_of(
        "hidden-tab",
        "The tab was hidden during {}, and browsers slow hidden tabs. Keep it in view and run again.",
        &|each| each.trials().any(|trial| trial.timing.hidden > 0),
    );
    warn_of("rejected-samples", "Some clock readings in {} were impossible, and were left out.", &|each| {
        each.best.timing.rejected > 0
    });
    // On a software adapter everything is noisy, and its own warning has said more than these would.
    if software {
        return all;
    }
    warn_of(
        "noisy",
        "The times of {} are uncertain by more than 5%. Close other work that uses the GPU, and run again.",
        &|each| {
            let on_the_host =
                matches!(each.subject, Subject::Upload | Subject::Download | Subject::Launch | Subject::Cpu);
            !on_the_host && analysis.case(&each.id).is_some_and(|case| case.time.uncertainty() > NOISY)
        },
    );
    warn_of(
        "above-roof",
        "{} ran faster than the roof allows. Either a cache held the data, or the declared bytes or flops are too high.",
        &|each| {
            // A warm run is meant to meet a cache, and its cold twin is the one to judge.
            let twin = each.id.strip_suffix("/warm").and_then(|stem| analysis.case(&format!("{stem}/cold")));
            let placed = analysis.case(&each.id).and_then(|case| case.roofline);
            twin.is_none()
                && placed.is_some_and(|placed| f64::from(placed.efficiency) > 100.0 * ABOVE_THE_ROOF)
        },
    );

    let against_original = |id, rate: fn(&Measurement) -> Option<f64>| {
        let control = record.measurement(id)?;
        let Subject::Control { of } = &control.subject else { return None };
        Some(rate(control)? / rate(record.measurement(of)?)? - 1.0).filter(|change| change.is_finite())
    };
    if let Some(change) =
        against_original(ids::DRIFT, Measurement::gbps).filter(|change| change.abs() > DRIFT)
    {
        let way = if change < 0.0 { "slower" } else { "faster" };
        warn(
            "drift",
            format!(
                "The first case was {} {way} when repeated at the end. The GPU's clocks or its other work changed during the run. Plug in, let it cool, and run again.",
                Share(change.abs())
            ),
        );
    }
    if let Some(change) =
        against_original(ids::HALF_WORK, Measurement::gflops).filter(|change| change.abs() > NONLINEAR)
    {
        warn(
            "nonlinear",
            format!(
                "Half the arithmetic took {} of the time, and not 0.5. The f32 roof may not be what the device can really do.",
                Figure(0.5 / (1.0 + change))
            ),
        );
    }
    all
}
