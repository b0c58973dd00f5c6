// Computes c = a · b in type Real. All three are row-major, and the columns and depth are multiples of 4. A
// workgroup is DOWN by ACROSS invocations. Each keeps TALL by WIDE blocks of 4 by 4 sums in registers, and
// loads its share of the next 16 steps of depth while it multiplies the present ones.

struct Size {
    rows: u32,
    // The columns and the depth are counted in vectors of four.
    columns: u32,
    depth: u32,
}

alias Quad = vec4<Real>;
alias Block = mat4x4<Real>;
alias Sums = array<array<Block, WIDE>, TALL>;

@group(0) @binding(0) var<uniform> size: Size;
@group(0) @binding(1) var<storage, read> a: array<Quad>;
@group(0) @binding(2) var<storage, read> b: array<Quad>;
@group(0) @binding(3) var<storage, read_write> c: array<Quad>;

const DOWN = LANES / ACROSS;
const TILE_DOWN = DOWN * TALL;
const TILE_ACROSS = ACROSS * WIDE;
const B_LOADS = 16u * TILE_ACROSS / LANES;
const_assert TILE_DOWN * 4u <= LANES;

// Both tiles are indexed by step first, so one vector load gives four rows of a, or four columns of b. They
// are not double-buffered, because that halves the workgroups that fit on a core, which costs more than it
// saves.
var<workgroup> tile_a: array<array<Quad, TILE_DOWN + 1u>, 16>;
var<workgroup> tile_b: array<array<Quad, TILE_ACROSS>, 16>;

struct Share {
    a: Block,
    b: array<Quad, B_LOADS>,
}

// RAGGED is 1 when the depth is not a multiple of 16. Steps past its end then read as zero.
fn within(value: Quad, step: u32) -> Quad {
    return select(value, Quad(), RAGGED == 1u && step >= size.depth * 4u);
}

fn load(corner: vec2u, stage: u32, lane: u32) -> Share {
    var share: Share;
    if lane < TILE_DOWN * 4u {
        let at = stage * 4u + lane % 4u;
        for (var i = 0u; i < 4u; i++) {
            let row = min((corner.y + lane / 4u) * 4u + i, size.rows - 1u);
            share.a[i] = within(a[row * size.depth + at], at * 4u);
        }
    }
    let column = min(corner.x + lane % TILE_ACROSS, size.columns - 1u);
    for (var i = 0u; i < B_LOADS; i++) {
        let step = stage * 16u + lane / TILE_ACROSS + i * (LANES / TILE_ACROSS);
        share.b[i] = within(b[step * size.columns + column], step);
    }
    return share;
}

fn publish(share: Share, lane: u32) {
    if lane < TILE_DOWN * 4u {
        let by_step = transpose(share.a);
        for (var i = 0u; i < 4u; i++) {
            tile_a[(lane % 4u) * 4u + i][lane / 4u] = by_step[i];
        }
    }
    for (var i = 0u; i < B_LOADS; i++) {
        tile_b[lane / TILE_ACROSS + i * (LANES / TILE_ACROSS)][lane % TILE_ACROSS] = share.b[i];
    }
}

fn one_step(sums: ptr<function, Sums>, step: u32, place: vec2u) {
    for (var i = 0u; i < TALL; i++) {
        let x = tile_a[step][place.y + i * DOWN];
        for (var j = 0u; j < WIDE; j++) {
            let y = tile_b[step][place.x + j * ACROSS];
            let s = (*sums)[i][j];
            (*sums)[i][j] = Block(fma(x.xxxx, y, s[0]), fma(x.yyyy, y, s[1]), fma(x.zzzz, y, s[2]), fma(x.wwww, y, s[3]));
        }
    }
}

fn four_steps(sums: ptr<function, Sums>, first: u32, place: vec2u) {
    one_step(sums, first, place);
    one_step(sums, first + 1u, place);
    one_step(sums, first + 2u, place);
    one_step(sums, first + 3u, place);
}

fn store(block: Block, at: vec2u) {
    for (var i = 0u; i < 4u; i++) {
        if at.y * 4u + i < size.rows && at.x < size.columns {
            c[(at.y * 4u + i) * size.columns + at.x] = block[i];
        }
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group: vec3u) {
    let corner = group.xy * vec2u(TILE_ACROSS, TILE_DOWN);
    // 32 neighbouring invocations cover 8 by 4 places, which keeps their distinct reads few.
    let place = vec2u(
        lane % 8u + ((lane / 32u) % (ACROSS / 8u)) * 8u,
        ((lane / 8u) % 4u + (lane / (ACROSS * 4u)) * 4u) % DOWN,
    );

    var sums: Sums;
    let stages = (size.depth + 3u) / 4u;
    publish(load(corner, 0u, lane), lane);
    workgroupBarrier();
    for (var stage = 0u; stage < stages; stage++) {
        let next = load(corner, min(stage + 1u, stages - 1u), lane);
        for (var i = 0u; i < 16u / UNROLL; i++) {
            four_steps(&sums, i * UNROLL, place);
            if UNROLL > 4u { four_steps(&sums, i * UNROLL + 4u, place); }
        }
        workgroupBarrier();
        publish(next, lane);
        workgroupBarrier();
    }

    for (var i = 0u; i < TALL; i++) {
        for (var j = 0u; j < WIDE; j++) {
            store(sums[i][j], corner + place + vec2u(j * ACROSS, i * DOWN));
        }
    }
}
