// Each invocation keeps its own partial sums of all four rows, so no subgroup operation is needed.

alias Part = vec4f;
const TEAM = 8u;

fn takes_part(place: u32) -> bool {
    return place < shape.depth / SPAN;
}

fn span_at(place: u32) -> u32 {
    return place;
}

fn part_of(sums: vec4f, lane: u32) -> Part {
    return sums;
}

fn row_total(slot: u32, row: u32) -> f32 {
    var sum = 0.0;
    for (var i = 0u; i < TEAM; i++) {
        sum += partial[slot][i][row];
    }
    return sum;
}
