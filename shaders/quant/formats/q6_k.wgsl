// Q6_K: 128 bytes of nibbles, 64 bytes of top bit pairs, 16 signed scales, then an f16 factor.
// A byte of nibbles holds two weights 64 apart. Code 32 is zero.

fn unit_columns(unit: u32) -> vec2u {
    return (unit / 4u) * 128u + (unit % 4u) * 16u + vec2u(0u, 64u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row + (unit / 8u) * BLOCK_BYTES;
    let side = unit % 2u;
    let part = (unit / 4u) % 2u;
    let codes = quad_at(block + (unit % 8u) * 16u, 0u);
    let tops = quad_at(block + 128u + part * 32u + side * 16u, 0u) >> vec4u(unit & 2u);
    let low = field(codes, 0u, 4u) | (field(tops, 0u, 2u) << vec4u(4u));
    let high = field(codes, 4u, 4u) | (tops & vec4u(0x30303030u));

    let steps_at = block + 192u + part * 8u + unit % 4u;
    let steps = vec2i(vec2u(byte_at(steps_at), byte_at(steps_at + 4u)) << vec2u(24u)) >> vec2u(24u);
    let scale = f16_at(block + 208u) * vec2f(steps);
    return Unit(low, high, scale, -32.0 * scale);
}
