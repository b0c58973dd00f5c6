// Q4_0: an f16 scale, then 16 bytes whose low nibbles are the first 16 codes. Code 8 is zero.

fn unit_columns(unit: u32) -> vec2u {
    return unit * 32u + vec2u(0u, 16u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = short_block_at(row + unit * BLOCK_BYTES);
    let scale = vec2f(block.scale);
    return Unit(field(block.codes, 0u, 4u), field(block.codes, 4u, 4u), scale, -8.0 * scale);
}
