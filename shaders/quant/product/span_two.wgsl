// A span is the part of a row that an invocation takes at a time. Here it is two units whose codes share their bytes,
// which are then loaded and aligned once. The format's file defines `load_two_units`.

const SPAN = 2u * UNIT;
alias Span = array<Unit, 2>;
alias SpanInput = array<Input, 2>;

fn prepare_inputs(column: u32, first_span: u32, lane: u32) {}

fn load_span(row: u32, span: u32) -> Span {
    return load_two_units(row, span);
}

fn load_span_input(column: u32, span: u32) -> SpanInput {
    let first = (span / 2u) * 4u + span % 2u;
    return SpanInput(load_input(column, first), load_input(column, first | 2u));
}

fn span_dot(w: Span, x: SpanInput) -> f32 {
    return unit_dot(w[0], x[0]) + unit_dot(w[1], x[1]);
}
