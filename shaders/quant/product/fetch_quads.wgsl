// Reads weights 16 aligned bytes at a time, and shifts them into place in registers.

@group(0) @binding(1) var<storage, read> weights: array<vec4u>;

// The word that holds this byte.
fn word_at(byte: u32) -> u32 {
    return weights[byte / 16u][(byte / 4u) % 4u];
}

fn aligned_quad_at(byte: u32) -> vec4u {
    return weights[byte / 16u];
}

// Returns the nth run of 16 bytes after an offset that is a multiple of ALIGN.
fn quad_at(byte: u32, n: u32) -> vec4u {
    let first = weights[byte / 16u + n];
    if ALIGN == 16u {
        return first;
    }
    let second = weights[byte / 16u + n + 1u];
    let skip_two = (byte & 8u) != 0u;
    let head = select(first, vec4u(first.zw, second.xy), skip_two);
    if ALIGN == 8u {
        return head;
    }
    let tail = select(second.xy, second.zw, skip_two);
    let skip_one = (byte & 4u) != 0u;
    let words = select(head, vec4u(head.yzw, tail.x), skip_one);
    return realigned(words, vec4u(words.yzw, select(tail.x, tail.y, skip_one)), byte);
}

fn short_block_at(block: u32) -> ShortBlock {
    let first = weights[block / 16u];
    let second = weights[block / 16u + 1u];
    let skip_two = (block & 8u) != 0u;
    let head = select(first, vec4u(first.zw, second.xy), skip_two);
    let tail = select(second.xy, second.zw, skip_two);
    let skip_one = (block & 4u) != 0u;
    let rest = select(vec4u(head.yzw, tail.x), vec4u(head.zw, tail), skip_one);
    return short_block_in(select(head.x, head.y, skip_one), rest, block);
}
