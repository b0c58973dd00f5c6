//! The first pass, which is exact: how often each block runs, which sectors are touched, and which accesses fall
//! outside their arrays.

use std::collections::BTreeSet;
use std::ops::Range;

use super::plan::{Address, Memory, Operation, Plan, Probe, SECTOR_BYTES, Site};
use super::{InstrumentedShader, Placement};

/// Each counter is kept in this many copies, so that invocations that finish together seldom wait on one word.
const STRIPES: usize = 256;
/// The low and high words of a counter's sum, and the invocations that added to it.
const COUNTER_WORDS: usize = 3 * STRIPES;

/// One bit for each sector that some loads, or some stores, can reach.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Bitmap {
    /// `None` where all the lines that touch a buffer share one bitmap.
    pub line: Option<u32>,
    pub written: bool,
    pub sectors: Range<u32>,
}

impl Bitmap {
    fn words(&self) -> usize {
        self.sectors.len().div_ceil(32)
    }

    /// The lines that mark it.
    pub fn lines(&self, plan: &Plan) -> BTreeSet<u32> {
        let marks = |site: &&Site| {
            site.memory == Memory::Storage(self.sectors.clone())
                && directions(site.operation).contains(&self.written)
                && self.line.is_none_or(|line| line == site.line)
        };
        plan.sites.iter().filter(marks).map(|site| site.line).collect()
    }
}

/// The buffer of the first pass: the counters, and then the bitmaps.
#[derive(Debug)]
pub(crate) struct TallyLayout {
    counters: usize,
    bitmaps: Vec<Bitmap>,
    by_line: bool,
}

/// What the first pass found.
#[derive(Debug, Default)]
pub(crate) struct CountTally {
    pub(super) blocks: Vec<BlockTally>,
    /// For each of the plan's bounds checks.
    pub(super) out_of_bounds: Vec<f64>,
    pub(super) working_invocations: f64,
    pub(super) bitmaps: Vec<(Bitmap, Vec<u32>)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BlockTally {
    /// How many times an invocation ran the block.
    pub runs: f64,
    /// How many invocations ran it at all.
    pub invocations: f64,
}

/// Whether an operation counts toward the read footprint, and toward the written one.
fn directions(operation: Operation) -> &'static [bool] {
    match operation {
        Operation::Load => &[false],
        Operation::Store => &[true],
        Operation::Update => &[false, true],
    }
}

impl TallyLayout {
    /// Each line has bitmaps of its own, unless that would take more than `most_words`.
    pub fn new(shader: &InstrumentedShader, most_words: usize) -> Self {
        let by_line = Self::with(&shader.plan, true);
        if by_line.words() <= most_words { by_line } else { Self::with(&shader.plan, false) }
    }

    fn with(plan: &Plan, by_line: bool) -> Self {
        let mut bitmaps = Vec::new();
        for site in &plan.sites {
            let Memory::Storage(sectors) = &site.memory else { continue };
            for &written in directions(site.operation) {
                let bitmap = Bitmap { line: by_line.then_some(site.line), written, sectors: sectors.clone() };
                if !bitmaps.contains(&bitmap) {
                    bitmaps.push(bitmap);
                }
            }
        }
        // The last counter is of the invocations that did any work.
        Self { counters: plan.blocks.len() + plan.bounds_checks.len() + 1, bitmaps, by_line }
    }

    pub fn words(&self) -> usize {
        self.counters * COUNTER_WORDS + self.bitmaps.iter().map(Bitmap::words).sum::<usize>()
    }

    pub fn source(&self, shader: &InstrumentedShader, placement: &Placement) -> String {
        let plan = &shader.plan;
        let blocks = (0..plan.blocks.len()).map(|block| format!("count__block_{block}"));
        let checks = (0..plan.bounds_checks.len()).map(|check| format!("count__outside_{check}"));
        let counters: Vec<_> = blocks.chain(checks).collect();
        let working = plan.blocks.iter().zip(&counters).filter(|(block, _)| block.is_work);
        let worked: String = working.map(|(_, counter)| format!("    worked |= {counter};\n")).collect();

        let mut runtime = include_str!("../../../shaders/count/tally.wgsl").to_owned();
        runtime +=
            &format!("const count__stripes = {STRIPES}u;\nconst count__counters = {}u;\n", self.counters);
        runtime.extend(counters.iter().map(|counter| format!("var<private> {counter}: u32;\n")));
        runtime.extend(
            (0..plan.sites.len())
                .map(|site| format!("var<private> count__last_{site}: u32 = 0xffffffffu;\n")),
        );
        runtime += &format!(
            "fn count__totals() -> array<u32, count__counters> {{\n    var worked = 0u;\n{worked}    return array({}min(worked, 1u));\n}}\n",
            counters.iter().map(|counter| format!("{counter}, ")).collect::<String>()
        );
        shader.listing.complete(plan, placement, &runtime, |probe| match probe {
            Probe::EnterBlock(block) => format!("count__block_{block} += 1u;"),
            Probe::CheckBounds { check, inside } => format!("count__outside_{check} += u32(!({inside}));"),
            Probe::Access { site, address, .. } => self.marking(plan, *site, address),
            _ => String::new(),
        })
    }

    /// The code that adds one access to the footprints. An access that is out of bounds touches nothing.
    fn marking(&self, plan: &Plan, index: usize, address: &Address) -> String {
        let site = &plan.sites[index];
        let Memory::Storage(sectors) = &site.memory else { return String::new() };
        let first_bits = directions(site.operation).iter().map(|&written| {
            let own = Bitmap { line: self.by_line.then_some(site.line), written, sectors: sectors.clone() };
            let before = self.bitmaps.iter().take_while(|each| **each != own).map(Bitmap::words);
            32 * (self.counters * COUNTER_WORDS + before.sum::<usize>())
        });
        let Address { offset, first_sector, inside, .. } = address;
        let sector = |byte: u32| format!("{first_sector} + ({offset} + {byte}u) / {SECTOR_BYTES}u");
        let inside = inside.as_deref().unwrap_or("true");
        // A scalar or a vector lies within one sector. Loops often touch the same one again, and then do nothing.
        if let [only] = site.pieces.as_slice() {
            let marks: String =
                first_bits.map(|first| format!("count__mark({first}u + count__sector); ")).collect();
            return format!(
                "{{ let count__sector = {}; if {inside} & (count__sector != count__last_{index}) {{ count__last_{index} = count__sector; {marks}}} }}",
                sector(only.start)
            );
        }
        let mark_runs = |first: usize| {
            let mark = move |run: Range<u32>| {
                format!(
                    "count__mark_all({first}u + {}, {first}u + {}); ",
                    sector(run.start),
                    sector(run.end - 1)
                )
            };
            runs(&site.pieces).into_iter().map(mark)
        };
        format!("if {inside} {{ {}}}", first_bits.flat_map(mark_runs).collect::<String>())
    }

    pub fn read(&self, shader: &InstrumentedShader, words: &[u32]) -> CountTally {
        let (counters, mut bits) = words.split_at(self.counters * COUNTER_WORDS);
        let mut counters = counters.chunks(COUNTER_WORDS).map(|counter| {
            let [low, high, invocations] = [0, 1, 2].map(|row| {
                counter[row * STRIPES..][..STRIPES].iter().map(|&word| f64::from(word)).sum::<f64>()
            });
            BlockTally { runs: low + high * 2f64.powi(32), invocations }
        });
        let take = |bitmap: &Bitmap| {
            let own;
            (own, bits) = bits.split_at(bitmap.words());
            (bitmap.clone(), own.to_vec())
        };
        CountTally {
            blocks: counters.by_ref().take(shader.plan.blocks.len()).collect(),
            out_of_bounds: counters
                .by_ref()
                .take(shader.plan.bounds_checks.len())
                .map(|each| each.runs)
                .collect(),
            working_invocations: counters.next().map_or(0.0, |each| each.runs),
            bitmaps: self.bitmaps.iter().map(take).collect(),
        }
    }
}

/// Joins pieces that have no room for a whole sector between them.
fn runs(pieces: &[Range<u32>]) -> Vec<Range<u32>> {
    let mut runs = Vec::<Range<u32>>::new();
    for piece in pieces {
        match runs.last_mut().filter(|run| piece.start < run.end + SECTOR_BYTES) {
            Some(run) => run.end = run.end.max(piece.end),
            None => runs.push(piece.clone()),
        }
    }
    runs
}
