// Computes one token's attention over a chunk of a KV cache. A team is four query heads that share a KV head, and
// so share each read of it. A workgroup takes one team and one chunk, a tile of positions at a time. It writes the
// chunk's largest score, the sum of its weights and its weighted values, which attention_merge.wgsl combines.

struct Shape {
    teams: u32,
    kv_heads: u32,
    positions: u32,
    chunks: u32,
    // The number of tiles in a chunk.
    tiles: u32,
}

@group(0) @binding(0) var<uniform> shape: Shape;
// The layout is [team][head][key length].
@group(0) @binding(2) var<storage, read> queries: array<vec4f>;
// For each team and chunk: the largest scores, the sums, and then the values as [head][value length].
@group(0) @binding(3) var<storage, read_write> partial: array<vec4f>;

// A slot is the ACROSS invocations that read one position together. It takes EACH positions of a tile.
const ACROSS = max(KEY_PIECES, VALUE_PIECES);
const SLOTS = LANES / ACROSS;
const TILE = SLOTS * EACH;
const TEAM_VECTORS = VALUE_PIECES * 8u;

// A vector holds one number for each head of the team. The padding spreads the sums' reads over the banks.
var<workgroup> shares: array<vec4f, max(TILE * (ACROSS + 1u), LANES * 4u)>;
var<workgroup> scores: array<vec4f, max(TILE, SLOTS * 2u)>;

// Returns half of a piece of the four heads' queries, with a head in each column.
fn load_queries(team: u32, piece: u32, half: u32) -> mat4x4f {
    let at = team * 8u * KEY_PIECES + min(piece, KEY_PIECES - 1u) * 2u + half;
    let scale = select(0.0, SCORE_SCALE, piece < KEY_PIECES);
    return scale * mat4x4f(queries[at], queries[at + 2u * KEY_PIECES], queries[at + 4u * KEY_PIECES], queries[at + 6u * KEY_PIECES]);
}

// `place` is the index of an invocation's piece at position 0, and the number of pieces in a key or a value.
fn load_tile(place: vec2u, first: u32) -> array<Piece, EACH> {
    var pieces: array<Piece, EACH>;
    #for i in EACH
    pieces[$i] = load_piece(place.x + min(first + $iu * SLOTS, shape.positions - 1u) * shape.kv_heads * place.y);
    #end
    return pieces;
}

// Adds up the slots' shares of one half of every piece of the values.
fn write_values(heads: mat4x4f, out: u32, lane: u32) {
    #for h in FOUR
    shares[$hu * LANES + lane] = heads[$h];
    #end
    workgroupBarrier();
    for (var at = lane; at < 4u * VALUE_PIECES; at += LANES) {
        var total = vec4f();
        for (var slot = 0u; slot < SLOTS; slot++) {
            total += shares[(at / VALUE_PIECES) * LANES + slot * ACROSS + at % VALUE_PIECES];
        }
        partial[out + at * 2u] = total;
    }
}

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let lane = grid.lane;
    prepare_codes(lane);
    let slot = lane / ACROSS;
    let piece = lane % ACROSS;
    // Neighbouring workgroups take the same chunk for different teams, so that they read neighbouring memory.
    let team = group_index(grid) % shape.teams;
    let chunk = min(group_index(grid) / shape.teams, shape.chunks - 1u);
    let head = team / (shape.teams / shape.kv_heads);
    let first_value = shape.positions * shape.kv_heads * KEY_PIECES;
    let low_queries = load_queries(team, piece, 0u);
    let high_queries = load_queries(team, piece, 1u);

    // Each slot keeps a softmax of its own positions, relative to their largest score.
    var peak = NO_SCORE;
    var sum = vec4f();
    var low = mat4x4f();
    var high = mat4x4f();
    let tiles = shape.tiles;
    let key_place = vec2u(head * KEY_PIECES + min(piece, KEY_PIECES - 1u), KEY_PIECES);
    let value_place = vec2u(first_value + head * VALUE_PIECES + min(piece, VALUE_PIECES - 1u), VALUE_PIECES);
    var keys = load_tile(key_place, chunk * tiles * TILE + slot);
    var values = load_tile(value_place, chunk * tiles * TILE + slot);
    for (var tile = 0u; tile < tiles; tile++) {
        let first = (chunk * tiles + tile) * TILE;
        #for i in EACH
        let keys_$i = decoded(keys[$i]);
        shares[($iu * SLOTS + slot) * (ACROSS + 1u) + piece] = dots(dots(vec4f(), low_queries, keys_$i[0]), high_queries, keys_$i[1]);
        #end
        // The next tile's loads start as soon as their registers are free, and arrive during the arithmetic.
        if tile + 1u < tiles {
            keys = load_tile(key_place, first + TILE + slot);
        }
        workgroupBarrier();
        for (var position = lane; position < TILE; position += LANES) {
            var score = vec4f();
            for (var i = 0u; i < KEY_PIECES; i++) {
                score += shares[position * (ACROSS + 1u) + i];
            }
            scores[position] = select(NO_SCORE, score, first + position < shape.positions);
        }
        workgroupBarrier();

        let earlier = peak;
        #for i in EACH
        let score_$i = scores[$iu * SLOTS + slot];
        peak = max(peak, score_$i);
        #end
        let kept = exp(earlier - peak);
        sum *= kept;
        low = scaled(low, kept);
        high = scaled(high, kept);
        #for i in EACH
        let weight_$i = exp(score_$i - peak);
        let values_$i = decoded(values[$i]);
        sum += weight_$i;
        low = weighted(low, values_$i[0], weight_$i);
        high = weighted(high, values_$i[1], weight_$i);
        #end
        if tile + 1u < tiles {
            values = load_tile(value_place, first + TILE + slot);
        }
    }

    workgroupBarrier();
    if piece == 0u {
        scores[slot] = peak;
        scores[SLOTS + slot] = sum;
    }
    workgroupBarrier();
    var top = peak;
    for (var other = 0u; other < SLOTS; other++) {
        top = max(top, scores[other]);
    }
    let out = (team * shape.chunks + chunk) * (2u + TEAM_VECTORS);
    if lane == LANES - 1u {
        var total = vec4f();
        for (var other = 0u; other < SLOTS; other++) {
            total += scores[SLOTS + other] * exp(scores[other] - top);
        }
        partial[out] = top;
        partial[out + 1u] = total;
    }
    write_values(scaled(low, exp(peak - top)), out + 2u, lane);
    workgroupBarrier();
    write_values(scaled(high, exp(peak - top)), out + 3u, lane);
}
