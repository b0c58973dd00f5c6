// Computes one token's attention over a chunk of an f16 KV cache. A team is four query heads that share a KV
// head. A workgroup takes LANES positions for one team, and writes their largest score, the sum of their
// weights and their weighted values, which attention_merge.wgsl combines.

struct Shape {
    teams: u32,
    teams_per_head: u32,
    positions: u32,
    chunks: u32,
    key_length: u32,
    value_length: u32,
}

@group(0) @binding(0) var<uniform> shape: Shape;
// The layout is [head][key_length / 8][position], so that neighbouring invocations read neighbouring vectors.
@group(0) @binding(1) var<storage, read> keys: array<vec4u>;
// The layout is [head][position][value_length / 2].
@group(0) @binding(2) var<storage, read> values: array<u32>;
// The layout is [team][key_length], with a head in each component.
@group(0) @binding(3) var<storage, read> queries: array<vec4f>;
// The layout is [team][chunk][2 + value_length].
@group(0) @binding(4) var<storage, read_write> partial: array<vec4f>;

var<workgroup> scores: array<vec4f, LANES>;
var<workgroup> weights: array<vec4f, LANES>;

fn pair_dot(word: u32, query: u32) -> vec4f {
    let key = unpack2x16float(word);
    return key.x * queries[query] + key.y * queries[query + 1u];
}

fn score_of(team: u32, head: u32, position: u32) -> vec4f {
    let vectors = shape.key_length / 8u;
    var sum = vec4f();
    for (var i = 0u; i < vectors; i++) {
        let key = keys[(head * vectors + i) * shape.positions + position];
        let at = team * shape.key_length + i * 8u;
        sum += pair_dot(key.x, at) + pair_dot(key.y, at + 2u) + pair_dot(key.z, at + 4u) + pair_dot(key.w, at + 6u);
    }
    return sum * inverseSqrt(f32(shape.key_length));
}

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let lane = grid.lane;
    // Neighbouring workgroups take the same chunk for different teams, so that they find it in the GPU's
    // cache.
    let team = group_index(grid) % shape.teams;
    let chunk = min(group_index(grid) / shape.teams, shape.chunks - 1u);
    let head = team / shape.teams_per_head;
    let first = chunk * LANES;
    let last = shape.positions - 1u;

    let score = score_of(team, head, min(first + lane, last));
    scores[lane] = score;
    workgroupBarrier();
    var peak = score;
    for (var i = 0u; i < LANES; i++) {
        peak = max(peak, scores[i]);
    }
    weights[lane] = select(vec4f(), exp(score - peak), first + lane <= last);
    workgroupBarrier();

    let out = (team * shape.chunks + chunk) * (2u + shape.value_length);
    let words = shape.value_length / 2u;
    let trips = (words + LANES - 1u) / LANES;
    for (var trip = 0u; trip < trips; trip++) {
        let word = min(trip * LANES + lane, words - 1u);
        var sum = vec4f();
        var even = vec4f();
        var odd = vec4f();
        for (var i = 0u; i < LANES; i++) {
            let value = unpack2x16float(values[(head * shape.positions + min(first + i, last)) * words + word]);
            sum += weights[i];
            even += weights[i] * value.x;
            odd += weights[i] * value.y;
        }
        if trip * LANES + lane < words {
            partial[out + 2u + word * 2u] = even;
            partial[out + 3u + word * 2u] = odd;
        }
        if trip == 0u && lane == 0u {
            partial[out] = peak;
            partial[out + 1u] = sum;
        }
    }
}
