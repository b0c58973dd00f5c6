// Combines the chunks that attention.wgsl wrote. A workgroup makes one output element for a team of four
// heads.

struct Shape {
    teams: u32,
    chunks: u32,
    value_length: u32,
}

@group(0) @binding(0) var<uniform> shape: Shape;
@group(0) @binding(1) var<storage, read> partial: array<vec4f>;
// The layout is [team][value_length], with a head in each component.
@group(0) @binding(2) var<storage, read_write> output: array<vec4f>;

// A softmax over some of the positions. The sum and the value are relative to the peak, the largest score.
struct Part {
    peak: vec4f,
    sum: vec4f,
    value: vec4f,
}

var<workgroup> parts: array<Part, LANES>;

fn joined(a: Part, b: Part) -> Part {
    let peak = max(a.peak, b.peak);
    let from_a = exp(a.peak - peak);
    let from_b = exp(b.peak - peak);
    return Part(peak, a.sum * from_a + b.sum * from_b, a.value * from_a + b.value * from_b);
}

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let lane = grid.lane;
    let place = min(group_index(grid), shape.teams * shape.value_length - 1u);
    let team = place / shape.value_length;

    var own = Part(vec4f(-1e30), vec4f(), vec4f());
    let trips = (shape.chunks + LANES - 1u) / LANES;
    for (var trip = 0u; trip < trips; trip++) {
        let chunk = trip * LANES + lane;
        if chunk < shape.chunks {
            let at = (team * shape.chunks + chunk) * (2u + shape.value_length);
            own = joined(own, Part(partial[at], partial[at + 1u], partial[at + 2u + place % shape.value_length]));
        }
    }
    parts[lane] = own;
    workgroupBarrier();
    if lane == 0u {
        for (var i = 1u; i < LANES; i++) {
            own = joined(own, parts[i]);
        }
        output[place] = own.value / own.sum;
    }
}
