//! A device whose work takes known times, with the faults that real browsers have.

use std::cell::Cell;

use super::budget::MemoryBudget;
use super::case::{Case, Variant};
use super::device::{Batch, Device, Observer, Round, Timer};
use crate::base::error::{Diagnostic, Error, ErrorCode, Result};
use crate::base::units::{MS, US};
use crate::record::{Environment, Record};

pub(crate) const GBPS: f64 = 500.0;
pub(crate) const GFLOPS: f64 = 10_000.0;

/// The time of each dispatch that restores an input.
const RESET_NS: f64 = 40.0 * US;

pub(crate) struct Simulated {
    pub environment: Environment,
    /// What the browser makes of a pair of true times, given how many pairs came before.
    pub stamp: fn([u64; 2], u64) -> [u64; 2],
    /// Every other round is read by a clock that is this far ahead.
    pub jump_ns: f64,
    /// Whether the passes of a submit all read as beginning with the first of them.
    pub overlaps: bool,
    /// How many times longer work takes, given the seconds since the device was opened.
    pub throttle: fn(f64) -> f64,
    /// Waits end on multiples of this.
    pub poll_ns: f64,
    /// Each batch takes up to this share more or less.
    pub jitter: f64,
    pub memory_bytes: u64,
    /// A shader that holds this text does not compile.
    pub unknown_syntax: Option<&'static str>,
    /// The device is lost after this many rounds.
    pub rounds_left: usize,
    pub longest_submit_ns: f64,
    pub loaded: Vec<Variant>,
    /// The most variants that were compiling at once.
    pub most_compiling: Cell<usize>,
    budget: Option<MemoryBudget>,
    compiling: Cell<usize>,
    now_ns: Cell<f64>,
    peak_bytes: u64,
    pairs: u64,
    random: fastrand::Rng,
}

impl Default for Simulated {
    fn default() -> Self {
        Self {
            environment: Environment { features: vec!["timestamp-query".into()], ..Environment::default() },
            stamp: |pair, _| pair,
            jump_ns: 0.0,
            overlaps: false,
            throttle: |_| 1.0,
            poll_ns: 1.0,
            jitter: 0.0,
            memory_bytes: u64::MAX,
            unknown_syntax: None,
            rounds_left: usize::MAX,
            longest_submit_ns: 0.0,
            loaded: Vec::new(),
            most_compiling: Cell::new(0),
            budget: None,
            compiling: Cell::new(0),
            now_ns: Cell::new(1e9),
            peak_bytes: 0,
            pairs: 0,
            random: fastrand::Rng::with_seed(1),
        }
    }
}

/// A case whose variants take these many nanoseconds a launch.
pub(crate) fn lasting(times_ns: &[f64]) -> Case {
    let variant = |time: &f64| Variant::new(time.to_string(), Vec::new(), Vec::new());
    Case { id: "known".into(), variants: times_ns.iter().map(variant).collect(), ..Case::default() }
}

/// A variant named by a number takes that long. Any other is bound by its bytes, or is the FMA kernel.
fn launch_ns(variant: &Variant) -> f64 {
    let bytes: u64 = variant.resources().iter().map(|resource| resource.bytes).sum();
    let work_ns = match variant.dispatches().first().filter(|_| variant.name.starts_with("unrolled")) {
        Some(dispatch) => {
            let [invocations, rounds]: [u32; 2] =
                bytemuck::pod_read_unaligned(&dispatch.bindings[0].resource.fills[0].pattern[..8]);
            f64::from(invocations) * f64::from(rounds) * 512.0 / GFLOPS
        }
        None => bytes as f64 / GBPS,
    };
    variant.name.parse().unwrap_or(work_ns.max(2.0 * US))
}

impl Simulated {
    /// Moves the clock to when the page hears that work up to `gpu_ns` is done.
    fn wait_for(&self, gpu_ns: f64) {
        self.now_ns.set(((gpu_ns + 0.2 * MS) / self.poll_ns).ceil() * self.poll_ns);
    }
}

impl Device for Simulated {
    async fn open() -> Result<Self> {
        Ok(Self::default())
    }

    fn is_lost(&self) -> bool {
        self.rounds_left == 0
    }

    fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Steps by 100 µs, as in a page that is not isolated.
    fn now_ns(&self) -> f64 {
        self.now_ns.set(self.now_ns.get() + 10.0 * US);
        (self.now_ns.get() / 1e5).floor() * 1e5
    }

    async fn diagnose(&mut self, _: &str) -> Result<Vec<Diagnostic>> {
        Ok(Vec::new())
    }

    async fn load(&mut self, variants: &[&Variant]) -> Result<Vec<Result<()>>> {
        self.budget.map_or(Ok(()), |budget| budget.admit(variants))?;
        let held = |variant: &&Variant| -> u64 {
            let copies = |rotates| if rotates { variant.copies.max(1).into() } else { 1 };
            variant.resources().iter().map(|resource| resource.bytes * copies(resource.rotates)).sum()
        };
        let bytes = variants.iter().map(held).max().unwrap_or(0);
        if bytes > self.memory_bytes {
            return Err(Error::new(ErrorCode::OutOfMemory, "out of memory"));
        }
        self.peak_bytes = self.peak_bytes.max(bytes);
        self.loaded = variants.iter().map(|&variant| variant.clone()).collect();
        let compiled = |variant: &&Variant| {
            let holds =
                |text: &&str| variant.dispatches().iter().any(|each| each.shader.source.contains(text));
            let refusal = |text| Err(Error::new(ErrorCode::CompileError, format!("{text} is not known.")));
            self.unknown_syntax.filter(holds).map_or(Ok(()), refusal)
        };
        Ok(variants.iter().map(compiled).collect())
    }

    async fn start_compiling(&self, variants: &[&Variant]) {
        self.compiling.update(|count| count + variants.len());
        self.most_compiling.update(|most| most.max(self.compiling.get()));
    }

    async fn finish_compiling(&self, variants: &[&Variant]) {
        self.compiling.update(|count| count - variants.len());
    }

    fn unload(&mut self) {
        self.loaded.clear();
    }

    fn set_budget(&mut self, budget: MemoryBudget) {
        self.budget = Some(budget);
    }

    fn take_peak_bytes(&mut self) -> u64 {
        std::mem::take(&mut self.peak_bytes)
    }

    /// It computes nothing, so only a variant named by a number has outputs to judge, and they are empty.
    async fn read_outputs(&mut self, variants: &[usize]) -> Result<Vec<Vec<Vec<u8>>>> {
        Ok(variants
            .iter()
            .map(|&index| vec![Vec::new(); self.loaded[index].name.parse::<f64>().is_ok().into()])
            .collect())
    }

    async fn run(&mut self, submits: &[Vec<Batch>], timer: Timer) -> Result<Round> {
        assert_eq!(self.compiling.get(), 0, "nothing may be timed while shaders compile");
        self.rounds_left =
            self.rounds_left.checked_sub(1).ok_or(Error::new(ErrorCode::DeviceLost, "lost"))?;
        let started = self.now_ns();
        let (mut gpu_ns, mut stamps) = (self.now_ns.get(), Vec::new());
        for batches in submits {
            let submitted = gpu_ns;
            for batch in batches {
                let variant = &self.loaded[batch.variant];
                let own_ns = if batch.only_resets { 0.0 } else { launch_ns(variant) };
                let each = (own_ns + variant.resets as f64 * RESET_NS)
                    * batch.share
                    * (self.throttle)(gpu_ns / 1e9 - 1.0)
                    * (1.0 + self.jitter * (2.0 * self.random.f64() - 1.0));
                let begin = if self.overlaps { submitted } else { gpu_ns };
                for _ in 0..batch.launches {
                    gpu_ns += each;
                    if timer == Timer::WaitEach {
                        self.wait_for(gpu_ns);
                        gpu_ns = self.now_ns.get();
                    }
                }
                // What a timed pass costs beyond its work.
                gpu_ns += 5.0 * US;
                let offset_ns = (self.rounds_left % 2) as f64 * self.jump_ns;
                stamps.push((self.stamp)([begin, gpu_ns].map(|ns| (ns + offset_ns) as u64), self.pairs));
                self.pairs += 1;
            }
            if timer != Timer::WaitEach {
                self.longest_submit_ns = self.longest_submit_ns.max(gpu_ns - submitted);
            }
        }
        if timer != Timer::WaitEach {
            self.wait_for(gpu_ns);
        }
        Ok(Round { stamps, wall_ns: self.now_ns() - started })
    }
}

/// An observer that never cancels, in a tab that stays in view.
pub(crate) struct PatientObserver;

impl Observer for PatientObserver {
    fn proceed(&self) -> Result<()> {
        Ok(())
    }

    fn hidden(&self) -> bool {
        false
    }

    fn advance(&self, _: usize, _: usize, _: &str, _: &Record) {}
}
