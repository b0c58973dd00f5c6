// Reads the inputs of a unit's two halves. The inputs of neighbouring invocations lie a cache line apart, so
// reading them in the same order would queue them all at one bank. Each of eight neighbours therefore reads
// its vectors in a different order, and then sorts them.

@group(0) @binding(2) var<storage, read> input: array<vec4f>;

fn choose(a: mat4x4f, b: mat4x4f, second: bool) -> mat4x4f {
    return mat4x4f(select(a[0], b[0], second), select(a[1], b[1], second), select(a[2], b[2], second), select(a[3], b[3], second));
}

fn load_half(at: u32, turn: u32) -> mat4x4f {
    let read = mat4x4f(input[at + turn], input[at + (turn ^ 1u)], input[at + (turn ^ 2u)], input[at + (turn ^ 3u)]);
    let paired = choose(read, mat4x4f(read[1], read[0], read[3], read[2]), (turn & 1u) != 0u);
    return choose(paired, mat4x4f(paired[2], paired[3], paired[0], paired[1]), (turn & 2u) != 0u);
}

fn load_halves(column: u32, unit: u32) -> array<mat4x4f, 2> {
    let at = (column * shape.depth + unit_columns(unit)) / 4u;
    // Where a unit's halves are not adjacent, odd units already start half a cache line in, and need no swap.
    let swapped = (unit & 1u) != 0u && unit_columns(0u).y == 16u;
    let turn = (unit >> 1u) & 3u;
    let first = load_half(select(at.x, at.y, swapped), turn);
    let second = load_half(select(at.y, at.x, swapped), turn);
    return array(choose(first, second, swapped), choose(second, first, swapped));
}
