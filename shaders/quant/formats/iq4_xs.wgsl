// IQ4_XS: an f16 factor, the top bit pairs and then the nibbles of eight 6-bit scales, then eight
// sub-blocks of 16 bytes whose codes index a table. Scale 32 is zero.

fn unit_columns(unit: u32) -> vec2u {
    return unit * 32u + vec2u(0u, 16u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row + (unit / 8u) * BLOCK_BYTES;
    let sub = unit % 8u;
    let header = word_at(block);
    let steps = ((word_at(block + 4u) >> (sub * 4u)) & 15u) | (((header >> (16u + sub * 2u)) & 3u) << 4u);
    let scale = unpack2x16float(header).x * (f32(steps) - 32.0);
    let codes = quad_at(block + 8u + sub * 16u, 0u);
    return Unit(codes, codes >> vec4u(4u), vec2f(scale), vec2f());
}

const NIBBLES = vec4u(0u, 8u, 16u, 24u);
const LEVEL_STEPS = 1.0;
const LEVELS = array<f32, 16>(-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113);
