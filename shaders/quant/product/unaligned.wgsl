// Reads the fields of a block at any byte offset. decoder.rs defines BLOCK_BYTES, and ALIGN, the largest power of
// two up to 16 that divides it.

// Returns the 16 bits at an even byte offset, in the low half. The high half is unspecified.
fn short_at(byte: u32) -> u32 {
    return word_at(byte) >> ((byte & 2u) * 8u);
}

fn byte_at(byte: u32) -> u32 {
    return (word_at(byte) >> ((byte & 3u) * 8u)) & 0xffu;
}

fn f16_at(byte: u32) -> f32 {
    return unpack2x16float(short_at(byte)).x;
}

// A block of 18 bytes, which is an f16 scale and then its codes.
struct ShortBlock {
    scale: f32,
    codes: vec4u,
}

// Takes a block from the five words that hold it.
fn short_block_in(first: u32, rest: vec4u, block: u32) -> ShortBlock {
    let codes = select(realigned(vec4u(first, rest.xyz), rest, 2u), rest, (block & 2u) != 0u);
    return ShortBlock(unpack2x16float(first >> ((block & 2u) * 8u)).x, codes);
}

// Returns the 16 bytes that start `byte % 4` bytes into `words`. `next` holds the words one further on.
fn realigned(words: vec4u, next: vec4u, byte: u32) -> vec4u {
    if ALIGN >= 4u {
        return words;
    }
    if ALIGN == 2u {
        return select(words, (words >> vec4u(16u)) | (next << vec4u(16u)), (byte & 2u) != 0u);
    }
    // A shift by 32 would wrap to a shift by 0, so it is made in two steps.
    let bits = (byte & 3u) * 8u;
    return (words >> vec4u(bits)) | ((next << vec4u(8u)) << vec4u(24u - bits));
}

// Returns sum + dot(a, b) in four instructions, where the built-in `dot` would take five.
fn accumulate(sum: f32, a: vec4f, b: vec4f) -> f32 {
    return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum))));
}
