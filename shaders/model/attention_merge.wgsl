// Combines the chunks that attention.wgsl wrote. A workgroup makes eight vectors of one team's output, and its
// invocations split the chunks between them.

struct Shape {
    teams: u32,
    chunks: u32,
    // The number of vectors in one head's output, which is even.
    head_vectors: u32,
}

@group(0) @binding(0) var<uniform> shape: Shape;
@group(0) @binding(1) var<storage, read> partial: array<vec4f>;
// The layout is [team][head][value length].
@group(0) @binding(2) var<storage, read_write> output: array<vec4f>;

const SLOTS = LANES / 8u;

// A softmax over some of the positions. The sum and the values are relative to the peak, the largest score.
struct Part {
    values: vec4f,
    peak: f32,
    sum: f32,
}

var<workgroup> parts: array<Part, LANES>;

fn joined(a: Part, b: Part) -> Part {
    let peak = max(a.peak, b.peak);
    let kept = exp(vec2f(a.peak, b.peak) - peak);
    return Part(a.values * kept.x + b.values * kept.y, peak, dot(vec2f(a.sum, b.sum), kept));
}

fn load_part(team: u32, vector: u32, chunk: u32) -> Part {
    let at = (team * shape.chunks + min(chunk, shape.chunks - 1u)) * (2u + 4u * shape.head_vectors);
    let head = vector / shape.head_vectors;
    return Part(partial[at + 2u + vector], select(-1e30, partial[at][head], chunk < shape.chunks), partial[at + 1u][head]);
}

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let lane = grid.lane;
    let team_vectors = 4u * shape.head_vectors;
    let place = min(group_index(grid), shape.teams * team_vectors / 8u - 1u) * 8u + lane % 8u;
    let team = place / team_vectors;

    var own = Part(vec4f(), -1e30, 0.0);
    let trips = (shape.chunks + 2u * SLOTS - 1u) / (2u * SLOTS);
    for (var trip = 0u; trip < trips; trip++) {
        let chunk = trip * 2u * SLOTS + lane / 8u;
        own = joined(own, joined(load_part(team, place % team_vectors, chunk), load_part(team, place % team_vectors, chunk + SLOTS)));
    }
    parts[lane] = own;
    workgroupBarrier();
    if lane < 8u {
        var peak = own.peak;
        for (var slot = 1u; slot < SLOTS; slot++) {
            peak = max(peak, parts[slot * 8u + lane].peak);
        }
        var values = vec4f();
        var sum = 0.0;
        for (var slot = 0u; slot < SLOTS; slot++) {
            let part = parts[slot * 8u + lane];
            let kept = exp(part.peak - peak);
            values += part.values * kept;
            sum += part.sum * kept;
        }
        output[place] = values / sum;
    }
}
