// Runs eight independent chains of packed int8 dot products. Each step takes the last step's sum as its
// input, so the compiler cannot move it out of the loop.

struct Work {
    invocations: u32,
    rounds: u32,
    factors: u32,
}

@group(0) @binding(0) var<uniform> work: Work;
@group(0) @binding(1) var<storage, read_write> result: array<u32>;

fn once(x: vec4i, b: u32) -> vec4i {
    let a = bitcast<vec4u>(x);
    return x + vec4i(dot4I8Packed(a.x, b), dot4I8Packed(a.y, b), dot4I8Packed(a.z, b), dot4I8Packed(a.w, b));
}

fn four_times(x: vec4i, b: u32) -> vec4i {
    return once(once(once(once(x, b), b), b), b);
}

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let index = group_index(grid) * LANES + grid.lane;
    let b = work.factors;
    var x = i32(index % 61u) + vec4i(1, 2, 3, 4);
    var y = x + 4;
    let rounds = work.rounds;
    for (var round = 0u; round < rounds; round++) {
        x = four_times(four_times(x, b), b);
        y = four_times(four_times(y, b), b);
    }
    if index < work.invocations {
        result[index] = bitcast<u32>(dot(x + y, vec4i(1)));
    }
}
