// Applies an element-wise operation. Each invocation handles STEPS vectors. stream.rs sets OPERATION to one
// of the constants below.

struct Size {
    length: u32,
    factor: f32,
}

@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage, read> a: array<vec4f>;
@group(0) @binding(2) var<storage, read> b: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> result: array<vec4f>;

const WRITE = 0u;
const COPY = 1u;
const TRIAD = 2u;
const ADD = 3u;
const MULTIPLY = 4u;
const SILU = 5u;

fn element(at: u32) -> vec4f {
    switch OPERATION {
        // A memory system may compress regular values, so these come from a small table and a hash of the
        // index.
        case WRITE: { return a[at % 64u] * f32((at * 2654435761u) >> 8u); }
        case COPY: { return a[at]; }
        case TRIAD: { return a[at] + size.factor * b[at]; }
        case ADD: { return a[at] + b[at]; }
        case MULTIPLY: { return a[at] * b[at]; }
        case SILU, default: { return a[at] / (1.0 + exp(-a[at])); }
    }
}

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let first = group_index(grid) * LANES * STEPS + grid.lane;
    // All loads come before any store, so that they are in flight together.
    var values: array<vec4f, STEPS>;
    for (var i = 0u; i < STEPS; i++) {
        values[i] = element(min(first + i * LANES, size.length - 1u));
    }
    for (var i = 0u; i < STEPS; i++) {
        if first + i * LANES < size.length {
            result[first + i * LANES] = values[i];
        }
    }
}
