//! Keeps the GPU busy with memory and arithmetic loads in turn, and records their speeds over time.

use crate::base::error::{Error, ErrorCode, Result};
use crate::base::units::MS;
use crate::engine::device::Device;
use crate::engine::kernels::{fma, read};
use crate::engine::run::Run;
use crate::engine::scale::Scale;
use crate::engine::stop::Policy;
use crate::record::sustained::SustainedPoint;
use crate::record::{Arithmetic, ids};

/// A phone has reached its steady heat well within half an hour.
const MOST_SECONDS: f64 = 1800.0;
/// Each load runs for about this long, however steady it is, so that the GPU seldom rests between two.
const LOAD: Policy = Policy { noise: 0.0, budget_ns: 250.0 * MS, most_samples: 1000, ..Policy::QUICK };

pub(super) fn check_seconds(seconds: f64) -> Result<()> {
    if (1.0..=MOST_SECONDS).contains(&seconds) {
        return Ok(());
    }
    let message = format!("A sustained run lasts from 1 to {MOST_SECONDS} seconds, and not {seconds}.");
    Err(Error::bad_input(message).at_field("sustainSeconds"))
}

pub(super) async fn sustain(run: &mut Run<'_, impl Device>, seconds: f64) -> Result<()> {
    let scale = run.prepare().await?;
    match take_points(run, &scale, seconds).await {
        Err(error) if !error.is_fatal() => run.skip(ids::SUSTAINED, &error),
        outcome => outcome?,
    }
    // Later estimates must not take a hidden tab's speed for that of a warm GPU.
    let in_view = !run.record.sustained.iter().any(|point| point.hidden);
    run.session.sustained = if in_view { run.record.sustained.clone() } else { Vec::new() };
    run.announce(seconds as usize, seconds as usize, "Done");
    Ok(())
}

async fn take_points(run: &mut Run<'_, impl Device>, scale: &Scale, seconds: f64) -> Result<()> {
    let mut loads = [
        scale.fit(read::bandwidth(ids::SUSTAINED, scale.stream_bytes, scale.lanes()), 1)?,
        scale.fit(
            fma::case(ids::SUSTAINED, Arithmetic::F32, scale.invocations(), fma::ROUNDS, scale.lanes()),
            1,
        )?,
    ];
    run.budget.thin_rotation(&mut loads);
    let (began_ns, mut at_seconds) = (run.session.sampler.device.now_ns(), 0.0);
    while at_seconds < seconds {
        run.announce(at_seconds as usize, seconds.ceil() as usize, "Sustained load");
        let mut measured = Vec::new();
        for load in loads.chunks(1) {
            measured.push(run.session.sampler.measure(load, LOAD, run.observer).await?.remove(0)?);
        }
        let wrong = || {
            Error::new(
                ErrorCode::WrongOutput,
                "A load gave a wrong output, so the sustained run ended there.",
            )
        };
        let (gbps, gflops) = measured[0].gbps().zip(measured[1].gflops()).ok_or_else(wrong)?;
        let hidden = measured.iter().any(|each| each.best.timing.hidden > 0);
        if hidden {
            let message = "The tab was hidden during the sustained load, and browsers slow hidden tabs. Keep it in view and run again.";
            run.record.warn("hidden-tab", message.to_owned());
        }
        at_seconds = (run.session.sampler.device.now_ns() - began_ns) / 1e9;
        run.record.sustained.push(SustainedPoint { at_seconds, gbps, gflops, hidden });
    }
    Ok(())
}
