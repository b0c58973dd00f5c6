// Measures the matrix units' peak. Each subgroup keeps CHAINS independent sums, and in each round adds two
// products to every one. The two left matrices nearly cancel, so the sums stay exact even in f16.

struct Work {
    groups: u32,
    rounds: u32,
}

@group(0) @binding(0) var<uniform> work: Work;
// Two left matrices and then CHAINS right ones, each row by row.
@group(0) @binding(1) var<storage, read> operands: array<u32>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;

const LEFT_WORDS = MATRIX_M * MATRIX_K * OPERAND_BYTES / 4u;
const RIGHT_WORDS = MATRIX_K * MATRIX_N * OPERAND_BYTES / 4u;
const CELLS = MATRIX_M * MATRIX_N;

var<workgroup> cells: array<Sum, PARTS * CELLS>;

// Adds up the cells at this invocation's places in every subgroup's matrix.
fn own_cells(lane: u32) -> f32 {
    var total = 0.0;
    for (var at = lane; at < PARTS * CELLS; at += LANES) {
        total += f32(cells[at]);
    }
    return total;
}

@compute @workgroup_size(LANES)
fn main(grid: Grid, @builtin(subgroup_id) subgroup: u32) {
    let forth = subgroupMatrixLoad<Left, row_major>(&operands, 0u, LEFT_WORDS / MATRIX_M);
    let back = subgroupMatrixLoad<Left, row_major>(&operands, LEFT_WORDS, LEFT_WORDS / MATRIX_M);
    #for c in CHAINS
    let right_$c = subgroupMatrixLoad<Right, row_major>(&operands, 2u * LEFT_WORDS + $cu * RIGHT_WORDS, RIGHT_WORDS / MATRIX_K);
    var sums_$c = Sums();
    #end

    let rounds = work.rounds;
    for (var round = 0u; round < rounds; round++) {
        #for c in CHAINS
        sums_$c = subgroupMatrixMultiplyAccumulate(forth, right_$c, sums_$c);
        #end
        #for c in CHAINS
        sums_$c = subgroupMatrixMultiplyAccumulate(back, right_$c, sums_$c);
        #end
    }

    var total = 0.0;
    #for c in CHAINS
    subgroupMatrixStore<row_major>(&cells, (subgroup % PARTS) * CELLS, sums_$c, MATRIX_N);
    workgroupBarrier();
    total += own_cells(grid.lane);
    workgroupBarrier();
    #end
    if group_index(grid) < work.groups {
        result[group_index(grid) * LANES + grid.lane] = total;
    }
}
