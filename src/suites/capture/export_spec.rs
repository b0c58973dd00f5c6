//! Exports a captured dispatch as a kernel spec.

use serde_json::{Map, Value, json};

use super::analysis::describe;
use super::capture_of;
use crate::base::error::{Error, Result};
use crate::record::Record;

/// Returns the specs of the dispatches with these ids.
pub(crate) fn specs(record: &Record, ids: &[usize]) -> Result<Vec<Value>> {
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
        if !dispatch.values_read {
            return Err(refuse("its uniform values or indirect counts were not read"));
        }
        let mut bindings = Map::new();
        // A bind group may hold more than the entry point uses.
        for (name, place) in &names.outline.bindings {
            if let Some(bound) =
                dispatch.bindings.iter().find(|each| [each.group, each.binding].map(u64::from) == *place)
            {
                let mut fields = json!(bound);
                if let Some(fields) = fields.as_object_mut() {
                    fields.retain(|key, _| key != "group" && key != "binding");
                }
                bindings.insert(name.to_owned(), fields);
            }
        }
        Ok(json!({
            "name": names.unique,
            "source": capture.sources[source],
            "entry": names.outline.entry,
            "params": pipeline.constants,
            "workgroups": dispatch.workgroups,
            "bindings": bindings,
        }))
    };
    ids.iter().map(spec).collect()
}
