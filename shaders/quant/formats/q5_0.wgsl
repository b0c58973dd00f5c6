// Q5_0: an f16 scale, the fifth bits of all 32 codes, then 16 bytes of nibbles. Code 16 is zero.

fn unit_columns(unit: u32) -> vec2u {
    return unit * 32u + vec2u(0u, 16u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row + unit * BLOCK_BYTES;
    let scale = vec2f(f16_at(block));
    let codes = quad_at(block + 6u, 0u);
    let low = field(codes, 0u, 4u) | fifth_bits(short_at(block + 2u));
    let high = field(codes, 4u, 4u) | fifth_bits(short_at(block + 4u));
    return Unit(low, high, scale, -16.0 * scale);
}
