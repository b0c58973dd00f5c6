// Sums LANES * LOADS vectors in each workgroup. Further dispatches sum those sums, down to one.

struct Size {
    // The number of floats to sum. The buffer is padded to whole vectors with values that must not count.
    length: u32,
    groups: u32,
}

@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage, read> source: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> sums: array<f32>;

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let group = group_index(grid);
    let first = group * LANES * LOADS + grid.lane;
    var sum = vec4f();
    for (var i = 0u; i < LOADS; i++) {
        let at = first + i * LANES;
        let value = source[min(at, (size.length - 1u) / 4u)];
        sum += select(vec4f(), value, at * 4u + vec4u(0u, 1u, 2u, 3u) < vec4u(size.length));
    }
    let total = fold(dot(sum, vec4f(1.0)), grid.lane, false);
    if grid.lane == 0u && group < size.groups {
        sums[group] = total;
    }
}
