// y = a * x + y, written to be plainly right.

struct Settings { a: f32, n: u32 }

@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < settings.n) {
    y[id.x] = settings.a * x[id.x] + y[id.x];
  }
}
