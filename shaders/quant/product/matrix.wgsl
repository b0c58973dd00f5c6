// Feeds matrix/tiles.wgsl with a product. The rounded input's columns are the left matrix, and the weights the right
// one. In each stage, every invocation decodes 32 weights to f16. They stay in the order in which the format keeps
// them, and the input is read in that order. A stage_* file defines stage_start, load_stages and decoded.

@group(0) @binding(2) var<storage, read> rounded: array<vec4u>;

const RIGHT_LINE = LINE;
const RIGHT_ACROSS = MATRIX_N * LINE;
const RIGHT_DOWN = MATRIX_K / 8u;
// This many invocations share a row of weights.
const ROW_LANES = STAGE / 32u;

fn extent() -> vec3u {
    return vec3u(shape.columns, shape.rows, shape.depth);
}

fn left_vector(column: u32, step: u32) -> vec4u {
    return rounded[(column * shape.depth + stage_start(step / 2u)) / 8u + step % 2u];
}

fn fetch_right(first_row: u32, stage: u32, lane: u32) -> array<Stage, 2> {
    let row = min(first_row + lane / ROW_LANES, shape.rows - 1u) * shape.row_bytes;
    return load_stages(row, min(stage * ROW_LANES + lane % ROW_LANES, shape.depth / 32u - 1u));
}

fn as_halves(first: vec4f, second: vec4f) -> vec4u {
    return vec4u(pack2x16float(first.xy), pack2x16float(first.zw), pack2x16float(second.xy), pack2x16float(second.zw));
}

fn share_right(halves: array<Stage, 2>, lane: u32) {
    let panel = 2u + lane / ROW_LANES / PART_COLUMNS;
    let at = (lane / ROW_LANES % PART_COLUMNS) * LINE + (lane % ROW_LANES) * 4u;
    let low = decoded(halves[0]);
    panels[panel][at] = as_halves(low[0], low[1]);
    panels[panel][at + 1u] = as_halves(low[2], low[3]);
    let high = decoded(halves[1]);
    panels[panel][at + 2u] = as_halves(high[0], high[1]);
    panels[panel][at + 3u] = as_halves(high[2], high[3]);
}

fn store(column: u32, first_row: u32, sums: vec4f) {
    for (var i = 0u; i < 4u; i++) {
        if first_row + i < shape.rows {
            output[column * shape.rows + first_row + i] = sums[i];
        }
    }
}
