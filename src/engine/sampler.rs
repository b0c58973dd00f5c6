//! Turns cases into measurements: it loads their variants, checks their outputs and samples their times.

use super::case::{Case, Variant};
use super::check;
use super::clock::{SUBMIT_NS, Sampler};
use super::device::{Batch, Device, MOST_BATCHES, Observer, Timer};
use super::series::SampleSeries;
use super::stop::Policy;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::units::{MS, Nanos};
use crate::record::{Check, CheckStatus, Measurement, Method, Stop, Timing, Trial};

/// A round of samples aims to hold this much work, in browsers where waiting for the GPU is cheap.
const ROUND_NS: f64 = 25.0 * MS;

/// What is known so far about one variant: its check, and its timing or the reason that it has none.
struct VariantOutcome<'a> {
    case: usize,
    variant: &'a Variant,
    check: Check,
    outcome: Result<Timing>,
}

impl<D: Device> Sampler<D> {
    /// Measures cases with their samples interleaved. A case that could not run gives an error with the
    /// reason.
    pub async fn measure(
        &mut self,
        cases: &[Case],
        policy: Policy,
        observer: &dyn Observer,
    ) -> Result<Vec<Result<Measurement>>> {
        let variants = cases
            .iter()
            .enumerate()
            .flat_map(|(case, each)| each.variants.iter().map(move |variant| (case, variant)));
        let entry = |(case, variant)| VariantOutcome {
            case,
            variant,
            check: Check::default(),
            outcome: Ok(Timing::default()),
        };
        let mut entries: Vec<VariantOutcome> = variants.map(entry).collect();
        let done = self.check_and_sample(cases, &mut entries, policy, observer).await;
        self.device.unload();
        done?;
        Ok(cases
            .iter()
            .enumerate()
            .map(|(index, case)| assemble(case, entries.iter().filter(|entry| entry.case == index)))
            .collect())
    }

    async fn check_and_sample(
        &mut self,
        cases: &[Case],
        entries: &mut [VariantOutcome<'_>],
        policy: Policy,
        observer: &dyn Observer,
    ) -> Result<()> {
        observer.proceed()?;
        let variants: Vec<&Variant> = entries.iter().map(|entry| entry.variant).collect();
        for (index, loaded) in self.device.load(&variants).await?.into_iter().enumerate() {
            let entry = &mut entries[index];
            // A variant with no outputs to read is a user's kernel, which has already been tried and checked.
            let risky = !entry.variant.outputs.is_empty() && self.is_risky(cases[entry.case].flops);
            let ready = if loaded.is_ok() && risky {
                self.try_in_part(index, entry.variant, observer).await?
            } else {
                loaded
            };
            entry.outcome = ready.map(|()| Timing::default());
        }

        observer.proceed()?;
        let runnable: Vec<usize> =
            (0..entries.len()).filter(|&index| entries[index].outcome.is_ok()).collect();
        let ramp_ns =
            if variants.iter().any(|variant| variant.is_device_bound()) { self.ramp_ns() } else { 0.0 };
        let policy =
            Policy { warm_up_ns: policy.warm_up_ns + ramp_ns / runnable.len().max(1) as f64, ..policy };
        let mut all_series = Vec::new();
        for (&index, contents) in runnable.iter().zip(self.device.read_outputs(&runnable).await?) {
            let entry = &mut entries[index];
            let outputs = entry.variant.outputs.iter().zip(contents);
            let judged = || check::merge(outputs.map(|(output, bytes)| (output.judge)(&bytes)));
            entry.check = entry.variant.prior_check.clone().unwrap_or_else(judged);
            if entry.check.status != CheckStatus::Failed {
                let group = policy.elimination.group(cases, entry.case);
                all_series.push(SampleSeries::new(index, group, entry.variant, &self.clock, policy));
            }
        }

        self.sample(&mut all_series, &variants, policy, observer).await?;
        for series in all_series {
            let (index, untimeable) = (series.variant, self.untimeable());
            entries[index].outcome = series.finish().ok_or(untimeable);
        }
        Ok(())
    }

    fn untimeable(&self) -> Error {
        let step_ns = if self.clock.polled { self.clock.wait_ns } else { self.clock.step_ns };
        let message =
            format!("Even the largest batch was too quick for a clock that steps by {}.", Nanos(step_ns));
        Error::new(ErrorCode::Untimeable, message)
    }

    async fn sample(
        &mut self,
        all_series: &mut [SampleSeries],
        variants: &[&Variant],
        policy: Policy,
        observer: &dyn Observer,
    ) -> Result<()> {
        while all_series.iter().any(|series| series.stop.is_none()) {
            observer.proceed()?;
            self.timestamp_round(all_series, observer).await?;
            for series in all_series
                .iter_mut()
                .filter(|series| series.stop.is_none() && series.method != Method::Timestamp)
            {
                observer.proceed()?;
                self.wall_round(series, observer).await?;
            }
            if all_series.iter().any(SampleSeries::has_unusable_timestamps) {
                self.fall_back("timestamps stopped making sense during the run");
                for series in all_series.iter_mut().filter(|series| series.method == Method::Timestamp) {
                    *series = SampleSeries::new(
                        series.variant,
                        series.group,
                        variants[series.variant],
                        &self.clock,
                        policy,
                    );
                }
            }
            policy.elimination.mark_finished(all_series);
        }
        Ok(())
    }

    /// Runs one round of all the series that are timed by timestamps. Their batches take turns, and share one
    /// wait.
    async fn timestamp_round(
        &mut self,
        all_series: &mut [SampleSeries],
        observer: &dyn Observer,
    ) -> Result<()> {
        let mut active: Vec<&mut SampleSeries> = all_series
            .iter_mut()
            .filter(|series| series.stop.is_none() && series.method == Method::Timestamp)
            .collect();
        // Passes of different kernels that overlap would share the GPU, so each series then has a wait of its own.
        let together = if self.timestamps.overlapping { 1 } else { active.len().max(1) };
        for group in active.chunks_mut(together) {
            observer.proceed()?;
            self.take_turns(group, observer).await?;
        }
        Ok(())
    }

    async fn take_turns(&mut self, active: &mut [&mut SampleSeries], observer: &dyn Observer) -> Result<()> {
        // A series that has not run yet is assumed to fill a whole submit.
        let cost = |series: &SampleSeries| series.batch_ns().unwrap_or(SUBMIT_NS);
        let cycle_ns: f64 = active.iter().map(|series| cost(series)).sum();
        let round_ns = match active.iter().any(|series| series.is_growing()) {
            true => 0.0,
            false if self.clock.polled => 1.5 * self.clock.wait_ns,
            false => ROUND_NS,
        };
        let batches = |series: &SampleSeries| {
            let whole = Batch::new(series.variant, series.launches);
            [whole].into_iter().chain(series.has_resets.then_some(Batch { only_resets: true, ..whole }))
        };
        let in_a_cycle = active.iter().flat_map(|series| batches(series)).count();
        let cycles = ((round_ns / cycle_ns) as usize).min(16).min(MOST_BATCHES / in_a_cycle).max(1);

        let (mut submits, mut filled_ns) = (Vec::<Vec<Batch>>::new(), f64::MAX);
        for series in active.iter().cycle().take(cycles * active.len()) {
            if filled_ns + cost(series) > SUBMIT_NS {
                submits.push(Vec::new());
                filled_ns = 0.0;
            }
            filled_ns += cost(series);
            submits.last_mut().into_iter().for_each(|submit| submit.extend(batches(series)));
        }
        let round = self.run(&submits, Timer::Stamps).await?;
        let spans = self.timestamps.durations(&round, self.clock.wall_step_ns);
        let mut place = 0;
        for series in active {
            let readings = |place| spans.iter().skip(place).step_by(in_a_cycle).copied();
            if series.has_resets {
                let own =
                    readings(place).zip(readings(place + 1)).map(|(whole, resets)| Some(whole? - resets?));
                let resets_ns = readings(place + 1).flatten().fold(0.0, f64::max);
                series.take(&own.collect::<Vec<_>>(), 2.0 * resets_ns, observer.hidden());
            } else {
                series.take(&readings(place).collect::<Vec<_>>(), 0.0, observer.hidden());
            }
            place += 1 + usize::from(series.has_resets);
        }
        Ok(())
    }

    async fn wall_round(&mut self, series: &mut SampleSeries, observer: &dyn Observer) -> Result<()> {
        let batch = |launches| vec![Batch::new(series.variant, launches)];
        if series.method == Method::Wall {
            let wall_ns = self.run(&[batch(series.launches)], Timer::WaitEach).await?.wall_ns;
            series.take(&[Some(wall_ns)], 0.0, observer.hidden());
            return Ok(());
        }
        let fitting = series.launch_ns.map_or(f64::MAX, |launch_ns| SUBMIT_NS / launch_ns.max(1.0));
        let each = fitting.clamp(1.0, series.launches.into()) as u32;
        let mut submits = vec![batch(each); (series.launches / each) as usize];
        submits.push(batch(series.launches % each + 1));
        // A slope subtracts the time of one launch. Until sampling starts, the known cost of a wait is near
        // enough.
        let base_ns = if series.has_resets {
            // The same resets alone, and the one whole launch that `submits` has beyond its count.
            let only_resets = |batch: &Batch| Batch { only_resets: true, ..*batch };
            let mut resets: Vec<Vec<_>> =
                submits.iter().map(|submit| submit.iter().map(only_resets).collect()).collect();
            resets.pop();
            resets.push(
                [Batch::new(series.variant, series.launches % each)]
                    .iter()
                    .filter(|rest| rest.launches > 0)
                    .map(only_resets)
                    .chain(batch(1))
                    .collect(),
            );
            self.run(&resets, Timer::OneWait).await?.wall_ns
        } else if series.is_sampling() {
            self.run(&[batch(1)], Timer::OneWait).await?.wall_ns
        } else {
            self.clock.wait_ns
        };
        let wall_ns = self.run(&submits, Timer::OneWait).await?.wall_ns;
        series.take(&[Some(wall_ns - base_ns)], 2.0 * base_ns, observer.hidden());
        Ok(())
    }
}

/// Builds a case's measurement from the outcomes of its variants, or returns the reason that none of them
/// ran.
fn assemble<'a>(case: &Case, entries: impl Iterator<Item = &'a VariantOutcome<'a>>) -> Result<Measurement> {
    let mut reason = Error::new(ErrorCode::Unsupported, "No variant can run on this device.");
    let mut trials = Vec::new();
    for VariantOutcome { variant, check, outcome, .. } in entries {
        match outcome {
            Ok(timing) => {
                trials.push(Trial { check: check.clone(), timing: timing.clone(), ..variant.untimed() })
            }
            Err(error) => reason = error.clone(),
        }
    }
    // A variant that was dropped has too few samples to represent the case, even if the fastest one later
    // slowed.
    let rank = |trial: &Trial| (trial.timing.stop == Stop::Outrun, trial.median_ns().map(f64::to_bits));
    let best = (0..trials.len())
        .min_by_key(|&index| (trials[index].median_ns().is_none(), rank(&trials[index])))
        .ok_or(reason)?;
    Ok(Measurement { best: trials.remove(best), rivals: trials, ..case.untimed() })
}
