// Feeds the tiled kernel from a float format, 16 weights at a time.

alias Stage = mat4x4f;

fn stage_start(stage: u32) -> u32 {
    return stage * 16u;
}

fn load_stage(row: u32, stage: u32) -> Stage {
    var w: mat4x4f;
    for (var run = 0u; run < 16u / RUN; run++) {
        let unit = load_unit(row, stage * (16u / RUN) + run);
        for (var i = 0u; i < RUN / 4u; i++) {
            w[run * (RUN / 4u) + i] = unit[i];
        }
    }
    return w;
}

fn decoded(w: Stage) -> mat4x4f {
    return w;
}
