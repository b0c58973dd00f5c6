// Multiplies a unit of looked-up levels by inputs that are rounded to int8, with one step size for the unit. The
// inputs are put in the order of the unit's nibbles once, for all its rows.

// Each byte of NF4 holds two neighbouring weights, the first in its high nibble. In the other formats it holds one
// weight from each half of the unit.
const NEIGHBOURS = NIBBLES.x == 4u;

// The inputs for the low and the high 16 bits of each word of codes.
struct Input {
    low: vec4u,
    high: vec4u,
    step: f32,
}

fn load_input(column: u32, unit: u32) -> Input {
    let x = load_halves(column, unit);
    let step = max(step_of(x[0]), step_of(x[1]));
    var low = mat4x4f(
        vec4f(x[0][0].xy, x[1][0].xy).xzyw, vec4f(x[0][1].xy, x[1][1].xy).xzyw,
        vec4f(x[0][2].xy, x[1][2].xy).xzyw, vec4f(x[0][3].xy, x[1][3].xy).xzyw,
    );
    var high = mat4x4f(
        vec4f(x[0][0].zw, x[1][0].zw).xzyw, vec4f(x[0][1].zw, x[1][1].zw).xzyw,
        vec4f(x[0][2].zw, x[1][2].zw).xzyw, vec4f(x[0][3].zw, x[1][3].zw).xzyw,
    );
    if NEIGHBOURS {
        low = mat4x4f(x[0][0].yxwz, x[0][2].yxwz, x[1][0].yxwz, x[1][2].yxwz);
        high = mat4x4f(x[0][1].yxwz, x[0][3].yxwz, x[1][1].yxwz, x[1][3].yxwz);
    }
    return Input(round_half(low, step), round_half(high, step), step / LEVEL_STEPS);
}

fn word_dot(word: u32, low: u32, high: u32) -> i32 {
    return dot4I8Packed(four_levels(word, 0u), low) + dot4I8Packed(four_levels(word, 16u), high);
}

fn unit_dot(w: Unit, x: Input) -> f32 {
    let codes = select(w.low, vec4u(w.low.xz, w.high.xz), NEIGHBOURS);
    let sum = word_dot(codes.x, x.low.x, x.high.x) + word_dot(codes.y, x.low.y, x.high.y)
        + word_dot(codes.z, x.low.z, x.high.z) + word_dot(codes.w, x.low.w, x.high.w);
    return f32(sum) * x.step * w.scale.x;
}
