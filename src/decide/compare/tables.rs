//! The tables of a comparison. Failures are listed first.

use super::outcome::signed;
use super::{
    AmountChange, AmountComparison, CaseComparison, Change, Comparison, ComparisonOutcome, DIFFERENT_OUTPUT,
};
use crate::base::table::Basis::{Derived, Measured};
use crate::base::table::{
    Column, Section, display_name, number_column, or_dash, row, text_column, with_conditions,
};
use crate::base::units::{Figure, Nanos};
use crate::record::{CheckStatus, Warning};

pub(crate) fn outcome(
    id: &str,
    what: &str,
    passed: bool,
    note: &str,
    columns: &[Column],
    rows: Vec<Vec<String>>,
) -> Section {
    Section::new(id, &format!("{what}: {}", if passed { "passed" } else { "FAILED" }), note, columns, rows)
}

pub(crate) fn warnings(id: &str, warnings: &[Warning]) -> Option<Section> {
    let rows: Vec<_> = warnings.iter().map(|warning| row![warning.code, warning.message]).collect();
    (!rows.is_empty()).then(|| {
        Section::new(id, "Warnings", "", &[text_column("Warning"), text_column("What it means")], rows)
    })
}

pub(crate) fn comparison(comparison: &Comparison) -> Vec<Section> {
    let mut sections = vec![changes("comparison", "Head against base", comparison)];
    sections.extend(warnings("warnings", &comparison.warnings));
    with_conditions(sections, &comparison.conditions)
}

/// Returns the table that compares a kernel with the base that it took turns with.
pub(crate) fn against(comparison: &Comparison) -> Section {
    let mut section = changes("against", "Against the base", comparison);
    let difference = comparison.warnings.iter().find(|warning| warning.code == DIFFERENT_OUTPUT);
    section.note.push(' ');
    section.note += match (comparison.same_output, difference) {
        (_, Some(warning)) => &warning.message,
        (CheckStatus::Passed, _) => "Their outputs are the same.",
        _ => "Their outputs were not compared.",
    };
    section
}

fn changes(id: &str, title: &str, comparison: &Comparison) -> Section {
    let columns = [
        text_column("Case"),
        text_column("Verdict"),
        number_column("Base", Measured),
        number_column("Head", Measured),
        number_column(if comparison.amounts.is_empty() { "Time change" } else { "Change" }, Derived),
        number_column("99% interval", Derived),
    ];
    let compared = |each: &CaseComparison| {
        let [low, high] = each.interval.map(signed);
        let mark = match each.work_ratio {
            Some(work) => format!(" with {}× the work", Figure(work)),
            None => if each.rescaled { " for equal work" } else { "" }.to_owned(),
        };
        let verdict = match each.verdict {
            verdict if each.background => format!("roof: {}", display_name(verdict)),
            Change::Slower => "SLOWER".to_owned(),
            verdict => display_name(verdict),
        };
        row![
            each.id,
            verdict + &mark,
            Nanos(each.base_ns),
            Nanos(each.head_ns),
            signed(each.ratio),
            format!("{low} to {high}")
        ]
    };
    let mut rows = Vec::new();
    let list = |rows: &mut Vec<_>, ids: &[String], why: &str| {
        rows.extend(ids.iter().map(|id| row![id, why, "–", "–", "–", "–"]))
    };
    list(&mut rows, &comparison.wrong, "WRONG");
    let amount = |each: &AmountComparison| {
        let [base, head] = each.sides();
        let verdict =
            if each.verdict == AmountChange::More { "MORE".to_owned() } else { display_name(each.verdict) };
        row![
            each.id,
            verdict,
            base,
            head,
            or_dash((each.base > 0.0).then(|| signed(each.head / each.base))),
            "–"
        ]
    };
    let (grown, others): (Vec<_>, Vec<_>) =
        comparison.amounts.iter().partition(|each| each.verdict == AmountChange::More);
    rows.extend(grown.into_iter().map(amount));
    let in_order = |background: bool| {
        [Change::Slower, Change::Faster, Change::Unclear, Change::Same].into_iter().flat_map(move |verdict| {
            comparison
                .results
                .iter()
                .filter(move |each| each.verdict == verdict && each.background == background)
        })
    };
    rows.extend(in_order(false).map(compared));
    rows.extend(others.into_iter().map(amount));
    list(&mut rows, &comparison.only_base, "only in the base");
    list(&mut rows, &comparison.only_head, "only in the head");
    rows.extend(in_order(true).map(compared));
    list(&mut rows, &comparison.copied, "roof: copied");
    let method = match comparison.interleaved {
        true => "The two took turns in one run.",
        false => "The intervals allow for drift between the two runs.",
    };
    let note = format!("{} {} {method}", comparison.summary, comparison.headline);
    let unsettled = |words: &str, rows| Section::new(id, &format!("{title}: {words}"), &note, &columns, rows);
    match comparison.outcome {
        ComparisonOutcome::NotDecided => unsettled("not decided", rows),
        ComparisonOutcome::NothingToCompare => unsettled("FAILED, nothing to compare", rows),
        _ => outcome(id, title, comparison.passed, &note, &columns, rows),
    }
}
