// Multiplies by a float format one weight at a time, for rows of any length. The format's file defines
// `weight_at`.

@group(0) @binding(2) var<storage, read> input: array<f32>;

const UNIT = 1u;
alias Unit = f32;
alias Input = f32;

fn load_unit(row: u32, unit: u32) -> Unit {
    return weight_at(row / BLOCK_BYTES + unit);
}

fn load_input(column: u32, unit: u32) -> f32 {
    return input[column * shape.depth + unit];
}

fn unit_dot(w: Unit, x: f32) -> f32 {
    return w * x;
}
