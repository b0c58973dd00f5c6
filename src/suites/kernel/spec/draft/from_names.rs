//! Drafts a spec from a shader's declarations alone, for one whose functions naga cannot read.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Proposal;
use crate::suites::kernel::spec::BindingSpec;
use crate::suites::kernel::spec::params::WORKGROUP_SIDES;
use crate::wgsl::declarations::{Declaration, Declarations};
use crate::wgsl::layout::{Layout, Shape};
use crate::wgsl::scalar::Scalar;
use crate::wgsl::shader::{ResolvedShader, VariableType};

/// Such shaders mostly multiply matrices, so the work is taken to be square with this side.
const SIDE: u32 = 512;
/// The value of an override that has no default, which is most often a workgroup's or a tile's size.
const UNSET_OVERRIDE: u32 = 64;
/// Integers in a uniform with these in their names are taken for sizes. Others are 1, which is safe in a loop.
const SIZE_WORDS: [&str; 10] =
    ["size", "count", "len", "num", "dim", "rows", "cols", "width", "height", "stride"];

pub(super) fn propose<'a>(
    declarations: &'a Declarations<'a>,
    entry: &Declaration<'a>,
    bindings: &[&str],
) -> Proposal {
    let shader = ResolvedShader::new(declarations, BTreeMap::new());
    let workgroups = match shader.workgroup_size(entry) {
        Ok([_, 1, 1]) | Err(_) => vec![format!("ceil(SIDE * SIDE / {})", WORKGROUP_SIDES[0]).into()],
        Ok(_) => WORKGROUP_SIDES[..2].iter().map(|side| format!("ceil(SIDE / {side})").into()).collect(),
    };
    let unset = declarations.all("override").filter(|each| each.body.is_empty());
    let params = unset
        .map(|each| (each.name, if is_size(each.name) { SIDE } else { UNSET_OVERRIDE }))
        .chain([("SIDE", SIDE)]);
    let variables = declarations.bindings().filter(|each| bindings.contains(&each.name));
    Proposal {
        params: params.map(|(name, value)| (name.to_owned(), value.into())).collect(),
        workgroups,
        bindings: variables.map(|each| (each.name.to_owned(), binding(each, &shader))).collect(),
    }
}

fn binding<'a>(variable: &Declaration<'a>, shader: &ResolvedShader<'a>) -> BindingSpec {
    let mut drafted = BindingSpec::default();
    match shader.type_of(variable) {
        Ok(VariableType::Data(layout)) if variable.template.contains(&"uniform") => {
            drafted.value = Some(match &layout.shape {
                Shape::Struct(members) => {
                    members.iter().map(|each| (each.name.clone(), value(&each.name, &each.layout))).collect()
                }
                _ => value("size", &layout),
            });
        }
        Ok(VariableType::Data(layout)) => {
            drafted.length = layout.tail().filter(|tail| tail.count == 0).map(|_| "SIDE * SIDE".into());
            drafted.init = variable.ty.contains(&"atomic").then(|| "zeros".into());
        }
        Ok(VariableType::Texture(view, _)) => {
            drafted.size =
                Some(["SIDE".into(), "SIDE".into(), 1.into()].into_iter().take(view.sides()).collect());
        }
        Ok(VariableType::Sampler { .. }) => {}
        Err(_) => drafted.bytes = Some("4 * SIDE * SIDE".into()),
    }
    drafted
}

fn value(name: &str, layout: &Layout) -> Value {
    if is_size(name) && layout.any(Scalar::is_integer) { "SIDE".into() } else { 1.into() }
}

fn is_size(name: &str) -> bool {
    let name = name.to_lowercase();
    ["n", "m", "k", "w", "h"].contains(&name.as_str()) || SIZE_WORDS.iter().any(|word| name.contains(word))
}
