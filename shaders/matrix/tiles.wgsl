// Multiplies two matrices on the matrix units, with f16 operands and f32 sums. A workgroup has two by two
// parts, one for each subgroup, and a part is TALL by WIDE of the adapter's matrices. A stage is STAGE steps along
// the depth. It is multiplied from workgroup memory while the next stage's loads are in flight. The depth may be cut
// into SLICES, each with workgroups and results of its own. A vector is eight f16 values.
//
// A second file feeds this one. It defines `extent` (rows, columns and depth), `left_vector`, `fetch_right`,
// `share_right` and `store`, and the layout of a right panel: the length of its lines, and the distances across
// and down between its matrices. Each invocation loads 32 of its values in a stage.

const PART_ROWS = TALL * MATRIX_M;
const PART_COLUMNS = WIDE * MATRIX_N;
const TILE_ROWS = 2u * PART_ROWS;
const TILE_COLUMNS = 2u * PART_COLUMNS;
const STAGE_VECTORS = STAGE / 8u;
// One vector of padding puts the lines of a matrix in different banks.
const LINE = STAGE_VECTORS + 1u;
// The sums leave through the same memory in strips. A strip is one row of a part's matrices, in fours.
const PART_FOURS = PART_COLUMNS / 4u;
const STRIP_LINE = PART_FOURS + 2u;

// Two panels hold the parts' rows, and two their columns. Matrices are then loaded at constant offsets, which spares
// each load a check of its bounds and doubles the speed.
var<workgroup> panels: array<array<vec4u, PANEL>, PARTS>;

// The first row that an invocation loads. Where eight neighbours store two rows, those are four apart, so that
// they fill different banks.
fn left_row(lane: u32) -> u32 {
    let row = lane / STAGE_VECTORS;
    return select(row, (row & ~7u) | ((row & 1u) << 2u) | ((row >> 1u) & 3u), STAGE_VECTORS == 4u);
}

fn fetch_left(first_row: u32, stage: u32, lane: u32) -> array<vec4u, LEFT_LOADS> {
    var vectors: array<vec4u, LEFT_LOADS>;
    let step = stage * STAGE_VECTORS + lane % STAGE_VECTORS;
    // Zeros past the end of the depth cancel whatever the right tile holds there.
    if RAGGED == 0u || step < extent().z / 8u {
        #for i in LEFT_LOADS
        vectors[$i] = left_vector(min(first_row + left_row(lane) + $iu * (LANES / STAGE_VECTORS), extent().x - 1u), step);
        #end
    }
    return vectors;
}

fn share_left(vectors: array<vec4u, LEFT_LOADS>, lane: u32) {
    #for i in LEFT_LOADS
    let row_$i = left_row(lane) + $iu * (LANES / STAGE_VECTORS);
    panels[row_$i / PART_ROWS][row_$i % PART_ROWS * LINE + lane % STAGE_VECTORS] = vectors[$i];
    #end
}

fn store_strips(corner: vec2u, slice: u32, lane: u32) {
    for (var i = 0u; i < PARTS * MATRIX_M * PART_FOURS / LANES; i++) {
        let four = lane % PART_FOURS;
        let line = i * (LANES / PART_FOURS) + lane / PART_FOURS;
        let part = line / MATRIX_M;
        let place = corner + vec2u(part / 2u * PART_ROWS + line % MATRIX_M, part % 2u * PART_COLUMNS + four * 4u);
        if all(place < extent().xy) {
            store(slice * extent().x + place.x, place.y, bitcast<vec4f>(panels[part][line % MATRIX_M * STRIP_LINE + four]));
        }
    }
}

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(subgroup_id) subgroup: u32) {
    let lane = grid.lane % LANES;
    prepare_codes(lane);
    // Where subgroups are smaller than the adapter's largest, the spare ones repeat the work of others.
    let part = subgroup % PARTS;
    let across = (extent().y + TILE_COLUMNS - 1u) / TILE_COLUMNS;
    let slice = group_index(grid) % SLICES;
    let tile = group_index(grid) / SLICES;
    let corner = vec2u(tile / across * TILE_ROWS, tile % across * TILE_COLUMNS);
    let stages = (extent().z + STAGE * SLICES - 1u) / (STAGE * SLICES);
    let first = slice * stages;

    #for i in TALL
    #for j in WIDE
    var sums_$i_$j = Sums();
    #end
    #end
    share_left(fetch_left(corner.x, first, lane), lane);
    share_right(fetch_right(corner.y, first, lane), lane);
    for (var stage = 0u; stage < stages; stage++) {
        workgroupBarrier();
        let next = first + min(stage + 1u, stages - 1u);
        let left = fetch_left(corner.x, next, lane);
        let right = fetch_right(corner.y, next, lane);
        #for s in STEPS
        {
            #for j in WIDE
            let right_$j = subgroupMatrixLoad<Right, RIGHT_ORDER>(&panels[2u + part % 2u], $ju * RIGHT_ACROSS + $su * RIGHT_DOWN, RIGHT_LINE);
            #end
            #for i in TALL
            let left_$i = subgroupMatrixLoad<Left, row_major>(&panels[part / 2u], $iu * MATRIX_M * LINE + $su * MATRIX_K / 8u, LINE);
            #for j in WIDE
            sums_$i_$j = subgroupMatrixMultiplyAccumulate(left_$i, right_$j, sums_$i_$j);
            #end
            #end
        }
        #end
        workgroupBarrier();
        share_left(left, lane);
        share_right(right, lane);
    }

    #for i in TALL
    workgroupBarrier();
    #for j in WIDE
    subgroupMatrixStore<row_major>(&panels[part], $ju * MATRIX_N / 4u, sums_$i_$j, STRIP_LINE);
    #end
    workgroupBarrier();
    store_strips(corner + vec2u($iu * MATRIX_M, 0u), slice, lane);
    #end
}
