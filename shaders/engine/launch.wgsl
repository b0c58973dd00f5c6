// Copies one value, which is the least work that can still be checked.

@group(0) @binding(0) var<uniform> value: u32;
@group(0) @binding(1) var<storage, read_write> result: u32;

@compute @workgroup_size(1)
fn main() {
    result = value;
}
