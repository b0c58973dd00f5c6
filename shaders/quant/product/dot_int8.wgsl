// Multiplies a unit of weights by inputs that are rounded to int8, with one step size for each 16 inputs. An
// invocation rounds its inputs once and uses them for all its rows, which costs less than a separate
// dispatch.

struct Input {
    low: vec4u,
    high: vec4u,
    steps: vec2f,
    sums: vec2f,
}

fn half_dot(a: vec4u, b: vec4u) -> f32 {
    return f32(dot4I8Packed(a.x, b.x) + dot4I8Packed(a.y, b.y) + dot4I8Packed(a.z, b.z) + dot4I8Packed(a.w, b.w));
}

fn load_input(column: u32, unit: u32) -> Input {
    let halves = load_halves(column, unit);
    let steps = vec2f(step_of(halves[0]), step_of(halves[1]));
    let low = round_half(halves[0], steps.x);
    let high = round_half(halves[1], steps.y);
    // Offsets multiply the sums of the rounded inputs, so that offsets and codes see the same rounding.
    let ones = vec4u(0x01010101u);
    return Input(low, high, steps, steps * vec2f(half_dot(low, ones), half_dot(high, ones)));
}

fn unit_dot(w: Unit, x: Input) -> f32 {
    let sums = vec2f(half_dot(w.low, x.low), half_dot(w.high, x.high)) * x.steps;
    return dot(sums, w.scale) + dot(x.sums, w.offset);
}
