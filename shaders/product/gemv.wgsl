// Matrix times one to four vectors. A workgroup takes QUADS * 4 rows, and its LANES invocations split
// the rows' length between them. Each invocation keeps its slice of the input in registers while it walks
// down the rows, so the input is read and prepared once for all of them.
//
// The dot_* file gives UNIT, load_unit, load_input and unit_dot.

// Invocations that first add up one quad's partial sums.
const TEAM = 8u;

var<workgroup> partial: array<array<vec4f, LANES>, QUADS * COLUMNS>;

fn load_row(row: u32, unit: u32) -> Unit {
    return load_unit(min(row, shape.rows - 1u) * shape.row_bytes, unit);
}

fn load_quad(row: u32, unit: u32) -> array<Unit, 4> {
    return array(load_row(row, unit), load_row(row + 1u, unit), load_row(row + 2u, unit), load_row(row + 3u, unit));
}

fn quad_dot(w: array<Unit, 4>, x: Input) -> vec4f {
    return vec4f(unit_dot(w[0], x), unit_dot(w[1], x), unit_dot(w[2], x), unit_dot(w[3], x));
}

fn multiply(first_row: u32, first_column: u32, unit: u32, lane: u32) {
    // Written out: a loop that the driver declined to unroll would push the inputs out of registers.
    let columns = min(first_column + vec4u(0u, 1u, 2u, 3u), vec4u(shape.columns - 1u));
    var x: array<Input, COLUMNS>;
    x[0] = load_input(columns.x, unit);
    if COLUMNS > 1u { x[1 % COLUMNS] = load_input(columns.y, unit); }
    if COLUMNS > 2u { x[2 % COLUMNS] = load_input(columns.z, unit); }
    if COLUMNS > 3u { x[3 % COLUMNS] = load_input(columns.w, unit); }

    for (var quad = 0u; quad < QUADS; quad++) {
        let w = load_quad(first_row + quad * 4u, unit);
        partial[quad * COLUMNS][lane] += quad_dot(w, x[0]);
        if COLUMNS > 1u { partial[quad * COLUMNS + 1u][lane] += quad_dot(w, x[1 % COLUMNS]); }
        if COLUMNS > 2u { partial[quad * COLUMNS + 2u][lane] += quad_dot(w, x[2 % COLUMNS]); }
        if COLUMNS > 3u { partial[quad * COLUMNS + 3u][lane] += quad_dot(w, x[3 % COLUMNS]); }
    }
}

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let lane = grid.lane;
    prepare_codes(lane);

    // Neighbouring workgroups take the same rows for other columns, so that they meet in the cache.
    let across = (shape.columns + COLUMNS - 1u) / COLUMNS;
    let first_column = (group_index(grid) % across) * COLUMNS;
    let first_row = (group_index(grid) / across) * QUADS * 4u;

    let units = shape.depth / UNIT;
    let trips = (units + LANES - 1u) / LANES;
    for (var trip = 0u; trip < trips; trip++) {
        let unit = trip * LANES + lane;
        if unit < units {
            multiply(first_row, first_column, unit, lane);
        }
    }
    workgroupBarrier();

    if lane < QUADS * COLUMNS * TEAM {
        var sum = vec4f();
        for (var i = 0u; i < LANES / TEAM; i++) {
            sum += partial[lane / TEAM][i * TEAM + lane % TEAM];
        }
        partial[lane / TEAM][lane % TEAM] = sum;
    }
    workgroupBarrier();

    let slot = lane / 4u;
    let row = first_row + (slot / COLUMNS) * 4u + lane % 4u;
    let column = first_column + slot % COLUMNS;
    if slot < QUADS * COLUMNS && row < shape.rows && column < shape.columns {
        var sum = 0.0;
        for (var i = 0u; i < TEAM; i++) {
            sum += partial[slot][i][lane % 4u];
        }
        output[column * shape.rows + row] = sum;
    }
}
