// A block format is read in units of 32 weights: two halves of 16 consecutive weights. Its file gives
//
//   fn unit_columns(unit: u32) -> vec2u        where each half starts in its row
//   fn load_unit(row: u32, unit: u32) -> Unit  `row` is the byte offset of the row
//
// and, when its codes index a table, `const LEVELS: array<f32, 16>`, `const LEVEL_STEPS: f32`, which makes them
// whole numbers within int8, and `const NIBBLES: vec4u`, the bits at which a word's four codes start.

const UNIT = 32u;

// A weight is scale * code + offset, or scale * LEVELS[code]. Each word holds four codes: signed bytes,
// or nibbles among bits that are ignored.
struct Unit {
    low: vec4u,
    high: vec4u,
    scale: vec2f,
    offset: vec2f,
}

// Extracts the same bit field from each of 16 bytes.
fn field(bytes: vec4u, start: u32, width: u32) -> vec4u {
    return (bytes >> vec4u(start)) & vec4u(((1u << width) - 1u) * 0x01010101u);
}

// Converts the halves of two words, each below 1,024, by putting them into the mantissas of f16 values.
fn small_numbers(words: vec2u) -> vec4f {
    let halves = words | vec2u(0x64006400u);
    return vec4f(unpack2x16float(halves.x), unpack2x16float(halves.y)) - 1024.0;
}

// Moves each of the low 16 bits to bit 4 of its own byte. The multiplication makes four copies of a nibble, 7
// bits apart.
fn fifth_bits(bits: u32) -> vec4u {
    let nibbles = (vec4u(bits) >> vec4u(0u, 4u, 8u, 12u)) & vec4u(15u);
    return (nibbles * 0x02040810u) & vec4u(0x10101010u);
}

// The scales (xy) and offsets (zw) of one pair of sub-blocks, from a Q4_K or Q5_K header: two f16
// factors, then eight 6-bit scales and minimums, the last four split between two bytes each.
fn k_scales(header: vec4u, pair: u32) -> vec4f {
    let split = ((vec2u(header.w) >> vec2u(0u, 4u)) & vec2u(0x0f0f0f0fu))
        | ((header.yz >> vec2u(2u)) & vec2u(0x30303030u));
    let packed = select(header.yz, split, pair >= 2u) >> vec2u((pair % 2u) * 16u);
    let steps = (packed.xxyy >> vec4u(0u, 8u, 0u, 8u)) & vec4u(63u);
    let factors = unpack2x16float(header.x);
    return vec4f(steps) * vec2f(factors.x, -factors.y).xxyy;
}
