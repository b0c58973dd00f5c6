// Multiplies a unit of weights by f32 inputs. Each half's scale is applied once to its sum, and its offset is
// multiplied by the sum of its inputs.

struct Input {
    low: mat4x4f,
    high: mat4x4f,
    sums: vec2f,
}

fn total(half: mat4x4f) -> f32 {
    return dot(half[0] + half[1] + half[2] + half[3], vec4f(1.0));
}

fn load_input(column: u32, unit: u32) -> Input {
    let halves = load_halves(column, unit);
    return Input(halves[0], halves[1], vec2f(total(halves[0]), total(halves[1])));
}

fn half_dot(codes: vec4u, x: mat4x4f, x_sum: f32) -> f32 {
    var sum = accumulate(-BIAS * x_sum, widen(codes.x), x[0]);
    sum = accumulate(sum, widen(codes.y), x[1]);
    sum = accumulate(sum, widen(codes.z), x[2]);
    return accumulate(sum, widen(codes.w), x[3]);
}

fn unit_dot(w: Unit, x: Input) -> f32 {
    let sums = vec2f(half_dot(w.low, x.low, x.sums.x), half_dot(w.high, x.high, x.sums.y));
    return GAIN * dot(sums, w.scale) + dot(x.sums, w.offset);
}
