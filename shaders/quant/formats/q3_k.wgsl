// Q3_K: 32 bytes of third bits, 64 bytes of 2-bit codes laid out as in Q2_K, sixteen 6-bit scales in
// 12 bytes, then an f16 factor. Code 4 and scale 32 are zero.

fn unit_columns(unit: u32) -> vec2u {
    return (unit / 2u) * 64u + (unit % 2u) * 16u + vec2u(0u, 32u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row + (unit / 8u) * BLOCK_BYTES;
    let side = unit % 2u;
    let pair = (unit / 2u) % 2u;
    let part = (unit / 4u) % 2u;
    let thirds = quad_at(block + side * 16u, 0u) >> vec4u(unit & 6u);
    let codes = quad_at(block + 32u + part * 32u + side * 16u, 0u) >> vec4u(pair * 4u);
    let low = field(codes, 0u, 2u) | (field(thirds, 0u, 1u) << vec4u(2u));
    // The high codes are not shifted down, so they are four times too large and their scale is quartered.
    let high = (codes & vec4u(0x0c0c0c0cu)) | ((thirds << vec4u(3u)) & vec4u(0x10101010u));

    let nibbles = vec2u(short_at(block + 96u + pair * 4u), short_at(block + 98u + pair * 4u));
    let tops = vec2u(short_at(block + 104u), short_at(block + 106u));
    let steps = ((nibbles >> vec2u(side * 8u + part * 4u)) & vec2u(15u))
        | (((tops >> vec2u(side * 8u + (unit & 6u))) & vec2u(3u)) << vec2u(4u));
    let scale = f16_at(block + 108u) * (vec2f(steps) - 32.0);
    return Unit(low, high, scale * vec2f(1.0, 0.25), -4.0 * scale);
}
