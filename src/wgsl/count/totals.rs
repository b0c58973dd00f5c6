//! Adds up both passes of every dispatch into the counts of a launch.

use std::collections::BTreeMap;

use super::plan::SECTOR_BYTES;
use super::requests::{assumed_sample, sample_blocks};
use super::tally::{Bitmap, CountTally};
use super::trace::Trace;
use super::{InstrumentedShader, races};
use crate::record::counts::{CountedWork, Counts, LineCounts};

/// The most characters of a line that are kept with its counts.
const LONGEST_TEXT: usize = 120;

/// A dispatch after both passes.
pub(crate) struct CountedDispatch<'a> {
    /// The field of the spec that holds its shader, and that shader.
    pub source_name: &'a str,
    pub source: &'a str,
    pub shader: &'a InstrumentedShader,
    pub tally: &'a CountTally,
    pub trace: &'a Trace,
}

/// The sums for one line, or for the whole launch.
#[derive(Default)]
struct Sums<'a> {
    work: CountedWork,
    /// The steps that invocations took, and those that their whole groups could have.
    steps: f64,
    group_steps: f64,
    bitmaps: Vec<&'a (Bitmap, Vec<u32>)>,
}

impl Sums<'_> {
    fn finish(mut self) -> CountedWork {
        self.work.round();
        let [footprint_read_bytes, footprint_written_bytes] = [false, true].map(|written| {
            let bitmaps: Vec<_> =
                self.bitmaps.iter().copied().filter(|(bitmap, _)| bitmap.written == written).collect();
            distinct_sectors(&bitmaps) * f64::from(SECTOR_BYTES)
        });
        let active_lane_share =
            if self.group_steps > 0.0 { (self.steps / self.group_steps).min(1.0) } else { 1.0 };
        CountedWork { footprint_read_bytes, footprint_written_bytes, active_lane_share, ..self.work }
    }
}

/// The counts of a launch that made these dispatches.
pub(crate) fn add_up(dispatches: &[CountedDispatch], group_size: u32) -> Counts {
    let mut counts = Counts { group_size, ..Counts::default() };
    let (mut total, mut lines) = (Sums::default(), BTreeMap::<(usize, u32), Sums>::new());
    let (mut runs, mut traced_runs) = (0.0, 0.0);
    for dispatch in dispatches {
        let CountedDispatch { shader, tally, trace, .. } = *dispatch;
        let plan = &shader.plan;
        let source = dispatches.iter().take_while(|each| each.source_name != dispatch.source_name).count();
        let mut add = |line: u32, work: &CountedWork, times: f64, steps: [f64; 2]| {
            for sums in [&mut total, lines.entry((source, line)).or_default()] {
                sums.work.add(work, times);
                sums.steps += steps[0];
                sums.group_steps += steps[1];
            }
        };
        let blocks = plan.blocks.iter().zip(&tally.blocks).zip(sample_blocks(shader, trace));
        for (((block, exact), sample), sampling) in
            blocks.zip(&trace.layout.samplings).filter(|(((_, exact), _), _)| exact.runs > 0.0)
        {
            let sites = &plan.sites[block.sites.clone()];
            let sample = if sample.lanes > 0.0 { sample } else { assumed_sample(sites, group_size) };
            // The sample gives what an invocation's run costs on average, and the first pass gives the runs.
            let scale = exact.runs / sample.lanes;
            for each in &block.lines {
                add(
                    each.line,
                    &each.work,
                    exact.runs,
                    [exact.runs, exact.runs * (sample.group_lanes / sample.lanes)]
                        .map(|lanes| lanes * each.steps),
                );
            }
            sites.iter().zip(&sample.sites).for_each(|(site, sums)| add(site.line, sums, scale, [0.0; 2]));
            runs += exact.runs;
            traced_runs += exact.runs * sampling.workgroups * sampling.runs;
        }
        for (check, &out_of_bounds) in
            plan.bounds_checks.iter().zip(&tally.out_of_bounds).filter(|(_, count)| **count > 0.0)
        {
            add(check.line, &CountedWork { out_of_bounds, ..CountedWork::default() }, 1.0, [0.0; 2]);
        }

        let found = races::find(shader, trace);
        total.work.races += found.total;
        for (line, words) in found.by_line {
            lines.entry((source, line)).or_default().work.races += words;
        }
        total.bitmaps.extend(&tally.bitmaps);
        for marked in &tally.bitmaps {
            for line in marked.0.lines(plan) {
                lines.entry((source, line)).and_modify(|sums| sums.bitmaps.push(marked));
            }
        }
        counts.invocations += shader.invocations();
        counts.working_invocations += tally.working_invocations;
    }

    counts.sampled_share = if runs > 0.0 { traced_runs / runs } else { 1.0 };
    counts.total = total.finish();
    let mut texts = BTreeMap::new();
    for ((source, line), sums) in lines {
        let dispatch = &dispatches[source];
        let all = texts.entry(source).or_insert_with(|| dispatch.source.replace("\r\n", "\n"));
        let text = all.split(['\n', '\r']).nth(line.saturating_sub(1) as usize).unwrap_or_default();
        let text = text.trim_start_matches('\u{feff}').trim().chars().take(LONGEST_TEXT).collect();
        let is_shared = sums.bitmaps.iter().any(|(bitmap, _)| bitmap.line.is_none());
        let mut work = sums.finish();
        if is_shared {
            // The footprint is that of every line that touches the same buffers, so this line's traffic bounds it.
            let moved = |sectors: f64| (sectors + work.atomic_sectors) * f64::from(SECTOR_BYTES);
            work.footprint_read_bytes = work.footprint_read_bytes.min(moved(work.load_sectors));
            work.footprint_written_bytes = work.footprint_written_bytes.min(moved(work.store_sectors));
        }
        counts.lines.push(LineCounts { source: dispatch.source_name.to_owned(), line, text, work });
    }
    counts
}

/// The sectors that are set in any of these bitmaps. Every buffer starts at a whole word of them.
fn distinct_sectors(bitmaps: &[&(Bitmap, Vec<u32>)]) -> f64 {
    let start = |bitmap: &Bitmap| bitmap.sectors.start as usize / 32;
    let first = bitmaps.iter().map(|(bitmap, _)| start(bitmap)).min().unwrap_or(0);
    let end = bitmaps.iter().map(|(bitmap, words)| start(bitmap) + words.len()).max().unwrap_or(0);
    let mut union = vec![0u32; end - first];
    for (bitmap, words) in bitmaps {
        union[start(bitmap) - first..].iter_mut().zip(words).for_each(|(all, own)| *all |= own);
    }
    union.iter().map(|word| f64::from(word.count_ones())).sum()
}
