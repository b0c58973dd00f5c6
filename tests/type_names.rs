//! No two types in the crate share a name, so that a name in a comment or a search means one thing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Lists the Rust files under `folder`, apart from those that hold only tests.
fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_test = |path: &PathBuf| path.file_stem().unwrap().to_str().unwrap().ends_with("tests");
    paths
        .filter(|path| !is_test(path))
        .flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] })
        .collect()
}

/// Lists the types that a file declares before its own `tests` module. It relies on rustfmt's layout.
fn declared_types(source: &str) -> Vec<&str> {
    let lines = source.lines().take_while(|&line| line != "mod tests {");
    let names = lines.filter_map(|line| {
        let mut words = line.split_whitespace().skip_while(|word| word.starts_with("pub"));
        let (keyword, name) = (words.next()?, words.next()?);
        // An indented `type` with no visibility is an associated type, which its trait names.
        let associated = line.starts_with(' ') && line.trim_start().starts_with("type ");
        let declares = ["struct", "enum", "union", "trait", "type"].contains(&keyword) && !associated;
        name.split(|c: char| !c.is_alphanumeric())
            .next()
            .filter(|name| declares && name.starts_with(char::is_uppercase))
    });
    names.collect()
}

#[test]
fn no_two_types_share_a_name() {
    // A file counts once for a name, because it may declare one type differently for each target.
    let mut files_by_name = BTreeMap::<String, BTreeSet<PathBuf>>::new();
    for path in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        for name in declared_types(&std::fs::read_to_string(&path).unwrap()) {
            files_by_name.entry(name.to_owned()).or_default().insert(path.clone());
        }
    }
    assert!(files_by_name.contains_key("RooflineModel"), "the search missed a type that is known to exist");
    files_by_name.retain(|_, files| files.len() > 1);
    assert!(files_by_name.is_empty(), "these names belong to more than one type: {files_by_name:#?}");
}

#[test]
fn every_kind_of_declaration_is_found() {
    let source = "pub(crate) struct A<T>(T);\n    enum B {\npub trait C: D {\n    type Output = E;\ntype F = G;\n\
        /// struct H\nmod tests {\n    struct I;";
    assert_eq!(declared_types(source), ["A", "B", "C", "F"]);
}
