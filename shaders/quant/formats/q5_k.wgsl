// Q5_K: Q4_K with 32 bytes of fifth bits after the header, one bit of each byte for each sub-block.

fn unit_columns(unit: u32) -> vec2u {
    return (unit / 2u) * 64u + (unit % 2u) * 16u + vec2u(0u, 32u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row + (unit / 8u) * BLOCK_BYTES;
    let scaling = k_scales(quad_at(block, 0u), (unit / 2u) % 4u);
    let fifths = quad_at(block + 16u + (unit % 2u) * 16u, 0u) >> vec4u(unit & 6u);
    let codes = quad_at(block + 48u + (unit % 8u) * 16u, 0u);
    let low = field(codes, 0u, 4u) | (field(fifths, 0u, 1u) << vec4u(4u));
    let high = field(codes, 4u, 4u) | (field(fifths, 1u, 1u) << vec4u(4u));
    return Unit(low, high, scaling.xy, scaling.zw);
}
