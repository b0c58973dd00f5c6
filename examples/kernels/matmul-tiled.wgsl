// C = A × B for square matrices whose side is a multiple of 4 × X, 4 × Y and 4 × DEPTH.
// A workgroup loads each tile once into its own memory, and each invocation keeps 4 × 4 sums in registers.

@group(0) @binding(0) var<storage, read> a: array<vec4f>;
@group(0) @binding(1) var<storage, read> b: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> c: array<vec4f>;

override N: u32;
override X: u32 = 16;
override Y: u32 = 16;
// Vectors of a row of A in one tile.
override DEPTH: u32 = 4;

var<workgroup> tile_a: array<vec4f, 4 * Y * DEPTH>;
var<workgroup> tile_b: array<vec4f, 4 * DEPTH * X>;

@compute @workgroup_size(X, Y)
fn main(
  @builtin(workgroup_id) group: vec3u,
  @builtin(local_invocation_id) own: vec3u,
  @builtin(local_invocation_index) lane: u32,
) {
  let width = N / 4;
  var sums = mat4x4f();
  for (var start = 0u; start < width; start += DEPTH) {
    for (var i = lane; i < 4 * Y * DEPTH; i += X * Y) {
      tile_a[i] = a[(4 * Y * group.y + i / DEPTH) * width + start + i % DEPTH];
    }
    for (var i = lane; i < 4 * DEPTH * X; i += X * Y) {
      tile_b[i] = b[(4 * start + i / X) * width + X * group.x + i % X];
    }
    workgroupBarrier();
    for (var k = 0u; k < DEPTH; k++) {
      let i = 4 * own.y * DEPTH + k;
      let j = 4 * k * X + own.x;
      let left = mat4x4f(tile_a[i], tile_a[i + DEPTH], tile_a[i + 2 * DEPTH], tile_a[i + 3 * DEPTH]);
      let right = mat4x4f(tile_b[j], tile_b[j + X], tile_b[j + 2 * X], tile_b[j + 3 * X]);
      // WGSL's matrices are lists of columns, and these are lists of rows, so the order is swapped.
      sums += right * left;
    }
    workgroupBarrier();
  }
  let corner = 4 * (Y * group.y + own.y) * width + X * group.x + own.x;
  c[corner] = sums[0];
  c[corner + width] = sums[1];
  c[corner + 2 * width] = sums[2];
  c[corner + 3 * width] = sums[3];
}
