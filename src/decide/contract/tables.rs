//! The table of a contract's outcome. Failures are listed first.

use super::{Finding, Gate, Rule};
use crate::base::table::Basis::{Derived, Measured};
use crate::base::table::{
    Section, display_name, or_dash, plain_number_column, row, text_column, with_conditions,
};
use crate::base::units::{Bytes, Figure, Gbps, Gflops, Nanos, Share};
use crate::decide::compare::tables::{outcome, warnings};

pub(crate) fn gate(gate: &Gate) -> Vec<Section> {
    let columns = [
        text_column("Case"),
        text_column("Outcome"),
        text_column("Rule"),
        plain_number_column("Limit"),
        plain_number_column("Actual"),
        text_column("Basis"),
        text_column("Note"),
    ];
    let line = |each: &Finding| {
        let amount = |value: f64| match each.rule {
            Rule::MaxTimeNs => Nanos(value).to_string(),
            Rule::MinGbps => Gbps(value).to_string(),
            Rule::MinGflops => Gflops(value).to_string(),
            Rule::MaxBytes => Bytes(value as u64).to_string(),
            Rule::MaxRaces | Rule::MaxOutOfBounds | Rule::MaxCount => value.to_string(),
            Rule::MaxError => Figure(value).to_string(),
            Rule::MinShareOfRoof | Rule::MaxProductError | Rule::MaxRegression => Share(value).to_string(),
        };
        let measured = matches!(
            each.rule,
            Rule::MaxTimeNs
                | Rule::MaxError
                | Rule::MaxProductError
                | Rule::MaxRaces
                | Rule::MaxOutOfBounds
                | Rule::MaxCount
        );
        let basis = each.actual.map(|_| display_name(if measured { Measured } else { Derived }));
        let status = if each.status.fails() {
            display_name(each.status).to_ascii_uppercase()
        } else {
            display_name(each.status)
        };
        row![
            each.id,
            status,
            display_name(each.rule),
            amount(each.limit),
            or_dash(each.actual.map(amount)),
            or_dash(basis),
            each.note
        ]
    };
    let with = |fails: bool| gate.results.iter().filter(move |each| each.status.fails() == fails);
    let rows = with(true).chain(with(false)).map(line).collect();
    let mut sections = vec![outcome("gate", "Contract", gate.passed, &gate.summary, &columns, rows)];
    sections.extend(warnings("warnings", &gate.warnings));
    with_conditions(sections, &gate.conditions)
}
