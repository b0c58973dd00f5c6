use super::*;

fn number(source: &str, overrides: &[(&'static str, f64)], expression: &str) -> Result<f64, SizingError> {
    let declarations = Declarations::read(source);
    ResolvedShader::new(&declarations, overrides.iter().copied().collect()).number(expression)
}

/// The invocations and the workgroup memory of a shader's first entry point.
fn workgroup(source: &str) -> (u64, u32) {
    let declarations = Declarations::read(source);
    let shader = ResolvedShader::new(&declarations, BTreeMap::new());
    let entry = declarations.entry_points().next().unwrap();
    (shader.invocations(entry), shader.workgroup_memory(&declarations.names_used_by(entry)))
}

#[test]
fn constants_may_use_vectors_swizzles_arrays_structs_and_built_in_calls() {
    let source = "struct Tile { size: vec2u, depth: u32 } alias Pair = vec2<u32>;
        const CORE = Pair(4, 8); const HALO = CORE + vec2u(2); const TILE = Tile(HALO.yx * 2, 3);
        const SIZES = array(16, 32, 64); const GRID = array<vec2i, 2>(vec2(1, 2), vec2(3, 4));
        const WIDE = vec4u(CORE, HALO); const NONE = vec3u(); const SHARE = 0.1f; const BIG = 1 << 40;";
    let cases = [
        ("HALO.y", 10.0),
        ("TILE.size.x * TILE.depth", 60.0),
        ("SIZES[CORE.x / 2]", 64.0),
        ("GRID[1].g", 4.0),
        ("WIDE.zw.x + WIDE[1] + NONE.z", 14.0),
        ("max(CORE, vec2u(6)).x", 6.0),
        ("clamp(100, 1, 7)", 7.0),
        ("select(1, 2, CORE.x > 3 && all(HALO > CORE))", 2.0),
        ("dot(CORE, HALO)", 104.0),
        ("countOneBits(255u) + firstLeadingBit(64u) + countTrailingZeros(8u)", 17.0),
        ("u32(ceil(log2(100.0))) + u32(exp2(3.0)) + u32(round(2.5))", 17.0),
        ("7 / 2 + (5 ^ 1)", 7.0),
        ("extractBits(0xabcdu, 4u, 8u)", 188.0),
        ("SHARE", 0.1),
        ("BIG", 2f64.powi(40)),
    ];
    let found = cases.map(|(expression, _)| (expression, number(source, &[], expression)));
    assert_eq!(found, cases.map(|(expression, value)| (expression, Ok(value))));
}

#[test]
fn overrides_keep_their_types_and_follow_each_other() {
    let source = "override A = 7; override B = A / 2; override ON = false; override F = 1.5; override U: u32;
        override PICK = select(B, 2 * B, ON); override FROM_UNSET: u32 = U * 2;";
    assert_eq!(number(source, &[], "PICK"), Ok(3.0));
    assert_eq!(number(source, &[("A", 9.0), ("ON", 1.0)], "PICK"), Ok(8.0));
    assert_eq!(number(source, &[("F", 3.0)], "F / 2"), Ok(1.5));
    assert_eq!(number(source, &[("FROM_UNSET", 5.0)], "FROM_UNSET"), Ok(5.0));
    assert_eq!(number(source, &[], "FROM_UNSET"), Err(SizingError::UnsetOverride("U".to_owned())));
}

#[test]
fn computed_vectors_size_a_workgroup_and_its_memory() {
    let source = "const CORE = vec2u(4, 4); const TILE = CORE + vec2u(2);
        var<workgroup> s: array<f32, TILE.x * TILE.y>;
        @compute @workgroup_size(TILE.x, TILE.y) fn main() { s[0] = 1; }";
    assert_eq!(workgroup(source), (36, 144));
}

#[test]
fn a_bool_takes_a_word_and_an_aligned_member_aligns_its_struct() {
    let source = "struct In { @align(32) a: f32 } struct Out { flags: array<bool, 5>, inner: In }
        var<workgroup> s: Out; @compute @workgroup_size(1) fn main() { s.flags[0] = true; }";
    assert_eq!(workgroup(source), (1, 64));
}

#[test]
fn a_shader_that_naga_refuses_is_still_sized() {
    let source = "enable subgroups, chromium_experimental_subgroup_matrix;
        diagnostic(off, chromium.subgroup_matrix_uniformity);
        const TILE = vec2u(8) * 2; alias Left = subgroup_matrix_left<f32, 8, 8>; var<private> kept: Left;
        var<workgroup> staged: array<vec4f, TILE.x * TILE.y / 4>;
        @compute @workgroup_size(TILE.x * 2) fn main() {
          kept = subgroupMatrixLoad<Left, row_major>(&staged, 0, 8);
        }";
    assert!(naga::front::wgsl::parse_str(source).is_err());
    assert_eq!(workgroup(source), (32, 1024));
}

#[test]
fn an_endless_chain_of_constants_is_refused() {
    let chain: String = (0..5000).map(|step| format!("const C{step} = C{} + 1;", step + 1)).collect();
    assert!(number(&chain, &[], "C0").unwrap_err().to_string().contains("limit of 1024"));
    let sum = format!("const SUM = {}1;", "1 + ".repeat(100_000));
    assert!(number(&sum, &[], "SUM").is_err());
    assert!(number("const A = B; const B = A;", &[], "A").is_err());
}
