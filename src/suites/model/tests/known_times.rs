//! Speeds from a record whose times are given, against answers worked out by hand.
//!
//! The analysis holds every speed to the ceiling, and the portable speed to the tuned one, so asserting that
//! order would prove nothing. These tests assert the values themselves.

use super::{described, facts, inspected};
use crate::record::sustained::SustainedPoint;
use crate::record::{Measurement, Subject, Trial, ids};
use crate::report::Report;
use crate::suites::model::analysis::{ModelAnalysis, TokensPerSec};

/// Reading a token's two matrices, its norm and its cache of 8 tokens takes this long at 10 GB/s.
const DECODE_READ_NS: f64 = (2.0 * 16_384.0 + 256.0 + 2048.0) / 10.0;
/// One norm and a layer's seven small kernels each cost a dispatch of 100 ns.
const SMALL_DISPATCHES_NS: f64 = 800.0;
const ATTENTION_NS: f64 = 1000.0;

fn measured(id: &str, subject: Subject, flops: f64, [tuned_ns, portable_ns]: [f64; 2]) -> Measurement {
    let trial = |portable, time_ns| {
        let mut trial = Trial { portable, ..Trial::default() };
        trial.timing.samples_ns = vec![time_ns];
        trial
    };
    let (best, rivals) = (trial(false, tuned_ns), vec![trial(true, portable_ns)]);
    Measurement { id: id.into(), subject, flops, bytes: 1e6, best, rivals, ..Measurement::default() }
}

/// Analyses a model with one layer and two 64 × 64 matrices, on a device of 10 GB/s and 100 GFLOP/s. The
/// argument gives the tuned and the portable time of a product with one column.
fn analysed(one_column_ns: [f64; 2]) -> ModelAnalysis {
    analysed_with(one_column_ns, None)
}

fn analysed_with(one_column_ns: [f64; 2], extra: Option<Measurement>) -> ModelAnalysis {
    analysed_after(Vec::new(), one_column_ns, extra)
}

fn analysed_after(
    sustained: Vec<SustainedPoint>,
    one_column_ns: [f64; 2],
    extra: Option<Measurement>,
) -> ModelAnalysis {
    let header = described("x", &[("block_count", 1), ("embedding_length", 64), ("attention.head_count", 1)])
        .tensor("blk.0.attn_q.weight", &[64, 64], "F32")
        .tensor("output_norm.weight", &[64], "F32")
        .tensor("output.weight", &[64, 64], "F32");
    let mut record = inspected(facts(&[header]), r#"{"context": 8}"#).record;
    record.sustained = sustained;
    let product = |columns| Subject::Product { format: "F32".into(), dimensions: [64, columns, 64] };
    record.measurements = vec![
        measured(ids::READ, Subject::Bandwidth, 0.0, [1e5; 2]),
        measured(ids::DISPATCH, Subject::Launch, 0.0, [100.0; 2]),
        measured("compute/f32", Subject::Compute, 1e6, [1e4; 2]),
        measured("model/F32/64x1x64", product(1), 8192.0, one_column_ns),
        measured("model/F32/64x8x64", product(8), 65_536.0, [8000.0, 12_000.0]),
        measured("model/attention/1x1x64x64/8", Subject::Kernel, 2048.0, [ATTENTION_NS; 2]),
    ];
    record.measurements.extend(extra);
    Report::new(record).analysis.models.remove(0)
}

/// Asserts the time that `tokens` take at the ceiling, by the tuned kernels and by the portable ones.
#[track_caller]
fn assert_times(speed: TokensPerSec, tokens: f64, expected_ns: [f64; 3]) {
    let actual_ns = [speed.ceiling, speed.tuned, speed.portable].map(|rate| tokens * 1e9 / rate);
    let agree = actual_ns.iter().zip(expected_ns).all(|(actual, expected)| (actual - expected).abs() < 1e-6);
    assert!(agree, "{actual_ns:?} ns, and {expected_ns:?} was expected");
}

#[test]
fn a_decoded_token_takes_its_products_its_attention_and_its_small_dispatches() {
    let model = analysed([3000.0, 5000.0]);
    let rest_ns = ATTENTION_NS + SMALL_DISPATCHES_NS;
    assert_times(
        model.decode_tokens_per_sec.unwrap(),
        1.0,
        [DECODE_READ_NS, 6000.0 + rest_ns, 10_000.0 + rest_ns],
    );

    // With an empty cache there is no cache to read, and a token attends to one position and not eight.
    let rest_ns = ATTENTION_NS / 8.0 + SMALL_DISPATCHES_NS;
    let expected_ns = [DECODE_READ_NS - 204.8, 6000.0 + rest_ns, 10_000.0 + rest_ns];
    assert_times(model.speed.unwrap().empty_cache_tokens_per_sec, 1.0, expected_ns);
}

#[test]
fn a_prompt_takes_its_wide_products_and_one_column_of_output() {
    // The products are 73,728 operations. Attention adds 8,192 at the same rate, which is a ninth more.
    let prompt_ns = |products_ns: f64| products_ns * 10.0 / 9.0 + SMALL_DISPATCHES_NS;
    // Reading the two matrices takes longer than the 819 ns of arithmetic, so it sets the ceiling.
    let expected_ns = [3276.8, prompt_ns(8000.0 + 3000.0), prompt_ns(12_000.0 + 5000.0)];
    assert_times(analysed([3000.0, 5000.0]).prefill_tokens_per_sec.unwrap(), 8.0, expected_ns);
}

#[test]
fn products_that_beat_the_roof_keep_their_times_and_the_speed_stops_at_the_ceiling() {
    let model = analysed([100.0, 5000.0]);
    assert_times(model.decode_tokens_per_sec.unwrap(), 1.0, [DECODE_READ_NS, DECODE_READ_NS, 11_800.0]);
    assert_eq!(model.speed.unwrap().token_time.iter().map(|part| part.tuned_ns).sum::<f64>(), 2000.0);
}

#[test]
fn a_portable_kernel_that_is_the_fastest_gives_the_tuned_speed_too() {
    assert_times(
        analysed([5000.0, 3000.0]).decode_tokens_per_sec.unwrap(),
        1.0,
        [DECODE_READ_NS, 7800.0, 7800.0],
    );
}

#[test]
fn a_prompts_attention_takes_its_own_time_where_that_was_measured() {
    let timed = measured("model/prefill-attention/1x1x64x64/8", Subject::Kernel, 8192.0, [5000.0; 2]);
    let speed = analysed_with([3000.0, 5000.0], Some(timed)).prefill_tokens_per_sec.unwrap();
    let rest_ns = 5000.0 + SMALL_DISPATCHES_NS;
    assert_times(speed, 8.0, [8e9 / speed.ceiling, 11_000.0 + rest_ns, 17_000.0 + rest_ns]);
}

#[test]
fn a_sustained_run_slows_a_token_to_the_settled_speed_and_never_twice() {
    let decoding = |[initial, settled]: [f64; 2]| {
        let point = |at| SustainedPoint {
            at_seconds: f64::from(at),
            gbps: if at < 5 { initial } else { settled },
            gflops: 100.0,
            hidden: false,
        };
        analysed_after((1..20).map(point).collect(), [3000.0, 5000.0], None).decode_tokens_per_sec.unwrap()
    };
    let slowed = |times: f64| {
        let rest_ns = times * ATTENTION_NS + SMALL_DISPATCHES_NS;
        [times * DECODE_READ_NS, times * 6000.0 + rest_ns, times * 10_000.0 + rest_ns]
    };
    assert_times(decoding([10.0, 5.0]), 1.0, slowed(2.0));
    // This device was already down to 10 GB/s when the model's products were timed.
    assert_times(decoding([20.0, 10.0]), 1.0, slowed(1.0));
}
