// Turns codes into floats two at a time. A byte read as an f16 is the subnormal byte / 2^24. Flipping its
// sign bit first makes a signed code unsigned, and 128 too high. Callers undo both on whole sums, using code
// = GAIN * (widened - BIAS).

const GAIN = 16777216.0;
const BIAS = 128.0 / GAIN;

fn prepare_codes(lane: u32) {}

fn widen(codes: u32) -> vec4f {
    let even = unpack2x16float((codes & 0x00ff00ffu) ^ 0x00800080u);
    let odd = unpack2x16float(((codes >> 8u) & 0x00ff00ffu) ^ 0x00800080u);
    return vec4f(even.x, odd.x, even.y, odd.y);
}
