// Feeds a tiled kernel from a block format, half a unit at a time.

struct Stage {
    codes: vec4u,
    scale: f32,
    offset: f32,
}

fn stage_start(stage: u32) -> u32 {
    let starts = unit_columns(stage / 2u);
    return select(starts.x, starts.y, stage % 2u == 1u);
}

fn load_stage(row: u32, stage: u32) -> Stage {
    let w = load_unit(row, stage / 2u);
    let high = stage % 2u == 1u;
    return Stage(select(w.low, w.high, high), select(w.scale.x, w.scale.y, high), select(w.offset.x, w.offset.y, high));
}

// Loads both halves of a unit. A compiler would not merge the loads of two calls of load_stage.
fn load_stages(row: u32, unit: u32) -> array<Stage, 2> {
    let w = load_unit(row, unit);
    return array(Stage(w.low, w.scale.x, w.offset.x), Stage(w.high, w.scale.y, w.offset.y));
}

fn decoded(w: Stage) -> mat4x4f {
    let scale = GAIN * w.scale;
    let offset = vec4f(w.offset - BIAS * scale);
    return mat4x4f(
        widen(w.codes.x) * scale + offset, widen(w.codes.y) * scale + offset,
        widen(w.codes.z) * scale + offset, widen(w.codes.w) * scale + offset,
    );
}
