//! Which of the tracks that take turns have to go on.

use super::case::Case;
use super::stop::FEWEST;
use super::track::Track;
use crate::base::stats;
use crate::record::{Stop, same_work};

/// A variant whose best sample is this much behind the leader's median has lost.
const CLEARLY_SLOWER: f64 = 1.02;
/// A sweep reports ties, so its settings are dropped only when further behind.
const OUT_OF_THE_RUNNING: f64 = 1.05;
/// After this many samples each, the leading variant is taken however close the race.
const RACE_SAMPLES: usize = 5;
/// With fewer, an interval on two kernels' ratio is too wide to show even a doubling.
const PAIRS: usize = 10;

/// Who competes with whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rivalry {
    /// The variants of each case, of which one is wanted.
    Variants,
    /// All cases that do the same work.
    Cases,
    /// Nobody: all are sampled until the last has enough, so that they meet the same conditions throughout.
    Lockstep,
}

impl Rivalry {
    pub(super) fn contest(self, cases: &[Case], index: usize) -> usize {
        let size = |case: &Case| case.untimed().work();
        let first = cases.iter().position(|case| same_work(size(case), size(&cases[index])));
        first.filter(|_| self == Self::Cases).unwrap_or(index)
    }

    /// Stops the tracks that have lost their contest or have enough samples.
    pub(super) fn decide(self, tracks: &mut [Track]) {
        if self == Self::Lockstep {
            // Whichever goes first after a wait meets other conditions, so the two of a pair swap each round.
            tracks.chunks_mut(2).for_each(<[Track]>::reverse);
        }
        if self == Self::Lockstep
            && tracks.iter().any(|track| track.verdict().is_none() || track.rule.samples.len() < PAIRS)
        {
            return;
        }
        let standings: Vec<(usize, f64)> = tracks
            .iter()
            .filter(|track| track.rule.samples.len() >= FEWEST && track.stop != Some(Stop::Outrun))
            .filter_map(|track| Some((track.contest, stats::median(&track.rule.samples)?)))
            .collect();
        let margin = if self == Self::Cases { OUT_OF_THE_RUNNING } else { CLEARLY_SLOWER };
        for track in tracks.iter_mut().filter(|track| track.stop.is_none()) {
            let samples = &track.rule.samples;
            let lead = standings
                .iter()
                .filter(|(contest, _)| *contest == track.contest)
                .fold(f64::MAX, |lead, (_, time)| lead.min(*time));
            let behind = samples.len() >= FEWEST && samples.iter().all(|&sample| sample > lead * margin);
            let pipped = self == Self::Variants
                && samples.len() >= RACE_SAMPLES
                && stats::median(samples).is_some_and(|median| median > lead);
            track.stop = if behind || pipped { Some(Stop::Outrun) } else { track.verdict() };
        }
    }
}
