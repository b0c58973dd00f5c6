// Runs sixteen independent chains of multiply-adds in type Real. The factor and the term arrive at run time,
// so the compiler cannot simplify them, and the result counts the steps that were really taken.

struct Work {
    invocations: u32,
    rounds: u32,
    factor: f32,
    term: f32,
}

@group(0) @binding(0) var<uniform> work: Work;
@group(0) @binding(1) var<storage, read_write> result: array<f32>;

alias Chains = mat4x4<Real>;

fn once(x: Chains, a: vec4<Real>, b: vec4<Real>) -> Chains {
    return Chains(fma(x[0], a, b), fma(x[1], a, b), fma(x[2], a, b), fma(x[3], a, b));
}

fn four_times(x: Chains, a: vec4<Real>, b: vec4<Real>) -> Chains {
    return once(once(once(once(x, a, b), a, b), a, b), a, b);
}

fn sixteen_times(x: Chains, a: vec4<Real>, b: vec4<Real>) -> Chains {
    return four_times(four_times(four_times(four_times(x, a, b), a, b), a, b), a, b);
}

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let index = group_index(grid) * LANES + grid.lane;
    let a = vec4(Real(work.factor));
    let b = vec4(Real(work.term));
    let start = Real(index % 61u) + vec4<Real>(0, 1, 2, 3);
    var x = Chains(start, start + 4, start + 8, start + 12);
    let trips = work.rounds / UNROLL;
    for (var trip = 0u; trip < trips; trip++) {
        x = sixteen_times(x, a, b);
        if UNROLL > 1u {
            x = sixteen_times(x, a, b);
        }
    }
    if index < work.invocations {
        result[index] = dot(vec4f(x[0]) + vec4f(x[1]) + vec4f(x[2]) + vec4f(x[3]), vec4f(1.0));
    }
}
