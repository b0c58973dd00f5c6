// Multiplies a matrix by one to four vectors. A workgroup has BANDS bands, which share its table of levels or its
// rounded input. A band takes QUADS groups of four rows, and its invocations split the rows' length between them. Each
// invocation keeps its slice of the input in registers while it walks down the rows, so the input is read and prepared
// once for all of them.
//
// A span_* file defines SPAN, prepare_inputs, load_span, load_span_input and span_dot. A parts_* file defines
// takes_part, span_at, Part, part_of, row_total and TEAM, the number of invocations that start to add up the parts of
// four rows.

const BAND_LANES = LANES / BANDS;
const SLOTS = BANDS * QUADS * COLUMNS;

var<workgroup> partial: array<array<Part, BAND_LANES>, SLOTS>;

fn load_row(row: u32, span: u32) -> Span {
    return load_span(min(row, shape.rows - 1u) * shape.row_bytes, span);
}

fn load_quad(row: u32, span: u32) -> array<Span, 4> {
    return array(load_row(row, span), load_row(row + 1u, span), load_row(row + 2u, span), load_row(row + 3u, span));
}

fn add_quad(slot: u32, lane: u32, w: array<Span, 4>, x: SpanInput, counts: bool) {
    let sums = vec4f(span_dot(w[0], x), span_dot(w[1], x), span_dot(w[2], x), span_dot(w[3], x));
    partial[slot][lane] += part_of(select(vec4f(), sums, counts), lane);
}

fn multiply(band: u32, first_row: u32, first_column: u32, place: u32, lane: u32) {
    let span = span_at(place);
    // This is unrolled by hand, because a loop that the driver did not unroll would push the inputs out of
    // registers.
    let columns = min(first_column + vec4u(0u, 1u, 2u, 3u), vec4u(shape.columns - 1u));
    var x: array<SpanInput, COLUMNS>;
    x[0] = load_span_input(columns.x, span);
    if COLUMNS > 1u { x[1 % COLUMNS] = load_span_input(columns.y, span); }
    if COLUMNS > 2u { x[2 % COLUMNS] = load_span_input(columns.z, span); }
    if COLUMNS > 3u { x[3 % COLUMNS] = load_span_input(columns.w, span); }

    // Outside the loop, the first rows can be on their way while the input is rounded. That takes more registers.
    var w: array<Span, 4>;
    if LOADS_EARLY == 1u {
        w = load_quad(first_row, span);
    }
    // The loop is written out LOOPS times. With one for each quad, the driver can start a quad's loads during the last.
    #for part in LOOPS
    for (var quad = $partu * QUADS / LOOPS; quad < ($partu + 1u) * QUADS / LOOPS; quad++) {
        if LOADS_EARLY == 0u || quad > 0u {
            w = load_quad(first_row + quad * 4u, span);
        }
        let slot = (band * QUADS + quad) * COLUMNS;
        add_quad(slot, lane, w, x[0], span == place);
        if COLUMNS > 1u { add_quad(slot + 1u, lane, w, x[1 % COLUMNS], span == place); }
        if COLUMNS > 2u { add_quad(slot + 2u, lane, w, x[2 % COLUMNS], span == place); }
        if COLUMNS > 3u { add_quad(slot + 3u, lane, w, x[3 % COLUMNS], span == place); }
    }
    #end
}

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let lane = grid.lane;
    prepare_codes(lane);

    // Neighbouring workgroups take the same rows for different columns, so that they find them in the cache.
    let across = (shape.columns + COLUMNS - 1u) / COLUMNS;
    let first_column = (group_index(grid) % across) * COLUMNS;
    let first_row = (group_index(grid) / across) * BANDS * QUADS * 4u;

    let band = select(0u, lane / BAND_LANES, BANDS > 1u);
    let band_lane = lane - band * BAND_LANES;
    for (var first = 0u; first < shape.depth / SPAN; first += BAND_LANES) {
        prepare_inputs(first_column, first, lane);
        if takes_part(first + band_lane) {
            multiply(band, first_row + band * QUADS * 4u, first_column, first + band_lane, band_lane);
        }
    }
    workgroupBarrier();

    if lane < SLOTS * TEAM {
        var sum = Part();
        for (var i = 0u; i < BAND_LANES / TEAM; i++) {
            sum += partial[lane / TEAM][i * TEAM + lane % TEAM];
        }
        partial[lane / TEAM][lane % TEAM] = sum;
    }
    workgroupBarrier();

    let slot = lane / 4u;
    let row = first_row + (slot / COLUMNS) * 4u + lane % 4u;
    let column = first_column + slot % COLUMNS;
    if slot < SLOTS && row < shape.rows && column < shape.columns {
        output[column * shape.rows + row] = row_total(slot, lane % 4u);
    }
}
