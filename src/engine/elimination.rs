//! Decides, after each round of samples, which variants are finished because they are too slow to win or have
//! enough samples.

use super::case::Case;
use super::series::SampleSeries;
use super::stop::FEWEST_SAMPLES;
use crate::base::stats;
use crate::record::{Stop, same_work};

/// A variant is dropped when even its best sample takes this many times the fastest variant's median.
const CLEARLY_SLOWER: f64 = 1.02;
/// A sweep reports the settings that tie with the best, so it drops a setting only at a wider margin.
const CLEARLY_SLOWER_IN_A_SWEEP: f64 = 1.05;
/// Once a variant has this many samples, it is dropped if another's median is lower by any margin.
const SAMPLES_TO_PICK_A_VARIANT: usize = 5;
/// With fewer samples of each kernel, the interval on their ratio is too wide to show even a doubling.
const LEAST_LOCKSTEP_SAMPLES: usize = 10;

/// Which work stops being sampled early because other work is faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Elimination {
    /// Within each case, the slower variants are dropped, because only the fastest is reported.
    SlowerVariants,
    /// Among all cases that do the same amount of work, the slower ones are dropped.
    SlowerCases,
    /// Nothing stops until everything has enough samples, so that all of it meets the same conditions
    /// throughout.
    Lockstep,
}

impl Elimination {
    /// Returns the comparison group of the case at `index`, which is the index of the group's first case.
    pub(super) fn group(self, cases: &[Case], index: usize) -> usize {
        let size = |case: &Case| case.untimed().work();
        let first = cases.iter().position(|case| same_work(size(case), size(&cases[index])));
        first.filter(|_| self == Self::SlowerCases).unwrap_or(index)
    }

    /// Gives a stop reason to each series that is too slow for its group or has enough samples.
    pub(super) fn mark_finished(self, all_series: &mut [SampleSeries]) {
        if self == Self::Lockstep {
            // Whichever goes first after a wait meets other conditions, so the two of a pair swap each round.
            all_series.chunks_mut(2).for_each(<[SampleSeries]>::reverse);
        }
        if self == Self::Lockstep
            && all_series.iter().any(|series| {
                series.stop_reason().is_none() || series.rule.samples.len() < LEAST_LOCKSTEP_SAMPLES
            })
        {
            return;
        }
        let medians: Vec<(usize, f64)> = all_series
            .iter()
            .filter(|series| series.rule.samples.len() >= FEWEST_SAMPLES && series.stop != Some(Stop::Outrun))
            .filter_map(|series| Some((series.group, stats::median(&series.rule.samples)?)))
            .collect();
        let margin = if self == Self::SlowerCases { CLEARLY_SLOWER_IN_A_SWEEP } else { CLEARLY_SLOWER };
        for series in all_series.iter_mut().filter(|series| series.stop.is_none()) {
            let samples = &series.rule.samples;
            let fastest = medians
                .iter()
                .filter(|(group, _)| *group == series.group)
                .fold(f64::MAX, |fastest, (_, time)| fastest.min(*time));
            let clearly_slower =
                samples.len() >= FEWEST_SAMPLES && samples.iter().all(|&sample| sample > fastest * margin);
            let slower_median = self == Self::SlowerVariants
                && samples.len() >= SAMPLES_TO_PICK_A_VARIANT
                && stats::median(samples).is_some_and(|median| median > fastest);
            series.stop =
                if clearly_slower || slower_median { Some(Stop::Outrun) } else { series.stop_reason() };
        }
    }
}
