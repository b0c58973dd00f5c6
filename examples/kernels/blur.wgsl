// A 3 × 3 tent blur in four taps: a linear sampler averages the four texels around each corner of a pixel.

@group(0) @binding(0) var image: texture_2d<f32>;
@group(0) @binding(1) var blurred: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(2) var linear: sampler;

override X: u32 = 16;
override Y: u32 = 16;

@compute @workgroup_size(X, Y)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let size = textureDimensions(image);
  if (any(id.xy >= size)) {
    return;
  }
  var sum = vec4f();
  for (var corner = 0u; corner < 4; corner++) {
    sum += textureSampleLevel(image, linear, vec2f(id.xy + vec2u(corner % 2, corner / 2)) / vec2f(size), 0);
  }
  textureStore(blurred, id.xy, sum / 4);
}
