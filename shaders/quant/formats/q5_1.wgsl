// Q5_1: an f16 scale and an f16 offset, the fifth bits of all 32 codes, then 16 bytes of nibbles.

fn unit_columns(unit: u32) -> vec2u {
    return unit * 32u + vec2u(0u, 16u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row + unit * BLOCK_BYTES;
    let header = unpack2x16float(word_at(block));
    let fifths = word_at(block + 4u);
    let codes = quad_at(block + 8u, 0u);
    let low = field(codes, 0u, 4u) | fifth_bits(fifths);
    let high = field(codes, 4u, 4u) | fifth_bits(fifths >> 16u);
    return Unit(low, high, header.xx, header.yy);
}
