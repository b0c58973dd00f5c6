//! Exports a captured dispatch as a kernel spec.

use serde_json::{Map, Value, json};

use super::analysis::describe;
use super::capture_of;
use crate::base::error::{Error, Result};
use crate::record::Record;
use crate::record::capture::{CapturedBinding, CapturedDispatch};

/// The specs of the dispatches with these ids, with the sizes and the small values that the report holds.
pub(crate) fn specs(record: &Record, ids: &[usize]) -> Result<Vec<Value>> {
    let unread = |dispatch: &CapturedDispatch| {
        (!dispatch.values_read).then_some("its uniform values or indirect counts were not read")
    };
    export(record, ids, unread, |bound| {
        let mut fields = json!(bound);
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|key, _| key != "group" && key != "binding");
        }
        fields
    })
}

/// The same specs with only the slot of each binding. The app's data is not in a report, so the caller adds it.
pub(crate) fn specs_to_fill(record: &Record, ids: &[usize]) -> Result<Vec<Value>> {
    export(record, ids, |_| None, |bound| json!({ "group": bound.group, "binding": bound.binding }))
}

fn export(
    record: &Record,
    ids: &[usize],
    obstacle: fn(&CapturedDispatch) -> Option<&'static str>,
    keys: fn(&CapturedBinding) -> Value,
) -> Result<Vec<Value>> {
    let capture = capture_of(record)?;
    let names = describe(capture);
    let spec = |&id: &usize| {
        let refuse = |cause: &str| Error::bad_input(format!("Dispatch {id} cannot be exported: {cause}."));
        let count = capture.dispatches.len();
        let dispatch = capture
            .dispatches
            .get(id)
            .ok_or_else(|| refuse(&format!("the capture has {count}, counted from 0")))?;
        let (pipeline, names) = (&capture.pipelines[dispatch.pipeline], &names[dispatch.pipeline]);
        let source = pipeline.source.ok_or_else(|| refuse("its source was dropped"))?;
        if let Some(cause) = obstacle(dispatch) {
            return Err(refuse(cause));
        }
        // A bind group may hold more than the entry point uses.
        let used = names.outline.bindings.iter().filter_map(|(name, slot)| {
            let is_there = |each: &&CapturedBinding| [each.group, each.binding].map(u64::from) == *slot;
            Some((name.clone(), keys(dispatch.bindings.iter().find(is_there)?)))
        });
        Ok(json!({
            "name": names.unique,
            "source": capture.sources[source],
            "entry": names.outline.entry,
            "params": pipeline.constants,
            "workgroups": dispatch.workgroups,
            "bindings": used.collect::<Map<_, _>>(),
        }))
    };
    ids.iter().map(spec).collect()
}
