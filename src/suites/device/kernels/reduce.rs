//! Kernels that fold a workgroup's values into one: a sum, and softmax.

use crate::engine::case::{Case, Dispatch, Shader, Variant};
use crate::engine::check::{Element, Expected};
use crate::engine::probes::{F32_TOLERANCE, LANES, SUBGROUPS};
use crate::engine::resource::{Noise, Resource};
use crate::record::Subject;

const REDUCE: &str = include_str!("../../../../shaders/device/reduce.wgsl");
const SOFTMAX: &str = include_str!("../../../../shaders/device/softmax.wgsl");

/// A way to fold, with what it needs.
struct Fold {
    name: &'static str,
    source: &'static str,
    needs: &'static [&'static str],
}

const TREE: Fold =
    Fold { name: "tree", source: include_str!("../../../../shaders/device/fold_tree.wgsl"), needs: &[] };
const BY_SUBGROUPS: Fold = Fold {
    name: "subgroups",
    source: concat!("enable subgroups;\n", include_str!("../../../../shaders/device/fold_subgroups.wgsl")),
    needs: &[SUBGROUPS],
};

impl Fold {
    fn shader(&self, kernel: &str, lanes: u32, loads: u32) -> Shader {
        Shader::built_in(&[self.source, kernel], lanes, &[("LOADS", loads)]).using_memory(lanes * 4)
    }
}

pub(crate) fn sum(id: &str, elements: u64) -> Case {
    // Positive terms, so that a share that goes missing cannot cancel out.
    let noise = Noise::seeded(4).map(f32::abs);
    let source = noise.floats(elements).rotating();
    let period = noise.period().len() as u64;
    let leading = |count: u64| noise.onward(0).take(count as usize).sum::<f64>();
    let total = leading(period) * (elements / period) as f64 + leading(elements % period);
    let expected = Expected::sample(Element::F32, 1, 1, |_| total);

    let variants = [(TREE, 8), (BY_SUBGROUPS, 8), (TREE, 16)].map(|(fold, loads)| {
        let (mut dispatches, mut level, mut length) = (Vec::new(), source.clone(), elements);
        while dispatches.is_empty() || length > 1 {
            let groups = length.div_ceil((LANES * loads * 4).into());
            let sums = Resource::poisoned(groups * 4).shared();
            let uniform = [length as u32, groups as u32];
            dispatches.push(Dispatch::new(
                fold.shader(REDUCE, LANES, loads),
                &uniform,
                &[&level],
                &sums,
                groups,
            ));
            (level, length) = (sums, groups);
        }
        // A tree of sums rounds little, and one workgroup's share of a large input is tiny.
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

/// Softmax along rows of `width` floats, a multiple of 4.
pub(crate) fn softmax(id: &str, rows: u32, width: u32) -> Case {
    let noise = Noise::seeded(5).map(|value| value * 3.0);
    let elements = u64::from(rows) * u64::from(width);
    let source = noise.floats(elements).rotating();
    let result = Resource::poisoned(elements * 4).rotating();
    let powers = noise.map(f32::exp);
    let expected = Expected::sample(Element::F32, elements, width.into(), |index| {
        let row = powers.onward(index - index % u64::from(width)).take(width as usize);
        f64::from(powers.at(index)) / row.sum::<f64>()
    });
    let variants = [(TREE, LANES), (BY_SUBGROUPS, LANES), (BY_SUBGROUPS, 128)].map(|(fold, lanes)| {
        let shader = fold.shader(SOFTMAX, lanes, (width / 4).div_ceil(lanes));
        let dispatch = Dispatch::new(shader, &[rows, width / 4], &[&source], &result, rows.into());
        let outputs = vec![expected.within(F32_TOLERANCE, &result)];
        Variant {
            needs: fold.needs.into(),
            ..Variant::new(format!("{}, {lanes} lanes", fold.name), vec![dispatch], outputs)
        }
    });
    Case {
        id: id.to_owned(),
        // A comparison, a subtraction, an exponential, an addition and a multiplication.
        flops: elements as f64 * 5.0,
        bytes: (elements * 8) as f64,
        working_set_bytes: elements * 8,
        variants: variants.into(),
        ..Case::default()
    }
}
