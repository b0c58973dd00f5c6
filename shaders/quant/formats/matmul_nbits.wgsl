// MatMulNBits: 16 bytes for 32 weights, the first of each pair in the low nibble. The blocks' f32 scales follow the
// last row as an array. With zero points, an array of a nibble for each block follows, and BLOCK_BYTES is 32.

fn unit_columns(unit: u32) -> vec2u {
    return unit * 32u + vec2u(0u, 16u);
}

// Moves each nibble of two words into a byte of its own.
fn spread(words: vec2u) -> vec4u {
    let shorts = words.xxyy >> vec4u(0u, 16u, 0u, 16u);
    let bytes = (shorts & vec4u(0xffu)) | ((shorts & vec4u(0xff00u)) << vec4u(8u));
    return (bytes | (bytes << vec4u(4u))) & vec4u(0x0f0f0f0fu);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row / 16u + unit;
    let blocks = shape.rows * (shape.row_bytes / 16u);
    let codes = quad_at(block * 16u, 0u);
    let scale = vec2f(bitcast<f32>(word_at(blocks * 16u + block * 4u)));
    var zero = 8u;
    if BLOCK_BYTES == 32u {
        zero = (word_at(blocks * 20u + block / 2u) >> (block % 8u * 4u)) & 15u;
    }
    return Unit(spread(codes.xy), spread(codes.zw), scale, -f32(zero) * scale);
}
