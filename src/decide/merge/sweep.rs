//! Finds the best setting of a sweep for each device, and the best single setting for them all.

use serde::Serialize;

use super::MergedCase;
use crate::record::ids;

/// One kernel's sweep on every device.
///
/// ```
/// fn one_setting_to_ship(sweep: &ridgepoint::MergedSweep) -> Option<&str> {
///     sweep.best_worst_case.as_deref()
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MergedSweep {
    /// The kernel's name.
    pub name: String,
    /// The fastest setting on each device, as in `WG=64,TILE=8`; null where none has a time.
    pub best: Vec<Option<String>>,
    /// The setting whose worst slowdown on any device is the smallest. It is null when no setting is right on
    /// every device.
    pub best_worst_case: Option<String>,
    /// Every setting that any device tried.
    pub settings: Vec<MergedSetting>,
}

/// One setting of a sweep on every device.
///
/// ```
/// fn is_always_near_the_best(setting: &ridgepoint::MergedSetting) -> bool {
///     setting.worst.is_some_and(|worst| worst < 1.1)
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MergedSetting {
    /// The setting's case.
    pub id: String,
    /// Its params, as in `WG=64,TILE=8`.
    pub setting: String,
    /// For each device, the setting's time for equal work divided by the best setting's, or null where it has
    /// no time. It is derived.
    pub relative: Vec<Option<f64>>,
    /// The greatest value in `relative`. It is null when the setting has no time on some device that ran the
    /// sweep.
    pub worst: Option<f64>,
}

/// Splits the id of a sweep's case into the kernel's name and the setting.
fn parts(case: &MergedCase) -> Option<(&str, &str)> {
    case.id.strip_prefix(ids::TUNE)?.rsplit_once('/')
}

pub(crate) fn all(cases: &[MergedCase], devices: usize) -> Vec<MergedSweep> {
    let mut sweeps: Vec<MergedSweep> = Vec::new();
    for (name, _) in cases.iter().filter_map(parts) {
        if sweeps.iter().all(|sweep| sweep.name != name) {
            let own: Vec<_> =
                cases.iter().filter(|case| parts(case).is_some_and(|(of, _)| of == name)).collect();
            sweeps.push(MergedSweep::of(name, &own, devices));
        }
    }
    sweeps
}

/// Returns the index of the least value.
fn least(figures: &[Option<f64>]) -> Option<usize> {
    let present = figures.iter().enumerate().filter_map(|(place, figure)| Some((place, (*figure)?)));
    present.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place)
}

impl MergedSweep {
    fn of(name: &str, cases: &[&MergedCase], devices: usize) -> Self {
        let setting = |case: &&MergedCase| MergedSetting {
            id: case.id.clone(),
            setting: parts(case).unwrap_or_default().1.to_owned(),
            relative: Vec::new(),
            worst: Some(1.0),
        };
        let mut settings: Vec<MergedSetting> = cases.iter().map(setting).collect();
        let mut best = Vec::new();
        for device in 0..devices {
            let costs: Vec<_> = cases.iter().map(|case| case.cells[device].as_ref()?.relative).collect();
            let winner = least(&costs);
            best.push(winner.map(|place| settings[place].setting.clone()));
            let ran = cases.iter().any(|case| case.cells[device].is_some());
            for (setting, cost) in settings.iter_mut().zip(&costs) {
                let relative =
                    cost.zip(winner.and_then(|place| costs[place])).map(|(cost, least)| cost / least);
                setting.relative.push(relative);
                if ran {
                    setting.worst = setting.worst.zip(relative).map(|(worst, relative)| worst.max(relative));
                }
            }
        }
        let worsts: Vec<_> = settings.iter().map(|setting| setting.worst).collect();
        let best_worst_case = least(&worsts).map(|place| settings[place].setting.clone());
        Self { name: name.to_owned(), best, best_worst_case, settings }
    }
}
