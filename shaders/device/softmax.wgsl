// One workgroup computes the softmax of each row. It holds the row in registers, so it reads and writes it
// once.

struct Size {
    rows: u32,
    // The number of vectors in a row, which is at most LANES * LOADS.
    width: u32,
}

@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage, read> source: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> result: array<vec4f>;

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let row = group_index(grid);
    let first = min(row, size.rows - 1u) * size.width;
    var values: array<vec4f, LOADS>;
    var peaks = vec4f(-3e38);
    for (var i = 0u; i < LOADS; i++) {
        values[i] = source[first + min(i * LANES + grid.lane, size.width - 1u)];
        peaks = max(peaks, values[i]);
    }
    let peak = fold(max(max(peaks.x, peaks.y), max(peaks.z, peaks.w)), grid.lane, true);

    var sum = vec4f();
    for (var i = 0u; i < LOADS; i++) {
        values[i] = select(vec4f(), exp(values[i] - peak), i * LANES + grid.lane < size.width);
        sum += values[i];
    }
    let scale = 1.0 / fold(dot(sum, vec4f(1.0)), grid.lane, false);

    for (var i = 0u; i < LOADS; i++) {
        if row < size.rows && i * LANES + grid.lane < size.width {
            result[first + i * LANES + grid.lane] = values[i] * scale;
        }
    }
}
