//! Checks a sweep's settings against each other, in the outputs that have no reference and no expected values.
//!
//! A setting that leaves a marked output unwritten, or leaves alone what another writes, has skipped work. Where the
//! rest still disagree, most of them or the spec's own setting are believed. If those two conflict, none is.

use std::collections::{BTreeMap, BTreeSet};

use super::prepared::PreparedJob;
use super::prepared::readback::{Gaps, OutputSample};
use super::spec::BoundResource;
use crate::record::Check;

/// Each new output is compared with one of every kind that is kept, so only this many kinds are.
const MOST_KINDS_KEPT: usize = 6;
/// A gap that every setting leaves is taken for a border that is never meant to be written, up to this share.
const LARGEST_BORDER: f64 = 0.25;

/// What makes two settings do the same work, so that their outputs should be the same.
#[derive(Clone, PartialEq)]
struct Workload {
    /// The declared arithmetic, or else the declared bytes.
    cost: Option<f64>,
    inputs: Vec<BoundResource>,
}

/// Settings that wrote the same thing, by their places in the sweep.
struct Faction {
    settings: Vec<usize>,
    /// The output of the first of them. It is dropped when there are too many factions.
    sample: Option<OutputSample>,
    /// How it differed from an earlier or a later faction.
    difference: Option<Check>,
    skips_work: bool,
}

/// One output of the settings that do the same work and give it the same size.
struct SharedOutput {
    workload: Workload,
    bound: BoundResource,
    is_unordered: bool,
    gaps: BTreeMap<usize, Option<Gaps>>,
    factions: Vec<Faction>,
}

#[derive(Default)]
pub(super) struct Agreement {
    outputs: Vec<SharedOutput>,
    /// The place of the setting that the spec itself has, if the sweep holds it.
    own_setting: Option<usize>,
}

/// The settings that cannot win.
#[derive(Default)]
pub(super) struct Rejections {
    pub checks: BTreeMap<usize, Check>,
    /// Warnings that say why, as a code and a message.
    pub warnings: Vec<(&'static str, String)>,
}

impl Agreement {
    pub fn new(own_setting: Option<usize>) -> Self {
        Self { outputs: Vec::new(), own_setting }
    }

    /// Takes what the setting at this place wrote. A setting that is given again is left as it was.
    pub fn add(&mut self, setting: usize, prepared: &PreparedJob, samples: Vec<OutputSample>) {
        let job = &prepared.job;
        let inputs =
            job.resources.iter().enumerate().filter(|(place, bound)| !bound.uniform && !job.writes(*place));
        let workload = Workload {
            cost: job.flops.filter(|&flops| flops > 0.0).or(job.bytes),
            inputs: inputs.map(|(_, bound)| bound.clone()).collect(),
        };
        for sample in samples {
            let known =
                self.outputs.iter().position(|each| each.bound == sample.bound && each.workload == workload);
            let place = known.unwrap_or_else(|| {
                let (workload, bound, is_unordered) =
                    (workload.clone(), sample.bound.clone(), sample.is_unordered);
                self.outputs.push(SharedOutput {
                    workload,
                    bound,
                    is_unordered,
                    gaps: BTreeMap::new(),
                    factions: Vec::new(),
                });
                self.outputs.len() - 1
            });
            let output = &mut self.outputs[place];
            if output.gaps.insert(setting, sample.gaps()).is_none() {
                output.join(setting, sample, self.own_setting);
            }
        }
    }

    /// Decides which settings cannot win. `name` gives the name of the setting at a place.
    pub fn finish(self, name: impl Fn(usize) -> String) -> Rejections {
        let mut rejections = Rejections::default();
        self.outputs.iter().for_each(|output| output.reject_gaps(&mut rejections, &name));
        // An output whose size changes while the inputs do not holds partial results, which depend on the setting.
        let is_resized = |output: &SharedOutput| {
            let is_other_size =
                |other: &SharedOutput| other.bound.name == output.bound.name && other.bound != output.bound;
            !output.workload.inputs.is_empty()
                && self.outputs.iter().any(|other| other.workload == output.workload && is_other_size(other))
        };
        for output in self.outputs.iter().filter(|output| !is_resized(output)) {
            output.reject_differences(self.own_setting, &mut rejections, &name);
        }
        rejections
    }
}

impl SharedOutput {
    /// Puts a setting with those that wrote the same, or else starts a faction for it.
    fn join(&mut self, setting: usize, sample: OutputSample, own_setting: Option<usize>) {
        let mut differences = Vec::new();
        for (place, faction) in self.factions.iter_mut().enumerate() {
            let Some(theirs) = &faction.sample else { continue };
            match sample.difference_from(theirs) {
                None => return faction.settings.push(setting),
                Some(difference) => differences.push((place, difference)),
            }
        }
        let mut new = Faction { settings: vec![setting], sample: None, difference: None, skips_work: false };
        for (place, difference) in differences {
            let faction = &mut self.factions[place];
            let Some(theirs) = &faction.sample else { continue };
            new.skips_work |= sample.skips_work_of(theirs, &difference);
            faction.skips_work |= theirs.skips_work_of(&sample, &difference);
            if faction.difference.is_none() {
                faction.difference = theirs.difference_from(&sample).or(Some(difference.clone()));
            }
            new.difference.get_or_insert(difference);
        }
        self.factions.push(Faction { sample: Some(sample), ..new });
        let kept: Vec<_> = self.factions.iter_mut().filter(|faction| faction.sample.is_some()).collect();
        if kept.len() > MOST_KINDS_KEPT {
            let standing = |faction: &&mut Faction| {
                (!faction.skips_work, faction.has(own_setting), faction.settings.len())
            };
            kept.into_iter().min_by_key(standing).into_iter().for_each(|least| least.sample = None);
        }
    }

    fn reject_gaps(&self, rejections: &mut Rejections, name: &impl Fn(usize) -> String) {
        let places: BTreeSet<_> =
            self.gaps.values().map(|gaps| gaps.as_ref().map(|gaps| gaps.places)).collect();
        // A list that atomics append to ends where its items do.
        let is_border = |gaps: &Gaps| {
            let is_small = gaps.check.wrong as f64 <= LARGEST_BORDER * gaps.check.compared as f64;
            self.gaps.len() > 1 && places.len() == 1 && (is_small || self.is_unordered)
        };
        let gapped = self
            .gaps
            .iter()
            .filter_map(|(&setting, gaps)| Some((setting, gaps.as_ref().filter(|gaps| !is_border(gaps))?)));
        let gapped: Vec<_> = gapped.map(|(setting, gaps)| (setting, gaps.check.clone())).collect();
        let Some((first, check)) = gapped.first() else { return };
        let message = format!(
            "Settings that left part of `{}` unwritten cannot win. There are {}, and {} left {} of {} numbers. If that is meant, give the binding `\"output\": false`, or add a reference.",
            self.bound.name,
            gapped.len(),
            name(*first),
            check.wrong,
            check.compared,
        );
        rejections.warnings.push(("settings-skip-work", message));
        rejections.checks.extend(gapped);
    }

    fn reject_differences(
        &self,
        own_setting: Option<usize>,
        rejections: &mut Rejections,
        name: &impl Fn(usize) -> String,
    ) {
        let votes = |faction: &Faction| {
            faction.settings.iter().filter(|each| !rejections.checks.contains_key(each)).count()
        };
        let standing: Vec<&Faction> = self.factions.iter().filter(|faction| votes(faction) > 0).collect();
        if standing.len() < 2 {
            return;
        }
        let mut complete: Vec<&Faction> =
            standing.iter().copied().filter(|faction| !faction.skips_work).collect();
        complete.sort_by_key(|faction| std::cmp::Reverse(votes(faction)));
        let total: usize = complete.iter().map(|faction| votes(faction)).sum();
        let own = complete.iter().copied().find(|faction| faction.has(own_setting));
        let (believed, reason) = match (complete.as_slice(), own) {
            ([only], _) => (Some(*only), "the others left numbers as they were"),
            ([first, ..], Some(own)) if 2 * votes(first) <= total || first.has(own_setting) => {
                (Some(own), "it agrees with the spec's own params")
            }
            ([first, second, ..], None) if votes(first) > votes(second) => {
                (Some(*first), "more settings agree with it than with any other")
            }
            _ => (None, ""),
        };
        let output = &self.bound.name;
        let message = match believed {
            Some(believed) => format!(
                "The settings disagree about `{output}`. {} is believed, because {reason}, and those that differ from it cannot win. A reference would settle it.",
                name(believed.settings[0]),
            ),
            None => format!(
                "The settings disagree about `{output}`, and nothing tells which are right, so none of them can win. Add a reference or `expected`. If they are meant to do different work, declare that in `flops`; if they only round differently, raise `tolerance`."
            ),
        };
        rejections.warnings.push(("settings-disagree", message));
        for faction in standing
            .into_iter()
            .filter(|faction| believed.is_none_or(|believed| !std::ptr::eq(*faction, believed)))
        {
            let samples = faction.sample.as_ref().zip(believed.and_then(|believed| believed.sample.as_ref()));
            let difference =
                samples.and_then(|(own, right)| own.difference_from(right)).or(faction.difference.clone());
            for (&setting, check) in
                faction.settings.iter().zip(std::iter::repeat(difference).map_while(|check| check))
            {
                rejections.checks.entry(setting).or_insert(check);
            }
        }
    }
}

impl Faction {
    fn has(&self, setting: Option<usize>) -> bool {
        setting.is_some_and(|setting| self.settings.contains(&setting))
    }
}
