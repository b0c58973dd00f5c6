// Looks up both codes of a byte at once, as two int8 levels. The format's file defines LEVEL_STEPS, the factor that
// makes its levels whole numbers. Only NF4's are not whole even then, and are rounded.

// Invocations that look up different bytes would queue at a bank, so each reads a copy of the table that it shares
// with few others. With 32 copies, a core has room for too few workgroups.
const COPIES = 16u;

var<workgroup> levels: array<u32, 16>;
var<workgroup> pairs: array<u32, 256u * COPIES>;
var<private> own_copy: u32;

fn prepare_codes(lane: u32) {
    own_copy = lane % COPIES;
    if lane < 16u {
        levels[lane] = bitcast<u32>(i32(round(LEVELS[lane] * LEVEL_STEPS))) & 0xffu;
    }
    workgroupBarrier();
    for (var at = lane; at < 256u * COPIES; at += LANES) {
        pairs[at] = levels[at / COPIES % 16u] | (levels[at / COPIES / 16u] << 8u);
    }
    workgroupBarrier();
}

// Returns the levels of the four nibbles that start at this bit of a word, lowest first.
fn four_levels(word: u32, bit: u32) -> u32 {
    let at = ((vec2u(word) >> vec2u(bit, bit + 8u)) & vec2u(0xffu)) * COPIES + own_copy;
    return pairs[at.x] + pairs[at.y] * 0x10000u;
}
