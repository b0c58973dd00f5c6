// Multiplies a matrix by many vectors. A workgroup takes LANES rows and WIDE * 32 columns. A stage is 16
// weights along the rows. In each stage, every invocation decodes one row's weights into workgroup memory,
// once for all the columns. It then multiplies 8 rows by WIDE * 4 columns in registers, while the next
// stage's loads are in flight.
//
// A stage_* file defines stage_start, load_stage and decoded.

@group(0) @binding(2) var<storage, read> input: array<vec4f>;

const DOWN = LANES / 8u;
const TILE_COLUMNS = WIDE * 32u;
const INPUT_LOADS = TILE_COLUMNS * 4u / LANES;

// Each entry is four consecutive steps along the depth. The padding spreads stores over the banks.
var<workgroup> tile_w: array<array<vec4f, LANES>, 4>;
var<workgroup> tile_x: array<array<vec4f, TILE_COLUMNS + 2u>, 4>;

alias Sums = array<array<mat4x4f, 2>, WIDE>;

fn dots(sums: vec4f, w: mat4x4f, x: vec4f) -> vec4f {
    return vec4f(
        accumulate(sums.x, w[0], x), accumulate(sums.y, w[1], x),
        accumulate(sums.z, w[2], x), accumulate(sums.w, w[3], x),
    );
}

fn four_rows(step: u32, first: u32) -> mat4x4f {
    return mat4x4f(
        tile_w[step][first], tile_w[step][first + DOWN],
        tile_w[step][first + 2u * DOWN], tile_w[step][first + 3u * DOWN],
    );
}

fn multiply(sums: ptr<function, Sums>, step: u32, place: vec2u) {
    let upper = four_rows(step, place.x);
    let lower = four_rows(step, place.x + 4u * DOWN);
    for (var j = 0u; j < WIDE; j++) {
        for (var i = 0u; i < 4u; i++) {
            let x = tile_x[step][place.y + (j * 4u + i) * 8u];
            (*sums)[j][0][i] = dots((*sums)[j][0][i], upper, x);
            (*sums)[j][1][i] = dots((*sums)[j][1][i], lower, x);
        }
    }
}

fn load_inputs(first_column: u32, stage: u32, lane: u32) -> array<vec4f, INPUT_LOADS> {
    var x: array<vec4f, INPUT_LOADS>;
    for (var i = 0u; i < INPUT_LOADS; i++) {
        let column = min(first_column + lane / 4u + i * (LANES / 4u), shape.columns - 1u);
        x[i] = input[column * (shape.depth / 4u) + stage_start(stage) / 4u + lane % 4u];
    }
    return x;
}

fn share(w: mat4x4f, x: array<vec4f, INPUT_LOADS>, lane: u32) {
    for (var step = 0u; step < 4u; step++) {
        tile_w[step][lane] = w[step];
    }
    for (var i = 0u; i < INPUT_LOADS; i++) {
        tile_x[lane % 4u][lane / 4u + i * (LANES / 4u)] = x[i];
    }
}

fn store(sums: vec4f, first_row: u32, column: u32) {
    for (var i = 0u; i < 4u; i++) {
        let row = first_row + i * DOWN;
        if row < shape.rows && column < shape.columns {
            output[column * shape.rows + row] = sums[i];
        }
    }
}

fn store_block(sums: mat4x4f, first_row: u32, first_column: u32) {
    store(sums[0], first_row, first_column);
    store(sums[1], first_row, first_column + 8u);
    store(sums[2], first_row, first_column + 16u);
    store(sums[3], first_row, first_column + 24u);
}

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let lane = grid.lane;
    prepare_codes(lane);

    let across = (shape.columns + TILE_COLUMNS - 1u) / TILE_COLUMNS;
    let first_column = (group_index(grid) % across) * TILE_COLUMNS;
    let first_row = (group_index(grid) / across) * LANES;
    let row = min(first_row + lane, shape.rows - 1u) * shape.row_bytes;
    // 32 neighbouring invocations cover 8 by 4 places, which keeps their distinct reads few.
    let place = vec2u(lane % 8u + (lane / 64u) * 8u, (lane / 8u) % 8u);

    var sums: Sums;
    let stages = shape.depth / 16u;
    share(decoded(load_stage(row, 0u)), load_inputs(first_column, 0u, lane), lane);
    for (var stage = 0u; stage < stages; stage++) {
        workgroupBarrier();
        let next = min(stage + 1u, stages - 1u);
        let w = load_stage(row, next);
        let x = load_inputs(first_column, next, lane);
        // Unrolling all four steps runs no faster, and takes over twice as long to compile.
        for (var i = 0u; i < 2u; i++) {
            multiply(&sums, i * 2u, place);
            multiply(&sums, i * 2u + 1u, place);
        }
        workgroupBarrier();
        share(decoded(w), x, lane);
    }

    let corner = vec2u(first_row, first_column) + place;
    store_block(sums[0][0], corner.x, corner.y);
    store_block(sums[0][1], corner.x + 4u * DOWN, corner.y);
    if WIDE > 1u {
        store_block(sums[1 % WIDE][0], corner.x, corner.y + 32u);
        store_block(sums[1 % WIDE][1], corner.x + 4u * DOWN, corner.y + 32u);
    }
}
