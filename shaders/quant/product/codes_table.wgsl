// Looks codes up in workgroup memory, where 16 entries never collide in a bank. Indexing the constant array
// itself would take a separate read for each distinct code in a subgroup.

const GAIN = 1.0;
const BIAS = 0.0;

var<workgroup> levels: array<f32, 16>;

fn prepare_codes(lane: u32) {
    if lane < 16u {
        levels[lane] = LEVELS[lane];
    }
    workgroupBarrier();
}

fn widen(codes: u32) -> vec4f {
    let at = (vec4u(codes) >> NIBBLES) & vec4u(15u);
    return vec4f(levels[at.x], levels[at.y], levels[at.z], levels[at.w]);
}
