//! Data flows one way: each layer of `src/` imports only from itself and from those before it.

use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A module is in the layer that has the longest start of its path. Comparing comes before the report, because a
/// report holds a kernel's comparison with its base.
const LAYERS: &[&str] = &[
    "base",
    "formats",
    "record",
    "wgsl",
    "engine",
    "roofline",
    "suites::quant",
    "suites::device",
    "suites::kernel",
    "suites::model",
    "suites::capture",
    "decide::identity",
    "decide::compare",
    "report",
    "decide",
    "api",
    "web",
];

/// The analysis is a pure function of a record, so these layers never reach the engine.
const WITHOUT_THE_ENGINE: &[&str] = &["decide", "report"];

fn is_within(path: &str, module: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

fn layer_of(path: &str) -> Option<usize> {
    (0..LAYERS.len()).filter(|&layer| is_within(path, LAYERS[layer])).max_by_key(|&layer| LAYERS[layer].len())
}

/// The ways in which a path goes on from the start of `tokens`: one, or one for each branch of `::{a, b}`.
fn path_endings(tokens: &[TokenTree]) -> Vec<Vec<String>> {
    let is_colon = |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ':');
    match tokens {
        [TokenTree::Ident(name), first, second, rest @ ..] if is_colon(first) && is_colon(second) => {
            path_endings(rest).into_iter().map(|ending| [vec![name.to_string()], ending].concat()).collect()
        }
        [TokenTree::Ident(name), ..] => vec![vec![name.to_string()]],
        [TokenTree::Group(branches), ..] if branches.delimiter() == Delimiter::Brace => {
            let inner: Vec<TokenTree> = branches.stream().into_iter().collect();
            let is_comma =
                |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ',');
            inner.split(is_comma).filter(|branch| !branch.is_empty()).flat_map(path_endings).collect()
        }
        _ => vec![Vec::new()],
    }
}

/// Every path that starts with `crate` or `super`, in an import or anywhere else, made absolute. A module named
/// `tests` is left out, since a test may use any layer.
fn crate_paths(module: &[String], stream: TokenStream, found: &mut Vec<String>) {
    let tokens: Vec<TokenTree> = stream.into_iter().collect();
    let word = |index: Option<usize>| index.and_then(|index| tokens.get(index)).map(ToString::to_string);
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) if word(index.checked_sub(2)).as_deref() == Some("mod") => {
                let name = word(index.checked_sub(1)).unwrap_or_default();
                if name != "tests" {
                    crate_paths(&[module, &[name]].concat(), group.stream(), found);
                }
            }
            TokenTree::Group(group) => crate_paths(module, group.stream(), found),
            TokenTree::Ident(name) if name == "crate" || name == "super" => {
                let goes_on = word(Some(index + 1)).as_deref() == Some(":");
                let is_inner = name == "super" && word(index.checked_sub(3)).as_deref() == Some("super");
                for path in path_endings(&tokens[index..]).into_iter().filter(|_| goes_on && !is_inner) {
                    let mut absolute = module.to_vec();
                    for part in path {
                        match part.as_str() {
                            "crate" => absolute.clear(),
                            "super" => drop(absolute.pop()),
                            "self" => {}
                            _ => absolute.push(part),
                        }
                    }
                    found.push(absolute.join("::"));
                }
            }
            _ => {}
        }
    }
}

/// What is wrong with the source of one module, such as `engine::run`.
fn violations(module: &str, source: &str) -> Vec<String> {
    let Some(own) = layer_of(module) else { return vec![format!("{module} is in no layer")] };
    let tokens: TokenStream = source.parse().expect("the source is Rust");
    let mut paths = Vec::new();
    crate_paths(&module.split("::").map(str::to_owned).collect::<Vec<_>>(), tokens.clone(), &mut paths);

    let is_allowed = |path: &String| {
        // What has no layer is reached through the crate's root, which gives out the API.
        let theirs = layer_of(path).or(layer_of("api")).unwrap_or_default();
        let is_a_folder_of_layers = ["suites", "decide"].contains(&path.as_str());
        let reaches_the_engine =
            is_within(path, "engine") && WITHOUT_THE_ENGINE.iter().any(|pure| is_within(module, pure));
        match LAYERS[own] {
            "web" => is_within(path, "web") || is_within(path, "api"),
            "api" => theirs <= own,
            _ => theirs <= own && !is_a_folder_of_layers && !reaches_the_engine,
        }
    };
    let mut all: Vec<String> =
        paths.iter().filter(|path| !is_allowed(path)).map(|path| format!("{module} uses {path}")).collect();

    let code = tokens.to_string();
    let confined = [
        ("wgpu ::", &["engine::gpu"][..]),
        ("wasm_bindgen", &["engine::gpu", "web"]),
        ("js_sys", &["engine::gpu", "web"]),
        ("Reflect :: set", &["engine::gpu::patches"]),
    ];
    for (text, places) in confined {
        if code.contains(text) && !places.iter().any(|place| is_within(module, place)) {
            all.push(format!("{module} uses {}", text.replace(' ', "")));
        }
    }
    all
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn no_layer_reaches_forward() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut all, mut checked) = (Vec::new(), 0);
    for path in files_under(&root).into_iter().filter(|path| path.extension().is_some_and(|end| end == "rs"))
    {
        let inner = path.strip_prefix(&root).unwrap().with_extension("");
        let parts: Vec<&str> =
            inner.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
        let only_lists_modules = matches!(parts[..], ["lib" | "suites"]);
        let is_for_tests = |part: &&str| part.ends_with("tests") || ["schema", "matrix_mock"].contains(part);
        if !only_lists_modules && !parts.iter().any(is_for_tests) {
            all.extend(violations(&parts.join("::"), &std::fs::read_to_string(&path).unwrap()));
            checked += 1;
        }
    }
    assert!(checked > 100, "only {checked} files were found");
    assert_eq!(all, Vec::<String>::new());
}

#[test]
fn a_planted_violation_is_found_in_every_form_of_import() {
    for (module, source, used) in [
        ("record::ids", "use crate::engine::run::Run;", "engine::run::Run"),
        ("record::ids", "use crate::{base::units::MS, engine::run::Run};", "engine::run::Run"),
        (
            "record::ids",
            "use crate::{\n base::{self, units},\n engine::{run::{self as r}},\n};",
            "engine::run",
        ),
        ("record::ids", "pub(crate) use crate::engine::*;", "engine"),
        ("record::ids", "use super::super::engine::run;", "engine::run"),
        ("record", "mod inner { use super::super::report::Report; }", "report::Report"),
        ("record::ids", "fn f() { println!(\"{}\", crate::engine::run::X) }", "engine::run::X"),
        ("base::stats", "use crate::Report;", "Report"),
        ("suites::quant::plan", "use crate::suites::{device, quant};", "suites::device"),
        ("suites::model::plan", "use crate::suites;", "suites"),
        ("decide::route", "use crate::engine::case::Case;", "engine::case::Case"),
        ("web::model", "use crate::{api::Report, record::Record};", "record::Record"),
        ("engine::run", "fn f(device: wgpu::Device) {}", "wgpu::"),
        ("api::context", "#[wasm_bindgen] pub fn f() {}", "wasm_bindgen"),
        ("engine::gpu::open", "fn f() { Reflect::set(a, b, c); }", "Reflect::set"),
    ] {
        assert_eq!(violations(module, source), [format!("{module} uses {used}")], "{source}");
    }
    assert_eq!(violations("helpers", ""), ["helpers is in no layer"]);
}

#[test]
fn comments_and_tests_may_name_any_layer() {
    let source = "/// See [`crate::Report`].\npub(crate) fn f() {}\nmod tests { use crate::api::Context; }";
    assert_eq!(violations("base::stats", source), Vec::<String>::new());
}
