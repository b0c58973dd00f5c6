//! Limits from counts that are worked out by hand, under an H100's recorded roofs.

use super::{Limit, Verdict};
use crate::record::counts::{CountedWork, Counts, LineCounts};
use crate::record::{Measurement, Subject};
use crate::report::Report;

/// A 4096 × 4096 matrix of floats: its elements, its bytes, and the requests of groups of 32 that cover it.
const ELEMENTS: f64 = 16_777_216.0;
const BYTES: f64 = 4.0 * ELEMENTS;
const REQUESTS: f64 = ELEMENTS / 32.0;

/// The verdict on a kernel that declares no cost, takes `micros`, and has these lines from line 1 on.
fn verdict_after(micros: f64, lines: &[CountedWork], change: impl Fn(&mut Measurement)) -> Verdict {
    let saved = include_str!("../../../../tests/fixtures/reports/format-1-kernel.json");
    let mut record = Report::from_json(saved).unwrap().record;
    let mut roof = Measurement {
        id: "bandwidth/workgroup".into(),
        subject: Subject::WorkgroupMemory,
        bytes: 32e9,
        ..Measurement::default()
    };
    roof.best.timing.samples_ns = vec![1e6; 7];
    record.measurements.push(roof);

    let mut counts = Counts {
        group_size: 32,
        sampled_share: 1.0,
        invocations: 1e6,
        working_invocations: 1e6,
        ..Counts::default()
    };
    for (work, line) in lines.iter().zip(1..) {
        counts.total.add(work, 1.0);
        counts.total.footprint_read_bytes += work.footprint_read_bytes;
        counts.total.footprint_written_bytes += work.footprint_written_bytes;
        counts.lines.push(LineCounts {
            source: "source".into(),
            line,
            text: String::new(),
            work: work.clone(),
        });
    }
    for each in record.measurements.iter_mut().filter(|each| each.id.starts_with("kernel/")) {
        let Subject::User { estimated_bytes, .. } = &mut each.subject else {
            panic!("{} is no user's", each.id)
        };
        (*estimated_bytes, each.flops, each.counts) = (true, 0.0, Some(counts.clone()));
        (each.best.timing.samples_ns, each.best.timing.resolution_ns) = (vec![micros * 1e3; 7], 0.0);
        change(each);
    }
    Report::new(record).analysis.verdicts.remove(0)
}

fn verdict(micros: f64, lines: &[CountedWork]) -> Verdict {
    verdict_after(micros, lines, |_| {})
}

fn advice(verdict: &Verdict) -> Vec<(&'static str, Option<u32>)> {
    verdict
        .advice
        .iter()
        .map(|each| (each.code, each.line))
        .filter(|(code, _)| *code != "unchecked")
        .collect()
}

fn loads(sectors_a_request: f64) -> CountedWork {
    CountedWork {
        footprint_read_bytes: BYTES,
        loaded_bytes: BYTES,
        load_requests: REQUESTS,
        load_sectors: sectors_a_request * REQUESTS,
        ..CountedWork::default()
    }
}

fn stores(sectors_a_request: f64) -> CountedWork {
    CountedWork {
        footprint_written_bytes: BYTES,
        stored_bytes: BYTES,
        store_requests: REQUESTS,
        store_sectors: sectors_a_request * REQUESTS,
        ..CountedWork::default()
    }
}

fn tiled_transpose(passes_a_load: f64) -> [CountedWork; 2] {
    [
        CountedWork { bank_store_passes: REQUESTS, least_bank_passes: REQUESTS, ..loads(4.0) },
        CountedWork {
            bank_load_passes: passes_a_load * REQUESTS,
            least_bank_passes: REQUESTS,
            ..stores(4.0)
        },
    ]
}

#[test]
fn three_transposes_that_move_the_same_bytes_have_three_limits() {
    let plain = verdict(264.0, &[loads(4.0), stores(32.0)]);
    assert_eq!((plain.limit, plain.line), (Limit::ScatteredAccess, Some(2)));
    assert!(plain.summary.contains("line 2 touches 32.0 sectors a store"), "{}", plain.summary);
    assert_eq!(advice(&plain)[0], ("scattered-access", Some(2)));
    assert_eq!(
        plain.lines.iter().map(|line| line.traffic_share).collect::<Vec<_>>(),
        [4.0 / 36.0, 32.0 / 36.0]
    );

    let tiled = verdict(103.0, &tiled_transpose(32.0));
    assert_eq!(
        (tiled.limit, tiled.line, advice(&tiled)),
        (Limit::WorkgroupMemory, Some(2), vec![("bank-conflicts", Some(2))])
    );

    let padded = verdict(57.0, &tiled_transpose(1.0));
    assert_eq!((padded.limit, advice(&padded)), (Limit::Memory, vec![]));
    // The same bytes at the same roof are the least time for all three.
    let least = [(&plain, 264.0), (&tiled, 103.0), (&padded, 57.0)]
        .map(|(each, micros)| (micros / each.speed_up_left).round());
    assert_eq!(least, [42.0; 3]);
}

#[test]
fn a_plain_matmul_is_cache_bound() {
    let steps = 2048f64.powi(3);
    let inner = CountedWork {
        flops: 2.0 * steps,
        integer_ops: 6.0 * steps,
        footprint_read_bytes: BYTES / 2.0,
        loaded_bytes: 8.0 * steps,
        load_requests: steps / 16.0,
        load_sectors: steps / 8.0,
        ..CountedWork::default()
    };
    let found = verdict(3260.0, &[CountedWork::default(), inner]);
    assert_eq!(
        (found.limit, found.line, advice(&found)),
        (Limit::Cache, Some(2), vec![("repeated-loads", Some(2))])
    );
    assert!(found.summary.contains("each byte 2048 times"), "{}", found.summary);
    assert_eq!(found.speed_up_left.round(), 12.0);
}

#[test]
fn a_kernel_that_loads_nothing_is_compute_bound_and_its_idle_lanes_are_shown() {
    let escape = CountedWork { flops: 1000.0 * ELEMENTS, active_lane_share: 0.5, ..CountedWork::default() };
    let found = verdict(600.0, &[escape, stores(4.0)]);
    assert_eq!(
        (found.limit, found.line, advice(&found)),
        (Limit::Compute, Some(1), vec![("divergence", Some(1))])
    );
    assert_eq!([found.lines[0].arithmetic_share, found.lines[0].traffic_share], [1.0, 0.0]);

    let hash = verdict(600.0, &[CountedWork { integer_ops: 1000.0 * ELEMENTS, ..stores(4.0) }]);
    assert!(hash.limit == Limit::Compute && hash.summary.contains("No roof is measured"), "{}", hash.summary);
    assert!(hash.speed_up_left < 3.0);
}

#[test]
fn a_strided_read_is_scattered_although_memory_is_busy_and_fields_of_one_struct_are_not() {
    let strided =
        verdict(190.0, &[CountedWork { footprint_read_bytes: 8.0 * BYTES, ..loads(32.0) }, stores(4.0)]);
    assert_eq!((strided.limit, strided.line), (Limit::ScatteredAccess, Some(1)));
    assert!(strided.speed_up_left > 4.0);
    let fields = verdict(46.0, &[loads(32.0), stores(4.0)]);
    assert_eq!((fields.limit, advice(&fields)), (Limit::Memory, vec![]));
}

#[test]
fn a_small_launch_is_occupancy_bound_and_unexplained_time_is_unknown() {
    let work = [loads(4.0), stores(4.0)];
    assert_eq!(verdict_after(2000.0, &work, |each| each.best.launch.workgroups = 4).limit, Limit::Occupancy);
    let waiting = verdict(2000.0, &work);
    assert_eq!((waiting.limit, waiting.speed_up_left, waiting.line), (Limit::Unknown, 1.0, None));
    assert_eq!(verdict(2.0, &[]).limit, Limit::Launch);
}

#[test]
fn with_neither_counts_nor_declared_costs_no_speed_up_is_promised() {
    let found = verdict_after(2000.0, &[], |each| each.counts = None);
    assert_eq!((found.limit, found.speed_up_left), (Limit::Unknown, 1.0));
    assert!(!found.summary.contains("bound") && !found.summary.contains('×'), "{}", found.summary);
    assert_eq!(advice(&found), [("estimated-bytes", None), ("no-flops", None)]);
}

#[test]
fn a_declared_cost_is_honoured_and_a_disagreement_is_shown() {
    let work = [CountedWork { flops: 2e10, ..loads(4.0) }];
    let declaring = |flops| verdict_after(2000.0, &work, |each| each.flops = flops);
    let (agreeing, halved) = (declaring(2.1e10), declaring(1e10));
    let differs = |verdict: &Verdict| advice(verdict).contains(&("declared-cost-differs", None));
    assert_eq!([differs(&agreeing), differs(&halved)], [false, true]);
    assert!((halved.speed_up_left / agreeing.speed_up_left - 2.1).abs() < 0.01);
}

#[test]
fn faults_and_idle_invocations_are_in_the_summary() {
    let faulty =
        [CountedWork { out_of_bounds: 3.0, ..loads(4.0) }, CountedWork { races: 64.0, ..stores(4.0) }];
    let found = verdict_after(50.0, &faulty, |each| each.counts.as_mut().unwrap().working_invocations = 1.0);
    assert_eq!(advice(&found), [("race", Some(2)), ("out-of-bounds", Some(1)), ("idle-invocations", None)]);
    for words in ["Only 1 of its 1000000 invocations", "a race on line 2", "out of bounds on line 1"] {
        assert!(found.summary.contains(words), "{}", found.summary);
    }
    assert!(!found.summary.contains("as fast"));
}
