// Both attention kernels take four queries at a time. A matrix has a query in each column, and a vector of scores or
// weights has one in each component. A pieces_* file defines Piece, load_piece and decoded for the cache's format.
//
// `weights` is the cache: the keys as [position][KV head][KEY_PIECES], and then the values in the same order.

// This stands for minus infinity, which WGSL does not promise.
const NO_SCORE = vec4f(-1e30);
const SCORE_SCALE = inverseSqrt(f32(KEY_PIECES * 8u));

fn dots(sums: vec4f, four: mat4x4f, key: vec4f) -> vec4f {
    return vec4f(
        accumulate(sums.x, four[0], key), accumulate(sums.y, four[1], key),
        accumulate(sums.z, four[2], key), accumulate(sums.w, four[3], key),
    );
}

fn scaled(four: mat4x4f, by: vec4f) -> mat4x4f {
    return mat4x4f(four[0] * by.x, four[1] * by.y, four[2] * by.z, four[3] * by.w);
}

fn weighted(four: mat4x4f, value: vec4f, by: vec4f) -> mat4x4f {
    return mat4x4f(
        fma(value, by.xxxx, four[0]), fma(value, by.yyyy, four[1]),
        fma(value, by.zzzz, four[2]), fma(value, by.wwww, four[3]),
    );
}
