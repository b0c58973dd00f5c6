//! What can be told of a pipeline from its shader and constants alone, for one that an app made.

use std::collections::BTreeMap;

use super::declarations::Declarations;
use super::shader::ResolvedShader;

/// A field that could not be worked out is empty or 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Outline {
    pub entry: String,
    pub workgroup_size: u64,
    pub workgroup_memory: u32,
    /// The name, group and binding of each resource that the entry point uses.
    pub bindings: Vec<(String, [u64; 2])>,
}

/// A pipeline's entry point, if it names one, and its constants by name or `@id`.
pub(crate) type PipelineStage<'a> = (Option<&'a str>, &'a BTreeMap<String, f64>);

/// The outline of each pipeline that was made from `source`.
pub(crate) fn outlines<'a>(source: &str, stages: impl Iterator<Item = PipelineStage<'a>>) -> Vec<Outline> {
    let declarations = Declarations::read(source);
    let defaults = ResolvedShader::new(&declarations, BTreeMap::new());
    let mut uses = BTreeMap::new();
    let outline = |(named, constants): PipelineStage| {
        let entry = declarations.entry_points().find(|entry| named.is_none_or(|name| name == entry.name))?;
        let overrides = declarations
            .all("override")
            .filter_map(|each| Some((each.name, *constants.get(&defaults.override_key(each))?)));
        let shader = ResolvedShader::new(&declarations, overrides.collect());
        let used = &*uses.entry(entry.name).or_insert_with(|| declarations.names_used_by(entry));
        let bindings = declarations.bindings().filter(|each| used.contains(each.name)).filter_map(|each| {
            let [group, binding] = ["group", "binding"].map(|key| shader.attribute(each, key).ok().flatten());
            Some((each.name.to_owned(), [group?, binding?]))
        });
        Some(Outline {
            entry: entry.name.to_owned(),
            workgroup_size: shader.invocations(entry),
            workgroup_memory: shader.workgroup_memory(used),
            bindings: bindings.collect(),
        })
    };
    stages.map(outline).map(Option::unwrap_or_default).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pipeline_gets_its_own_entry_point_sizes_and_bindings() {
        let source = "const SLOT = 2; override wide: u32 = 8; @id(7) override tall = 1u;
            @binding(SLOT) @group(1) var<storage, read_write> x: array<f32>;
            @group(0) @binding(0) var<uniform> unused: u32;
            var<workgroup> tile: array<f32, wide * tall>;
            @workgroup_size(wide, tall, 2) @compute fn run() { x[0] = tile[0]; }
            @compute @workgroup_size(wide * 2) fn other() {}";
        let (none, set) = (BTreeMap::new(), BTreeMap::from([("wide".into(), 5.0), ("7".into(), 3.0)]));
        let stages = [(None, &none), (Some("run"), &set), (Some("other"), &set), (Some("gone"), &none)];
        let found = outlines(source, stages.into_iter());
        let figures: Vec<_> = found
            .iter()
            .map(|each| (each.entry.as_str(), each.workgroup_size, each.workgroup_memory))
            .collect();
        assert_eq!(figures, [("run", 16, 32), ("run", 30, 64), ("other", 10, 0), ("", 0, 0)]);
        assert_eq!((&found[0].bindings[..], found[2].bindings.len()), (&[("x".to_owned(), [1, 2])][..], 0));
    }
}
