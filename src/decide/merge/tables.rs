//! The tables of many devices. A device's name is too long for a column's title, so devices are numbered.

use std::sync::LazyLock;

use super::{MOST_REPORTS, Merged, MergedCase, MergedCell, MergedSweep};
use crate::base::table::Basis::Derived;
use crate::base::table::{
    Column, Condition, Section, number_column, or_dash, plain_number_column, row, text_column,
    with_conditions,
};
use crate::base::units::{Gbps, Gflops, Nanos};
use crate::record::CheckStatus;

static NUMBERS: LazyLock<Vec<String>> =
    LazyLock::new(|| (1..=MOST_REPORTS).map(|number| format!("Device {number}")).collect());

/// `names` are the reports' files or endpoints.
pub(crate) fn sections(merged: &Merged, names: &[String]) -> Vec<Section> {
    let titles = &NUMBERS[..merged.devices.len()];
    let devices = merged.devices.iter().zip(titles).map(|(device, title)| {
        let from: Vec<&str> =
            device.reports.iter().filter_map(|&place| Some(names.get(place)?.as_str())).collect();
        row![title, device.identity.adapter, device.identity.browser, from.join(", ")]
    });
    let software = merged.devices.iter().any(|device| device.software);
    let caution = if software { "A software adapter's speeds say nothing about any GPU." } else { "" };
    let columns = [text_column(""), text_column("Adapter"), text_column("Browser"), text_column("From")];
    let mut all = vec![Section::new("devices", "Devices", caution, &columns, devices.collect())];

    let columns: Vec<Column> = [text_column("Case")]
        .into_iter()
        .chain(titles.iter().map(|title| plain_number_column(title)))
        .collect();
    let note = "Median times are measured. A case that is sized to suit each device shows its derived rate.";
    all.push(Section::new(
        "cases",
        "Cases by device",
        note,
        &columns,
        merged.cases.iter().map(case).collect(),
    ));
    all.extend(merged.sweeps.iter().flat_map(|each| sweep(each, titles)));
    let conditions = merged.devices.iter().zip(titles).flat_map(|(device, title)| {
        let named =
            move |each: &Condition| Condition { label: format!("{title}: {}", each.label), ..each.clone() };
        device.conditions.iter().map(named)
    });
    with_conditions(all, &conditions.collect::<Vec<_>>())
}

fn case(case: &MergedCase) -> Vec<String> {
    let by_rate = case.cells.iter().flatten().any(|cell| cell.sized_to_fit);
    let cell = |cell: &MergedCell| match (cell.gbps, cell.gflops) {
        _ if cell.status == CheckStatus::Failed => "WRONG".to_owned(),
        (Some(gbps), Some(gflops)) if by_rate && gflops > gbps => Gflops(gflops).to_string(),
        (Some(gbps), _) if by_rate => Gbps(gbps).to_string(),
        _ => or_dash(cell.median_ns.map(Nanos)),
    };
    [case.id.clone()]
        .into_iter()
        .chain(case.cells.iter().map(|each| or_dash(each.as_ref().map(cell))))
        .collect()
}

fn sweep(sweep: &MergedSweep, titles: &'static [String]) -> [Section; 2] {
    let times = |relative: &Option<f64>| or_dash(relative.map(|relative| format!("{relative:.2}×")));
    let mut columns = vec![text_column("Setting")];
    columns.extend(
        titles.iter().map(String::as_str).chain(["Worst"]).map(|title| number_column(title, Derived)),
    );
    let rows = sweep.settings.iter().map(|each| {
        [each.setting.clone()]
            .into_iter()
            .chain(each.relative.iter().chain([&each.worst]).map(times))
            .collect()
    });
    let mut best: Vec<_> =
        titles.iter().zip(&sweep.best).map(|(title, best)| row![title, or_dash(best.as_ref())]).collect();
    best.push(row![
        "Best worst case",
        sweep.best_worst_case.as_deref().unwrap_or("no setting is right on every device")
    ]);
    let (name, note) = (&sweep.name, "Each setting's time over the best on that device.");
    [
        Section::new(
            &format!("sweep/{name}"),
            &format!("Settings of {name}"),
            note,
            &columns,
            rows.collect(),
        ),
        Section::new(
            &format!("best/{name}"),
            &format!("Best settings of {name}"),
            "",
            &[text_column(""), text_column("")],
            best,
        ),
    ]
}
