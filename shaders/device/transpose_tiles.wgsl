// Transposes 32 by 32 tiles through workgroup memory, so that both reads and writes run along rows.

struct Size {
    rows: u32,
    columns: u32,
}

@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage, read> source: array<f32>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;

const SIDE = 32u;
const STEP = LANES / SIDE;

// One more column puts the entries of a column in different banks.
var<workgroup> tile: array<array<f32, SIDE + 1u>, SIDE>;

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let across = (size.columns + SIDE - 1u) / SIDE;
    let top = (group_index(grid) / across) * SIDE;
    let left = (group_index(grid) % across) * SIDE;
    let x = grid.lane % SIDE;
    for (var i = 0u; i < SIDE / STEP; i++) {
        let y = grid.lane / SIDE + i * STEP;
        tile[y][x] = source[min(top + y, size.rows - 1u) * size.columns + min(left + x, size.columns - 1u)];
    }
    workgroupBarrier();
    for (var i = 0u; i < SIDE / STEP; i++) {
        let y = grid.lane / SIDE + i * STEP;
        if left + y < size.columns && top + x < size.rows {
            result[(left + y) * size.rows + top + x] = tile[x][y];
        }
    }
}
