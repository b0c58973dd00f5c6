// A span is the part of a row that an invocation takes at a time. Here it is one unit.

const SPAN = UNIT;
alias Span = Unit;
alias SpanInput = Input;

fn prepare_inputs(column: u32, first_span: u32, lane: u32) {}

fn load_span(row: u32, span: u32) -> Span {
    return load_unit(row, span);
}

fn load_span_input(column: u32, span: u32) -> SpanInput {
    return load_input(column, span);
}

fn span_dot(w: Span, x: SpanInput) -> f32 {
    return unit_dot(w, x);
}
