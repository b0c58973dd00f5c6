//! The inputs that a kernel is given, and the judging of outputs that stand in for what a GPU would write.

use serde_json::{Value, json};

use super::*;
use crate::record::CheckStatus;
use crate::suites::kernel::agreement::Agreement;
use crate::suites::kernel::spec::{KernelSpec, Setting};

fn prepared(spec: &Value) -> PreparedJob {
    let job = KernelSpec::from_json(&spec.to_string()).unwrap().job(&Setting::new()).unwrap();
    PreparedJob::new(job, &Limits::default(), &mut ResourceCache::default()).unwrap()
}

/// A kernel that reads `w`, whose elements have this type, and writes `o`.
fn kernel(element: &str, body: &str) -> Value {
    let source = format!(
        "struct Item {{ index: u32, packed: u32 }} var<workgroup> staged: array<u32, 64>; var<workgroup> next: atomic<u32>;
        fn put(to: ptr<function, u32>, value: u32) {{ *to = value; }}
        @group(0) @binding(0) var<storage> w: array<{element}>;
        @group(0) @binding(1) var<storage, read_write> o: array<f32>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"
    );
    json!({ "source": source, "workgroups": [1], "bindings": { "w": { "length": 512 }, "o": { "length": 256 } } })
}

fn words(prepared: &PreparedJob, name: &str) -> Vec<u32> {
    let fills = &prepared.resources[prepared.job.place_of(name).unwrap()].fills;
    let bytes: Vec<u8> = fills
        .iter()
        .flat_map(|fill| fill.pattern.iter().copied().cycle().take(fill.length as usize))
        .collect();
    bytes.chunks(4).map(bytemuck::pod_read_unaligned).collect()
}

/// The bits that are set in any word of `w`, for a kernel that is its own reference.
fn bits_of(element: &str, body: &str) -> u32 {
    let mut spec = kernel(element, body);
    spec["reference"] = kernel(element, body);
    words(&prepared(&spec), "w").into_iter().fold(0, |all, word| all | word)
}

#[test]
fn packed_words_have_every_bit_random() {
    for body in [
        "for (var k = 0u; k < 2; k++) { o[i] += f32((w[i] >> (4 * k)) & 15); }",
        "o[i] = f32(dot4U8Packed(w[i], w[i + 1]));",
        "o[i] = unpack4x8unorm(w[i]).x;",
        "o[i] = f32(w[i] & 0xffff);",
        "o[i] = f32(w[i] / 65536);",
        "o[i] = f32(countOneBits(w[i]));",
        "o[i] = f32(i32(w[i] << 16) >> 24);",
        "o[i] = o[extractBits(w[i], 12, 4)] + o[(w[i] >> (i % 32)) & 15] + o[w[i] >> 24];",
        "staged[i] = w[i]; workgroupBarrier(); var v: u32; put(&v, staged[63 - i]); o[i] = f32(v >> 16);",
        "for (var v = w[i]; v != 0; v >>= 4) { o[i] += f32(v & 15); }",
        "staged[i] = w[i] + w[i + 1]; o[i] = 1;",
    ] {
        assert_eq!(bits_of("u32", body), u32::MAX, "{body}");
    }
}

#[test]
fn indices_and_the_bounds_of_loops_stay_small() {
    for body in [
        "o[i] = o[w[i]];",
        "o[w[i] * 2 + 1] = f32(w[i] & 1);",
        "for (var k = 0u; k < w[i]; k++) { o[i] += 1; }",
        "for (var k = w[i]; k < w[i + 1]; k++) { o[i] += 1; }",
        "var n = w[i]; while (n != 0) { n--; o[i] += 1; }",
        "var n = w[i] >> 0; loop { o[i] += 1; continuing { n -= 1; break if n < 1; } }",
        "var n: u32; put(&n, w[i]); for (var k = 0u; k < n && k != 999999; k++) { o[i] += 1; }",
        "staged[i] = w[i]; let n = workgroupUniformLoad(&staged[0]); for (var k = 0u; k < n; k++) { o[i] += 1; }",
        "var k = 0u; var done = false; while (!done) { k++; if (k >= (w[i] | 1)) { done = true; } }",
        "o[min(w[i], 255)] = 1;",
        "o[i] = f32(w[i] + w[i + 1]);",
        "if (w[i] < 128) { o[i] = 1; }",
    ] {
        assert_eq!(bits_of("u32", body), 0xff, "{body}");
    }
    assert_eq!(bits_of("u32", "o[w[i] & 0xffff] = f32(w[i] >> 16);"), 0xffff_00ff);
    assert_eq!(bits_of("u32", "for (var k = 0u; k < (w[i] >> 16); k++) { o[i] += 1; }"), 0x00ff_ffff);
}

#[test]
fn each_member_has_its_own_range_and_signed_numbers_have_signs() {
    let all =
        words(&prepared(&kernel("Item", "let item = w[i]; o[item.index] = f32(item.packed >> 8);")), "w");
    let [indices, packed] =
        [0, 1].map(|member| all.iter().skip(member).step_by(2).fold(0, |all, word| all | word));
    assert_eq!((indices, packed), (0xff, u32::MAX));
    let mut spec = kernel("i32", "o[i] = f32(w[i]);");
    spec["reference"] = kernel("i32", "o[i] = f32(abs(w[i]));");
    let signed: Vec<_> = words(&prepared(&spec), "w").into_iter().map(|word| word as i32).collect();
    assert!(
        signed.iter().all(|value| (-128..128).contains(value)) && signed.iter().any(|&value| value < -100)
    );
}

#[test]
fn words_that_hold_floats_are_finite_and_the_reference_gets_the_same_ones() {
    let mut spec = kernel("u32", "o[i] = f32(w[i]);");
    spec["reference"] = kernel("vec2u", "o[i] = unpack2x16float(w[i].x).y;");
    spec["reference"]["bindings"] = json!({});
    let prepared = prepared(&spec);
    let own = words(&prepared, "w");
    assert_eq!(own, words(prepared.reference.as_ref().unwrap(), "w"));
    let halves: Vec<f32> =
        bytemuck::cast_slice(&own).iter().map(|&bits| half::f16::from_bits(bits).to_f32()).collect();
    assert!(
        halves.iter().all(|half| (0.0625..1.0).contains(&half.abs()))
            && halves.iter().any(|&half| half < 0.0)
    );
}

#[test]
fn an_index_that_passes_through_another_dispatch_stays_small() {
    let source = "@group(0) @binding(0) var<storage> w: array<u32>; @group(0) @binding(1) var<storage, read_write> t: array<u32>;
        @group(0) @binding(2) var<storage, read_write> o: array<u32>;
        @compute @workgroup_size(1) fn copy() { t[0] = w[0] ^ 1; } @compute @workgroup_size(1) fn walk() { o[t[0]] = 1; }";
    let bindings = json!({ "w": { "length": 99 }, "t": { "length": 1 }, "o": { "length": 256 } });
    let prepared = prepared(
        &json!({ "source": source, "workgroups": [1], "bindings": bindings, "dispatches": [{ "entry": "copy" }, { "entry": "walk" }] }),
    );
    assert!(words(&prepared, "w").iter().all(|&word| word <= 255));
    assert_eq!(
        (&prepared.job.scratch[..], &prepared.job.narrow_integers[..]),
        (&["t".to_owned()][..], &["w".to_owned()][..])
    );
}

/// Whether `actual` passes as an output of this element type, beside 4,096 random inputs.
fn passes(element: &str, expected: &[f32], actual: &[f32]) -> bool {
    let source = format!(
        "struct Hit {{ t: f32, n: f32 }} @group(0) @binding(0) var<storage> a: array<f32>;
        @group(0) @binding(1) var<storage, read_write> o: array<{element}>; @compute @workgroup_size(1) fn f() {{ _ = a[0]; _ = &o; }}"
    );
    let bindings = json!({ "a": { "length": 4096 }, "o": { "output": true, "expected": expected } });
    let prepared = prepared(&json!({ "source": source, "workgroups": [1], "bindings": bindings }));
    prepared.inspect(1 << 20, None, &[bytemuck::cast_slice(actual).to_vec()], &[]).check.status
        == CheckStatus::Passed
}

#[test]
fn a_huge_value_hides_no_error_in_the_others() {
    /// The element type, the right value at an index, and an index with an error that must be found.
    type Case = (&'static str, fn(usize) -> f32, usize, f32);
    let cases: [Case; 9] = [
        ("f32", |at| if at % 16 > at / 16 { -1e9 } else { 0.125 * (at as f32).sin() }, 17, 0.001),
        ("f32", |at| if at % 2 == 0 { -1e4 } else { 1e-3 * (at as f32).sin() }, 17, 1e-5),
        ("f32", |at| if at == 7 { 1e30 } else { 2.0 }, 8, 0.01),
        ("f32", |at| if at == 7 { 3000.0 } else { (at as f32).sin() }, 8, 0.01),
        ("f32", |at| if at == 7 { 1.0 } else { f32::MAX }, 7, 0.01),
        ("f32", |at| if at == 7 { 1e30 } else { 0.0 }, 8, 0.01),
        ("f32", |at| (at as f32 / 16.0).exp(), 16, 10.0),
        ("Hit", |at| if at % 2 == 0 { 100.0 + at as f32 } else { 0.5 }, 1, 0.005),
        ("vec4f", |at| if at % 4 == 3 { 1e6 + at as f32 * 1e4 } else { 0.5 }, 1, 0.005),
    ];
    for (place, (element, right, index, error)) in cases.into_iter().enumerate() {
        let expected: Vec<f32> = (0..256).map(right).collect();
        let mut actual: Vec<f32> = expected.iter().map(|value| value * (1.0 - 1e-6)).collect();
        assert!(passes(element, &expected, &actual), "case {place}");
        actual[index] += error;
        assert!(!passes(element, &expected, &actual), "case {place}");
    }
    assert!(!passes("f32", &[1e30, 1.0, 2.0], &[1e30, 1.0, 2.01]));
}

#[test]
fn sums_that_cancel_still_pass() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let rows: Vec<Vec<f32>> =
            (0..200).map(|_| (0..2048).map(|_| random.f32() * 2.0 - 1.0).collect()).collect();
        let forward: Vec<f32> = rows.iter().map(|row| row.iter().sum()).collect();
        let backward: Vec<f32> = rows.iter().map(|row| row.iter().rev().sum()).collect();
        assert!(passes("f32", &forward, &backward));
    }
    let mut noise = |size: f32| (0..256).map(|_| size * (random.f32() - 0.5)).collect::<Vec<f32>>();
    // The spectrum of a pure tone is one peak and rounding, and the reference may have exact zeros.
    let [mut one, mut other, mut exact] = [noise(1e-3), noise(1e-3), vec![0.0; 256]];
    (one[9], other[9], exact[9]) = (2048.0, 2048.0, 2048.0);
    assert!(passes("f32", &one, &other) && passes("f32", &exact, &other));
    // One member always cancels, as a net force does.
    let [one, other] =
        [noise(1e-6), noise(1e-6)].map(|net| net.into_iter().flat_map(|net| [3.0, net]).collect::<Vec<_>>());
    assert!(passes("Hit", &one, &other));
    assert!(passes("Hit", &[0.02, 1365.0], &[0.0201, 1365.0]));
}

/// The settings that cannot win, when each writes one of these outputs. `None` leaves a number as it was.
fn rejected(
    binding: Value,
    body: &str,
    outputs: &[Vec<Option<f32>>],
    own_setting: Option<usize>,
) -> Vec<usize> {
    let mut agreement = Agreement::new(own_setting);
    for (setting, output) in outputs.iter().enumerate() {
        let mut spec = kernel("u32", &format!("o[i] = f32(w[i]); {body}"));
        spec["bindings"]["o"] = binding.clone();
        spec["bindings"]["o"]["length"] = output.len().into();
        let prepared = prepared(&spec);
        let written: Vec<u32> = output
            .iter()
            .zip(words(&prepared, "o"))
            .map(|(new, old)| new.map_or(old, f32::to_bits))
            .collect();
        agreement.add(
            setting,
            &prepared,
            prepared.unchecked_outputs(1 << 20, None, vec![bytemuck::cast_slice(&written).to_vec()]),
        );
    }
    agreement.finish(|place| place.to_string()).checks.into_keys().collect()
}

/// An output of 64 numbers, of which the first `written` are their index plus `plus`.
fn output(written: usize, plus: f32) -> Vec<Option<f32>> {
    (0..64).map(|at| (at < written).then_some(at as f32 + plus)).collect()
}

#[test]
fn a_setting_that_skips_work_cannot_win_however_many_agree_with_it() {
    let outputs = [output(16, 0.0), output(16, 0.0), output(64, 0.0), output(16, 0.0), output(63, 0.0)];
    for binding in [json!({ "output": true }), json!({}), json!({ "init": "zeros" })] {
        assert_eq!(rejected(binding, "", &outputs, Some(0)), [0, 1, 3, 4]);
    }
    let many: Vec<_> = (1..=16).map(|step| output(4 * step, 0.0)).chain([output(64, 0.0)]).collect();
    assert_eq!(rejected(json!({}), "", &many, None), Vec::from_iter(0..15));
}

#[test]
fn a_gap_that_every_setting_leaves_is_allowed_only_as_a_border() {
    let marked = |outputs: &[_]| rejected(json!({ "output": true }), "", outputs, None);
    assert_eq!(marked(&[output(16, 0.0), output(16, 0.0)]), [0, 1]);
    assert_eq!(marked(&[output(60, 0.0), output(32, 0.0)]), [0, 1]);
    assert_eq!(marked(&[output(60, 0.0), output(60, 0.0)]), [0; 0]);
}

#[test]
fn most_settings_or_the_specs_own_are_believed_and_none_if_those_conflict() {
    let with = |plus: &[f32], own| {
        rejected(json!({}), "", &Vec::from_iter(plus.iter().map(|&plus| output(64, plus))), own)
    };
    assert_eq!(with(&[0.0, 1e-5, 0.0], None), [0; 0]);
    assert_eq!(with(&[1.0, 0.0, 0.0], None), [0]);
    assert_eq!(with(&[1.0, 0.0], Some(1)), [0]);
    assert_eq!(with(&[1.0, 0.0], None), [0, 1]);
    assert_eq!(with(&[1.0, 0.0, 0.0], Some(0)), [0, 1, 2]);
}

#[test]
fn partial_results_and_lists_in_another_order_are_not_differences() {
    let partials = [output(64, 0.0), output(64, 1.0), output(64, 2.0)[..32].to_vec()];
    assert_eq!(rejected(json!({ "output": true }), "", &partials, None), [0; 0]);
    let lists = [output(64, 0.0), output(64, 0.0).into_iter().rev().collect()];
    assert_eq!(rejected(json!({}), "", &lists, None), [0, 1]);
    let appending = "atomicAdd(&next, 1);";
    assert_eq!(rejected(json!({}), appending, &lists, None), [0; 0]);
}
