// Unpacks two finite f16 values with no subnormal on the way, for a device whose own unpacking flushes them.
fn unpack_exactly(word: u32) -> vec2f {
    let halves = vec2u(word, word >> 16u);
    let bits = halves & vec2u(0x7fffu);
    let normal = bitcast<vec2f>((bits << vec2u(13u)) + vec2u(112u << 23u));
    let size = select(normal, vec2f(bits) / 16777216.0, bits < vec2u(0x400u));
    return select(size, -size, (halves & vec2u(0x8000u)) != vec2u());
}
