//! Exports a capture in Chrome's trace event format, which Perfetto opens.

use serde_json::{Value, json};

use super::analysis::{describe, placed, resolves};
use super::capture_of;
use crate::base::error::Result;
use crate::base::units::{MS, Nanos, US};
use crate::record::Record;
use crate::record::capture::Activity;

/// Converts to the format's microseconds, rounded to the whole nanoseconds that viewers keep.
fn micros(ms: f64) -> f64 {
    (ms * MS).round() / US
}

/// One row of the viewer.
struct ViewerRow {
    name: String,
    busy_until: f64,
}

pub(crate) fn trace(record: &Record) -> Result<Value> {
    let capture = capture_of(record)?;
    let names = describe(capture);
    let mut events: Vec<_> = placed(capture).collect();
    events.sort_by(|(_, a), (_, b)| a.total_cmp(b));

    let mut rows: Vec<ViewerRow> = Vec::new();
    let mut out = Vec::new();
    for (id, (event, start_ms)) in events.into_iter().enumerate() {
        let (title, start, length) = (event.kind.title(), micros(start_ms), micros(event.duration_ms));
        let name = match event.gpu.and_then(|place| place.pipeline) {
            Some(pipeline) => &names[pipeline].unique,
            None if event.label.is_empty() => title,
            None => &event.label,
        };
        let mut slice = json!({ "name": name, "cat": title, "pid": 1, "ts": start });
        if let Some(bytes) = event.bytes {
            slice["args"]["bytes"] = bytes.into();
        }
        // Waits overlap without nesting, which the format allows only of asynchronous events.
        if matches!(event.kind, Activity::Compile | Activity::Readback | Activity::Wait) {
            slice["args"]["label"] = name.into();
            (slice["name"], slice["id"], slice["ph"]) = (title.into(), id.into(), "b".into());
            let end =
                json!({ "name": title, "cat": title, "pid": 1, "ts": start + length, "id": id, "ph": "e" });
            out.extend([slice, end]);
            continue;
        }
        let step_ns = event.gpu.map(|place| capture.devices[place.device].step_ns);
        let rounded = step_ns.filter(|&step_ns| !resolves(event.duration_ms * MS, step_ns));
        match rounded {
            Some(step_ns) => {
                (slice["ph"], slice["s"]) = ("i".into(), "t".into());
                slice["args"]["time"] = format!("under {}", Nanos(event.duration_ms * MS + step_ns)).into();
            }
            None => (slice["ph"], slice["dur"]) = ("X".into(), length.into()),
        }
        // Passes can overlap too, so one that finds its row taken gets another of the same name.
        let row = event.gpu.map_or_else(|| "Calls".to_owned(), |place| format!("GPU {}", place.device));
        let free = rows
            .iter()
            .position(|viewer_row| viewer_row.name == row && viewer_row.busy_until <= start + 0.5 / US);
        let viewer_row = free.unwrap_or_else(|| {
            rows.push(ViewerRow { name: row, busy_until: 0.0 });
            rows.len() - 1
        });
        rows[viewer_row].busy_until = start + if rounded.is_some() { 0.0 } else { length };
        slice["tid"] = (viewer_row + 1).into();
        out.push(slice);
    }
    out.extend(capture.memory.iter().map(|point| {
        let args = json!({ "live": point.live_bytes, "peak": point.peak_bytes });
        json!({ "name": "GPU memory", "ph": "C", "pid": 1, "ts": micros(point.at_ms), "args": args })
    }));
    out.extend(rows.iter().enumerate().map(|(index, viewer_row)| {
        json!({ "name": "thread_name", "ph": "M", "pid": 1, "tid": index + 1, "args": { "name": viewer_row.name } })
    }));
    out.push(json!({ "name": "process_name", "ph": "M", "pid": 1, "args": { "name": "WebGPU" } }));
    Ok(json!({ "traceEvents": out, "displayTimeUnit": "ms" }))
}
