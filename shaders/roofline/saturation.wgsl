// Runs one chain of dependent multiply-adds in each invocation. Every step waits for the one before, so the
// rate climbs with the number of invocations until the device is full.

struct Work {
    invocations: u32,
    rounds: u32,
    factor: f32,
    term: f32,
}

@group(0) @binding(0) var<uniform> work: Work;
@group(0) @binding(1) var<storage, read_write> result: array<f32>;

fn four_times(x: f32, a: f32, b: f32) -> f32 {
    return fma(fma(fma(fma(x, a, b), a, b), a, b), a, b);
}

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let index = group_index(grid) * LANES + grid.lane;
    let a = work.factor;
    let b = work.term;
    let rounds = work.rounds;
    var x = f32(index % 61u);
    for (var round = 0u; round < rounds; round++) {
        x = four_times(four_times(four_times(four_times(x, a, b), a, b), a, b), a, b);
    }
    if index < work.invocations {
        result[index] = x;
    }
}
