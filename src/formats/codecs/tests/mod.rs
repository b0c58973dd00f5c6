mod accuracy;
mod edge_cases;
mod layouts;
mod messages;

use super::Format;

fn format(name: &str) -> &'static Format {
    Format::named(name).unwrap()
}

fn round_trip(format: &Format, weights: &[f32]) -> Vec<f32> {
    format.dequantize(&format.quantize(weights).unwrap()).unwrap()
}
