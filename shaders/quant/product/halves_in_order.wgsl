// Reads the inputs of a unit's two halves.

@group(0) @binding(2) var<storage, read> input: array<vec4f>;

fn load_half(at: u32) -> mat4x4f {
    return mat4x4f(input[at], input[at + 1u], input[at + 2u], input[at + 3u]);
}

fn load_halves(column: u32, unit: u32) -> array<mat4x4f, 2> {
    let at = (column * shape.depth + unit_columns(unit)) / 4u;
    return array(load_half(at.x), load_half(at.y));
}
