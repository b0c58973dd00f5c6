// MXFP4: one byte that is the scale's f32 exponent, then 16 bytes of E2M1 floats, low nibbles first.

fn unit_columns(unit: u32) -> vec2u {
    return unit * 32u + vec2u(0u, 16u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row + unit * BLOCK_BYTES;
    let scale = bitcast<f32>(byte_at(block) << 23u);
    let codes = quad_at(block + 1u, 0u);
    return Unit(codes, codes >> vec4u(4u), vec2f(scale), vec2f());
}

const NIBBLES = vec4u(0u, 8u, 16u, 24u);
const LEVEL_STEPS = 2.0;
const LEVELS = array<f32, 16>(0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6);
