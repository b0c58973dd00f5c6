//! A capture as CSV: a row for the app, and for each kernel, pass, debug group, label of memory and frame.

use super::csv::or_empty;
use crate::base::table::csv::text;
use crate::base::units::MS;
use crate::record::capture::Capture;
use crate::suites::capture::analysis::{CaptureAnalysis, GpuTime};

/// Programs rely on these names, so a new one goes at the end.
const COLUMNS: &str = "kind,name,count,gpu_ns,share_of_gpu,scaled_from_sample,duration_ns,peak_bytes,live_bytes,adapter,software,browser,conditions";

/// `device` holds the last four cells of every row.
pub(super) fn render(capture: &Capture, analysis: &CaptureAnalysis, device: &str) -> String {
    let mut out = format!("{COLUMNS}\r\n");
    let mut add = |kind: &str, name: &str, count: u64, gpu: String, rest: String| {
        out += &format!("{kind},{},{count},{gpu},{rest},{device}\r\n", text(name));
    };
    let gpu = |time: Option<GpuTime>, share: Option<f64>| {
        let (ns, scaled) = (time.and_then(|time| time.total_ns), time.map(|time| time.scaled));
        format!("{},{},{}", or_empty(ns), or_empty(share), or_empty(scaled))
    };
    let (memory, none) = (&analysis.memory, || ",,".to_owned());
    let whole = format!("{},{},{}", analysis.timeline.active_ms * MS, memory.peak_bytes, memory.live_bytes);
    add("app", "", analysis.dispatch_count, gpu(analysis.gpu_time, None), whole);
    for kernel in &analysis.kernels {
        add("kernel", &kernel.stats.name, kernel.launch_count, gpu(kernel.time, kernel.share), none());
    }
    for pass in &analysis.passes {
        add("pass", &pass.label, pass.count, gpu(pass.time, pass.share), none());
    }
    for group in &analysis.debug_groups {
        add("debug-group", &group.label, group.launch_count, gpu(group.time, group.share), none());
    }
    for group in &memory.by_label {
        let sizes = format!(",{},{}", group.peak_bytes, group.live_bytes);
        add(
            if group.texture { "texture" } else { "buffer" },
            &group.label,
            group.created_count,
            none(),
            sizes,
        );
    }
    for (index, frame) in capture.frames.iter().flat_map(|frames| &frames.list).enumerate() {
        let gpu_ns = or_empty((frame.timed_passes == frame.passes).then_some((frame.gpu_ms * MS).round()));
        let rest = format!("{},,{}", (frame.duration_ms * MS).round(), frame.live_bytes);
        add("frame", &(index + 1).to_string(), frame.dispatches, format!("{gpu_ns},,"), rest);
    }
    out
}
