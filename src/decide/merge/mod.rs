//! Reports from many devices, side by side.

mod sweep;
pub(crate) mod tables;
#[cfg(test)]
mod tests;

use serde::Serialize;

use super::identity::Identity;
use crate::base::error::{Error, Result};
use crate::base::table::Condition;
use crate::record::{CheckStatus, Measurement};
use crate::report::Report;
pub use sweep::{MergedSetting, MergedSweep};

/// A table has a column for each device. This is well above the few dozen that a large device lab has.
pub(crate) const MOST_REPORTS: usize = 256;

/// Reports from many devices, side by side.
///
/// ```
/// fn table(reports: &[ridgepoint::Report], files: &[String]) -> Result<String, ridgepoint::Error> {
///     Ok(ridgepoint::merge(reports)?.tables(files).to_markdown())
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Merged {
    /// Reports from one adapter and browser count as one device, unless they measured the same case.
    pub devices: Vec<MergedDevice>,
    /// Every case that any report has.
    pub cases: Vec<MergedCase>,
    /// Every sweep that any report has.
    pub sweeps: Vec<MergedSweep>,
}

/// One device among merged reports.
///
/// ```
/// fn adapters(merged: &ridgepoint::Merged) -> Vec<&str> {
///     merged.devices.iter().map(|device| device.identity.adapter.as_str()).collect()
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MergedDevice {
    /// Its adapter and its browser.
    pub identity: Identity,
    /// True when the adapter runs on the CPU.
    pub software: bool,
    /// The conditions of its reports, each once.
    pub conditions: Vec<Condition>,
    /// The indices of its reports in the list that was given.
    pub reports: Vec<usize>,
}

/// One case on every device.
///
/// ```
/// fn ran_everywhere(case: &ridgepoint::MergedCase) -> bool {
///     case.cells.iter().all(Option::is_some)
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MergedCase {
    /// The case's id.
    pub id: String,
    /// There is one cell for each device. It is null where the case was not measured.
    pub cells: Vec<Option<MergedCell>>,
}

/// One case on one device. Its figures are null when its output was wrong.
///
/// ```
/// fn milliseconds(cell: &ridgepoint::MergedCell) -> Option<f64> {
///     Some(cell.median_ns? / 1e6)
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MergedCell {
    /// How its output compared with its reference.
    pub status: CheckStatus,
    /// The median time of a launch. It is measured.
    pub median_ns: Option<f64>,
    /// Its bandwidth. It is derived.
    pub gbps: Option<f64>,
    /// Its rate of arithmetic. It is derived.
    pub gflops: Option<f64>,
    /// True when its size was chosen to suit the device, so that only its rates can be compared.
    pub sized_to_fit: bool,
    /// For a sweep's setting, its time for equal work divided by the fastest setting's.
    #[serde(skip)]
    relative: Option<f64>,
}

impl Merged {
    pub(crate) fn of(reports: &[Report]) -> Result<Self> {
        if !(1..=MOST_REPORTS).contains(&reports.len()) {
            let count = reports.len();
            return Err(Error::bad_input(format!(
                "Merging takes from 1 to {MOST_REPORTS} reports, not {count}."
            )));
        }
        let devices = devices(reports);
        let mut cases: Vec<MergedCase> = Vec::new();
        for (column, device) in devices.iter().enumerate() {
            for Report { record, analysis, .. } in device.reports.iter().map(|&place| &reports[place]) {
                let settings = analysis.tuning.as_ref().map_or(&[][..], |tuning| &tuning.settings);
                for each in &record.measurements {
                    let row = cases.iter().position(|case| case.id == each.id).unwrap_or_else(|| {
                        cases.push(MergedCase { id: each.id.clone(), cells: vec![None; devices.len()] });
                        cases.len() - 1
                    });
                    cases[row].cells[column].get_or_insert(MergedCell {
                        status: each.best.check.status,
                        median_ns: each.median_ns(),
                        gbps: each.gbps(),
                        gflops: each.gflops(),
                        sized_to_fit: super::compare::is_sized_to_fit(record, each),
                        relative: settings
                            .iter()
                            .find(|setting| setting.id == each.id)
                            .and_then(|setting| setting.relative),
                    });
                }
            }
        }
        Ok(Self { sweeps: sweep::all(&cases, devices.len()), devices, cases })
    }
}

fn devices(reports: &[Report]) -> Vec<MergedDevice> {
    let mut devices: Vec<MergedDevice> = Vec::new();
    for (place, Report { record, .. }) in reports.iter().enumerate() {
        let identity = Identity::of(&record.environment);
        // Every run measures the roofs, so they do not count as a repeat unless a report holds nothing else.
        let own = |each: &&Measurement| !each.subject.is_about_the_device();
        let repeats = |&earlier: &usize| {
            let mut own = record.measurements.iter().filter(own).peekable();
            own.peek().is_none() || own.any(|each| reports[earlier].record.measurement(&each.id).is_some())
        };
        match devices
            .iter_mut()
            .find(|device| device.identity == identity && !device.reports.iter().any(repeats))
        {
            Some(device) => device.reports.push(place),
            None => devices.push(MergedDevice {
                identity,
                software: record.environment.software,
                conditions: Vec::new(),
                reports: vec![place],
            }),
        }
    }
    for device in &mut devices {
        for condition in device.reports.iter().flat_map(|&place| &reports[place].analysis.conditions) {
            if !device.conditions.contains(condition) {
                device.conditions.push(condition.clone());
            }
        }
    }
    devices
}
