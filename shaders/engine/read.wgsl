// Reads LOADS times 16 bytes in each invocation, and writes one invocation's sum for each workgroup.

struct Size {
    // The number of vectors in the buffer.
    length: u32,
    // This many workgroups read the buffer once. Later ones start over, and so read a small buffer from
    // cache.
    span: u32,
    groups: u32,
    // The compiler cannot rule this sum out, so it must make every load.
    unlikely_sum: u32,
}

@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage, read> source: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> sums: array<u32>;

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let group = group_index(grid);
    let first = (group % size.span) * LANES * LOADS + grid.lane;
    var sum = vec4u();
    for (var i = 0u; i < LOADS; i++) {
        sum += source[min(first + i * LANES, size.length - 1u)];
    }
    let total = sum.x + sum.y + sum.z + sum.w;
    if group < size.groups && (grid.lane == group % LANES || total == size.unlikely_sum) {
        sums[group] = total;
    }
}
