// Rounds a product's input to f16 once, so that every tile of weights reads half as many bytes of it.

@group(0) @binding(0) var<uniform> vectors: u32;
@group(0) @binding(1) var<storage, read> input: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> rounded: array<vec4u>;

@compute @workgroup_size(LANES)
fn main(grid: Grid) {
    let at = group_index(grid) * LANES + grid.lane;
    if at < vectors {
        let first = input[at * 2u];
        let second = input[at * 2u + 1u];
        rounded[at] = vec4u(pack2x16float(first.xy), pack2x16float(first.zw), pack2x16float(second.xy), pack2x16float(second.zw));
    }
}
