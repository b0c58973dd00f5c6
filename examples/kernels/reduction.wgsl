// The sum of an array in two dispatches: one sum for each workgroup, and then the sum of those.

@group(0) @binding(0) var<storage, read> values: array<f32>;
@group(0) @binding(1) var<storage, read_write> partials: array<f32>;
@group(0) @binding(2) var<storage, read_write> total: f32;

// A power of two.
override WG: u32 = 256;

var<workgroup> sums: array<f32, WG>;

fn fold(lane: u32, own: f32) -> f32 {
  sums[lane] = own;
  for (var half = WG / 2; half > 0; half /= 2) {
    workgroupBarrier();
    if (lane < half) {
      sums[lane] += sums[lane + half];
    }
  }
  return sums[lane];
}

@compute @workgroup_size(WG)
fn spread(
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
  @builtin(local_invocation_index) lane: u32,
) {
  var own = 0.0;
  for (var i = group.x * WG + lane; i < arrayLength(&values); i += groups.x * WG) {
    own += values[i];
  }
  let sum = fold(lane, own);
  if (lane == 0) {
    partials[group.x] = sum;
  }
}

@compute @workgroup_size(WG)
fn gather(@builtin(local_invocation_index) lane: u32) {
  var own = 0.0;
  for (var i = lane; i < arrayLength(&partials); i += WG) {
    own += partials[i];
  }
  let sum = fold(lane, own);
  if (lane == 0) {
    total = sum;
  }
}
