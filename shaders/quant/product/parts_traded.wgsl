enable subgroups;

// Four neighbouring invocations exchange their sums of four rows, until each holds one row. That needs a
// quarter of the workgroup memory, and leaves the rest to the cache. No subgroup is smaller than four.

alias Part = f32;
const TEAM = select(8u, 32u, SLOTS * 32u <= LANES);

// An invocation past the row's end must still exchange sums, so it repeats the last span and discards the
// result.
fn takes_part(place: u32) -> bool {
    return true;
}

fn span_at(place: u32) -> u32 {
    return min(place, shape.depth / SPAN - 1u);
}

fn part_of(sums: vec4f, lane: u32) -> Part {
    let upper = (lane & 2u) != 0u;
    let pair = select(sums.xy, sums.zw, upper) + subgroupShuffleXor(select(sums.zw, sums.xy, upper), 2u);
    let odd = (lane & 1u) != 0u;
    return select(pair.x, pair.y, odd) + subgroupShuffleXor(select(pair.y, pair.x, odd), 1u);
}

fn row_total(slot: u32, row: u32) -> f32 {
    var sum = 0.0;
    for (var i = 0u; i < TEAM / 4u; i++) {
        sum += partial[slot][i * 4u + row];
    }
    return sum;
}
