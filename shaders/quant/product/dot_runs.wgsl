// Multiplies by a float format 16 bytes at a time. The format's file defines `run_of`, and RUN, the number of
// weights in 16 bytes.

@group(0) @binding(2) var<storage, read> input: array<vec4f>;

const UNIT = RUN;
alias Unit = array<vec4f, RUN / 4u>;
alias Input = Unit;

fn load_unit(row: u32, unit: u32) -> Unit {
    return run_of(aligned_quad_at(row + unit * 16u));
}

fn load_input(column: u32, unit: u32) -> Input {
    var x: Input;
    for (var i = 0u; i < RUN / 4u; i++) {
        x[i] = input[(column * shape.depth + unit * RUN) / 4u + i];
    }
    return x;
}

fn unit_dot(w: Unit, x: Input) -> f32 {
    var sum = 0.0;
    for (var i = 0u; i < RUN / 4u; i++) {
        sum = accumulate(sum, w[i], x[i]);
    }
    return sum;
}
