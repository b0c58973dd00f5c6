// Reads 16 floats in each invocation and puts each through STEPS multiply-adds.

struct Work {
    groups: u32,
    // The compiler cannot rule this sum out, so every invocation must do its work.
    unlikely_sum: f32,
    factor: f32,
    term: f32,
}

@group(0) @binding(0) var<uniform> work: Work;
@group(0) @binding(1) var<storage, read> source: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> sums: array<f32>;

const UNROLL = min(STEPS, 16u);

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let group = group_index(grid);
    let first = min(group, work.groups - 1u) * LANES * 4u + grid.lane;
    let a = vec4f(work.factor);
    let b = vec4f(work.term);
    var x = mat4x4f(source[first], source[first + LANES], source[first + 2u * LANES], source[first + 3u * LANES]);
    for (var trip = 0u; trip < STEPS / UNROLL; trip++) {
        for (var step = 0u; step < UNROLL; step++) {
            x = mat4x4f(fma(x[0], a, b), fma(x[1], a, b), fma(x[2], a, b), fma(x[3], a, b));
        }
    }
    let total = dot(x[0] + x[1] + x[2] + x[3], vec4f(1.0));
    if group < work.groups && (grid.lane == group % LANES || total == work.unlikely_sum) {
        sums[group] = total;
    }
}
