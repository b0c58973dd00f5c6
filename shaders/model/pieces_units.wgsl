// Reads a cache in a block format in pieces of eight values. In every format that a cache can have, a unit's 32
// values are consecutive, and their codes take 16 or 32 bytes. This file stands in for a fetch_* file, and gives the
// format only the eight bytes of codes that the piece needs.

@group(0) @binding(1) var<storage, read> weights: array<u32>;

const CODE_BYTES = BLOCK_BYTES / 16u * 16u;

// Which quarter of its unit the piece is.
var<private> quarter: u32;

fn word_at(byte: u32) -> u32 {
    return weights[byte / 4u];
}

fn quad_at(byte: u32, n: u32) -> vec4u {
    let at = (byte + quarter * 8u % CODE_BYTES) / 4u;
    let words = vec3u(weights[at], weights[at + 1u], weights[at + 2u]);
    return realigned(words.xyxy, words.yzyz, byte);
}

fn short_block_at(block: u32) -> ShortBlock {
    return ShortBlock(f16_at(block), quad_at(block + 2u, 0u));
}

struct Piece {
    codes: vec2u,
    scale: f32,
    offset: f32,
}

fn load_piece(index: u32) -> Piece {
    quarter = index % 4u;
    let unit = load_unit(0u, index / 4u);
    let high = (index & 2u) != 0u;
    let half = select(unit.low, unit.high, high);
    let scaling = select(vec2f(unit.scale.x, unit.offset.x), vec2f(unit.scale.y, unit.offset.y), high);
    return Piece(select(half.xy, half.zw, (index & 1u) != 0u), scaling.x, scaling.y);
}

fn decoded(piece: Piece) -> mat2x4f {
    let scale = GAIN * piece.scale;
    let offset = vec4f(piece.offset - BIAS * scale);
    return mat2x4f(widen(piece.codes.x) * scale + offset, widen(piece.codes.y) * scale + offset);
}
