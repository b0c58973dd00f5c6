//! The sum of a long array of floats.

use super::fold::{BY_SUBGROUPS, TREE};
use crate::base::shader_file::shader_file;
use crate::engine::built_in::{F32_TOLERANCE, NamedBindings};
use crate::engine::case::{Case, Dispatch, Variant};
use crate::engine::check::{Element, Expected};
use crate::engine::resource::{Noise, Resource};
use crate::record::Subject;

const SOURCE: &str = shader_file!("device/reduce.wgsl");

pub(crate) fn case(id: &str, elements: u64, lanes: u32) -> Case {
    // The terms are positive, so that the sum is visibly wrong if any part of the input is left out.
    let noise = Noise::seeded(4).map(f32::abs);
    let source = noise.floats("source", elements).rotating();
    let period = noise.period().len() as u64;
    let leading = |count: u64| noise.values_from(0).take(count as usize).sum::<f64>();
    let total = leading(period) * (elements / period) as f64 + leading(elements % period);
    let expected = Expected::sample(Element::F32, 1, 1, |_| total);

    let variants = [(TREE, 8), (BY_SUBGROUPS, 8), (TREE, 16)].map(|(fold, loads)| {
        let (mut dispatches, mut level, mut length) = (Vec::new(), source.clone(), elements);
        while dispatches.is_empty() || length > 1 {
            let groups = length.div_ceil((lanes * loads * 4).into());
            let sums = Resource::poisoned("sums", groups * 4).shared();
            let bindings = NamedBindings {
                uniform: ("size", &[("length", length as u32), ("groups", groups as u32)]),
                inputs: &[("source", &level)],
                output: ("sums", &sums),
            };
            dispatches.push(Dispatch::built_in(fold.shader(SOURCE, lanes, loads), bindings, groups));
            (level, length) = (sums, groups);
        }
        // The tolerance is tight, because a tree of sums rounds little and one workgroup's share of the total
        // is tiny.
        let outputs = vec![expected.within(F32_TOLERANCE / 20.0, &level)];
        let variant = Variant::new(format!("{}, {loads} loads", fold.name), dispatches, outputs);
        Variant { needs: fold.needs.into(), tuned: loads > 8, ..variant }
    });
    Case {
        id: id.to_owned(),
        subject: Subject::Reduction { elements },
        flops: elements as f64,
        bytes: (elements * 4) as f64,
        working_set_bytes: elements * 4,
        variants: variants.into(),
        ..Case::default()
    }
}
