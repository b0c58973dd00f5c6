//! The kernel that measures the peak of the matrix units.

use crate::base::shader_file::shader_file;
use crate::engine::built_in::NamedBindings;
use crate::engine::case::{Case, Dispatch, Variant};
use crate::engine::check::{Element, Expected};
use crate::engine::matrix_units::{MatrixUnit, PARTS};
use crate::engine::resource::Resource;
use crate::record::{Arithmetic, Environment, MatrixConfig, Subject};

const SOURCE: &str = shader_file!("matrix/roof.wgsl");
/// With fewer independent sums, each product waits for the one before it.
const CHAINS: u32 = 4;
/// A sum grows by at most 1 a round, and f16 holds whole numbers exactly up to 2,048.
pub(crate) const ROUNDS: u32 = 512;

/// The units that the adapter offers for this arithmetic. On some GPUs f16 sums are twice as fast as f32 ones.
pub(crate) fn units(environment: &Environment, arithmetic: Arithmetic) -> Vec<MatrixUnit<'_>> {
    let types: &[_] = match arithmetic {
        Arithmetic::MatrixInt8 => &[("i8", "i32")],
        _ => &[("f16", "f32"), ("f16", "f16")],
    };
    types.iter().filter_map(|(operands, sums)| MatrixUnit::largest(environment, operands, sums)).collect()
}

pub(crate) fn case(
    id: &str,
    arithmetic: Arithmetic,
    environment: &Environment,
    invocations: u32,
    rounds: u32,
) -> Case {
    let units = units(environment, arithmetic);
    let size = |unit: &MatrixUnit| unit.config.m * unit.config.n * unit.config.k;
    let largest = units.iter().map(size).max().unwrap_or(0);
    let groups = invocations.div_ceil(units.first().map_or(1, |unit| unit.lanes()));
    // Every variant does the same work, so one with smaller matrices gets more workgroups.
    let variants =
        units.iter().map(|unit| variant(*unit, arithmetic, groups * (largest / size(unit)), rounds));
    // A round is two products for each chain.
    let flops = f64::from(groups) * f64::from(PARTS * rounds * 2 * CHAINS) * 2.0 * f64::from(largest);
    Case {
        id: id.to_owned(),
        subject: Subject::Compute,
        flops,
        variants: variants.collect(),
        ..Case::default()
    }
}

fn variant(unit: MatrixUnit, arithmetic: Arithmetic, groups: u32, rounds: u32) -> Variant {
    let MatrixConfig { m, n, k, ref result_component_type, .. } = *unit.config;
    let mut random = fastrand::Rng::with_seed(14);
    let forth: Vec<i8> = (0..m * k).map(|_| random.i8(-3..=3)).collect();
    // The two left matrices add up to one that picks row `row % k` of a right matrix.
    let back = forth.iter().zip(0..).map(|(value, at)| i8::from(at % k == at / k % k) - value);
    let rights: Vec<i8> = (0..CHAINS * k * n).map(|_| random.i8(-1..=1)).collect();
    let values = forth.iter().copied().chain(back).chain(rights.iter().copied());
    let (bytes, operand_bytes): (Vec<u8>, _) = match arithmetic {
        Arithmetic::MatrixInt8 => (values.map(i8::cast_unsigned).collect(), 1),
        _ => (values.flat_map(|value| half::f16::from(value).to_le_bytes()).collect(), 2),
    };
    let length = bytes.len() as u64;
    let operands = Resource::repeating("operands", bytes.into(), length).shared();

    let (lanes, cells) = (unit.lanes(), m * n);
    let invocations = u64::from(groups) * u64::from(lanes);
    let result = Resource::poisoned("result", invocations * 4).shared();
    let expected = Expected::sample(Element::F32, invocations, 64, |index| {
        let own = ((index % u64::from(lanes)) as u32..PARTS * cells).step_by(lanes as usize);
        let places =
            own.flat_map(|at| (0..CHAINS).map(move |chain| (chain * k + at % cells / n % k) * n + at % n));
        places.map(|place| f64::from(rights[place as usize]) * f64::from(rounds)).sum()
    });
    let shader = unit.shader(&[SOURCE], &[("CHAINS", CHAINS), ("OPERAND_BYTES", operand_bytes)]);
    let bindings = NamedBindings {
        uniform: ("work", &[("groups", groups), ("rounds", rounds)]),
        inputs: &[("operands", &operands)],
        output: ("result", &result),
    };
    let dispatch = Dispatch::built_in(shader.using_memory(PARTS * cells * 4), bindings, groups.into());
    let name = format!("{m}×{n}×{k}, {result_component_type} sums");
    let variant = Variant::new(name, vec![dispatch], vec![expected.within(0.0, &result)]);
    Variant { arithmetic, needs: unit.needs(), ..variant }
}
