use serde_json::{Value, json};

use super::*;
use crate::suites::kernel::spec::{KernelJob, Setting};

/// A shader with a uniform struct `u` of these members, an input `a`, an output `o` and this body.
fn shader(members: &str, workgroup: &str, body: &str) -> String {
    format!(
        "struct U {{ {members} }} @group(0) @binding(0) var<uniform> u: U;
        @group(0) @binding(1) var<storage> a: array<f32>; @group(0) @binding(2) var<storage> b: array<f32>;
        @group(0) @binding(3) var<storage, read_write> o: array<f32>;
        @compute @workgroup_size({workgroup}) fn main(@builtin(global_invocation_id) id: vec3u,
          @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32,
          @builtin(num_workgroups) groups: vec3u) {{ {body} }}"
    )
}

fn job(spec: &Value) -> KernelJob {
    KernelSpec::from_json(&spec.to_string()).unwrap().job(&Setting::new()).unwrap()
}

/// A draft's params, its grid and its bindings on one line. The draft must also make a job.
fn summary(source: &str) -> String {
    let spec = draft(source, None, None).unwrap();
    job(&spec);
    let text = format!("{} {} {}", spec["params"], spec["workgroups"], spec["bindings"]);
    text.replace('"', "")
        .replace("workgroup_size", "wg")
        .replace("length:", "")
        .replace(",output:true", " out")
}

#[test]
fn a_uniform_that_guards_the_index_is_a_size_whatever_its_name() {
    let source = shader(
        "dt: f32, q: u32, first: u32, count: u32",
        "64",
        "if (id.x >= u.q) { return; } o[id.x] = a[u.first + 2 * id.x + 1] * u.dt * f32(u.count);",
    );
    assert_eq!(
        summary(&source),
        "{N:1048576} [ceil(N / wg.x)] {a:{2 * N},o:{N out},u:{value:{count:1,dt:1,first:0,q:N}}}"
    );
}

#[test]
fn a_matrix_and_its_vectors_fit_together() {
    let body = "let r = id.x; if (r < u.rows) { var s = 0.0; for (var c = 0u; c < u.cols; c++) { s += a[r * u.cols + c] * b[c]; } o[r] = s; }";
    assert_eq!(
        summary(&shader("rows: u32, cols: u32", "64", body)),
        "{COLS:4096,ROWS:4096} [ceil(ROWS / wg.x)] {a:{ROWS * COLS},b:{COLS},o:{ROWS out},u:{value:{cols:COLS,rows:ROWS}}}"
    );
}

#[test]
fn a_workgroup_for_each_row_with_a_stride_of_its_own() {
    let body =
        "for (var c = lane; c < u.n; c += 256) { o[group.x * u.pitch + c] = a[group.x * u.pitch + c]; }";
    assert_eq!(
        summary(&shader("n: u32, pitch: u32", "256", body)),
        "{GROUPS:4096,N:4096} [GROUPS] {a:{N * GROUPS},o:{N * GROUPS out},u:{value:{n:N,pitch:N}}}"
    );
}

#[test]
fn a_product_of_matrices_is_small_enough_to_time_and_covers_its_tiles() {
    let body = "let at = id.xy * vec2(4, 1); if (any(at >= u.d.yx)) { return; }
        for (var j = 0u; j < 4; j++) { var s = 0.0;
          for (var k = 0u; k < u.d.z; k++) { s += a[at.y * u.d.z + k] * b[k * u.d.y + at.x + j]; }
          o[at.y * u.d.y + at.x + j] = s; }";
    let job = job(&draft(&shader("d: vec3u", "8, 8", body), None, None).unwrap());
    assert_eq!(job.launches[0].workgroups, [16, 64, 1]);
    let lengths: Vec<_> = job.resources.iter().map(|bound| bound.layout.scalars).collect();
    assert_eq!(lengths, [3, 512 * 512, 512 * 512, 512 * 512]);
}

#[test]
fn a_flat_index_that_is_taken_apart_spans_the_product_of_its_sides() {
    let body = "if (id.x < u.total && u.on != 0) { let y = id.x / u.w; let x = id.x - y * u.w; o[id.x] = a[y] + b[x]; }";
    assert_eq!(
        summary(&shader("total: u32, w: u32, on: u32", "64", body)),
        "{ROWS:1024,W:1024} [ceil(ROWS * W / wg.x)] {a:{ROWS},b:{W},o:{ROWS * W out},u:{value:{on:1,total:ROWS * W,w:W}}}"
    );
}

#[test]
fn a_loop_is_long_only_where_it_walks_through_data() {
    let body = "if (id.x >= arrayLength(&o)) { return; } var s = 0.0;
        for (var d = -u.r; d <= u.r; d++) { s += a[clamp(i32(id.x) + d, 0, i32(arrayLength(&a)) - 1)]; }
        for (var i = 0u; i < u.size; i++) { s = s * s + 0.1; } o[id.x] = s;";
    let spec = draft(&shader("r: i32, size: u32", "64", body), None, None).unwrap();
    assert_eq!(spec["bindings"]["u"]["value"], json!({ "r": 3, "size": 64 }));
    assert_eq!(job(&spec).launches[0].workgroups, [16_384, 1, 1]);
}

#[test]
fn a_grid_stride_a_folded_grid_and_a_reduction_are_each_covered_once() {
    let strided = "for (var i = id.x; i < u.n; i += groups.x * 64) { o[i] = a[i]; }";
    let folded = "let i = (group.y * groups.x + group.x) * 64 + lane; if (i < u.n) { o[i] = a[i]; }";
    for body in [strided, folded] {
        assert_eq!(
            job(&draft(&shader("n: u32", "64", body), None, None).unwrap()).launches[0].workgroups,
            [16_384, 1, 1]
        );
    }
    let reduced = "var s = 0.0; if (id.x < u.n) { s = a[id.x]; } if (lane == 0) { o[group.x] = s; }";
    assert_eq!(
        summary(&shader("n: u32", "256", reduced)),
        "{N:1048576} [ceil(N / wg.x)] {a:{N},o:{ceil(N / wg.x) out},u:{value:{n:N}}}"
    );
    assert_eq!(summary(&shader("n: u32", "64", "o[lane] = 1;")), "null [1] {o:{64 out}}");
}

#[test]
fn textures_get_the_sides_that_the_grid_covers() {
    let source = "@group(0) @binding(0) var fine: texture_2d_array<f32>;
        @group(0) @binding(1) var coarse: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
          if (all(id.xy < textureDimensions(coarse))) {
            textureStore(coarse, id.xy, textureLoad(fine, 2 * id.xy + 1, 0, 0)); } }";
    assert_eq!(
        summary(source),
        "{HEIGHT:1024,WIDTH:1024} [ceil(WIDTH / wg.x),ceil(HEIGHT / wg.y)] \
         {coarse:{size:[WIDTH,HEIGHT]},fine:{size:[2 * WIDTH,2 * HEIGHT,1]}}"
    );
}

#[test]
fn sizes_may_be_overrides_fixed_arrays_or_the_header_of_a_storage_struct() {
    let naive = summary(include_str!("../../../../../examples/kernels/matmul-naive.wgsl"));
    assert_eq!(naive, "{N:512} [ceil(N / wg.x),ceil(N / wg.y)] {a:{N * N},b:{N * N},c:{N * N out}}");
    let main = "@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u)";
    let fixed = format!(
        "@group(0) @binding(0) var<storage, read_write> o: array<f32, 4096>; {main} {{ o[id.x] += 1; }}"
    );
    assert_eq!(summary(&fixed), "null [ceil(4096 / wg.x)] null");
    let header = format!(
        "struct List {{ used: f32, items: array<f32> }} @group(0) @binding(0) var<storage, read_write> o: List;
        {main} {{ if (id.x < u32(o.used)) {{ o.items[id.x] *= 2; }} }}"
    );
    assert_eq!(summary(&header), "{N:1048576} [ceil(N / wg.x)] {o:{N,value:{items:[3,1,4,2,7,5,6],used:N}}}");
}

#[test]
fn the_grid_follows_the_workgroup_size_also_in_a_draft_that_has_it_as_a_number() {
    let with = |size| shader("n: u32", size, "if (id.x < u.n) { o[id.x] = 1; }");
    let mut first = draft(&with("256"), None, None).unwrap();
    let groups = |spec: &Value| job(spec).launches[0].workgroups[0];
    assert_eq!((groups(&first), groups(&draft(&with("64"), Some(&first), None).unwrap())), (4096, 16_384));
    first["workgroups"] = json!(["ceil(N / 256)"]);
    assert_eq!(draft(&with("256"), Some(&first), None).unwrap(), first);
    assert_eq!(groups(&draft(&with("64"), Some(&first), None).unwrap()), 16_384);
    first["workgroups"] = json!(["ceil(N / 1024)"]);
    assert_eq!(groups(&draft(&with("64"), Some(&first), None).unwrap()), 1024);
}

#[test]
fn a_new_member_is_drafted_and_one_that_was_left_out_stays_out() {
    let earlier = json!({ "source": shader("k: f32", "64", ""), "bindings": { "u": { "value": { } }, "o": { "length": 9 } } });
    let source = shader("k: f32, n: u32", "64", "if (id.x < u.n) { o[id.x] = u.k; }");
    let spec = draft(&source, Some(&earlier), None).unwrap();
    assert_eq!(spec["bindings"], json!({ "u": { "value": { "n": "N" } }, "o": { "length": 9 } }));
}

#[test]
fn any_entry_point_can_be_drafted() {
    let source = include_str!("../../../../../examples/kernels/reduction.wgsl");
    assert_eq!(entry_points(source).unwrap(), ["spread", "gather"]);
    let first = draft(source, None, None).unwrap();
    let second = draft(source, Some(&first), Some("gather")).unwrap();
    assert_eq!((&first["entry"], &second["entry"]), (&json!("spread"), &json!("gather")));
    assert_eq!(job(&second).launches[0].workgroups, [1, 1, 1]);
    assert_eq!(draft(source, Some(&second), None).unwrap(), second);
    assert_eq!(draft(source, None, Some("gater")).unwrap_err().field.as_deref(), Some("entry"));
}

#[test]
fn a_shader_that_does_not_parse_is_refused_with_its_position() {
    for (source, place) in [
        ("\u{feff}// é\r\n/* é */ const a = 1 const b = 2;", (2, 21)),
        ("@compute @workgroup_size(1) fn f() {\n  let x = missing;\n}", (2, 11)),
        ("enable chromium_experimental_subgroup_matrix;\nconst a = 1 const", (2, 13)),
    ] {
        let error = draft(source, None, None).unwrap_err();
        let position = error.position.unwrap();
        assert_eq!((error.code, (position.line, position.column)), (ErrorCode::BadInput, place), "{error}");
        assert_eq!(entry_points(source).unwrap_err(), error);
    }
    assert_eq!(draft("const a = 1;", None, None).unwrap_err().field.as_deref(), Some("source"));
}

#[test]
fn a_shader_that_only_a_browser_can_read_is_drafted_from_its_declarations() {
    let body =
        "let m = subgroupMatrixLoad<subgroup_matrix_left<f32, 8, 8>, row_major>(&a, 0, u.cols); o[0] = 1;";
    let source =
        "enable chromium_experimental_subgroup_matrix;".to_owned() + &shader("cols: u32", "32", body);
    assert_eq!(
        summary(&source),
        "{SIDE:512} [ceil(SIDE * SIDE / wg.x)] {a:{SIDE * SIDE},o:{SIDE * SIDE},u:{value:{cols:SIDE}}}"
    );
}
