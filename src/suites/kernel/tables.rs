//! The tables of a user's kernel and of a sweep.

use super::count_tables;
use super::tuning::{SettingResult, Tuning};
use super::verdict::Verdict;
use crate::base::table::Basis::{Derived, Estimated, Measured};
use crate::base::table::{
    Section, display_name, number_column, or_dash, plain_number_column, row, text_column,
};
use crate::base::units::{Figure, Gbps, Gflops};
use crate::record::{Check, CheckStatus, Measurement, Subject, ids};
use crate::roofline::AnalysedRecord;
use crate::roofline::tables::{placed, placed_columns, rows, timed};

pub(crate) fn sections(
    analysed: AnalysedRecord,
    verdicts: &[Verdict],
    sweep: Option<&Tuning>,
) -> Vec<Section> {
    let advice = verdicts.iter().flat_map(|verdict| &verdict.advice);
    let advice = advice.map(|each| row![each.code, each.message]).collect();
    let mut all = vec![verdict(analysed, verdicts), mismatches(analysed), tuning(analysed, sweep)];
    all.extend(verdicts.first().map(count_tables::costliest_lines));
    all.push(Section::new(
        "advice",
        "Advice",
        "",
        &[text_column("About"), text_column("What to know")],
        advice,
    ));
    let own = analysed.record.measurements.iter().filter(|each| !each.id.starts_with(ids::BASE));
    all.extend(own.into_iter().find_map(|each| each.counts.as_ref()).map(count_tables::totals));
    all
}

fn is_users(measurement: &Measurement) -> bool {
    matches!(measurement.subject, Subject::User { .. })
}

fn checked(check: &Check) -> String {
    match check.status {
        CheckStatus::Passed if check.tolerance == 0.0 => "passed, exact".to_owned(),
        CheckStatus::Passed => format!("passed, {:e}", check.tolerance as f32),
        other => display_name(other),
    }
}

fn verdict(analysed: AnalysedRecord, verdicts: &[Verdict]) -> Section {
    let keep = |each: &Measurement| {
        is_users(each)
            && (!each.id.starts_with(ids::TUNE) || verdicts.iter().any(|verdict| verdict.id == each.id))
    };
    let estimated =
        analysed.record.measurements.iter().any(|each| keep(each) && each.cost().bytes_are_estimated);
    let columns = placed_columns(if estimated { Estimated } else { Derived }, "Output");
    let rows = rows(analysed, columns.len(), keep, |each, case| {
        // The roofline alone knows only memory and arithmetic, so the column takes the verdict's limit.
        let limit =
            verdicts.iter().find(|verdict| verdict.id == each.id).map(|verdict| display_name(verdict.limit));
        placed(case, limit, checked(&each.best.check))
    });
    let note =
        verdicts.first().map_or("A kernel whose output is wrong is not timed.", |verdict| &verdict.summary);
    Section::new("verdict", "Verdict", note, &columns, rows)
}

/// The first wrong elements of the first wrong case.
fn mismatches(analysed: AnalysedRecord) -> Section {
    let wrong = analysed
        .record
        .measurements
        .iter()
        .find(|each| is_users(each) && each.best.check.status == CheckStatus::Failed);
    let note = wrong.map(|each| {
        let Check { wrong, compared, tolerance, .. } = each.best.check;
        format!("In {}, {wrong} of {compared} numbers differ by more than {} of their usual size. NaN also stands for a number that was never written.", each.id, Figure(tolerance))
    });
    let rows = wrong
        .iter()
        .flat_map(|each| &each.best.check.first_wrong)
        .map(|each| row![each.place, each.expected, each.actual]);
    let columns = [text_column("Element"), plain_number_column("Expected"), plain_number_column("Actual")];
    Section::new("mismatches", "First wrong elements", &note.unwrap_or_default(), &columns, rows.collect())
}

fn tuning(analysed: AnalysedRecord, tuning: Option<&Tuning>) -> Section {
    let columns = [
        text_column("Setting"),
        text_column("Result"),
        number_column("Time", Measured),
        number_column("Over the best", Derived),
        number_column("Bandwidth", Derived),
        number_column("Arithmetic", Derived),
    ];
    let row = |each: &SettingResult| {
        row![
            ids::setting_name(&each.setting),
            display_name(each.status),
            or_dash(analysed.case(&each.id).map(timed)),
            or_dash(each.relative.map(|relative| format!("{}×", Figure(relative)))),
            or_dash(each.gbps.map(Gbps)),
            or_dash(each.gflops.filter(|&rate| rate > 0.0).map(Gflops)),
        ]
    };
    let note = match tuning.is_some_and(|tuning| tuning.scaling) {
        true => "The sweep changes the amount of work, so settings are ranked by their rate.",
        false => {
            "A tie cannot be told from the winner. Clear losers were dropped after a few samples, and each is set against the winner's time while both still ran."
        }
    };
    Section::new(
        "tuning",
        "Settings",
        note,
        &columns,
        tuning.iter().flat_map(|tuning| &tuning.settings).map(row).collect(),
    )
}
