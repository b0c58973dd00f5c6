// Computes a prompt's causal attention. A workgroup takes 32 tokens of one head and up to 128 elements of their
// values, and walks through the cache in tiles of 64 positions. An invocation scores four tokens against four
// positions of a tile, and then adds up eight elements of the values for those tokens.

struct Shape {
    heads: u32,
    kv_heads: u32,
    tokens: u32,
}

@group(0) @binding(0) var<uniform> shape: Shape;
// The layout is [token][head][key length], and the output's is [token][head][value length].
@group(0) @binding(2) var<storage, read> queries: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> output: array<vec4f>;

const VALUE_PARTS = (VALUE_PIECES + 15u) / 16u;
// A line holds 32 elements of one position's key, and later its 32 weights. The padding spreads lines over the banks.
const LINE = 9u;

var<workgroup> tile: array<vec4f, 64u * LINE>;
var<workgroup> peaks: array<vec4f, LANES>;

fn cache_row(position: u32, kv_head: u32) -> u32 {
    return min(position, shape.tokens - 1u) * shape.kv_heads + kv_head;
}

// Scores the four queries that start at `rows`, against every 16th position of the tile from `first`.
fn score_tile(rows: vec4u, kv_head: u32, first: u32, lane: u32) -> mat4x4f {
    var scores: mat4x4f;
    for (var step = 0u; step < (KEY_PIECES + 3u) / 4u; step++) {
        workgroupBarrier();
        for (var i = 0u; i < 2u; i++) {
            let position = i * 32u + lane / 4u;
            let piece = step * 4u + lane % 4u;
            let key = decoded(load_piece(cache_row(first + position, kv_head) * KEY_PIECES + min(piece, KEY_PIECES - 1u)));
            let scale = select(0.0, SCORE_SCALE, piece < KEY_PIECES);
            tile[position * LINE + lane % 4u * 2u] = key[0] * scale;
            tile[position * LINE + lane % 4u * 2u + 1u] = key[1] * scale;
        }
        workgroupBarrier();
        for (var vector = 0u; vector < 8u; vector++) {
            let at = rows + min(step * 8u + vector, KEY_PIECES * 2u - 1u);
            let four = mat4x4f(queries[at.x], queries[at.y], queries[at.z], queries[at.w]);
            #for j in FOUR
            scores[$j] = dots(scores[$j], four, tile[($ju * 16u + lane % 16u) * LINE + vector]);
            #end
        }
    }
    return scores;
}

// This takes no `Grid`, because a loop with a barrier may not depend on a struct that also holds the lane.
@compute @workgroup_size(LANES)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let group = id.y * groups.x + id.x;
    prepare_codes(lane);
    let column = lane % 16u;
    let quad = lane / 16u;
    let head = group % shape.heads;
    let kv_head = head * shape.kv_heads / shape.heads;
    let piece = group / shape.heads % VALUE_PARTS * 16u + column;
    // The last tokens attend to the most positions, so they start first.
    let last_block = (shape.tokens - 1u) / 32u;
    let block = last_block - min(group / shape.heads / VALUE_PARTS, last_block);
    let tokens = block * 32u + quad * 4u + vec4u(0u, 1u, 2u, 3u);
    let rows = min(tokens, vec4u(shape.tokens - 1u)) * shape.heads + head;
    let first_value = shape.tokens * shape.kv_heads * KEY_PIECES + min(piece, VALUE_PIECES - 1u);

    var peak = NO_SCORE;
    var sum = vec4f();
    var low = mat4x4f();
    var high = mat4x4f();
    let tiles = block / 2u + 1u;
    for (var index = 0u; index < tiles; index++) {
        let first = index * 64u;
        let scores = score_tile(rows * KEY_PIECES * 2u, kv_head, first, lane);
        #for j in FOUR
        let score_$j = select(NO_SCORE, scores[$j], vec4u(first + $ju * 16u + column) <= tokens);
        #end
        peaks[lane] = max(max(score_0, score_1), max(score_2, score_3));
        workgroupBarrier();
        let earlier = peak;
        for (var other = 0u; other < 16u; other++) {
            peak = max(peak, peaks[quad * 16u + other]);
        }
        #for j in FOUR
        tile[($ju * 16u + column) * LINE + quad] = exp(score_$j - peak);
        #end
        workgroupBarrier();

        let kept = exp(earlier - peak);
        sum *= kept;
        low = scaled(low, kept);
        high = scaled(high, kept);
        for (var step = 0u; step < 16u; step++) {
            #for j in FOUR
            let value_$j = load_piece(first_value + cache_row(first + step * 4u + $ju, kv_head) * VALUE_PIECES);
            #end
            #for j in FOUR
            let weight_$j = tile[(step * 4u + $ju) * LINE + quad];
            let values_$j = decoded(value_$j);
            sum += weight_$j;
            low = weighted(low, values_$j[0], weight_$j);
            high = weighted(high, values_$j[1], weight_$j);
            #end
        }
    }

    #for j in FOUR
    if tokens[$j] < shape.tokens && piece < VALUE_PIECES {
        output[(rows[$j] * VALUE_PIECES + piece) * 2u] = low[$j] / sum[$j];
        output[(rows[$j] * VALUE_PIECES + piece) * 2u + 1u] = high[$j] / sum[$j];
    }
    #end
}
