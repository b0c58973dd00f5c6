//! Sweeps on made-up devices.

use super::Merged;
use crate::record::{CheckStatus, Environment, Measurement, Record, Subject};
use crate::report::Report;

/// A setting with no time is wrong.
fn swept(vendor: &str, name: &str, times: &[(&str, f64)]) -> Report {
    let case = |&(setting, time_ns): &(&str, f64)| {
        let mut case = Measurement { id: format!("tune/{name}/{setting}"), ..Measurement::default() };
        case.subject = Subject::User {
            name: name.into(),
            setting: Default::default(),
            estimated_bytes: false,
            input_bytes: 0,
        };
        case.best.timing.samples_ns = vec![time_ns; 7];
        case.best.check.status = if time_ns > 0.0 { CheckStatus::Passed } else { CheckStatus::Failed };
        case
    };
    let environment = Environment { vendor: vendor.into(), ..Environment::default() };
    Report::new(Record { environment, measurements: times.iter().map(case).collect(), ..Record::default() })
}

fn best(reports: &[Report]) -> (Vec<String>, Option<String>) {
    let sweep = Merged::of(reports).unwrap().sweeps.remove(0);
    (sweep.best.into_iter().map(Option::unwrap_or_default).collect(), sweep.best_worst_case)
}

#[test]
fn the_best_worst_case_need_win_nowhere_and_a_slow_device_does_not_outvote_a_fast_one() {
    let reports = [
        swept("fast", "k", &[("WG=64", 20.0), ("WG=128", 12.0), ("WG=256", 10.0)]),
        swept("slow", "k", &[("WG=64", 1000.0), ("WG=128", 1100.0), ("WG=256", 1500.0)]),
    ];
    assert_eq!(best(&reports), (vec!["WG=256".into(), "WG=64".into()], Some("WG=128".into())));
    let merged = Merged::of(&reports).unwrap();
    let middle = &merged.sweeps[0].settings[1];
    assert_eq!((middle.relative.as_slice(), middle.worst), ([Some(1.2), Some(1.1)].as_slice(), Some(1.2)));
    let text = crate::base::table::text::render(&crate::decide::merge::tables::sections(&merged, &[]));
    assert!(text.contains("Best worst case  WG=128"), "{text}");
}

#[test]
fn a_setting_that_is_wrong_or_cannot_run_somewhere_is_never_the_one_for_all() {
    let all = swept("a", "k", &[("A=1", 1.0), ("A=2", 2.0), ("A=3", 9.0)]);
    assert_eq!(best(&[all.clone(), swept("b", "k", &[("A=1", 0.0), ("A=3", 5.0)])]).1.unwrap(), "A=3");
    assert_eq!(
        best(&[all.clone(), swept("b", "k", &[("A=1", 0.0)])]),
        (vec!["A=1".into(), String::new()], None)
    );
    // A device that did not run this sweep has no say in it.
    assert_eq!(best(&[all, swept("b", "other", &[("A=1", 1.0)])]).1.unwrap(), "A=1");
}

#[test]
fn a_sweep_that_changes_the_work_goes_by_rate() {
    let mut record = swept("a", "k", &[("N=1", 10.0), ("N=4", 20.0)]).record;
    (record.measurements[0].flops, record.measurements[1].flops) = (100.0, 400.0);
    assert_eq!(best(&[Report::new(record)]).0, ["N=4"]);
}

#[test]
fn one_device_has_one_column_unless_it_measured_a_case_twice() {
    let report = |vendor, name| swept(vendor, name, &[("A=1", 1.0)]);
    let merged =
        Merged::of(&[report("a", "k"), report("b", "k"), report("a", "j"), report("a", "k")]).unwrap();
    let places: Vec<_> = merged.devices.iter().map(|device| device.reports.clone()).collect();
    assert_eq!(places, [vec![0, 2], vec![1], vec![3]]);
    assert_eq!(merged.cases[1].cells.iter().map(Option::is_some).collect::<Vec<_>>(), [true, false, false]);
}
