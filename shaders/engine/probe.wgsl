// Each invocation writes `observe(lane)`, which probe.rs defines, to show something that WGSL leaves to the device.

struct Work {
    invocations: u32,
    halves: u32,
}

@group(0) @binding(0) var<uniform> work: Work;
@group(0) @binding(1) var<storage, read_write> result: array<u32>;

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let seen = observe(grid.lane);
    if grid.lane < work.invocations {
        result[grid.lane] = seen;
    }
}
