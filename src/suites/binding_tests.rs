//! Checks that the names which built-in kernels give in Rust are those that their shaders declare.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use naga::{AddressSpace, StorageAccess, TypeInner};

use super::matrix_mock;
use super::model::AttentionShape;
use super::model::attention::Attention;
use super::quant::product::{Product, Weights};
use crate::engine::built_in::{F16, NamedBindings, PACKED_DOT, SUBGROUPS};
use crate::engine::case::{Access, Case, Dispatch, Packing, Shader, Variant};
use crate::engine::kernels::{fma, launch, probe, read};
use crate::engine::quirks::Quirks;
use crate::engine::resource::{Noise, Resource};
use crate::formats::codecs::{Format, synthetic};
use crate::record::{Arithmetic, Environment};
use crate::roofline::kernels::{packed_dot, saturation, workgroup_memory};
use crate::suites::device::kernels::{intensity, matmul, reduce, softmax, stream, transpose};

/// A binding's number, name and access, and the names of its fields if it is a uniform.
type BindingSummary = (u32, String, Access, Vec<String>);

fn given_in_rust(dispatch: &Dispatch) -> Vec<BindingSummary> {
    let summaries = dispatch.bindings.iter().map(|binding| {
        let fields = binding.resource.field_names.iter().map(|&name| name.to_owned()).collect();
        (binding.index, binding.resource.name.clone(), binding.access, fields)
    });
    summaries.collect()
}

fn declared_in_wgsl(shader: &Shader) -> Vec<BindingSummary> {
    // naga has subgroup operations without this directive, but it lacks `subgroupElect`.
    let source = shader.source.replace("enable subgroups;", "fn subgroupElect() -> bool { return true; }");
    let module = naga::front::wgsl::parse_str(&source)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::all())
        .validate(&module)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    let mut summaries = Vec::new();
    for (_, variable) in module.global_variables.iter() {
        let Some(binding) = &variable.binding else { continue };
        assert_eq!(binding.group, 0);
        let name = variable.name.clone().unwrap();
        let (access, fields) = match (variable.space, &module.types[variable.ty].inner) {
            (AddressSpace::Uniform, TypeInner::Struct { members, .. }) => {
                assert!(members.iter().zip(0..).all(|(member, index)| member.offset == 4 * index), "{name}");
                (Access::Uniform, members.iter().map(|member| member.name.clone().unwrap()).collect())
            }
            (AddressSpace::Uniform, _) => (Access::Uniform, vec![name.clone()]),
            (AddressSpace::Storage { access }, _) if access.contains(StorageAccess::STORE) => {
                (Access::Write, Vec::new())
            }
            _ => (Access::Read, Vec::new()),
        };
        summaries.push((binding.binding, name, access, fields));
    }
    summaries.sort_by_key(|summary| summary.0);
    summaries
}

fn every_built_in_case() -> Vec<Case> {
    let noise = Noise::seeded(1);
    let mut cases = vec![
        launch::case("launch", Packing::OnePass),
        read::bandwidth("read", 1 << 16, 256),
        packed_dot::case("packed dot", 256, 256),
        saturation::case("saturation".into(), 256, 1),
        workgroup_memory::case("workgroup memory", 256, 256),
        intensity::case(
            "intensity".into(),
            &noise,
            &noise.floats("source", 1 << 14).shared(),
            1 << 16,
            4,
            256,
        ),
        stream::case("stream", stream::StreamOperation::Triad, 1024),
        // This is long enough that a second dispatch reads what the first wrote.
        reduce::case("sum", 1 << 16, 256),
        softmax::case("softmax", 4, 1024, 256),
        transpose::case("transpose", 64, 64, 256),
    ];
    let shape = AttentionShape { heads: 4, kv_heads: 2, key_length: 16, value_length: 16, positions: 64 };
    for name in ["F16", "Q8_0"] {
        let attention = Attention::new(Format::named(name).unwrap()).unwrap();
        cases.extend(attention.decode(shape, 256).into_iter().chain([attention.prefill(shape)]));
    }
    cases.extend(matrix_mock::emulated_cases());
    let mut adapted = probe::subnormals();
    Quirks { flushes_subnormals: true, ..Quirks::default() }.adapt(&mut adapted);
    cases.push(Case { variants: vec![probe::subnormals(), probe::neighbours(), adapted], ..Case::default() });
    let restored = ["first", "restored"].map(|name| Resource::poisoned(name, 16).shared());
    cases.push(Case { variants: vec![Variant::default().with_resets(&[restored])], ..Case::default() });
    for real in [Arithmetic::F32, Arithmetic::F16] {
        cases.push(fma::case("fma", real, 256, 2, 256));
        cases.extend(
            [matmul::Style::Naive, matmul::Style::Tiled]
                .map(|style| matmul::case("matmul", style, real, [16; 3])),
        );
    }
    let features = [F16, SUBGROUPS, PACKED_DOT].map(String::from).into();
    let environment = Environment { features, ..Environment::default() };
    let values = synthetic::weights(512);
    for format in Format::all() {
        let weights = Weights::new(format, &format.quantize(&values).unwrap()).unwrap();
        // Eight columns get both tiled and matrix-vector variants. Only dense formats can have an odd depth.
        let odd = (format.block_weights == 1).then_some([4, 1, 77]);
        for dimensions in [[4, 8, 256], [4, 1, 256]].into_iter().chain(odd) {
            let product = Product::new(&weights, &noise, dimensions, &environment.limits);
            cases.push(product.case(format.name.into(), &environment));
            cases.push(product.floor(format.name.into(), 256));
        }
    }
    cases
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn every_built_in_dispatch_names_what_its_shader_declares() {
    let mut sources = BTreeSet::new();
    for case in every_built_in_case() {
        for variant in &case.variants {
            for dispatch in variant.dispatches() {
                assert_eq!(
                    given_in_rust(dispatch),
                    declared_in_wgsl(&dispatch.shader),
                    "{} ({})",
                    case.id,
                    variant.name
                );
                sources.insert(dispatch.shader.source.clone());
            }
        }
    }
    // A new shader fails here until a case that uses it is added to the list above.
    let shaders = Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders");
    let mut files = files_under(&shaders);
    // These are added to users' shaders to count what they do, and are not kernels.
    files.retain(|file| !file.starts_with(shaders.join("count")));
    assert!(!files.is_empty());
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        // A shader has none of a file's comments, and unrolling changes the lines that have `#` or `$`. The
        // emulation of matrix units changes those that use them.
        let changed = ["#", "$", "subgroupMatrix", "subgroup_id"];
        let is_kept =
            |line: &&str| !line.starts_with("//") && !changed.iter().any(|mark| line.contains(mark));
        let kept: Vec<_> = text.lines().map(str::trim).filter(is_kept).collect();
        let has_file = |source: &String| kept.iter().all(|line| source.contains(line));
        assert!(sources.iter().any(has_file), "no case in this test uses {file:?}");
    }
}

#[test]
fn swapped_fields_and_wrong_names_are_noticed() {
    let right = transpose::case("transpose", 64, 64, 256).variants[0].dispatches()[0].clone();
    let buffer = Resource::poisoned("buffer", 16).shared();
    let agrees = |[first, second]: [&'static str; 2], input| {
        let uniform = ("size", &[(first, 1), (second, 1)][..]);
        let bindings = NamedBindings { uniform, inputs: &[(input, &buffer)], output: ("result", &buffer) };
        given_in_rust(&Dispatch::built_in(Shader::clone(&right.shader), bindings, 1))
            == declared_in_wgsl(&right.shader)
    };
    assert!(agrees(["rows", "columns"], "source"));
    assert!(!agrees(["columns", "rows"], "source"));
    assert!(!agrees(["rows", "columns"], "input"));
}
