//! What is known of a shader before it runs: its blocks, its accesses to memory, and where probes go.

use std::ops::Range;

use crate::record::counts::CountedWork;

/// The unit in which memory moves, on NVIDIA's GPUs.
pub(crate) const SECTOR_BYTES: u32 = 32;

/// Where a probe's code takes the values that the shader hands it: `$0$` is the first.
pub(super) fn placeholder(index: usize) -> String {
    format!("${index}$")
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    pub blocks: Vec<Block>,
    pub sites: Vec<Site>,
    pub bounds_checks: Vec<BoundsCheck>,
    pub probes: Vec<Probe>,
    /// The variables that tell a function where its pointer arguments point.
    pub pointer_variables: Vec<String>,
    /// The size of workgroup memory, as [`Address::offset`] lays it out.
    pub workgroup_bytes: u32,
}

/// Straight-line code: an invocation that starts it does all of it, and passes no barrier on the way.
#[derive(Debug, Default)]
pub(super) struct Block {
    pub lines: Vec<BlockLine>,
    /// Its places in [`Plan::sites`].
    pub sites: Range<usize>,
    /// Whether it does more than a guard would: it stores something, or loads from a place that it worked out.
    pub is_work: bool,
}

/// What one line does each time that an invocation runs a block.
#[derive(Debug, Default)]
pub(super) struct BlockLine {
    pub line: u32,
    pub work: CountedWork,
    /// About how many instructions that takes, which is the line's weight in the share of active lanes.
    pub steps: f64,
}

/// One place in the source that loads or stores a storage buffer or workgroup memory.
#[derive(Debug)]
pub(super) struct Site {
    pub line: u32,
    pub operation: Operation,
    pub memory: Memory,
    /// The bytes of each scalar or vector that it moves, counted from its address. Each makes its own request.
    pub pieces: Vec<Range<u32>>,
    /// Atomics never race.
    pub is_atomic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Load,
    Store,
    /// An atomic that both reads and writes.
    Update,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Memory {
    /// The sectors that it can reach, numbered across all the buffers of the launch.
    Storage(Range<u32>),
    Workgroup,
}

/// Counts the loads, or the stores, on one line that fall outside their arrays.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct BoundsCheck {
    pub line: u32,
    pub writes: bool,
}

/// Where a pointer points, as WGSL expressions that may hold placeholders.
#[derive(Clone, Debug)]
pub(super) struct Address {
    /// Bytes from the start of the binding, or of workgroup memory.
    pub offset: String,
    /// The size of the binding.
    pub end: String,
    /// The sector at which the binding starts, counted from the first that the site can reach.
    pub first_sector: String,
    /// Whether every index is inside its array. It is `None` where that is certain.
    pub inside: Option<String>,
}

/// Something that happens in the shader. Each counting pass turns it into code of its own, or into none.
#[derive(Debug)]
pub(super) enum Probe {
    EnterBlock(usize),
    CheckBounds {
        check: usize,
        inside: String,
    },
    Access {
        block: usize,
        site: usize,
        address: Address,
    },
    /// Sets one of [`Plan::pointer_variables`] just before a call.
    PassPointer {
        variable: String,
        address: Address,
    },
    /// A loop or a call begins. The number is unique in the shader.
    EnterScope(usize),
    LeaveScope(usize),
    NextIteration,
    WorkgroupBarrier,
}
