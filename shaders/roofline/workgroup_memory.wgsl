// Reads workgroup memory, 16 bytes at a time and free of bank conflicts, from places that move at run time.

struct Work {
    invocations: u32,
    rounds: u32,
    stride: u32,
}

@group(0) @binding(0) var<uniform> work: Work;
@group(0) @binding(1) var<storage, read_write> result: array<u32>;

const BANDS = 8u;
const WIDTH = 64u;

var<workgroup> tile: array<array<vec4u, WIDTH>, BANDS>;

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    for (var i = 0u; i < BANDS * WIDTH / LANES; i++) {
        let at = i * LANES + grid.lane;
        tile[at / WIDTH][at % WIDTH] = at * at * vec4u(1u, 3u, 5u, 7u);
    }
    workgroupBarrier();

    var sum = vec4u();
    let rounds = work.rounds;
    for (var round = 0u; round < rounds; round++) {
        let at = (grid.lane + round * work.stride) % WIDTH;
        for (var band = 0u; band < BANDS; band++) {
            sum += tile[band][at];
        }
    }
    let index = group_index(grid) * LANES + grid.lane;
    if index < work.invocations {
        result[index] = sum.x + sum.y + sum.z + sum.w;
    }
}
