// Q8_0: an f16 scale, then 32 signed bytes.

fn unit_columns(unit: u32) -> vec2u {
    return unit * 32u + vec2u(0u, 16u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row + unit * BLOCK_BYTES;
    return Unit(quad_at(block + 2u, 0u), quad_at(block + 2u, 1u), vec2f(f16_at(block)), vec2f());
}
