//! Puts a trace's invocations back into the groups that ran together, and counts what each request cost.

use super::InstrumentedShader;
use super::plan::{Memory, Operation, SECTOR_BYTES, Site};
use super::trace::{BlockRun, OUTSIDE, Trace};
use crate::record::counts::CountedWork;

/// Workgroup memory has this many banks, each a word wide, on NVIDIA's GPUs.
const BANKS: usize = 32;
pub(super) const WORD_BYTES: u32 = 4;

/// The sums over the traced runs of one block, in which a workgroup weighs as many as it stands for.
#[derive(Clone, Debug, Default)]
pub(super) struct BlockSample {
    /// The invocations that took part.
    pub lanes: f64,
    /// The invocations in the groups that they belong to.
    pub group_lanes: f64,
    /// For each of the block's sites: its requests, sectors and bank passes.
    pub sites: Vec<CountedWork>,
}

/// The sample of each block.
pub(super) fn sample_blocks(shader: &InstrumentedShader, trace: &Trace) -> Vec<BlockSample> {
    let (plan, group_size) = (&shader.plan, trace.layout.group_size);
    let empty =
        |sites: usize| BlockSample { sites: vec![CountedWork::default(); sites], ..BlockSample::default() };
    let mut samples: Vec<_> = plan.blocks.iter().map(|block| empty(block.sites.len())).collect();
    let request_of =
        |run: &BlockRun| (run.workgroup, run.interval, run.block, run.context, run.lane / group_size);
    let (mut addresses, mut units) = (Vec::new(), Vec::new());
    for together in trace.runs.chunk_by(|one, other| request_of(one) == request_of(other)) {
        let first = &together[0];
        let (weight, sample) = (trace.weight(shader, first), &mut samples[first.block as usize]);
        let group_start = first.lane - first.lane % group_size;
        sample.lanes += weight * together.len() as f64;
        sample.group_lanes += weight * f64::from(group_size.min(shader.workgroup_size - group_start));
        let sites = &plan.sites[plan.blocks[first.block as usize].sites.clone()];
        for (place, (site, sums)) in sites.iter().zip(&mut sample.sites).enumerate() {
            addresses.clear();
            addresses.extend(together.iter().map(|run| trace.words[run.addresses as usize + place]));
            addresses.retain(|&address| address != OUTSIDE);
            addresses.sort_unstable();
            add_requests(site, &addresses, weight, sums, &mut units);
        }
    }
    samples
}

/// What stands in for a block that ran and was never traced: one whole group, at neighbouring addresses.
pub(super) fn assumed_sample(sites: &[Site], group_size: u32) -> BlockSample {
    let one_request = |site: &Site| {
        let size = site.pieces.last().map_or(0, |last| last.end);
        let (addresses, mut sums): (Vec<_>, _) =
            ((0..group_size).map(|lane| lane * size).collect(), CountedWork::default());
        add_requests(site, &addresses, 1.0, &mut sums, &mut Vec::new());
        sums
    };
    BlockSample {
        lanes: group_size.into(),
        group_lanes: group_size.into(),
        sites: sites.iter().map(one_request).collect(),
    }
}

/// Adds the requests that one group makes at one site. `addresses` are in order, and `units` is scratch space.
fn add_requests(site: &Site, addresses: &[u32], weight: f64, sums: &mut CountedWork, units: &mut Vec<u32>) {
    let unit_bytes = if site.memory == Memory::Workgroup { WORD_BYTES } else { SECTOR_BYTES };
    for piece in &site.pieces {
        // The distinct sectors, or words, of this request.
        units.clear();
        for address in addresses {
            let [first, last] =
                [piece.start, piece.end - 1].map(|byte| address.saturating_add(byte) / unit_bytes);
            units.extend(units.last().map_or(first, |seen| first.max(seen + 1))..=last);
        }
        if site.memory == Memory::Workgroup {
            let mut banks = [0u32; BANKS];
            units.iter().for_each(|&word| banks[word as usize % BANKS] += 1);
            let passes = weight * f64::from(banks.into_iter().max().unwrap_or(0));
            match site.operation {
                Operation::Load => sums.bank_load_passes += passes,
                Operation::Store => sums.bank_store_passes += passes,
                Operation::Update => sums.bank_atomic_passes += passes,
            }
            if site.operation != Operation::Update {
                sums.least_bank_passes += weight * units.len().div_ceil(BANKS) as f64;
            }
        } else {
            let (requests, sectors) = match site.operation {
                Operation::Load => (&mut sums.load_requests, &mut sums.load_sectors),
                Operation::Store => (&mut sums.store_requests, &mut sums.store_sectors),
                Operation::Update => (&mut sums.atomic_requests, &mut sums.atomic_sectors),
            };
            *requests += weight;
            *sectors += weight * units.len() as f64;
        }
    }
}
