// Adds up the results of the slices that a product's depth was cut into. Each invocation makes four outputs.

struct Size {
    length: u32,
    slices: u32,
}

@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage, read> sums: array<f32>;
@group(0) @binding(2) var<storage, read_write> output: array<f32>;

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let places = (group_index(grid) * 4u + vec4u(0u, 1u, 2u, 3u)) * LANES + grid.lane;
    let slices = size.slices;
    var total = vec4f();
    for (var slice = 0u; slice < slices; slice++) {
        let at = slice * size.length + min(places, vec4u(size.length - 1u));
        total += vec4f(sums[at.x], sums[at.y], sums[at.z], sums[at.w]);
    }
    for (var i = 0u; i < 4u; i++) {
        if places[i] < size.length {
            output[places[i]] = total[i];
        }
    }
}
