//! Data flows one way: each layer imports only from those before it.

use std::path::{Path, PathBuf};

const LAYERS: &[&[&str]] = &[
    &["units", "error", "stats", "quant", "gguf", "tensor_file"],
    &["request", "record", "model", "spec"],
    &["kernels", "plan"],
    &["measure", "gpu"],
    &["analysis", "report"],
    &["export", "profiler"],
    &["web", "schema", "lib"],
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn no_layer_reaches_forward() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let layer = |module: &str| LAYERS.iter().position(|modules| modules.contains(&module));
    for path in sources(&root) {
        let inner = path.strip_prefix(&root).unwrap().with_extension("");
        if inner.iter().any(|part| part == "tests" || part == "simulated") {
            continue;
        }
        let module = inner.iter().next().unwrap().to_str().unwrap();
        let own = layer(module).unwrap_or_else(|| panic!("{module} is in no layer"));
        let text = std::fs::read_to_string(&path).unwrap();
        for used in text
            .split("crate::")
            .skip(1)
            .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
        {
            assert!(layer(used).is_none_or(|theirs| theirs <= own), "{path:?} uses {used}");
            assert!(module != "analysis" || !["measure", "gpu"].contains(&used), "{path:?} uses {used}");
        }
        assert!(module == "gpu" || !text.contains("wgpu::"), "{path:?} uses wgpu");
        assert!(module == "web" || !text.contains("#[wasm_bindgen"), "{path:?} exports to JavaScript");
    }
}
