// IQ4_NL: laid out as Q4_0, with codes that index a table.

fn unit_columns(unit: u32) -> vec2u {
    return unit * 32u + vec2u(0u, 16u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = short_block_at(row + unit * BLOCK_BYTES);
    return Unit(block.codes, block.codes >> vec4u(4u), vec2f(block.scale), vec2f());
}

const NIBBLES = vec4u(0u, 8u, 16u, 24u);
const LEVEL_STEPS = 1.0;
const LEVELS = array<f32, 16>(-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113);
