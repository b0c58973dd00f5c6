//! A mocked adapter with matrix units, and an emulation of their WGSL functions that any device can run.

use std::rc::Rc;

use super::device::kernels::matmul::{self, Style};
use super::quant::product::{Product, Weights};
use crate::engine::built_in::{F16, SUBGROUPS};
use crate::engine::case::{Case, Shader, Work};
use crate::engine::resource::Noise;
use crate::formats::codecs::{Format, synthetic};
use crate::record::{Arithmetic, Environment, FLAGGED_MATRICES, MatrixConfig};
use crate::roofline::kernels::matrix;

/// An adapter whose units multiply M × K by K × N, in f16 with f32 sums and in int8.
pub(crate) fn adapter([m, n, k]: [u32; 3], subgroup_size: u32) -> Environment {
    let config = |(operands, sums): (&str, &str)| MatrixConfig {
        component_type: operands.to_owned(),
        result_component_type: sums.to_owned(),
        m,
        n,
        k,
    };
    let mut environment = Environment {
        features: [F16, SUBGROUPS, FLAGGED_MATRICES].map(String::from).into(),
        subgroup_sizes: Some([subgroup_size; 2]),
        subgroup_matrix_configs: [("f16", "f32"), ("i8", "i32")].map(config).into(),
        ..Environment::default()
    };
    environment.limits.max_compute_workgroup_storage_size = 48 << 10;
    environment
}

/// Every kind of kernel that uses the adapter's units, at sizes that fit no tile, with only those variants.
pub(crate) fn cases(adapter: &Environment) -> Vec<Case> {
    let mut cases =
        Vec::from(Arithmetic::ON_MATRIX_UNITS.map(|kind| matrix::case(kind.name(), kind, adapter, 100, 3)));
    cases.push(matmul::case("matmul", Style::Fastest(adapter), Arithmetic::F16, [67, 72, 40]));
    // The second product is deep enough to be cut into slices.
    for (name, dimensions) in [("F16", [19, 67, 96]), ("Q6_K", [67, 17, 1792])] {
        let format = Format::named(name).unwrap();
        let weights = Weights::new(format, &format.quantize(&synthetic::weights(256 * 13)).unwrap()).unwrap();
        let product = Product::new(&weights, &Noise::seeded(5), dimensions, &adapter.limits);
        cases.push(product.case(name.to_owned(), adapter));
    }
    for case in &mut cases {
        case.variants.retain(|variant| variant.arithmetic.is_on_matrix_units());
        assert!(!case.variants.is_empty(), "{}", case.id);
    }
    cases
}

/// The cases of an adapter with small matrices, which are emulated, so that they need only f16.
pub(super) fn emulated_cases() -> Vec<Case> {
    cases(&adapter([8; 3], 16)).into_iter().map(emulated).collect()
}

fn emulated(mut case: Case) -> Case {
    for variant in &mut case.variants {
        variant.needs = vec![F16];
        let Work::Kernel(dispatches, _) = &mut variant.work else { unreachable!() };
        for dispatch in dispatches.iter_mut().filter(|each| each.shader.source.contains("alias Sums")) {
            let source = emulation(&dispatch.shader.source);
            dispatch.shader = Rc::new(Shader { source, ..Shader::clone(&dispatch.shader) });
        }
    }
    case
}

/// Each of a subgroup's 16 invocations keeps four neighbouring sums of an 8 × 8 matrix, and loads the row and the
/// columns that those need.
const EMULATION: &str = "
alias Sums = vec4f;
var<private> member: u32;
fn four_at(panel: u32, line: u32, at: u32) -> vec4f {
    return vec4f(value_at(panel, line, at), value_at(panel, line, at + 1u), value_at(panel, line, at + 2u), value_at(panel, line, at + 3u));
}
fn load_left(panel: u32, offset: u32, stride: u32) -> mat2x4f {
    return mat2x4f(four_at(panel, offset + member / 2u * stride, 0u), four_at(panel, offset + member / 2u * stride, 4u));
}
fn by_row(panel: u32, offset: u32, stride: u32) -> array<mat4x4f, 2> {
    var b: array<mat4x4f, 2>;
    for (var k = 0u; k < 8u; k++) { b[k / 4u][k % 4u] = four_at(panel, offset + k * stride, member % 2u * 4u); }
    return b;
}
fn by_column(panel: u32, offset: u32, stride: u32) -> array<mat4x4f, 2> {
    var b: array<mat4x4f, 2>;
    for (var i = 0u; i < 8u; i++) { b[i / 4u][i % 4u] = four_at(panel, offset + (member % 2u * 4u + i % 4u) * stride, i / 4u * 4u); }
    return array(transpose(b[0]), transpose(b[1]));
}
fn subgroupMatrixMultiplyAccumulate(a: mat2x4f, b: array<mat4x4f, 2>, sums: Sums) -> Sums {
    return sums + b[0] * a[0] + b[1] * a[1];
}
fn store_sums(panel: u32, offset: u32, sums: Sums, stride: u32) {
    store_four(panel, offset + member / 2u * stride, member % 2u * 4u, sums);
}";

const IN_PANELS: &str = "
fn value_at(panel: u32, line: u32, index: u32) -> f32 { return unpack2x16float(panels[panel][line + index / 8u][index / 2u % 4u])[index % 2u]; }
fn store_four(panel: u32, line: u32, index: u32, four: vec4f) { panels[panel][line + index / 4u] = bitcast<vec4u>(four); }";

const IN_THE_ROOF: &str = "
alias Sum = f32;
fn value_at(panel: u32, line: u32, index: u32) -> f32 {
    let word = operands[line + index * OPERAND_BYTES / 4u];
    return select(f32(extractBits(bitcast<i32>(word), index % 4u * 8u, 8u)), unpack2x16float(word)[index % 2u], OPERAND_BYTES == 2u);
}
fn store_four(panel: u32, line: u32, index: u32, four: vec4f) { for (var i = 0u; i < 4u; i++) { cells[line + index + i] = four[i]; } }";

fn emulation(source: &str) -> String {
    let (_, body) = source.split_once("alias Sum = ").unwrap().1.split_once('\n').unwrap();
    let memory = if body.contains("panels") { IN_PANELS } else { IN_THE_ROOF };
    let replacements = [
        ("subgroupMatrixLoad<Left, row_major>", "load_left"),
        ("subgroupMatrixLoad<Right, row_major>", "by_row"),
        ("subgroupMatrixLoad<Right, col_major>", "by_column"),
        ("subgroupMatrixStore<row_major>", "store_sums"),
        ("&operands,", "0u,"),
        ("&cells,", "0u,"),
        (
            ", @builtin(subgroup_id) subgroup: u32) {",
            ") { let subgroup = grid.lane / 16u; member = grid.lane % 16u;",
        ),
    ];
    let body = replacements.iter().fold(body.to_owned(), |text, (from, to)| text.replace(from, to));
    // A pointer to a panel becomes the panel's index.
    let mut pieces = body.split("&panels[");
    let first = pieces.next().unwrap().to_owned();
    let body = pieces.fold(first, |text, piece| text + &piece.replacen(']', "", 1));
    format!("enable f16;\n{body}{EMULATION}{memory}")
}
