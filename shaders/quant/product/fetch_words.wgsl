// Reads weights a word at a time.

@group(0) @binding(1) var<storage, read> weights: array<u32>;

// The word that holds this byte.
fn word_at(byte: u32) -> u32 {
    return weights[byte / 4u];
}

fn aligned_quad_at(byte: u32) -> vec4u {
    let at = byte / 4u;
    return vec4u(weights[at], weights[at + 1u], weights[at + 2u], weights[at + 3u]);
}

// Returns the nth run of 16 bytes after an offset that is a multiple of ALIGN.
fn quad_at(byte: u32, n: u32) -> vec4u {
    let at = byte / 4u + n * 4u;
    let words = vec4u(weights[at], weights[at + 1u], weights[at + 2u], weights[at + 3u]);
    return realigned(words, vec4u(words.yzw, weights[at + 4u]), byte);
}

fn short_block_at(block: u32) -> ShortBlock {
    return short_block_in(word_at(block), aligned_quad_at(block + 4u), block);
}
