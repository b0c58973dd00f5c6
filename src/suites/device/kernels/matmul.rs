//! Dense matrix multiplication, naive and tiled, in f32 and f16.

use crate::base::shader_file::shader_file;
use crate::engine::built_in::{F32_TOLERANCE, NamedBindings, real_type};
use crate::engine::case::{Case, Dispatch, Shader, Variant};
use crate::engine::check::{Element, Expected};
use crate::engine::matrix_units::{MatrixTile, RightOrder};
use crate::engine::resource::{Noise, Resource};
use crate::record::{Arithmetic, Environment, Subject};

const NAIVE: &str = shader_file!("device/matmul_naive.wgsl");
const TILED: &str = shader_file!("device/matmul.wgsl");
const MATRIX: &str = shader_file!("device/matmul_matrix.wgsl");
/// With f32 sums, only the result is rounded to f16, by up to 2^-11 of its size.
const F32_SUMS_TOLERANCE: f64 = 1e-3;

/// A workgroup has `down` by `across` invocations. Each of them computes `tall` by `wide` blocks of 4 by 4
/// sums.
#[derive(Clone, Copy)]
struct Tile {
    down: u32,
    across: u32,
    tall: u32,
    wide: u32,
    /// How many steps along the depth are unrolled, which is 4 or 8. Unrolling all 16 runs no faster, and
    /// takes a second longer to compile.
    unroll: u32,
}

/// The first tile is the portable one. It has few enough sums to fit a phone's registers.
const TILES: [Tile; 5] = [
    Tile { down: 16, across: 16, tall: 1, wide: 1, unroll: 4 },
    Tile { down: 8, across: 16, tall: 2, wide: 2, unroll: 8 },
    Tile { down: 16, across: 8, tall: 2, wide: 4, unroll: 4 },
    Tile { down: 16, across: 16, tall: 2, wide: 2, unroll: 4 },
    Tile { down: 16, across: 16, tall: 4, wide: 2, unroll: 4 },
];

#[derive(Clone, Copy)]
pub(crate) enum Style<'a> {
    Naive,
    Tiled,
    /// Tiled, and in f16 also on this adapter's matrix units if N and K are multiples of 8.
    Fastest(&'a Environment),
}

/// Multiplies an M × K matrix by a K × N one. The tiled style needs N and K to be multiples of 4.
pub(crate) fn case(id: &str, style: Style, arithmetic: Arithmetic, dimensions: [u32; 3]) -> Case {
    let [rows, columns, depth] = dimensions;
    let [m, n, k] = dimensions.map(u64::from);
    let half = arithmetic == Arithmetic::F16;
    let element = if half { Element::F16 } else { Element::F32 };
    let operand = |name, seed, count| {
        let noise = Noise::seeded(seed);
        if half {
            (noise.halves(name, count).shared(), noise.map(|value| half::f16::from_f32(value).into()))
        } else {
            (noise.floats(name, count).shared(), noise)
        }
    };
    let ((left, a), (right, b)) = (operand("a", 7, m * k), operand("b", 8, k * n));
    let result = Resource::poisoned("c", m * n * element.bytes()).shared();
    let expected = Expected::sample(element, m * n, k, |at| {
        a.values_from(at / n * k).zip(0..k).map(|(x, step)| x * f64::from(b.at(step * n + at % n))).sum()
    });
    // An f16 sum rounds at every step, by up to 2^-11 of its size, and the errors add as a random walk.
    let tolerance = if half { (k as f64).sqrt() / 1024.0 } else { F32_TOLERANCE };

    let (real, needs) = real_type(arithmetic);
    let dispatch = |shader, size: [u32; 3], groups| {
        let bindings = NamedBindings {
            uniform: ("size", &[("rows", size[0]), ("columns", size[1]), ("depth", size[2])]),
            inputs: &[("a", &left), ("b", &right)],
            output: ("c", &result),
        };
        Dispatch::built_in(shader, bindings, groups)
    };
    let variant = |name: String, shader, size: [u32; 3], tile: [u32; 2], tuned| {
        let workgroups = [columns.div_ceil(tile[1]), rows.div_ceil(tile[0]), 1];
        let dispatch = Dispatch { workgroups, ..dispatch(shader, size, 1) };
        let outputs = vec![expected.within(tolerance, &result)];
        Variant { arithmetic, needs: needs.clone(), tuned, ..Variant::new(name, vec![dispatch], outputs) }
    };
    let tiled = |Tile { down, across, tall, wide, unroll }| {
        let ragged = !depth.is_multiple_of(16);
        let constants = [
            ("ACROSS", across),
            ("TALL", tall),
            ("WIDE", wide),
            ("UNROLL", unroll),
            ("RAGGED", ragged.into()),
        ];
        let tile = [down * tall * 4, across * wide * 4];
        let memory = 16 * (tile[0] + 4 + tile[1]) * element.bytes() as u32;
        let shader = Shader::built_in(&[real, TILED], down * across, &constants).using_memory(memory);
        let name = format!("{}×{} tile, {}×{} each", tile[0], tile[1], tall * 4, wide * 4);
        variant(name, shader, [rows, columns / 4, depth / 4], tile, tall > 1)
    };
    let on_matrix_units = |tile: MatrixTile| {
        let shader = tile.shader(&[MATRIX], &[("RIGHT_LOADS", 4)], RightOrder::ByRow, depth, 1);
        let dispatches = vec![dispatch(shader, dimensions, tile.count(rows, columns))];
        let arithmetic = Arithmetic::MatrixF16;
        let name = format!("{}, {}", arithmetic.name(), tile.name());
        let variant = Variant::new(name, dispatches, vec![expected.within(F32_SUMS_TOLERANCE, &result)]);
        Variant { arithmetic, needs: tile.unit.needs(), tuned: true, ..variant }
    };
    let variants = match style {
        Style::Naive => vec![variant(
            "naive".into(),
            Shader::built_in(&[real, NAIVE], 256, &[]),
            dimensions,
            [16, 16],
            false,
        )],
        Style::Fastest(environment) if half && columns.is_multiple_of(8) && depth.is_multiple_of(8) => {
            let mut variants = Vec::from(TILES.map(tiled));
            variants.splice(1..1, MatrixTile::offered(environment).into_iter().map(on_matrix_units));
            variants
        }
        Style::Tiled | Style::Fastest(_) => TILES.map(tiled).into(),
    };
    let bytes = (m * k + k * n + m * n) * element.bytes();
    Case {
        id: id.to_owned(),
        subject: Subject::Matmul { dimensions },
        flops: (2 * m * n * k) as f64,
        bytes: bytes as f64,
        working_set_bytes: bytes,
        variants,
        ..Case::default()
    }
}
