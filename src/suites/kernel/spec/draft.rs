//! A first spec for a shader, in which only the sizes are guesses.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{BindingSpec, KernelSpec, MOST_SOURCE_BYTES, within_limit};
use crate::base::error::Result;
use crate::wgsl::declarations::{Declaration, Declarations};
use crate::wgsl::layout::{Layout, Shape};
use crate::wgsl::resource::MAX_WORKGROUPS;
use crate::wgsl::shader::{ResolvedShader, VariableType};
use crate::wgsl::token;

/// The params that size a job of one, two and three dimensions. Each job is large enough to fill a GPU.
const SIDES: [&[(&str, u32)]; 3] = [
    &[("N", 1 << 20)],
    &[("WIDTH", 1024), ("HEIGHT", 1024)],
    &[("WIDTH", 128), ("HEIGHT", 128), ("DEPTH", 64)],
];
/// Uniform members with these in their names are taken for sizes. Other integers are 1, which is safe in a loop.
const SIZE_WORDS: [&str; 9] = ["size", "count", "len", "num", "dim", "rows", "cols", "width", "height"];

/// A spec for `source` as JSON. What `previous` says of names that remain is kept.
pub(crate) fn draft(source: &str, previous: Option<&str>) -> Result<Value> {
    within_limit("The shader", source, MOST_SOURCE_BYTES)?;
    let mut spec = previous.map(KernelSpec::read).transpose()?.unwrap_or_default();
    (spec.shader, spec.source) = (None, Some(source.to_owned()));
    let module = Declarations::read(source);
    let shader = ResolvedShader::new(&module, BTreeMap::new());
    let entries: Vec<_> = module.entry_points().collect();
    let chosen = entries.iter().find(|entry| Some(entry.name) == spec.entry.as_deref()).or(entries.first());
    if let Some(entry) = chosen.filter(|_| spec.dispatches.is_empty()) {
        spec.entry = (entries.len() > 1).then(|| entry.name.to_owned());
        spec.bindings.retain(|name, given| given.binding.is_some() || module.get(name).is_some());
        let mut lanes: Vec<_> =
            token::list(entry.attribute("workgroup_size").unwrap_or_default()).take(3).collect();
        while lanes.len() > 1 && matches!(lanes[lanes.len() - 1], ["1" | "1u" | "1i"]) {
            lanes.pop();
        }
        let sides = SIDES[lanes.len().max(1) - 1];
        let across = |(lanes, (side, _)): (&&[&str], &(&str, u32))| match lanes {
            [one] => format!("ceil({side} / {})", one.trim_end_matches(|c| c == 'u' && !token::is_name(one))),
            many => format!("ceil({side} / ({}))", many.concat()),
        };
        spec.workgroups.get_or_insert_with(|| lanes.iter().zip(sides).map(across).collect());
        let used = module.names_used_by(entry);
        for variable in module.bindings().filter(|variable| used.contains(variable.name)) {
            spec.bindings
                .entry(variable.name.to_owned())
                .or_insert_with(|| binding(variable, &shader, sides));
        }

        let written = json!([spec.workgroups, spec.bindings]).to_string();
        let written = token::split(&written);
        let needed = sides.iter().copied().filter(|(name, _)| {
            written.contains(name) && module.get(name).is_none_or(|each| each.body.is_empty())
        });
        let unset = module.all("override").filter(|each| each.body.is_empty()).map(|each| (each.name, 64));
        // Small workgroups could not cover the usual size in one dimension.
        let first_side = shader.workgroup_size(entry).ok().and_then(|sides| sides.first().copied());
        let most = first_side.unwrap_or(64).clamp(1, 64) << MAX_WORKGROUPS.ilog2();
        for (name, value) in needed.chain(unset) {
            spec.params.entry(name.to_owned()).or_insert(u64::from(value).min(most).into());
        }
    }
    let mut drafted = json!(spec);
    prune(&mut drafted);
    Ok(drafted)
}

fn binding<'a>(
    variable: &Declaration<'a>,
    shader: &ResolvedShader<'a>,
    sides: &[(&str, u32)],
) -> BindingSpec {
    let names = || sides.iter().map(|(name, _)| *name);
    let mut drafted = BindingSpec::default();
    match shader.type_of(variable) {
        Ok(VariableType::Data(layout)) if variable.template.contains(&"uniform") => {
            drafted.value = Some(value("size", &layout, sides, 0))
        }
        Ok(VariableType::Data(layout)) => {
            drafted.length = layout
                .tail()
                .filter(|tail| tail.count == 0)
                .map(|_| names().collect::<Vec<_>>().join(" * ").into());
            drafted.init = variable.ty.contains(&"atomic").then(|| "zeros".into());
        }
        Ok(VariableType::Texture(view, _)) => {
            let side = |index| {
                if sides.len() > 1 { names().nth(index).map_or(1.into(), Value::from) } else { 1024.into() }
            };
            drafted.size = Some((0..view.sides()).map(side).collect());
        }
        _ => {}
    }
    drafted
}

fn value(name: &str, layout: &Layout, sides: &[(&str, u32)], depth: u32) -> Value {
    let name = name.to_lowercase();
    let is_size = ["n", "m", "k", "w", "h"].contains(&name.as_str())
        || SIZE_WORDS.iter().any(|word| name.contains(word));
    let side = |index: usize| Value::from(sides[index.min(sides.len() - 1)].0);
    match &layout.shape {
        // Deeper structs could be many, and one number fills each.
        Shape::Struct(members) if depth < 2 => members
            .iter()
            .map(|member| (member.name.clone(), value(&member.name, &member.layout, sides, depth + 1)))
            .collect(),
        _ if !is_size || !layout.any(|scalar| scalar.is_integer()) => 1.into(),
        Shape::Array { count: count @ ..=4, .. } if layout.scalars == *count => {
            (0..*count as usize).map(side).collect()
        }
        _ => side(usize::from(
            ["h", "m"].contains(&name.as_str()) || name.contains("height") || name.contains("rows"),
        )),
    }
}

/// Leaves out what says nothing.
fn prune(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            prune(field);
            !(field.is_null() || *field == json!({}) || *field == json!([]))
        }),
        Value::Array(items) => items.iter_mut().for_each(prune),
        _ => {}
    }
}
