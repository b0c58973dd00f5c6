// Q3_K: 32 bytes of third bits, 64 bytes of 2-bit codes laid out as in Q2_K, sixteen 6-bit scales in
// 12 bytes, then an f16 factor. Code 4 and scale 32 are zero.

fn unit_columns(unit: u32) -> vec2u {
    return (unit / 2u) * 64u + (unit % 2u) * 16u + vec2u(0u, 32u);
}

fn load_unit(row: u32, unit: u32) -> Unit {
    let block = row + (unit / 8u) * BLOCK_BYTES;
    let side = unit % 2u;
    let pair = (unit / 2u) % 2u;
    let part = (unit / 4u) % 2u;
    let thirds = quad_at(block + side * 16u, 0u) >> vec4u(unit & 6u);
    let codes = quad_at(block + 32u + part * 32u + side * 16u, 0u) >> vec4u(pair * 4u);
    let low = field(codes, 0u, 2u) | (field(thirds, 0u, 1u) << vec4u(2u));
    // The high codes are not shifted down, so they are four times too large and their scale is quartered.
    let high = (codes & vec4u(0x0c0c0c0cu)) | ((thirds << vec4u(3u)) & vec4u(0x10101010u));

    let nibbles = vec2u(short_at(block + 96u + pair * 4u), short_at(block + 98u + pair * 4u));
    let tops = vec2u(short_at(block + 104u), short_at(block + 106u));
    let steps = ((nibbles >> vec2u(side * 8u + part * 4u)) & vec2u(15u))
        | (((tops >> vec2u(side * 8u + (unit & 6u))) & vec2u(3u)) << vec2u(4u));
    let scale = f16_at(block + 108u) * (vec2f(steps) - 32.0);
    return Unit(low, high, scale * vec2f(1.0, 0.25), -4.0 * scale);
}

// Loads all four runs of 16 bytes of codes. Codes are shifted as little as keeps them within int8, and their scales
// undo the rest.
fn load_two_units(row: u32, index: u32) -> array<Unit, 2> {
    let block = row + (index / 4u) * BLOCK_BYTES;
    let side = index % 2u;
    let part = (index / 2u) % 2u;
    let thirds = quad_at(block + side * 16u, 0u) >> vec4u(part * 4u);
    let codes = quad_at(block + 32u + part * 32u + side * 16u, 0u);
    // These are the block's last 16 bytes, so its scales start 2 bytes in.
    let tail = quad_at(block + 94u, 0u);
    let fields = vec3u(tail.xyz >> vec3u(16u)) | (tail.yzw << vec3u(16u));
    let shift = side * 8u + part * 4u;
    let steps = ((fields.xy >> vec2u(shift)) & vec2u(0x000f000fu))
        | (((fields.zz >> vec2u(shift, shift + 2u)) & vec2u(0x00030003u)) << vec2u(4u));
    let scale = unpack2x16float(tail.w).y * (small_numbers(steps) - 32.0);
    let gained = scale * vec4f(1.0, 0.25, 0.0625, 0.5);
    let first = (codes & vec4u(0x03030303u)) | ((thirds << vec4u(2u)) & vec4u(0x04040404u));
    let second = (codes & vec4u(0x0c0c0c0cu)) | ((thirds << vec4u(3u)) & vec4u(0x10101010u));
    let third = (codes & vec4u(0x30303030u)) | ((thirds << vec4u(4u)) & vec4u(0x40404040u));
    let fourth = ((codes >> vec4u(5u)) & vec4u(0x06060606u)) | (thirds & vec4u(0x08080808u));
    return array(Unit(first, second, gained.xy, -4.0 * scale.xy), Unit(third, fourth, gained.zw, -4.0 * scale.zw));
}
