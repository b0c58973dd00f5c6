// Feeds a tiled kernel from a float format, 16 weights at a time.

alias Stage = mat4x4f;

fn stage_start(stage: u32) -> u32 {
    return stage * 16u;
}

fn load_stage(row: u32, stage: u32) -> Stage {
    var w: mat4x4f;
    for (var run = 0u; run < 16u / RUN; run++) {
        let unit = run_of(aligned_quad_at(row + stage * 16u * BLOCK_BYTES + run * 16u));
        for (var i = 0u; i < RUN / 4u; i++) {
            w[run * (RUN / 4u) + i] = unit[i];
        }
    }
    return w;
}

fn load_stages(row: u32, unit: u32) -> array<Stage, 2> {
    return array(load_stage(row, unit * 2u), load_stage(row, unit * 2u + 1u));
}

fn decoded(w: Stage) -> mat4x4f {
    return w;
}
