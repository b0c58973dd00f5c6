// Combines one value from each invocation through workgroup memory. Every invocation gets the result.

var<workgroup> folded: array<f32, LANES>;

fn combine(a: f32, b: f32, greatest: bool) -> f32 {
    return select(a + b, max(a, b), greatest);
}

fn fold(value: f32, lane: u32, greatest: bool) -> f32 {
    folded[lane] = value;
    workgroupBarrier();
    // Two levels that each combine up to 16 values need fewer barriers than repeated halving does.
    if lane < 16u {
        var part = value;
        for (var i = 1u; i < LANES / 16u; i++) {
            part = combine(part, folded[i * 16u + lane], greatest);
        }
        folded[lane] = part;
    }
    workgroupBarrier();
    var all = folded[0];
    for (var i = 1u; i < 16u; i++) {
        all = combine(all, folded[i], greatest);
    }
    workgroupBarrier();
    return all;
}
