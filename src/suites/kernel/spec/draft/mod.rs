//! A first spec for a shader.
//!
//! The entry point is run once on symbols (`tracer`), which shows how its indices follow from its ids and inputs.
//! Each input gets a role (`roles`), the sizes that fit together are worked out (`sizes`), and they are written as
//! arithmetic over a few params (`formula`).

mod expressions;
mod formula;
mod from_names;
mod from_structure;
mod memory;
mod ranges;
mod roles;
mod sizes;
mod symbols;
mod terms;
#[cfg(test)]
mod tests;
mod trace;
mod tracer;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::params::WORKGROUP_SIDES;
use super::{Amount, BindingSpec, KernelSpec, MOST_SOURCE_BYTES, within_limit};
use crate::base::error::{Diagnostic, Error, ErrorCode, Result};
use crate::wgsl::declarations::Declarations;
use crate::wgsl::front_end::{ParseFailure, ParsedShader};
use crate::wgsl::shader::ResolvedShader;
use crate::wgsl::token;

/// What a draft would say of one entry point if nothing had been said before.
struct Proposal {
    params: BTreeMap<String, Amount>,
    workgroups: Vec<Amount>,
    bindings: BTreeMap<String, BindingSpec>,
}

/// The names of a shader's compute entry points, in the order written.
pub(crate) fn entry_points(source: &str) -> Result<Vec<String>> {
    parse(source)?;
    Ok(Declarations::read(source).entry_points().map(|entry| entry.name.to_owned()).collect())
}

/// A spec for `source` as JSON. What `previous` says of names that remain is kept.
pub(crate) fn draft(source: &str, previous: Option<&Value>, entry: Option<&str>) -> Result<Value> {
    let mut spec = previous.map(|json| KernelSpec::read(&json.to_string())).transpose()?.unwrap_or_default();
    let (parsed, declarations) = (parse(source)?, Declarations::read(source));
    let earlier_source = spec.source.replace(source.to_owned()).unwrap_or_default();
    let earlier = Declarations::read(&earlier_source);
    spec.shader = None;
    follow_workgroup_size(&mut spec, &earlier, &declarations);
    if spec.dispatches.is_empty() {
        choose_entry(&mut spec, entry, &declarations)?;
        let entry = spec.stages()[0].entry(&declarations)?;
        let used = declarations.names_used_by(entry);
        let bindings: Vec<_> =
            declarations.bindings().map(|each| each.name).filter(|name| used.contains(name)).collect();
        let readable = parsed.as_ref().map(|parsed| &parsed.module);
        let proposal = match readable.and_then(|module| {
            Some((module, module.entry_points.iter().find(|each| each.name == entry.name)?))
        }) {
            Some((module, entry)) => from_structure::propose(module, entry, &declarations, &bindings),
            None => from_names::propose(&declarations, entry, &bindings),
        };
        spec.bindings.retain(|name, given| given.binding.is_some() || declarations.get(name).is_some());
        fill_in(&mut spec, proposal, &earlier_source, &declarations);
    }
    let mut drafted = json!(spec);
    prune(&mut drafted);
    Ok(drafted)
}

/// The shader as naga reads it, or `None` where naga cannot and a browser may. A shader that is wrong is refused.
fn parse(source: &str) -> Result<Option<ParsedShader>> {
    within_limit("The shader", source, MOST_SOURCE_BYTES).map_err(|error| error.at_field("source"))?;
    let source = source.trim_start_matches('\u{feff}');
    let ParseFailure { message, span } = match ParsedShader::read(source) {
        Ok(parsed) => return Ok(Some(parsed)),
        Err(failure) => failure,
    };
    let tokens = token::split(source);
    let directives = tokens
        .split(|token| *token == ";")
        .take_while(|words| matches!(words, ["enable" | "requires" | "diagnostic", ..]));
    let has_extensions = directives.flatten().any(|word| !["enable", "f16", "subgroups", ","].contains(word));
    let is_syntax = message.starts_with("expected");
    let is_beyond_naga = message.contains("Not implemented") || (has_extensions && !is_syntax);
    let Some(span) = span.filter(|_| !is_beyond_naga) else { return Ok(None) };

    let before = source.get(..span.start).unwrap_or(source);
    let utf16_length = |text: &str| text.encode_utf16().count() as u32;
    let line = before.matches('\n').count() as u32 + 1;
    let column = utf16_length(before.rsplit('\n').next().unwrap_or("")) + 1;
    let length = utf16_length(source.get(span).unwrap_or(""));
    let error =
        Error::new(ErrorCode::BadInput, format!("source:{line}:{column}: {message}")).at_field("source");
    Err(Error {
        position: Some(crate::base::error::SourcePosition { line, column }),
        diagnostics: vec![Diagnostic {
            file: None,
            field: "source".to_owned(),
            line,
            column,
            length,
            message,
        }],
        ..error
    })
}

/// Sets the entry point: the one asked for, or else the earlier one if it remains, or else the first.
fn choose_entry(spec: &mut KernelSpec, asked: Option<&str>, declarations: &Declarations) -> Result<()> {
    let names: Vec<_> = declarations.entry_points().map(|entry| entry.name).collect();
    let earlier = spec.entry.take().filter(|name| names.contains(&name.as_str()));
    // A grid that was made for another entry point says nothing of this one.
    if asked.zip(earlier.as_deref()).is_some_and(|(asked, earlier)| asked != earlier) {
        spec.workgroups = None;
    }
    spec.entry = asked.map(str::to_owned).or(earlier).or(names.first().map(|&name| name.to_owned()));
    spec.stages()[0].entry(declarations)?;
    spec.entry.take_if(|_| names.len() == 1);
    Ok(())
}

/// Adds what the spec does not say yet, and the params which that uses.
fn fill_in(spec: &mut KernelSpec, proposal: Proposal, earlier_source: &str, declarations: &Declarations) {
    let mut added = Vec::new();
    if spec.workgroups.is_none() {
        added.push(spec.workgroups.insert(proposal.workgroups.into()).clone());
    }
    let earlier_words = token::split(earlier_source);
    for (name, drafted) in proposal.bindings {
        let Some(given) = spec.bindings.get_mut(&name) else {
            added.push(json!(drafted));
            spec.bindings.insert(name, drafted);
            continue;
        };
        // A member that is left out is zero, which is meant only if the member was there to be left out.
        if let (Some(Value::Object(given)), Some(Value::Object(members))) = (&mut given.value, drafted.value)
        {
            let is_new = |member: &str| !earlier_words.is_empty() && !earlier_words.contains(&member);
            for (member, value) in members.into_iter().filter(|(member, _)| is_new(member)) {
                added.push(given.entry(member).or_insert(value).clone());
            }
        }
    }
    let unset: Vec<_> = declarations.all("override").filter(|each| each.body.is_empty()).collect();
    for each in &unset {
        let id = each.attribute("id").and_then(<[_]>::first);
        let is_given = |name: &str| spec.params.contains_key(name) || spec.sweep.contains_key(name);
        if !is_given(each.name) && !id.is_some_and(|id| is_given(id)) {
            added.extend([each.name.into(), proposal.params.get(each.name).cloned().unwrap_or_default()]);
            spec.params
                .insert(each.name.to_owned(), proposal.params.get(each.name).cloned().unwrap_or(json!(64)));
        }
    }
    let added = Value::from(added).to_string();
    let added = token::split(&added);
    for (name, value) in proposal.params.into_iter().filter(|(name, _)| added.contains(&name.as_str())) {
        spec.params.entry(name).or_insert(value);
    }
}

/// Where the workgroup's size has changed, makes a grid that divided by the old size divide by the workgroup's.
fn follow_workgroup_size(spec: &mut KernelSpec, earlier: &Declarations, now: &Declarations) {
    let written_sides = |declarations: &Declarations, name: Option<&str>| {
        let entry = declarations.entry_points().find(|entry| name.is_none_or(|name| name == entry.name))?;
        let sides = token::list(entry.attribute("workgroup_size")?).map(|side| side.concat());
        let values = ResolvedShader::new(declarations, BTreeMap::new()).workgroup_size(entry).ok();
        Some((sides.collect::<Vec<_>>(), values))
    };
    let own = spec.dispatches.iter_mut().filter(|each| each.source.is_none() && each.shader.is_none());
    let grids = own.map(|each| (each.entry.as_deref().or(spec.entry.as_deref()), &mut each.workgroups));
    for (entry, grid) in grids.chain([(spec.entry.as_deref(), &mut spec.workgroups)]) {
        let (Some(Value::Array(grid)), Some((old, old_values)), Some((new, new_values))) =
            (grid, written_sides(earlier, entry), written_sides(now, entry))
        else {
            continue;
        };
        for (axis, (amount, old_side)) in grid.iter_mut().zip(&old).enumerate().take(3) {
            let old_value = old_values.map(|sides| sides[axis].to_string());
            let has_changed = new.get(axis) != Some(old_side)
                || old_values.map(|sides| sides[axis]) != new_values.map(|sides| sides[axis]);
            // Only `ceil(work / side)` is rewritten, with the side as the shader wrote it or as its value.
            let division = amount
                .as_str()
                .and_then(|text| text.strip_prefix("ceil(")?.strip_suffix(')')?.rsplit_once('/'));
            if let Some((work, divisor)) = division.filter(|_| has_changed) {
                let divisor = token::split(divisor).concat();
                let still_follows = new.get(axis) == Some(&divisor) && token::is_name(&divisor);
                if !still_follows
                    && [Some(old_side.clone()), Some(format!("({old_side})")), old_value]
                        .contains(&Some(divisor))
                {
                    *amount = format!("ceil({} / {})", work.trim_end(), WORKGROUP_SIDES[axis]).into();
                }
            }
        }
    }
}

/// Leaves out the keys that say nothing.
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
