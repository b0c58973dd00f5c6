// Reads a cache of floats in pieces of eight values.

alias Piece = array<vec4u, 8u / RUN>;

fn load_piece(index: u32) -> Piece {
    var piece: Piece;
    for (var run = 0u; run < 8u / RUN; run++) {
        piece[run] = aligned_quad_at(index * 8u * BLOCK_BYTES + run * 16u);
    }
    return piece;
}

fn decoded(piece: Piece) -> mat2x4f {
    return mat2x4f(run_of(piece[0])[0], run_of(piece[8u / RUN - 1u])[RUN / 4u - 1u]);
}
