//! Checks the cases of a capture against a contract's limits.

use super::gate::{Evaluation, status_of};
use super::{FindingStatus, Rule};
use crate::decide::compare::capture::{CaptureCase, Unit};
use crate::decide::compare::{AmountChange, Comparison};

/// The limit that bounds a figure in this unit, and its key in a contract.
fn rule_for(unit: Unit) -> (Rule, &'static str) {
    match unit {
        Unit::Nanoseconds => (Rule::MaxTimeNs, "maxTimeNs"),
        Unit::Bytes => (Rule::MaxBytes, "maxBytes"),
        Unit::Count => (Rule::MaxCount, "maxCount"),
    }
}

/// Whether a limit of this kind says anything about the case.
pub(super) fn applies(case: &CaptureCase, rule: Rule) -> bool {
    rule == rule_for(case.unit).0 || (rule == Rule::MaxRegression && case.is_compared())
}

/// Checks any limit but one on the regression of a time. Sizes and counts bind on every device.
pub(super) fn evaluate(
    case: &CaptureCase,
    (rule, limit): (Rule, f64),
    comparison: Option<&Comparison>,
    on_its_device: bool,
) -> Evaluation {
    let missing = |note: &str| (FindingStatus::Missing, note.to_owned());
    if !applies(case, rule) {
        return Err(missing(&format!("This case takes the limit {}.", rule_for(case.unit).1)));
    }
    let actual = case.value.map_err(missing)?;
    if rule != Rule::MaxRegression {
        return Ok((
            actual,
            status_of(on_its_device || rule != Rule::MaxTimeNs, actual <= limit),
            String::new(),
        ));
    }
    let amount = comparison.iter().flat_map(|each| &each.amounts).find(|amount| amount.id == case.id);
    let amount = amount.ok_or_else(|| missing("The baseline has no figure for it."))?;
    let kept = AmountChange::of(amount.base, amount.head, limit) != AmountChange::More;
    let [base, head] = amount.sides();
    // Growth from nothing is counted from one byte or one item, so that it is finite.
    let change = (amount.head - amount.base) / amount.base.max(1.0);
    Ok((change, status_of(true, kept), format!("From {base} to {head}.")))
}
