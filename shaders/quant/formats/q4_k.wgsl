// Q4_K: a 16-byte header of scales and minimums, then 128 bytes of nibbles. Each 32 bytes hold two
// sub-blocks of 32 weights, the first in the low nibbles.

fn unit_columns(unit: u32) -> vec2u {
    return (unit / 2u) * 64u + (unit % 2u) * 16u + vec2u(0u, 32u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row + (unit / 8u) * BLOCK_BYTES;
    let scaling = k_scales(quad_at(block, 0u), (unit / 2u) % 4u);
    let codes = quad_at(block + 16u + (unit % 8u) * 16u, 0u);
    return Unit(field(codes, 0u, 4u), field(codes, 4u, 4u), scaling.xy, scaling.zw);
}
