// Computes c = a · b in type Real, with one invocation for each element. All three are row-major.

struct Size {
    rows: u32,
    columns: u32,
    depth: u32,
}

@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage, read> a: array<Real>;
@group(0) @binding(2) var<storage, read> b: array<Real>;
@group(0) @binding(3) var<storage, read_write> c: array<Real>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.y >= size.rows || id.x >= size.columns {
        return;
    }
    let depth = size.depth;
    var sum = Real();
    for (var k = 0u; k < depth; k++) {
        sum += a[id.y * depth + k] * b[k * size.columns + id.x];
    }
    c[id.y * size.columns + id.x] = sum;
}
