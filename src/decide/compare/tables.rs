//! The tables of a comparison, a gate and a merge. What fails comes first.

use super::device::{rows, timed};
use super::{Column, Section, figures, numbers, or_dash, row, spelt, words};
use crate::analysis::Basis::{Derived, Measured};
use crate::analysis::compare::{CaseComparison, Change, Comparison};
use crate::analysis::contract::{Finding, Gate, Rule};
use crate::record::{Subject, Warning};
use crate::report::Report;
use crate::units::{Figure, Gbps, Gflops, Nanos, Share};

fn outcome(
    id: &str,
    what: &str,
    passed: bool,
    note: &str,
    columns: &[Column],
    rows: Vec<Vec<String>>,
) -> Section {
    Section::new(id, &format!("{what}: {}", if passed { "passed" } else { "FAILED" }), note, columns, rows)
}

fn warnings(id: &str, warnings: &[Warning]) -> Option<Section> {
    let rows: Vec<_> = warnings.iter().map(|warning| row![warning.code, warning.message]).collect();
    (!rows.is_empty())
        .then(|| Section::new(id, "Warnings", "", &[words("Warning"), words("What it means")], rows))
}

fn signed(ratio: f64) -> String {
    format!("{:+.1}%", (ratio - 1.0) * 100.0)
}

pub(crate) fn comparison(comparison: &Comparison) -> Vec<Section> {
    [changes("comparison", "Head against base", comparison)]
        .into_iter()
        .chain(warnings("warnings", &comparison.warnings))
        .collect()
}

/// A report's own: its CPU baseline, and a kernel against the base that it took turns with.
pub(super) fn sections(report: &Report) -> Vec<Section> {
    let columns = [
        words("Case"),
        figures("Time", Measured),
        figures("Bandwidth", Derived),
        figures("Arithmetic", Derived),
    ];
    let rows = rows(
        report,
        columns.len(),
        |each| each.subject == Subject::Cpu,
        |each, case| row![each.id, timed(case), Gbps(case.gbps), Gflops(case.gflops)],
    );
    let note = "WebAssembly SIMD on one thread: what a job must beat to be worth sending to the GPU.";
    let against =
        report.analysis.against.iter().map(|against| changes("against", "Against the base", against));
    against.chain([Section::new("cpu", "CPU baseline", note, &columns, rows)]).collect()
}

fn changes(id: &str, title: &str, comparison: &Comparison) -> Section {
    let columns = [
        words("Case"),
        words("Verdict"),
        figures("Base", Measured),
        figures("Head", Measured),
        figures("Time change", Derived),
        figures("99% interval", Derived),
    ];
    let compared = |each: &CaseComparison| {
        let [low, high] = each.interval.map(signed);
        let mark = if each.rescaled { " for equal work" } else { "" };
        let verdict = if each.verdict == Change::Slower { "SLOWER".to_owned() } else { spelt(each.verdict) };
        row![
            each.id,
            verdict + mark,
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
    for verdict in [Change::Slower, Change::Faster, Change::Unclear, Change::Same] {
        rows.extend(comparison.results.iter().filter(|each| each.verdict == verdict).map(compared));
    }
    list(&mut rows, &comparison.only_base, "only in the base");
    list(&mut rows, &comparison.only_head, "only in the head");
    let method = match comparison.interleaved {
        true => "The two took turns in one run.",
        false => "The intervals allow for drift between the two runs.",
    };
    outcome(id, title, comparison.passed, &format!("{} {method}", comparison.summary), &columns, rows)
}

pub(crate) fn gate(gate: &Gate) -> Vec<Section> {
    let columns = [
        words("Case"),
        words("Outcome"),
        words("Rule"),
        numbers("Limit"),
        numbers("Actual"),
        words("Basis"),
        words("Note"),
    ];
    let line = |each: &Finding| {
        let amount = |value: f64| match each.rule {
            Rule::MaxTimeNs => Nanos(value).to_string(),
            Rule::MinGbps => Gbps(value).to_string(),
            Rule::MinGflops => Gflops(value).to_string(),
            Rule::MaxError => Figure(value).to_string(),
            Rule::MinShareOfRoof | Rule::MaxProductError | Rule::MaxRegression => Share(value).to_string(),
        };
        let measured = matches!(each.rule, Rule::MaxTimeNs | Rule::MaxError | Rule::MaxProductError);
        let basis = each.actual.map(|_| spelt(if measured { Measured } else { Derived }));
        let status =
            if each.status.fails() { spelt(each.status).to_ascii_uppercase() } else { spelt(each.status) };
        row![
            each.id,
            status,
            spelt(each.rule),
            amount(each.limit),
            or_dash(each.actual.map(amount)),
            or_dash(basis),
            each.note
        ]
    };
    let with = |fails: bool| gate.results.iter().filter(move |each| each.status.fails() == fails);
    let rows = with(true).chain(with(false)).map(line).collect();
    [outcome("gate", "Contract", gate.passed, &gate.summary, &columns, rows)]
        .into_iter()
        .chain(warnings("warnings", &gate.warnings))
        .collect()
}
