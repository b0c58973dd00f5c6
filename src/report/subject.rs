//! Says in one line what a report is about, so that it can be told from others in a list.

use super::Report;
use crate::base::units::{Bytes, Gbps, Gflops, Nanos};
use crate::record::{CheckStatus, RunKind, Subject, ids};

/// A line names this many formats, shapes or models, and counts the rest.
const NAMED: usize = 3;

pub(super) fn line(report: &Report) -> Option<String> {
    match report.record.kind {
        RunKind::Device => {
            let roofs = report.analysis.roofline.as_ref()?.model;
            let bandwidth = Gbps(roofs.peak_memory_bandwidth_gbps.into());
            Some(format!("Roofs of {bandwidth} and {}", Gflops(roofs.peak_compute_gflops.into())))
        }
        RunKind::Quant => formats(report),
        RunKind::Kernel | RunKind::Tune => kernel(report),
        RunKind::Model => some_of(report.analysis.models.iter().map(|model| model.name.clone())),
        RunKind::Capture => {
            let capture = report.analysis.capture.as_ref()?;
            Some(format!("Kernels: {}, dispatches: {}", capture.kernels.len(), capture.dispatch_count))
        }
    }
}

fn formats(report: &Report) -> Option<String> {
    let quant = &report.analysis.quant;
    let formats = some_of(quant.iter().map(|each| each.format.to_owned()))?;
    let shapes = quant.iter().map(|each| each.profile.dimensions.map(|side| side.to_string()).join(" × "));
    let tensor = report.record.weights_file.as_ref().and(report.record.encodings.first());
    let tensor = tensor.map(|encoding| format!("{}: ", encoding.source)).unwrap_or_default();
    Some(format!("{tensor}{formats} at {}", some_of(shapes)?))
}

/// Describes the case that the verdict is about or, if none was timed, the kernel's first.
fn kernel(report: &Report) -> Option<String> {
    let record = &report.record;
    let is_own = |id: &str| id.starts_with(ids::KERNEL) || id.starts_with(ids::TUNE);
    let judged = report.analysis.verdicts.iter().map(|verdict| verdict.id.as_str());
    let id = judged.chain(record.measurements.iter().map(|each| each.id.as_str())).find(|id| is_own(id))?;
    let case = record.measurement(id)?;
    let Subject::User { name, setting, .. } = &case.subject else { return None };
    let name =
        if setting.is_empty() { name.clone() } else { format!("{name} at {}", ids::setting_name(setting)) };
    let result = match case.median_ns() {
        Some(time) => Nanos(time).to_string(),
        None if case.best.check.status == CheckStatus::Failed => "wrong output".to_owned(),
        None => "not timed".to_owned(),
    };
    let (launch, data) = (case.best.launch, Bytes(case.working_set_bytes));
    Some(format!("{name}, {} × {} invocations on {data}: {result}", launch.workgroups, launch.workgroup_size))
}

fn some_of(names: impl Iterator<Item = String>) -> Option<String> {
    let mut distinct = Vec::new();
    for name in names {
        if !distinct.contains(&name) {
            distinct.push(name);
        }
    }
    match distinct.len() {
        0 => None,
        1..=NAMED => Some(distinct.join(", ")),
        count => Some(format!("{} and {} more", distinct[..NAMED].join(", "), count - NAMED)),
    }
}
