// A span is the part of a row that an invocation takes at a time. Here it is one unit, and the workgroup's two bands
// round its inputs to int8 once between them, in workgroup memory. Neighbouring invocations then read neighbouring
// inputs, which the cache serves faster. It serves one column, with `dot_int8` and `parts_traded`.

const SPAN = UNIT;
alias Span = Unit;
alias SpanInput = Input;

// Each 16 inputs have four words of codes, and a step size and the sum of their rounded values.
var<workgroup> input_codes: array<u32, 4u * LANES>;
var<workgroup> input_scales: array<vec2f, LANES>;

// Four neighbouring invocations round 16 inputs between them.
fn round_together(place: u32, x: vec4f) {
    let sizes = abs(x);
    var peak = max(max(sizes.x, sizes.y), max(sizes.z, sizes.w));
    peak = max(peak, subgroupShuffleXor(peak, 1u));
    peak = max(peak, subgroupShuffleXor(peak, 2u));
    let step = step_for(peak);
    let codes = round_four(x, 1.0 / step);
    var sum = dot4I8Packed(codes, 0x01010101u);
    sum += subgroupShuffleXor(sum, 1u);
    sum += subgroupShuffleXor(sum, 2u);
    input_codes[place] = codes;
    if place % 4u == 0u {
        input_scales[place / 4u] = vec2f(step, step * f32(sum));
    }
}

fn prepare_inputs(column: u32, first_span: u32, lane: u32) {
    if first_span > 0u {
        workgroupBarrier();
    }
    let places = lane + vec4u(0u, 1u, 2u, 3u) * LANES;
    let at = column * (shape.depth / 4u) + min(first_span * 8u + places, vec4u(shape.depth / 4u - 1u));
    let x = array(input[at.x], input[at.y], input[at.z], input[at.w]);
    round_together(places.x, x[0]);
    round_together(places.y, x[1]);
    round_together(places.z, x[2]);
    round_together(places.w, x[3]);
    workgroupBarrier();
}

fn load_span(row: u32, span: u32) -> Span {
    return load_unit(row, span);
}

fn codes_of(half: u32) -> vec4u {
    let at = min(half, LANES - 1u) * 4u;
    return vec4u(input_codes[at], input_codes[at + 1u], input_codes[at + 2u], input_codes[at + 3u]);
}

fn load_span_input(column: u32, span: u32) -> SpanInput {
    let halves = unit_columns(span % BAND_LANES) / 16u;
    let low = input_scales[halves.x];
    let high = input_scales[halves.y];
    return Input(codes_of(halves.x), codes_of(halves.y), vec2f(low.x, high.x), vec2f(low.y, high.y));
}

fn span_dot(w: Span, x: SpanInput) -> f32 {
    return unit_dot(w, x);
}
