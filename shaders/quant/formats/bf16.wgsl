// BF16: each word holds the upper halves of two f32s.

fn weight_at(index: u32) -> f32 {
    return bitcast<f32>(short_at(index * 2u) << 16u);
}

const RUN = 8u;

fn run_of(words: vec4u) -> array<vec4f, 2> {
    let even = bitcast<vec4f>(words << vec4u(16u));
    let odd = bitcast<vec4f>(words & vec4u(0xffff0000u));
    return array(vec4f(even.x, odd.x, even.y, odd.y), vec4f(even.z, odd.z, even.w, odd.w));
}
