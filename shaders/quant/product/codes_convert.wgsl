// Turns codes into floats with the language's own conversion.

const GAIN = 1.0;
const BIAS = 0.0;

fn prepare_codes(lane: u32) {}

fn widen(codes: u32) -> vec4f {
    return vec4f(vec4i(vec4u(codes) << vec4u(24u, 16u, 8u, 0u)) >> vec4u(24u));
}
