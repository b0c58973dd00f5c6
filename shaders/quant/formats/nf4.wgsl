// NF4: 32 bytes for 64 weights, the first of each pair in the high nibble. The blocks' f32 scales
// follow the last row as an array.

fn unit_columns(unit: u32) -> vec2u {
    return unit * 32u + vec2u(0u, 16u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let at = row + unit * 16u;
    let codes = quad_at(at, 0u);
    let scale = bitcast<f32>(word_at(shape.rows * shape.row_bytes + (at / BLOCK_BYTES) * 4u));
    let down = vec4u(0u, 16u, 0u, 16u);
    return Unit(codes.xxyy >> down, codes.zzww >> down, vec2f(scale), vec2f());
}

const NIBBLES = vec4u(4u, 0u, 12u, 8u);
// Of all factors within int8, this one leaves the levels nearest to whole numbers.
const LEVEL_STEPS = 124.15;
const LEVELS = array<f32, 16>(
    -1.0, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0.0,
    0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0,
);
