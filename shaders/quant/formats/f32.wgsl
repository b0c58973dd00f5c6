// F32: each word holds one weight.

fn weight_at(index: u32) -> f32 {
    return bitcast<f32>(word_at(index * 4u));
}

const RUN = 4u;

fn run_of(words: vec4u) -> array<vec4f, 1> {
    return array(bitcast<vec4f>(words));
}
