// y = a * x + y, in place.

struct Settings { a: f32, n: u32 }

@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

override WG: u32 = 256;
// Elements for each invocation. They lie a workgroup apart, so that neighbours read neighbouring memory.
override EACH: u32 = 1;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
  for (var turn = 0u; turn < EACH; turn++) {
    let i = (group.x * EACH + turn) * WG + lane;
    if (i < settings.n) {
      y[i] += settings.a * x[i];
    }
  }
}
