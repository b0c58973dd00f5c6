// Feeds matrix/tiles.wgsl with c = a × b, all in f16 and stored row by row.

struct Size {
    rows: u32,
    columns: u32,
    depth: u32,
}

@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage, read> a: array<vec4u>;
@group(0) @binding(2) var<storage, read> b: array<vec4u>;
@group(0) @binding(3) var<storage, read_write> c: array<vec4<f16>>;

const ROW_VECTORS = TILE_COLUMNS / 8u;
const PART_VECTORS = PART_COLUMNS / 8u;
const RIGHT_LINE = PART_VECTORS + 1u;
const RIGHT_ACROSS = MATRIX_N / 8u;
const RIGHT_DOWN = MATRIX_K * RIGHT_LINE;

fn prepare_codes(lane: u32) {}

fn extent() -> vec3u {
    return vec3u(size.rows, size.columns, size.depth);
}

fn left_vector(row: u32, step: u32) -> vec4u {
    return a[row * (size.depth / 8u) + step];
}

fn fetch_right(first_column: u32, stage: u32, lane: u32) -> array<vec4u, RIGHT_LOADS> {
    var vectors: array<vec4u, RIGHT_LOADS>;
    let column = min(first_column / 8u + lane % ROW_VECTORS, size.columns / 8u - 1u);
    #for i in RIGHT_LOADS
    let step_$i = stage * STAGE + lane / ROW_VECTORS + $iu * (LANES / ROW_VECTORS);
    vectors[$i] = b[select(step_$i, min(step_$i, size.depth - 1u), RAGGED == 1u) * (size.columns / 8u) + column];
    #end
    return vectors;
}

fn share_right(vectors: array<vec4u, RIGHT_LOADS>, lane: u32) {
    let panel = 2u + lane % ROW_VECTORS / PART_VECTORS;
    let at = (lane / ROW_VECTORS) * RIGHT_LINE + lane % PART_VECTORS;
    #for i in RIGHT_LOADS
    panels[panel][at + $iu * (LANES / ROW_VECTORS) * RIGHT_LINE] = vectors[$i];
    #end
}

fn store(row: u32, column: u32, sums: vec4f) {
    c[(row * size.columns + column) / 4u] = vec4<f16>(sums);
}
