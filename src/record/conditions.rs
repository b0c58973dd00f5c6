//! Works out the conditions that a record's figures were taken under. Nothing else decides these.

use super::{Measurement, Record};
use crate::base::table::{Condition, ConditionKind};

/// Roofs are reused for this long. Heat, power saving and other programs change a GPU's speed within minutes,
/// and measuring the roofs again takes about a second.
pub(crate) const ROOFS_LAST_MS: f64 = 10.0 * 60_000.0;

impl Measurement {
    /// Returns how old a copied measurement was at `now_ms`. It is `None` where that was not recorded, and
    /// where the clock has been set back since.
    pub fn age_ms(&self, now_ms: f64) -> Option<f64> {
        Some(now_ms - self.measured_at?).filter(|age| *age >= 0.0)
    }
}

impl Record {
    /// Whether any sample was taken while the tab was hidden.
    pub fn ran_hidden(&self) -> bool {
        self.measurements.iter().flat_map(Measurement::trials).any(|trial| trial.timing.hidden > 0)
            || self.sustained.iter().any(|point| point.hidden)
    }

    pub fn conditions(&self) -> Vec<Condition> {
        use ConditionKind::*;
        let plain = [
            (self.example, Example, "Example, not your device", "This report comes with Ridgepoint."),
            (
                self.environment.software,
                SoftwareAdapter,
                "Software adapter, not a GPU",
                "These speeds are a CPU's, and say nothing about any GPU.",
            ),
            (!self.complete, Partial, "Partial", "The run did not reach its end, so cases may be missing."),
            (
                self.ran_hidden(),
                HiddenTab,
                "Hidden tab",
                "Browsers slow a hidden tab, so some times may be too long.",
            ),
        ];
        let holding = plain.into_iter().filter(|(holds, ..)| *holds);
        holding
            .map(|(_, kind, label, message)| Condition::new(kind, label, message))
            .chain(self.conditions_of_copied_roofs())
            .collect()
    }

    fn conditions_of_copied_roofs(&self) -> Vec<Condition> {
        let mut copied = self.measurements.iter().filter(|each| each.reused).peekable();
        if copied.peek().is_none() {
            return Vec::new();
        }
        let oldest_ms = copied.try_fold(0.0, |oldest, each| Some(each.age_ms(self.created_at)?.max(oldest)));
        let age = oldest_ms.map_or_else(|| "age unknown".to_owned(), |ms| format!("{} old", rounded_age(ms)));
        let mut all = vec![Condition::new(
            ConditionKind::Copied,
            &format!("Copied roofs, {age}"),
            "An earlier run on the same profiler measured the roofs. The age is as of the start of this run.",
        )];
        if oldest_ms.is_none_or(|ms| ms > ROOFS_LAST_MS) {
            all.push(Condition::new(
                ConditionKind::Stale,
                "Stale roofs",
                "The GPU's speed may have changed since the roofs were measured, so shares of the roof may be off.",
            ));
        }
        all
    }
}

fn rounded_age(ms: f64) -> String {
    match (ms / 1e3).round() as u64 {
        seconds @ ..90 => format!("{seconds} s"),
        seconds => format!("{} min", seconds.saturating_add(30) / 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::table::labels;

    fn with_roof_from(measured_at: Option<f64>) -> String {
        let measurements = vec![Measurement { reused: true, measured_at, ..Measurement::default() }];
        labels(&Record { complete: true, created_at: 1e6, measurements, ..Record::default() }.conditions())
    }

    #[test]
    fn copied_roofs_have_an_age_and_are_stale_when_it_is_great_or_unknown() {
        assert_eq!(with_roof_from(Some(1e6 - 42e3)), "Copied roofs, 42 s old");
        assert_eq!(with_roof_from(Some(1e6 - 600e3)), "Copied roofs, 10 min old");
        assert_eq!(with_roof_from(Some(1e6 - 660e3)), "Copied roofs, 11 min old · Stale roofs");
        for unknown in [None, Some(2e6)] {
            assert_eq!(with_roof_from(unknown), "Copied roofs, age unknown · Stale roofs");
        }
    }

    #[test]
    fn a_whole_run_in_view_on_a_gpu_has_no_condition() {
        let mut record = Record { complete: true, ..Record::default() };
        assert_eq!(record.conditions(), []);
        record.measurements.push(Measurement::default());
        record.measurements[0].best.timing.hidden = 1;
        (record.complete, record.example, record.environment.software) = (false, true, true);
        assert_eq!(
            labels(&record.conditions()),
            "Example, not your device · Software adapter, not a GPU · Partial · Hidden tab"
        );
    }
}
