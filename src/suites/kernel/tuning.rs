//! The outcome of a sweep.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::stats::{median, ratio};
use crate::record::{Measurement, Record, Stop, Subject, ids, same_work};

/// Settings this close to the winner tie with it, however sure the measurement: the next run could swap them.
const TIE: f64 = 1.01;

/// The outcome of a sweep.
///
/// ```
/// fn winner(report: &ridgepoint::Report) -> Option<&str> {
///     report.tuning()?.winner.as_deref()
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tuning {
    /// The swept names.
    pub params: Vec<String>,
    /// True when the sweep changes the amount of work. Settings are then ranked by rate, and not by time.
    pub scaling: bool,
    /// The id of the best setting. It is null when no setting was right.
    pub winner: Option<String>,
    /// The ids of the settings that cannot be told from the winner.
    pub ties: Vec<String>,
    /// Best first. Settings that could not run are in the report's `skipped`.
    pub settings: Vec<SettingResult>,
}

/// How one setting of a sweep did.
///
/// ```
/// fn workgroup_size(result: &ridgepoint::SettingResult) -> Option<f64> {
///     result.setting.get("WG").copied()
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SettingResult {
    /// The setting's case.
    pub id: String,
    /// The swept params and their values.
    pub setting: BTreeMap<String, f64>,
    /// Where it came.
    pub status: Placing,
    /// The median time of a launch. It is measured.
    pub median_ns: Option<f64>,
    /// Its time over the winner's, for the same work and while both ran.
    pub relative: Option<f64>,
    /// Its bandwidth. It is derived.
    pub gbps: Option<f64>,
    /// Its rate of arithmetic. It is derived.
    pub gflops: Option<f64>,
}

/// Where a setting came in a sweep.
///
/// ```
/// fn wrong_settings(tuning: &ridgepoint::Tuning) -> usize {
///     tuning.settings.iter().filter(|each| each.status == ridgepoint::Placing::Wrong).count()
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Placing {
    /// It is the fastest of those that were right.
    Winner,
    /// It cannot be told from the winner.
    Tie,
    /// It is right, and slower than the winner.
    Slower,
    /// Its output was wrong, so it was not timed.
    Wrong,
}

impl Tuning {
    pub(crate) fn of(record: &Record) -> Option<Self> {
        let swept = || {
            record.measurements.iter().filter_map(|each| match &each.subject {
                Subject::User { setting, .. } if each.id.starts_with(ids::TUNE) => Some((each, setting)),
                _ => None,
            })
        };
        let (first, names) = swept().next()?;
        let scaling = swept().any(|(each, _)| !same_work(each.work(), first.work()));
        // A setting's median and the ends of its interval, for a unit of work.
        let cost = |each: &Measurement| {
            let (time, work) = (each.best.summary()?, if scaling { each.work().max(1.0) } else { 1.0 });
            Some([time.median_ns, time.interval_ns[0], time.interval_ns[1]].map(|time| time / work))
        };
        let finishers = swept().filter(|(each, _)| each.best.timing.stop != Stop::Outrun);
        let winner = finishers
            .filter_map(|(each, _)| Some((each, cost(each)?)))
            .min_by(|a, b| a.1[0].total_cmp(&b.1[0]));
        let standing = |(each, setting): (&Measurement, &BTreeMap<String, f64>)| {
            let costs = cost(each).zip(winner);
            let status = match costs {
                None => Placing::Wrong,
                Some((_, (best, _))) if best.id == each.id => Placing::Winner,
                Some(_) if each.best.timing.stop == Stop::Outrun => Placing::Slower,
                Some(([median, low, _], (_, [best, _, high]))) if low <= high || median <= best * TIE => {
                    Placing::Tie
                }
                Some(_) => Placing::Slower,
            };
            SettingResult {
                id: each.id.clone(),
                setting: setting.clone(),
                status,
                median_ns: each.median_ns(),
                relative: costs.map(|(own, (best, costs))| ratio(own[0], costs[0] * early_share(best, each))),
                gbps: each.gbps(),
                gflops: each.gflops(),
            }
        };
        let mut settings: Vec<SettingResult> = swept().map(standing).collect();
        settings.sort_by_key(|each| (each.status, each.relative.map(f64::to_bits)));
        Some(Self {
            params: names.keys().cloned().collect(),
            scaling,
            winner: winner.map(|(each, _)| each.id.clone()),
            ties: settings
                .iter()
                .filter(|each| each.status == Placing::Tie)
                .map(|each| each.id.clone())
                .collect(),
            settings,
        })
    }
}

/// The winner's time while a dropped setting still took turns with it, over its time in all.
fn early_share(winner: &Measurement, other: &Measurement) -> f64 {
    let (samples, timing) = (&winner.best.timing.samples_ns, &other.best.timing);
    let early = samples.get(..timing.samples_ns.len()).filter(|_| timing.stop == Stop::Outrun);
    early.and_then(median).zip(median(samples)).map_or(1.0, |(early, all)| ratio(early, all))
}
