// Restores a buffer's first contents before a launch of a kernel that works in place.

@group(0) @binding(0) var<storage, read> first: array<u32>;
@group(0) @binding(1) var<storage, read_write> restored: array<u32>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  for (var word = id.x; word < arrayLength(&restored); word += groups.x * 128) {
    restored[word] = first[word];
  }
}
