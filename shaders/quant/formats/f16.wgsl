// F16: each word holds two IEEE half-precision floats.

fn weight_at(index: u32) -> f32 {
    return f16_at(index * 2u);
}

const RUN = 8u;

fn run_of(words: vec4u) -> array<vec4f, 2> {
    return array(
        vec4f(unpack2x16float(words.x), unpack2x16float(words.y)),
        vec4f(unpack2x16float(words.z), unpack2x16float(words.w)),
    );
}
