// Turns four-bit floats into f32 two at a time. Moving a code's sign to the top of an f16, and its other bits
// to the low end of the exponent, gives 2^-14 times its value. That holds for the subnormal 0.5 too.

const GAIN = 16384.0;
const BIAS = 0.0;

fn prepare_codes(lane: u32) {}

fn widen(codes: u32) -> vec4f {
    let moved = vec2u(codes << 9u, codes << 1u);
    let halves = (moved & vec2u(0x0e000e00u)) | ((moved << vec2u(3u)) & vec2u(0x80008000u));
    let even = unpack2x16float(halves.x);
    let odd = unpack2x16float(halves.y);
    return vec4f(even.x, odd.x, even.y, odd.y);
}
