use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::record::{CheckStatus, Limits};
use crate::suites::kernel::prepared::{PreparedJob, ResourceCache};
use crate::wgsl::token;

const SAXPY: &str = include_str!("../../../../examples/kernels/saxpy.wgsl");
const TILED: &str = include_str!("../../../../examples/kernels/matmul-tiled.wgsl");

fn saxpy(changes: Value) -> Value {
    let mut spec = json!({
        "source": SAXPY, "params": { "N": 1000 }, "workgroups": ["ceil(N / WG)"],
        "bindings": { "settings": { "value": { "a": 2, "n": "N" } }, "x": { "length": "N" }, "y": { "length": "N" } },
    });
    for (pointer, value) in changes.as_object().unwrap() {
        *pointer.split('.').fold(&mut spec, |part, key| &mut part[key]) = value.clone();
    }
    spec
}

fn job(spec: &Value) -> Result<KernelJob> {
    KernelSpec::from_json(&spec.to_string())?.job(&Setting::new())
}

fn built(spec: &Value) -> PreparedJob {
    PreparedJob::new(job(spec).unwrap(), &Limits::default(), &mut ResourceCache::default()).unwrap()
}

/// A kernel that writes one binding `out` of this type.
fn writing(types: &str, ty: &str, binding: Value) -> Value {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> out: {ty}; {types} @compute @workgroup_size(1) fn f() {{ _ = &out; }}"
    );
    json!({ "source": source, "workgroups": [1], "bindings": { "out": binding } })
}

/// What the GPU would make of a resource's fills.
fn contents(built: &PreparedJob, place: usize) -> Vec<u8> {
    let fills = &built.resources[place].fills;
    assert!(
        fills.iter().all(|fill| (fill.offset | fill.length | fill.pattern.len() as u64).is_multiple_of(4))
    );
    fills.iter().flat_map(|fill| fill.pattern.iter().copied().cycle().take(fill.length as usize)).collect()
}

#[test]
fn arithmetic_has_the_usual_precedence() {
    for (text, value) in [
        ("1 + 2 * 3", 7.0),
        ("7 / 2", 3.5),
        ("2 ** 3 ** 2", 512.0),
        ("1 << 2 + 1", 8.0),
        ("10 - -2 ** 2", 14.0),
        ("max(1, N, 3) % 7", 6.0),
        ("1.5e+3 + 0x10", 1516.0),
        ("CEIL(N / WG)", 4.0),
    ] {
        assert_eq!(job(&saxpy(json!({ "flops": text }))).unwrap().flops, Some(value), "{text}");
    }
}

#[test]
fn sizes_in_a_shader_follow_its_overrides() {
    let spec = json!({ "source": TILED, "params": { "N": 64, "X": 8 }, "workgroups": [1], "bindings": { "a": { "length": 1 }, "b": { "length": 1 }, "c": { "length": 1 } } });
    let launch = &job(&spec).unwrap().launches[0];
    assert_eq!((launch.workgroup_size, launch.workgroup_memory), (128, 16 * (256 + 128)));
    let source = "@id(7) override W = 7; /* a /* nested */ comment */ @compute @workgroup_size(W / 2, 1 << 2u,) fn f() {}";
    let launch =
        &job(&json!({ "source": source, "params": { "W": 9 }, "workgroups": [1] })).unwrap().launches[0];
    assert_eq!((launch.workgroup_size, &launch.overrides[..]), (16, &[("7".to_owned(), 9.0)][..]));
}

#[test]
fn structs_are_padded_by_the_rules_of_wgsl() {
    let types = "alias V = vec3<f32>; const TWO = 2; struct In { h: f16, @align(16) m: mat2x3f } struct S { a: f32, v: V, @size(12) n: atomic<u32>, inner: array<In, TWO>, }";
    let layout = job(&writing(types, "S", json!({}))).unwrap().resources.remove(0).layout;
    let places: Vec<_> = [0, 1, 4, 5, 6, 9, 12]
        .map(|index| format!("{} {}", layout.locate(index).0, layout.path(index)))
        .into();
    assert_eq!(
        places,
        [
            "0 .a",
            "16 .v[0]",
            "28 .n",
            "48 .inner[0].h",
            "64 .inner[0].m[0][0]",
            "80 .inner[0].m[1][0]",
            "96 .inner[1].h"
        ]
    );
    assert_eq!(layout.size, 144);
}

#[test]
fn values_land_in_their_members_and_the_rest_is_zero() {
    let spec = writing(
        "struct S { a: u32, v: vec3f, rest: array<vec2i> }",
        "S",
        json!({ "value": { "v": [1, 2], "rest": [[-1, 2], [3, "2 * 2"]] } }),
    );
    let words: Vec<i32> = contents(&built(&spec), 0).chunks(4).map(bytemuck::pod_read_unaligned).collect();
    assert_eq!(words, [0, 0, 0, 0, 0x3f80_0000, 0x4000_0000, 0, 0, -1, 2, 3, 4]);
}

#[test]
fn random_contents_go_by_name_and_not_by_type() {
    let of = |types, ty, length| contents(&built(&writing(types, ty, json!({ "length": length }))), 0);
    let floats = of("", "array<f32>", 1_200_000);
    assert!(floats == of("", "array<vec4f>", 300_000));
    assert!(floats == of("struct S { first: f32, rest: array<f32> }", "S", 1_199_999));
    assert!(floats[..4000] == of("", "array<f32>", 1000));
    let halves = of("struct S { first: f16, rest: array<f16> }", "S", 600_001);
    assert!(halves == of("", "array<f16>", 600_002));
}

#[test]
fn a_check_names_the_first_wrong_element_and_what_was_never_written() {
    let spec = writing(
        "struct P { at: vec2f, id: u32 }",
        "array<P>",
        json!({ "output": true, "expected": [1, 2, 3, 4, 100, 6] }),
    );
    let kernel = built(&spec);
    let inspect =
        |words: [u32; 8]| kernel.inspect(1 << 20, None, &[bytemuck::cast_slice(&words[..7]).to_vec()], &[]);
    let [a, b, c, d] = [1.0f32, 2.001, 4.0, 100.0].map(f32::to_bits);
    assert_eq!(inspect([a, b, 3, 0, c, d, 6, 0]).check.status, CheckStatus::Passed);
    let found = inspect([a, b, 3, 0, c, crate::engine::resource::POISON, 7, 0]);
    let places: Vec<_> = found.check.first_wrong.iter().map(|wrong| wrong.place.as_str()).collect();
    assert_eq!(places, ["out[1].at[1]", "out[1].id"]);
    assert_eq!(found.warnings[0].0, "unwritten-output");
}

#[test]
fn bad_specs_are_refused_with_their_cause() {
    let chain: serde_json::Map<_, _> =
        (0..200).map(|step| (format!("P{step}"), format!("P{0} + P{0}", step + 1).into())).collect();
    let cases = [
        (json!({ "workgroup": [1] }), "Did you mean `workgroups`?"),
        (json!({ "bindings.x.lenght": 4 }), "Did you mean `length`?"),
        (json!({ "bindings.setings": {} }), "no binding `setings`. Did you mean `settings`?"),
        (json!({ "bindings.settings.value.m": 1 }), "no member `m`"),
        (json!({ "bindings.settings.value.n": -1 }), "settings.n is an integer that cannot hold -1"),
        (json!({ "bindings.x": {} }), "`x` needs a length"),
        (json!({ "bindings.x.length": "N / 3" }), "must be whole"),
        (json!({ "bindings.x.length": 4e9 }), "the limit is 4 GiB"),
        (json!({ "bindings.x.init": "zeroes" }), "Did you mean `zeros`?"),
        (json!({ "bindings.y.expected": [1, 2] }), "2 values are given, and it holds 1000"),
        (json!({ "workgroups": [70000] }), "the limit is 65535"),
        (json!({ "workgroups": ["n"] }), "no param `n`. Did you mean `N`?"),
        (json!({ "params.N": "N + 1" }), "defined by itself"),
        (json!({ "params.WG": 1.5 }), "the override is an integer"),
        (json!({ "flops": "N ** N" }), "overflows the limit of 2^53"),
        (json!({ "flops": "1 / (N - N)" }), "divides by zero"),
        (json!({ "flops": "(".repeat(2000) }), "limit of 64"),
        (json!({ "flops": "P0", "params": chain }), "limit of 64"),
        (json!({ "sweep.WG": vec![1; 30], "sweep.N": vec![1; 30] }), "900 settings, and the limit is 512"),
        (json!({ "entry": "mian" }), "Did you mean `main`?"),
    ];
    for (changes, words) in cases {
        let message = job(&saxpy(changes)).unwrap_err().message;
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn an_error_names_the_field_that_is_at_fault() {
    let reference = |more: Value| {
        let mut spec = json!({ "source": SAXPY, "workgroups": [1] });
        spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        spec
    };
    let cases = [
        (json!({ "params.N": "1,048,576" }), "params.N"),
        (json!({ "params.N": "" }), "params.N"),
        (json!({ "params.N": "2 * M", "params.M": null }), "params.M"),
        (json!({ "params.N": "2 * M" }), "params.N"),
        (json!({ "params.WG": -1 }), "params.WG"),
        (json!({ "source": SAXPY.replace("EACH: u32 = 1", "EACH: u32") }), "params.EACH"),
        (json!({ "workgroups": [1, "n"] }), "workgroups[1]"),
        (json!({ "dispatches": [{}, { "workgroups": [0] }] }), "dispatches[1].workgroups[0]"),
        (json!({ "dispatches": [{}, {}], "workgroups": [0] }), "workgroups[0]"),
        (json!({ "dispatches": [{}, { "params": { "N": "?" } }] }), "dispatches[1].params.N"),
        (json!({ "dispatches": [{ "entry": "other" }] }), "dispatches[0].entry"),
        (json!({ "dispatches": [{}, { "source": "" }] }), "dispatches[1].source"),
        (json!({ "dispatches": [{ "shader": "a.wgsl" }] }), "dispatches[0].shader"),
        (json!({ "bindings.x": {} }), "bindings.x.length"),
        (json!({ "bindings.x.length": 4e9 }), "bindings.x.length"),
        (json!({ "bindings.x.lenght": 1 }), "bindings.x.lenght"),
        (json!({ "bindings.x.type": "f64" }), "bindings.x.type"),
        (json!({ "bindings.x.init": [1, "?"] }), "bindings.x.init[1]"),
        (json!({ "bindings.x.init": "FILL", "params.FILL": "" }), "params.FILL"),
        (json!({ "bindings.z": {} }), "bindings.z"),
        (json!({ "bindings.settings.value.n": -1 }), "bindings.settings.value.n"),
        (json!({ "bindings.settings.value.a": "?" }), "bindings.settings.value.a"),
        (json!({ "bindings.settings.value": [1, -1] }), "bindings.settings.value"),
        (json!({ "bindings.y.expected": [1, 2] }), "bindings.y.expected"),
        (json!({ "flops": -1 }), "flops"),
        (json!({ "tolerance": -1 }), "tolerance"),
        (
            json!({ "reference": reference(json!({ "bindings": { "x": { "length": 0 } } })) }),
            "reference.bindings.x.length",
        ),
        (
            json!({ "reference": reference(json!({ "workgroups": ["M"], "params": { "M": "" } })) }),
            "reference.params.M",
        ),
        (json!({ "reference": reference(json!({ "workgroups": ["M"] })), "params.M": "" }), "params.M"),
        (json!({ "reference": {} }), "reference.source"),
    ];
    for (changes, field) in cases {
        let error = job(&saxpy(changes)).unwrap_err();
        assert_eq!(error.field.as_deref(), Some(field), "{error}");
    }
}

#[test]
fn each_shader_knows_its_field() {
    let reference = json!({ "dispatches": [{ "source": "b" }, { "source": "c" }] });
    let spec = json!({ "$schema": "any", "source": "a", "dispatches": [{}, { "source": "b" }], "reference": reference });
    let spec = KernelSpec::from_json(&spec.to_string()).unwrap();
    let fields: Vec<_> = spec.sources().into_iter().map(|source| source.field).collect();
    assert_eq!(fields, ["source", "dispatches[1].source", "reference.dispatches[1].source"]);
}

#[test]
fn arithmetic_reaches_computed_constants_and_the_workgroup_size() {
    let constants = "const WG = vec2u(8, 1); const SPAN = WG * vec2u(4, 1); const STEPS = array(2, 4); const workgroup_size = 7;";
    let grid = json!({ "params": { "N": 1024 }, "workgroups": ["N / SPAN.x", "STEPS[2 - 1]", "workgroup_size * workgroup_size.x"] });
    assert_eq!(job(&kernel(constants, "", grid)).unwrap().launches[0].workgroups, [32, 4, 7]);
    let follows = saxpy(json!({ "workgroups": ["ceil(N / workgroup_size.x)"], "params.WG": 100 }));
    assert_eq!(job(&follows).unwrap().launches[0].workgroups, [10, 1, 1]);
}

#[test]
fn constraints_leave_out_the_settings_that_break_them() {
    let settings = |constraints: Value| {
        let sweep = json!({ "WG": (1..=40).map(|step| step * 8).collect::<Vec<_>>(), "EACH": (0..20).collect::<Vec<_>>() });
        KernelSpec::from_value_and_arrays(
            saxpy(json!({ "sweep": sweep, "constraints": constraints })),
            Vec::new(),
        )?
        .settings()
    };
    let kept = settings(json!([
        "EACH != 0",
        "N % EACH == 0 && !(EACH > 2)",
        "workgroup_size.x * EACH <= 16 || WG >= 1 << 9"
    ]));
    let kept: Vec<_> = kept.unwrap().iter().map(|setting| (setting["WG"], setting["EACH"])).collect();
    assert_eq!(kept, [(8.0, 1.0), (16.0, 1.0), (8.0, 2.0)]);
    for (constraints, field, words) in [
        (json!(["WG > 0", "EAHC < 2"]), "constraints[1]", "no param `EAHC`"),
        (json!(["WG * 2"]), "constraints[0]", "must be a comparison"),
        (json!(["WG = 8"]), "constraints[0]", "write `==`"),
        (json!(["WG < 0"]), "constraints", "no combination"),
        (json!(["WG > 0"]), "sweep", "800 settings"),
    ] {
        let error = settings(constraints).unwrap_err();
        assert!(error.field.as_deref() == Some(field) && error.message.contains(words), "{error:?}");
    }
}

#[test]
fn a_trial_launch_keeps_the_whole_grid_in_num_workgroups() {
    let trial = |source: &str| {
        job(&json!({ "source": source, "workgroups": [9] })).unwrap().launches.remove(0).trial_source
    };
    let direct = trial("@compute @workgroup_size(1) fn f(@builtin(num_workgroups) n: vec3u) { _ = n; }");
    assert!(direct.unwrap().ends_with("n_launched: vec3u) { var n = vec3u(9, 1, 1); _ = n; }"));
    let inside = trial(
        "struct In { @builtin(num_workgroups) n: vec3u } @compute @workgroup_size(1) fn f(i: In) { _ = i; }",
    );
    assert!(
        inside.unwrap().ends_with("(i_launched: In) { var i = i_launched; i.n = vec3u(9, 1, 1); _ = i; }")
    );
    assert_eq!(trial("@compute @workgroup_size(1) fn f() {}"), None);
}

/// A kernel with these declarations and this body, and what else its spec says.
fn kernel(declarations: &str, body: &str, mut spec: Value) -> Value {
    spec["source"] = format!("{declarations} @compute @workgroup_size(1) fn f() {{ {body} }}").into();
    spec["workgroups"] = spec.get("workgroups").cloned().unwrap_or(json!([1]));
    spec
}

fn numbers(bound: &BoundResource) -> Vec<f64> {
    let Contents::Numbers(numbers) = &bound.contents else { panic!("{bound:?}") };
    numbers.to_vec()
}

#[test]
fn only_bindings_that_are_used_or_promised_are_bound() {
    let declarations = "@group(0) @binding(0) var<storage, read_write> a: f32; @group(0) @binding(1) var<storage, read_write> b: f32;";
    let names = |body, spec| {
        job(&kernel(declarations, body, spec))
            .unwrap()
            .resources
            .iter()
            .map(|bound| bound.name.clone())
            .collect::<String>()
    };
    assert_eq!(names("let b = 1.0; a = b;", json!({})), "a");
    assert_eq!(names("for (var b = 0; b < 2; b++) { a += 1; } { let a = 2; }", json!({})), "a");
    assert_eq!(names("{ let b = 1.0; } let a = a; b = a;", json!({})), "ab");
    assert_eq!(names("for (var b = 0; b < 2; b++) {} b = 1;", json!({})), "b");
    assert_eq!(names("a = 1;", json!({ "bindings": { "b": { "expected": 2 } } })), "ab");
}

#[test]
fn a_header_is_not_repeated_into_its_array() {
    let spec = writing(
        "struct S { n: u32, d: array<u32> }",
        "S",
        json!({ "length": 3, "value": { "n": 9 }, "expected": { "n": 9, "d": 0 } }),
    );
    let (kernel, words) = (built(&spec), bytemuck::cast_slice(&[9u32, 0, 0, 0]).to_vec());
    assert_eq!(contents(&kernel, 0), words);
    assert_eq!(kernel.inspect(1 << 20, None, &[words], &[]).check.status, CheckStatus::Passed);
}

#[test]
fn each_dispatch_has_its_own_uniforms() {
    let spec = json!({ "bindings": { "a": { "value": "STEP" } }, "dispatches": [{ "params": { "STEP": 1 } }, { "params": { "STEP": 2 } }] });
    let job = job(&kernel("@group(0) @binding(0) var<uniform> a: f32;", "_ = a;", spec)).unwrap();
    let given: Vec<_> =
        job.launches.iter().flat_map(|launch| numbers(&job.resources[launch.slots[0].resource])).collect();
    assert_eq!(given, [1.0, 2.0]);
}

#[test]
fn a_reference_inherits_by_name_and_by_value_and_keeps_its_consts() {
    let declarations = |members, ty| {
        format!(
            "struct S {{ {members} }} @group(0) @binding(0) var<uniform> s: S; @group(0) @binding(1) var<storage> x: array<{ty}>;"
        )
    };
    let reference = kernel(
        &(declarations("b: f32, a: f32", "f32") + "const WG = 4u;"),
        "_ = s; _ = x[0];",
        json!({ "workgroups": ["8 / WG"] }),
    );
    let bindings = json!({ "s": { "value": { "a": 1, "b": 2 } }, "x": { "words": [0x4000_3c00] } });
    let spec = kernel(
        &declarations("a: f32, b: f32", "f16"),
        "_ = s; _ = x[0];",
        json!({ "params": { "WG": 8 }, "bindings": bindings, "reference": reference }),
    );
    let reference = job(&spec).unwrap().reference.unwrap();
    assert_eq!(reference.resources.iter().map(numbers).collect::<Vec<_>>(), [[2.0, 1.0], [1.0, 2.0]]);
    assert_eq!(reference.launches[0].workgroups, [2, 1, 1]);
}

#[test]
fn sizes_may_use_const_vectors_and_masks_and_a_draft_stays_launchable() {
    let bound = &job(&writing("const D = vec2<u32>(2, 3);", "array<f32, (D.x * D.y + 3u) & ~3u>", json!({})))
        .unwrap()
        .resources[0];
    assert_eq!(bound.bytes, 32);
    for size in ["1", "16", "W.x"] {
        let source = format!("const W = vec3u(4); @compute @workgroup_size({size}) fn f() {{}}");
        assert_eq!(job(&draft(&source, None, None).unwrap()).unwrap().launches[0].workgroups, [32_768, 1, 1]);
    }
    let empty = writing("struct S {}", "vec4<S>", json!({}));
    assert!(draft(empty["source"].as_str().unwrap(), None, None).is_err() && job(&empty).is_err());
}

#[test]
fn a_sweep_is_every_combination_of_names_that_exist() {
    let settings = |sweep| KernelSpec::from_json(&saxpy(json!({ "sweep": sweep })).to_string())?.settings();
    assert_eq!(settings(json!({ "WG": [64, 128, 64], "N": [1, "2 * N", 3] })).unwrap().len(), 6);
    assert!(settings(json!({ "EAHC": [1] })).unwrap_err().message.contains("Did you mean `EACH`?"));
}

#[test]
fn a_shader_gives_the_same_job_however_it_was_saved() {
    let mut saved =
        job(&saxpy(json!({ "source": format!("\u{feff}{}", SAXPY.replace('\n', "\r\n")) }))).unwrap();
    saved.launches[0].source = saved.launches[0].source.replace('\r', "");
    assert_eq!(saved, job(&saxpy(json!({}))).unwrap());
}

#[test]
fn a_draft_runs_as_it_is_and_keeps_what_was_typed() {
    let drafted = draft(SAXPY, None, None).unwrap();
    assert_eq!(drafted["bindings"]["settings"], json!({ "value": { "a": 1, "n": "N" } }));
    assert_eq!(job(&drafted).unwrap().launches[0].workgroups, [4096, 1, 1]);
    let typed = saxpy(json!({ "bindings.gone": { "length": 1 } }));
    assert_eq!(draft(SAXPY, Some(&typed), None).unwrap(), saxpy(json!({})));
    assert!(job(&draft(include_str!("../../../../examples/kernels/blur.wgsl"), None, None).unwrap()).is_ok());
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, cases: 1500, ..Config::default() })]

    #[test]
    fn mangled_shaders_and_specs_never_panic(edits in prop::collection::vec((0..400usize, 0..24usize), 1..5), in_spec: bool) {
        let marks = ["", "<", ">", "(", ")", "{", "}", ",", ";", "@", "0", "99999999999", "-1", "array<", "Settings", "vec3", "é", "/*", "\"N\"", "[]", "{}", "null", "1e308", "mat4x4f"];
        let whole = saxpy(json!({ "source": "", "bindings.y.expected": [1], "sweep.WG": [1, 2] })).to_string();
        let mut parts: Vec<&str> = if in_spec { whole.split_inclusive([':', ',', '{', '[']).collect() } else { token::split(SAXPY) };
        for (place, mark) in edits {
            let place = place % parts.len();
            parts[place] = marks[mark];
        }
        let text = parts.join(" ");
        let spec = if in_spec { text.replace("\"\"", &json!(SAXPY).to_string()) } else { saxpy(json!({ "source": text })).to_string() };
        match draft(&text, None, None) {
            Ok(drafted) => prop_assert!(drafted["workgroups"].is_array()),
            Err(error) => prop_assert_eq!(error.field.as_deref(), Some("source")),
        }
        let outcome = KernelSpec::from_json(&spec).and_then(|spec| {
            let _ = spec.settings();
            PreparedJob::new(spec.job(&Setting::new())?, &Limits::default(), &mut ResourceCache::default())
        });
        if let Err(error) = outcome {
            prop_assert!(error.message.ends_with(['.', '?']));
            prop_assert!(error.field.is_some() || error.position.is_some(), "{error}");
        }
    }
}
