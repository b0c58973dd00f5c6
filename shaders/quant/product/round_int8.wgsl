// Rounds inputs to int8, 16 at a time.

// Adding 1.5 * 2^23 leaves a small number's nearest integer in the low bits of the mantissa.
const ROUNDER = 12582912.0;

fn step_for(peak: f32) -> f32 {
    return max(peak, 1e-30) / 127.0;
}

fn step_of(half: mat4x4f) -> f32 {
    let peak = max(max(abs(half[0]), abs(half[1])), max(abs(half[2]), abs(half[3])));
    return step_for(max(max(peak.x, peak.y), max(peak.z, peak.w)));
}

fn round_four(x: vec4f, inverse: f32) -> u32 {
    let bytes = bitcast<vec4u>(fma(x, vec4f(inverse), vec4f(ROUNDER))) & vec4u(0xffu);
    return bytes.x | (bytes.y << 8u) | (bytes.z << 16u) | (bytes.w << 24u);
}

fn round_half(half: mat4x4f, step: f32) -> vec4u {
    let inverse = 1.0 / step;
    return vec4u(
        round_four(half[0], inverse), round_four(half[1], inverse),
        round_four(half[2], inverse), round_four(half[3], inverse),
    );
}
