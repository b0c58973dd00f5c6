//! The second pass, which records the addresses that invocations touch together.
//!
//! The first pass has told how often each block runs. So a small launch is traced whole, and in a large one each
//! block is traced at the rate that its share of a bounded buffer allows.

use super::plan::{Block, Plan, Probe};
use super::tally::CountTally;
use super::{InstrumentedShader, Placement};

/// The block and the invocation, the workgroup, the barrier interval and the context.
const HEADER_WORDS: usize = 4;
/// Room for the index of an invocation in any workgroup.
const LANE_BITS: u32 = 12;
/// The address that is recorded for an access that is out of bounds.
pub(super) const OUTSIDE: u32 = u32::MAX;
/// Whole workgroups are traced where possible, since most kernels' workgroups are alike and a race needs both of
/// its sides. With fewer than this the sample would miss how they differ, so their loops are thinned instead.
const FEWEST_WORKGROUPS: f64 = 64.0;
/// Room for a sample that comes out larger than was planned, as a factor and as words on top of that.
const SLACK: (f64, usize) = (1.5, 1 << 16);

/// Which runs of a block are traced.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TracedRuns {
    /// The share of workgroups. The first and the last are always among them, since edges are where faults lie.
    pub workgroups: f64,
    /// The share of each group's runs within those workgroups.
    pub runs: f64,
}

/// What the second pass will record.
#[derive(Debug)]
pub(crate) struct TraceLayout {
    /// For each block.
    pub(super) samplings: Vec<TracedRuns>,
    pub(super) group_size: u32,
    capacity: usize,
}

/// One invocation's run of one block. The order of the fields sorts a request's records together, within their
/// barrier interval, within their workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BlockRun {
    pub workgroup: u32,
    pub interval: u32,
    pub block: u32,
    pub context: u32,
    pub lane: u32,
    /// Where the addresses of the block's sites start in the trace's words.
    pub addresses: u32,
}

/// What the second pass recorded.
#[derive(Debug)]
pub(crate) struct Trace {
    pub(super) layout: TraceLayout,
    /// In order.
    pub(super) runs: Vec<BlockRun>,
    pub(super) words: Vec<u32>,
}

impl TraceLayout {
    /// Plans a trace of about `budget` words at most.
    pub fn new(shader: &InstrumentedShader, tally: &CountTally, group_size: u32, budget: usize) -> Self {
        let plan = &shader.plan;
        let costs: Vec<_> = plan.blocks.iter().map(|block| cost(plan, block)).collect();
        let runs: Vec<_> = tally.blocks.iter().map(|block| block.runs).collect();
        let rates = rates(&runs, &costs, budget as f64);
        let sampling = |(rate, block): (&f64, &super::tally::BlockTally)| {
            let workgroups_that_ran_it = block.invocations / f64::from(shader.workgroup_size);
            let workgroups = rate.max(rounded_down((FEWEST_WORKGROUPS / workgroups_that_ran_it).min(1.0)));
            TracedRuns { workgroups, runs: rate / workgroups }
        };
        let samplings = rates.iter().zip(&tally.blocks).map(sampling).collect();
        let words = |((block, runs), rate): ((&Block, f64), f64)| {
            (HEADER_WORDS + block.sites.len()) as f64 * runs * rate
        };
        let expected: f64 = plan.blocks.iter().zip(runs).zip(rates).map(words).sum();
        let capacity = ((expected * SLACK.0) as usize + SLACK.1).next_multiple_of(SLACK.1);
        Self { samplings, group_size, capacity }
    }

    pub fn words(&self) -> usize {
        self.capacity
    }

    pub fn source(&self, shader: &InstrumentedShader, placement: &Placement) -> String {
        let constants = [
            ("capacity", self.capacity as u32),
            ("group_size", self.group_size),
            ("lane_bits", LANE_BITS),
            ("last_workgroup", shader.last_workgroup()),
        ];
        let mut runtime = include_str!("../../../shaders/count/trace.wgsl").to_owned();
        runtime.extend(constants.map(|(name, value)| format!("const count__{name} = {value}u;\n")));
        let plan = &shader.plan;
        let is_traced = |block: usize| self.samplings[block].runs > 0.0;
        shader.listing.complete(plan, placement, &runtime, |probe| match *probe {
            Probe::EnterBlock(block) if is_traced(block) => {
                let TracedRuns { workgroups, runs } = self.samplings[block];
                let [rank_limit, run_limit] = [workgroups, runs].map(|share| (share * f64::from(u32::MAX)) as u32);
                format!("count__open({block}u, {}u, {rank_limit}u, {run_limit}u);", plan.blocks[block].sites.len())
            }
            Probe::Access { block, site, ref address } if is_traced(block) => {
                let (place, inside) = (site - plan.blocks[block].sites.start, address.inside.as_deref().unwrap_or("true"));
                format!("count__record({place}u, select({OUTSIDE}u, {}, {inside}));", address.offset)
            }
            Probe::EnterScope(scope) => format!(
                "let count__outer_{scope} = count__context; count__context = count__mix(count__context ^ {}u);",
                scope_key(scope)
            ),
            Probe::LeaveScope(scope) => format!("count__context = count__outer_{scope};"),
            Probe::NextIteration => "count__context += 1u;".to_owned(),
            Probe::WorkgroupBarrier => "count__interval += 1u;".to_owned(),
            _ => String::new(),
        })
    }

    /// Tells whether the records that were asked for overflowed the buffer, and if so lowers the rates to fit.
    pub fn thin_if_overflowed(&mut self, words: &[u32]) -> bool {
        let needed = words[0] as usize + 1;
        if needed > self.capacity {
            let share = rounded_down(self.capacity as f64 / SLACK.0 / needed as f64);
            self.samplings.iter_mut().for_each(|sampling| sampling.runs *= share);
        }
        needed > self.capacity
    }

    pub fn read(self, shader: &InstrumentedShader, mut words: Vec<u32>) -> Trace {
        let used = words.len().min(words[0] as usize + 1);
        words.truncate(used);
        let (mut runs, mut at) = (Vec::new(), 1);
        while let Some(&[block_and_lane, workgroup, interval, context]) = words.get(at..at + HEADER_WORDS) {
            let (block, lane) = (block_and_lane >> LANE_BITS, block_and_lane % (1 << LANE_BITS));
            let addresses = at + HEADER_WORDS;
            // A stray store of the kernel's could have reached the trace, so a record is not taken on trust.
            let end = shader.plan.blocks.get(block as usize).map(|block| addresses + block.sites.len());
            let Some(end) = end.filter(|&end| end <= used && lane < shader.workgroup_size) else { break };
            runs.push(BlockRun { workgroup, interval, block, context, lane, addresses: addresses as u32 });
            at = end;
        }
        runs.sort_unstable();
        Trace { layout: self, runs, words }
    }
}

impl Trace {
    /// How many workgroups a traced one stands for, as far as one block goes.
    pub(super) fn weight(&self, shader: &InstrumentedShader, run: &BlockRun) -> f64 {
        let share = self.layout.samplings[run.block as usize].workgroups;
        if run.workgroup == 0 || run.workgroup == shader.last_workgroup() { 1.0 } else { share.recip() }
    }
}

/// Keys lie far apart, so that one scope's key with an iteration's count is not another's with a different count.
fn scope_key(scope: usize) -> u32 {
    (scope as u32 + 1).wrapping_mul(0x9e37_79b9)
}

/// What one run of a block takes, in words of the trace or in pieces to analyse.
fn cost(plan: &Plan, block: &Block) -> f64 {
    (HEADER_WORDS + plan.sites[block.sites.clone()].iter().map(|site| site.pieces.len()).sum::<usize>())
        as f64
}

/// The share of each block's runs to trace. Samples grow with the square root of a block's runs, which favours
/// the blocks that weigh most in the totals, and a quarter of the budget keeps the rare blocks from going unseen.
fn rates(runs: &[f64], costs: &[f64], budget: f64) -> Vec<f64> {
    let blocks = || runs.iter().copied().zip(costs.iter().copied());
    let fewest = budget / 4.0 / blocks().filter(|(runs, _)| *runs > 0.0).map(|(_, cost)| cost).sum::<f64>();
    let traced = |scale: f64, (runs, cost): (f64, f64)| (scale * (runs / cost).sqrt()).max(fewest).min(runs);
    let (mut fits, mut too_large) = (0.0, budget);
    for _ in 0..60 {
        let scale = f64::midpoint(fits, too_large);
        let spent: f64 = blocks().map(|block| traced(scale, block) * block.1).sum();
        *(if spent <= budget { &mut fits } else { &mut too_large }) = scale;
    }
    blocks()
        .map(|block| if block.0 > 0.0 { rounded_down(traced(fits, block) / block.0) } else { 0.0 })
        .collect()
}

/// Shares go in quarters of an octave, so that dispatches with nearly the same counts compile the same shader.
fn rounded_down(share: f64) -> f64 {
    ((share.log2() * 4.0).floor() / 4.0).exp2()
}
