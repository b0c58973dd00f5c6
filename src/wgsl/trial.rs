//! A shader that does only part of its work when only part of its grid is launched.
//!
//! A kernel that strides by `num_workgroups` would do all of it on however few workgroups it gets, and so turn
//! the small launch that is meant to be safe into the longest of all. So for that launch the builtin is fixed.

use super::declarations::{Declaration, Declarations};

/// `source` with `num_workgroups` fixed at `grid`, or `None` if the entry point does not take it.
pub(crate) fn with_fixed_grid<'a>(
    source: &'a str,
    declarations: &Declarations<'a>,
    entry: &Declaration<'a>,
    grid: [u32; 3],
) -> Option<String> {
    let is_grid = |each: &Declaration| {
        !each.name.is_empty() && matches!(each.attribute("builtin"), Some(["num_workgroups", ..]))
    };
    let fixed = format!("vec3u({}, {}, {})", grid[0], grid[1], grid[2]);
    let (name, opening) = entry.members().find_map(|parameter| {
        let name = parameter.name;
        if is_grid(&parameter) {
            // As a `let` it would be folded, and Firefox crashes when that constant meets an override.
            return Some((name, format!("var {name} = {fixed};")));
        }
        let declared = declarations.struct_named(parameter.ty.first().filter(|_| !name.is_empty())?)?;
        let member = declared.members().find(is_grid)?.name;
        Some((name, format!("var {name} = {name}_launched; {name}.{member} = {fixed};")))
    })?;
    let name_end = declarations.offset_of(name) + name.len();
    let body = declarations.offset_of(entry.body.first()?);
    Some(format!(
        "{}_launched{}{opening} {}",
        source.get(..name_end)?,
        source.get(name_end..body)?,
        source.get(body..)?
    ))
}
