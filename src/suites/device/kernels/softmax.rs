//! Softmax along the rows of a matrix.

use super::fold::{BY_SUBGROUPS, TREE};
use crate::base::shader_file::shader_file;
use crate::engine::built_in::{F32_TOLERANCE, NamedBindings};
use crate::engine::case::{Case, Dispatch, Variant};
use crate::engine::check::{Element, Expected};
use crate::engine::resource::{Noise, Resource};

const SOURCE: &str = shader_file!("device/softmax.wgsl");

/// `width` is the number of floats in a row, and must be a multiple of 4.
pub(crate) fn case(id: &str, rows: u32, width: u32, lanes: u32) -> Case {
    let noise = Noise::seeded(5).map(|value| value * 3.0);
    let elements = u64::from(rows) * u64::from(width);
    let source = noise.floats("source", elements).rotating();
    let result = Resource::poisoned("result", elements * 4).rotating();
    let powers = noise.map(f32::exp);
    let expected = Expected::sample(Element::F32, elements, width.into(), |index| {
        let row = powers.values_from(index - index % u64::from(width)).take(width as usize);
        f64::from(powers.at(index)) / row.sum::<f64>()
    });
    let variants = [(TREE, lanes), (BY_SUBGROUPS, lanes), (BY_SUBGROUPS, lanes / 2)].map(|(fold, lanes)| {
        let shader = fold.shader(SOURCE, lanes, (width / 4).div_ceil(lanes));
        let bindings = NamedBindings {
            uniform: ("size", &[("rows", rows), ("width", width / 4)]),
            inputs: &[("source", &source)],
            output: ("result", &result),
        };
        let dispatch = Dispatch::built_in(shader, bindings, rows.into());
        let outputs = vec![expected.within(F32_TOLERANCE, &result)];
        Variant {
            needs: fold.needs.into(),
            ..Variant::new(format!("{}, {lanes} lanes", fold.name), vec![dispatch], outputs)
        }
    });
    Case {
        id: id.to_owned(),
        // Each element takes a comparison, a subtraction, an exponential, an addition and a multiplication.
        flops: elements as f64 * 5.0,
        bytes: (elements * 8) as f64,
        working_set_bytes: elements * 8,
        variants: variants.into(),
        ..Case::default()
    }
}
