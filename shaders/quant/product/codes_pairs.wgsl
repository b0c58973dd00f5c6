// Looks up both codes of a byte at once, as two int8 levels. The format's file defines LEVEL_STEPS, the factor that
// makes its levels whole numbers. Only NF4's are not whole even then, and are rounded.

// Invocations that look up different bytes would queue at a bank, so each reads one of COPIES copies of the table.
var<workgroup> pairs: array<u32, 256u * COPIES>;
var<private> own_copy: u32;

// Picks a level from words, because indexing the constant array would take a separate read for each distinct code.
fn level(code: u32) -> u32 {
    let words = vec4u(
        pack4xI8(vec4i(round(vec4f(LEVELS[0], LEVELS[1], LEVELS[2], LEVELS[3]) * LEVEL_STEPS))),
        pack4xI8(vec4i(round(vec4f(LEVELS[4], LEVELS[5], LEVELS[6], LEVELS[7]) * LEVEL_STEPS))),
        pack4xI8(vec4i(round(vec4f(LEVELS[8], LEVELS[9], LEVELS[10], LEVELS[11]) * LEVEL_STEPS))),
        pack4xI8(vec4i(round(vec4f(LEVELS[12], LEVELS[13], LEVELS[14], LEVELS[15]) * LEVEL_STEPS))),
    );
    let half = select(words.xy, words.zw, code >= 8u);
    return (select(half.x, half.y, (code & 4u) != 0u) >> ((code & 3u) * 8u)) & 0xffu;
}

fn prepare_codes(lane: u32) {
    own_copy = lane % COPIES;
    for (var byte = lane; byte < 256u; byte += LANES) {
        let pair = level(byte % 16u) | (level(byte / 16u) << 8u);
        // Neighbours begin at different copies, so that they write to different banks.
        for (var copy = 0u; copy < COPIES; copy++) {
            pairs[byte * COPIES + (copy + lane / (32u / COPIES)) % COPIES] = pair;
        }
    }
    workgroupBarrier();
}

// Returns the levels of the four nibbles that start at this bit of a word, lowest first. A dot product picks a byte and
// makes it a place in the table. On an H200 that makes a product 4 to 9% faster than shifting and masking do.
fn four_levels(word: u32, bit: u32) -> u32 {
    let at = vec2u(dot4U8Packed(word, COPIES << bit) + own_copy, dot4U8Packed(word, COPIES << (bit + 8u)) + own_copy);
    return pairs[at.x] + pairs[at.y] * 0x10000u;
}
