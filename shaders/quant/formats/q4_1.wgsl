// Q4_1: an f16 scale and an f16 offset, then 16 bytes whose low nibbles are the first 16 codes.

fn unit_columns(unit: u32) -> vec2u {
    return unit * 32u + vec2u(0u, 16u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row + unit * BLOCK_BYTES;
    let header = unpack2x16float(word_at(block));
    let codes = quad_at(block + 4u, 0u);
    return Unit(field(codes, 0u, 4u), field(codes, 4u, 4u), header.xx, header.yy);
}
