//! The tables of what a kernel was counted to do: its costliest lines, and its totals.

use super::verdict::{LineShare, Verdict};
use crate::base::stats::ratio;
use crate::base::table::Basis::{Derived, Estimated};
use crate::base::table::{Section, number_column, plain_number_column, row, text_column};
use crate::base::units::{Bytes, Figure, Share};
use crate::record::counts::Counts;

/// A terminal shows this many lines. The report and the editor have them all.
const MOST_LINES: usize = 8;
/// A line with less of the cost than this would only lengthen the table.
const LEAST_COST_SHARE: f64 = 0.005;

pub(super) fn costliest_lines(verdict: &Verdict) -> Section {
    let mut lines: Vec<&LineShare> =
        verdict.lines.iter().filter(|line| line.cost_share >= LEAST_COST_SHARE).collect();
    lines.sort_by(|a, b| b.cost_share.total_cmp(&a.cost_share));
    let has_one_shader = verdict.lines.windows(2).all(|pair| pair[0].source == pair[1].source);
    let cells = |line: &LineShare| {
        let place =
            if has_one_shader { line.line.to_string() } else { format!("{}:{}", line.source, line.line) };
        row![
            place,
            Share(line.cost_share),
            Share(line.traffic_share),
            Share(line.arithmetic_share),
            line.text
        ]
    };
    let columns = [
        plain_number_column("Line"),
        number_column("Cost", Estimated),
        number_column("Traffic", Derived),
        number_column("Arithmetic", Derived),
        text_column("Source"),
    ];
    let note = "Each line's share of the kernel. Its cost is the time that it needs of memory, the caches or the cores, whichever is longest.";
    Section::new(
        "lines",
        "Costliest lines",
        note,
        &columns,
        lines.into_iter().take(MOST_LINES).map(cells).collect(),
    )
}

pub(super) fn totals(counts: &Counts) -> Section {
    let (total, is_sampled) = (&counts.total, counts.sampled_share < 1.0);
    let sampled = if is_sampled { "estimated from a sample" } else { "measured" };
    let amount = |name: &str, count: f64| (count > 0.0).then(|| row![name, count, "measured"]);
    let size = |name: &str, bytes: f64| (bytes > 0.0).then(|| row![name, Bytes(bytes as u64), "measured"]);
    let average = |name: &str, sum: f64, count: f64| {
        (count > 0.0).then(|| row![name, Figure(ratio(sum, count)), sampled])
    };
    let rows = [
        Some(row!["f32 operations", total.flops, "measured"]),
        amount("f16 operations", total.f16_flops),
        amount("Packed int8 operations", total.packed_int8_ops),
        amount("Special functions", total.special_ops),
        amount("Integer operations", total.integer_ops),
        size("Footprint read", total.footprint_read_bytes),
        size("Footprint written", total.footprint_written_bytes),
        size("Loaded, with repeats", total.loaded_bytes),
        size("Stored, with repeats", total.stored_bytes),
        average("Sectors a load", total.load_sectors, total.load_requests),
        average("Sectors a store", total.store_sectors, total.store_requests),
        average("Sectors an atomic update", total.atomic_sectors, total.atomic_requests),
        average(
            "Bank passes, over the least",
            total.bank_load_passes + total.bank_store_passes,
            total.least_bank_passes,
        ),
        amount("Texels read", total.texels_read),
        amount("Texels written", total.texels_written),
        (total.active_lane_share > 0.0)
            .then(|| row!["Active lanes", Share(total.active_lane_share), sampled]),
        Some(row![
            "Invocations that work",
            Share(ratio(counts.working_invocations, counts.invocations)),
            "measured"
        ]),
        Some(row!["Accesses out of bounds", total.out_of_bounds, "measured"]),
        Some(row!["Races", total.races, sampled]),
    ];
    let sample = if is_sampled {
        format!(" The sample is {} of it.", Share(counts.sampled_share))
    } else {
        String::new()
    };
    let note = format!(
        "A copy of the shader counted one launch, in groups of {} invocations.{sample} A compiler may hoist or merge what the source does.",
        counts.group_size
    );
    Section::new(
        "counts",
        "Counts",
        &note,
        &[text_column("Figure"), plain_number_column("Value"), text_column("Basis")],
        rows.into_iter().flatten().collect(),
    )
}
