//! Timing, behind a trait small enough to script in tests.

use super::budget::MemoryBudget;
use super::case::Variant;
use crate::base::error::{Diagnostic, Result};
use crate::record::{Environment, Record};

/// The most batches in a round. Each takes two of a query set's 4,096 queries.
pub(crate) const MOST_BATCHES: usize = 2048;

/// Some launches of one loaded variant, timed as one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Batch {
    /// Its place in the list that was loaded.
    pub variant: usize,
    pub launches: u32,
    /// The share of each dispatch's workgroups to launch. Below 1, it only finds what the whole would cost.
    pub share: f64,
    /// Whether to launch only the dispatches that restore the variant's inputs.
    pub only_resets: bool,
}

impl Batch {
    pub fn new(variant: usize, launches: u32) -> Self {
        Self { variant, launches, share: 1.0, only_resets: false }
    }
}

/// What to record while batches run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timer {
    /// A timestamp before and after each batch.
    Stamps,
    /// The wall clock alone, with one wait at the end.
    OneWait,
    /// The wall clock alone, with a wait after each launch.
    WaitEach,
}

/// The readings from one wait.
#[derive(Clone, Debug, Default)]
pub(crate) struct Round {
    /// The raw pair for each batch, under [`Timer::Stamps`].
    pub stamps: Vec<[u64; 2]>,
    pub wall_ns: f64,
}

/// A GPU, as the sampler sees it. A failed call's readings are never returned.
pub(crate) trait Device: Sized {
    /// Opens the GPU that this platform offers.
    async fn open() -> Result<Self>;

    /// Whether the device has been lost, so that only a new one can run anything.
    fn is_lost(&self) -> bool;

    fn environment(&self) -> &Environment;

    /// The wall clock.
    fn now_ns(&self) -> f64;

    /// The compiler's errors in a shader.
    async fn diagnose(&mut self, source: &str) -> Result<Vec<Diagnostic>>;

    /// Compiles these variants and makes their resources, in place of what was loaded. Tells for each
    /// whether it can run.
    async fn load(&mut self, variants: &[&Variant]) -> Result<Vec<Result<()>>>;

    /// Starts compiling variants that will be loaded later, and lets other tasks run.
    async fn start_compiling(&self, variants: &[&Variant]);

    /// Waits until these variants have compiled, or failed to.
    async fn finish_compiling(&self, variants: &[&Variant]);

    /// Frees every resource.
    fn unload(&mut self);

    /// Has `load` refuse what this budget does not admit.
    fn set_budget(&mut self, budget: MemoryBudget);

    /// The most memory held since this was last asked.
    fn take_peak_bytes(&mut self) -> u64;

    /// Launches each variant once from fresh contents, and reads the ranges of each of its outputs.
    async fn read_outputs(&mut self, variants: &[usize]) -> Result<Vec<Vec<Vec<u8>>>>;

    /// Submits each list of batches in turn, and waits for them all.
    async fn run(&mut self, submits: &[Vec<Batch>], timer: Timer) -> Result<Round>;
}

/// The caller's side of a run.
pub(crate) trait Observer {
    /// Fails once the caller has cancelled the run.
    fn proceed(&self) -> Result<()>;

    /// Whether the tab is out of sight, where browsers slow work down.
    fn hidden(&self) -> bool;

    /// The most GPU memory that the caller allows the run, if it says.
    fn memory_budget(&self) -> Option<u64> {
        None
    }

    /// Hears that `done` of `total` steps have finished, what comes next, and what has been recorded so far.
    fn advance(&self, done: usize, total: usize, label: &str, record: &Record);
}
