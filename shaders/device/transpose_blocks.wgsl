// Transposes 4 by 4 blocks in registers, with vector loads and stores and no workgroup memory.

// The rows and columns are counted in blocks of 4 by 4.
struct Size {
    rows: u32,
    columns: u32,
}

@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage, read> source: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> result: array<vec4f>;

const SIDE = 16u;

@compute @workgroup_size(SIDE * SIDE)
fn main(grid: Grid) {
    let across = (size.columns + SIDE - 1u) / SIDE;
    let row = (group_index(grid) / across) * SIDE + grid.lane % SIDE;
    let column = (group_index(grid) % across) * SIDE + grid.lane / SIDE;
    if row >= size.rows || column >= size.columns {
        return;
    }
    var block: mat4x4f;
    for (var i = 0u; i < 4u; i++) {
        block[i] = source[(row * 4u + i) * size.columns + column];
    }
    block = transpose(block);
    for (var i = 0u; i < 4u; i++) {
        result[(column * 4u + i) * size.rows + row] = block[i];
    }
}
