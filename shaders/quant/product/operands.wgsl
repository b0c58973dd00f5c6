// Every product kernel includes this file, and computes output[column][row] = weights[row] · input[column].

struct Shape {
    rows: u32,
    columns: u32,
    depth: u32,
    row_bytes: u32,
}

@group(0) @binding(0) var<uniform> shape: Shape;
@group(0) @binding(3) var<storage, read_write> output: array<f32>;
