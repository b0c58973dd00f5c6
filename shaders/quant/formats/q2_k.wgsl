// Q2_K: 16 bytes of 4-bit scales and minimums, 64 bytes of 2-bit codes, then the two f16 factors.
// Each 32 bytes of codes hold four runs of 32 weights, one run in each pair of bits.

fn unit_columns(unit: u32) -> vec2u {
    return (unit / 2u) * 64u + (unit % 2u) * 16u + vec2u(0u, 32u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row + (unit / 8u) * BLOCK_BYTES;
    let side = unit % 2u;
    let pair = (unit / 2u) % 2u;
    let part = (unit / 4u) % 2u;
    let codes = quad_at(block + 16u + part * 32u + side * 16u, 0u) >> vec4u(pair * 4u);
    let packed = vec2u(word_at(block + part * 8u + pair * 4u) >> (side * 8u)) >> vec2u(0u, 16u);
    let factors = unpack2x16float(word_at(block + 80u));
    let scale = factors.x * vec2f(packed & vec2u(15u));
    let offset = -factors.y * vec2f((packed >> vec2u(4u)) & vec2u(15u));
    // The high codes are not shifted down, so they are four times too large and their scale is quartered.
    return Unit(field(codes, 0u, 2u), codes & vec4u(0x0c0c0c0cu), scale * vec2f(1.0, 0.25), offset);
}

// Loads all four runs of 16 bytes of codes. Codes are shifted as little as keeps them within int8, and their scales
// undo the rest.
fn load_two_units(row: u32, index: u32) -> array<Unit, 2> {
    let block = row + (index / 4u) * BLOCK_BYTES;
    let side = index % 2u;
    let part = (index / 2u) % 2u;
    let codes = quad_at(block + 16u + part * 32u + side * 16u, 0u);
    let packed = vec2u(word_at(block + part * 8u), word_at(block + part * 8u + 4u)) >> vec2u(side * 8u);
    let factors = unpack2x16float(word_at(block + 80u));
    let scale = small_numbers(packed & vec2u(0x000f000fu)) * (factors.x * vec4f(1.0, 0.25, 0.0625, 0.03125));
    let offset = small_numbers(packed & vec2u(0x00f000f0u)) * (factors.y * -0.0625);
    return array(
        Unit(codes & vec4u(0x03030303u), codes & vec4u(0x0c0c0c0cu), scale.xy, offset.xy),
        Unit(codes & vec4u(0x30303030u), (codes >> vec4u(1u)) & vec4u(0x60606060u), scale.zw, offset.zw),
    );
}
