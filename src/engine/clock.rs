//! Calibrates a device's clocks, and checks that they can be trusted before anything is timed with them.

use super::case::{Packing, Variant};
use super::device::{Batch, Device, Observer, Round, Timer};
use super::kernels::{fma, launch};
use super::scale::lanes_of;
use crate::base::error::{ErrorCode, Result};
use crate::base::units::{Figure, MS};
use crate::record::{Arithmetic, Clock, ClockSource, Environment};

/// If even a trivial launch always takes this long to return, the browser is polling the GPU on a timer.
const POLLED_FROM_NS: f64 = 30.0 * MS;
/// The range in which GPU time divided by wall time must fall on a long batch, if timestamps are really
/// nanoseconds. Wall time also includes some encoding and waiting, so the lower bound is loose.
const AGREEMENT: [f64; 2] = [0.65, 1.1];
/// Passes count as overlapping when one shares more than this part of its time with the one before it.
const OVERLAP: f64 = 0.1;
/// A busy machine can stall any one batch, so timestamps get this many chances to agree.
const ATTEMPTS: usize = 4;
/// A desktop GPU that has idled for seconds takes about 250 ms of work to reach its full clocks.
const RAMP_NS: f64 = 350.0 * MS;
/// Such a GPU lowers its clocks again after about a second without work.
const IDLE_NS: f64 = 800.0 * MS;
/// A submit aims to hold at most this much work, which is far less than any watchdog allows.
pub(super) const SUBMIT_NS: f64 = 100.0 * MS;

/// Rejects impossible timestamps, and learns the step of the GPU's clock from the rest.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimestampValidator {
    /// The pair that each place in the query set held when it was last read.
    previous: Vec<[u64; 2]>,
    /// The greatest common divisor of the differences between readings so far.
    step: u64,
    /// Whether a pass has been seen to begin well before the one ahead of it had ended.
    pub overlapping: bool,
}

impl TimestampValidator {
    /// Returns each batch's duration. It is `None` where the timestamps are zero, run backward, are left over from
    /// an earlier round, or span more time than the round took.
    ///
    /// Only readings of one round are subtracted, because a clock may jump between two readbacks. Where passes
    /// overlap, each is counted from the end of the one before it.
    pub fn durations(&mut self, round: &Round, wall_slack_ns: f64) -> Vec<Option<f64>> {
        let longest = (round.wall_ns + wall_slack_ns) * AGREEMENT[1] + self.step as f64;
        let mut ahead: Option<[u64; 2]> = None;
        let judge = |&pair @ [begin, end]: &[u64; 2]| {
            let in_order = begin >= ahead.map_or(1, |[begin, _]| begin) && !self.previous.contains(&pair);
            let whole = end.checked_sub(begin).filter(|&whole| in_order && whole as f64 <= longest)?;
            let [earlier, free] = ahead.replace(pair).unwrap_or([begin, begin]);
            let own = end.checked_sub(free.max(begin));
            self.overlapping |= own.is_none_or(|own| (own as f64) < (1.0 - OVERLAP) * whole as f64);
            self.step = gcd(gcd(self.step, whole), begin - earlier);
            own.map(|own| own as f64)
        };
        let durations = round.stamps.iter().map(judge).collect();
        self.previous.splice(..round.stamps.len().min(self.previous.len()), round.stamps.iter().copied());
        durations
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Times work on a device. It holds the device and what is known about its clocks.
pub(crate) struct Sampler<D> {
    pub device: D,
    pub clock: Clock,
    /// The f32 rate seen during calibration, or `None` before it. It is rough, and is used only to choose
    /// sizes.
    pub(super) gflops: Option<f64>,
    pub(super) timestamps: TimestampValidator,
    /// The invocations of the calibration kernel, and how many launches of it make one long submit.
    calibration_batch: (u32, u32),
    busy_until_ns: f64,
    /// The total wall time of all rounds so far.
    worked_ns: f64,
}

impl<D: Device> Sampler<D> {
    /// Wraps a device whose clocks are not yet known. [`Sampler::wake`] calibrates them.
    pub fn new(device: D) -> Self {
        Self {
            device,
            clock: Clock::default(),
            gflops: None,
            timestamps: TimestampValidator::default(),
            calibration_batch: (0, 0),
            busy_until_ns: 0.0,
            worked_ns: 0.0,
        }
    }

    /// On first use, calibrates the clocks and keeps the GPU busy until it reaches full speed, so that sizes
    /// are chosen for its real rate. Returns that rough f32 rate in GFLOP/s.
    pub async fn wake(&mut self, observer: &dyn Observer) -> Result<f64> {
        if let Some(gflops) = self.gflops {
            return Ok(gflops);
        }
        let mut gflops = self.calibrate(observer).await?;
        let ramp_ns = if self.device.environment().software { 0.0 } else { RAMP_NS };
        // Calibration counts as warm-up, but its rate may date from before the GPU sped up, so one more round
        // runs.
        let until_ns = ramp_ns.max(self.worked_ns + 1.0);
        while ramp_ns > 0.0 && self.worked_ns < until_ns {
            observer.proceed()?;
            let round = self.run(&[vec![Batch::new(0, self.calibration_batch.1)]], Timer::OneWait).await?;
            gflops = gflops.max(calibration_flops(self.calibration_batch) / round.wall_ns.max(MS));
        }
        self.gflops = Some(gflops);
        Ok(gflops)
    }

    /// Returns how much work it would take to bring the GPU back to full speed.
    pub(super) fn ramp_ns(&self) -> f64 {
        let idled = self.device.now_ns() - self.busy_until_ns > IDLE_NS;
        if idled && !self.device.environment().software { RAMP_NS } else { 0.0 }
    }

    pub(super) async fn run(&mut self, submits: &[Vec<Batch>], timer: Timer) -> Result<Round> {
        let round = self.device.run(submits, timer).await;
        self.worked_ns += round.as_ref().map_or(0.0, |round| round.wall_ns.max(MS));
        // Work that is waited for launch by launch leaves the GPU idle most of the time.
        if timer != Timer::WaitEach {
            self.busy_until_ns = self.device.now_ns();
        }
        round
    }

    pub(super) fn fall_back(&mut self, reason: &str) {
        self.clock.source = ClockSource::Wall;
        self.clock.step_ns = self.clock.wall_step_ns;
        self.clock.fallback_reason = Some(reason.to_owned());
    }

    async fn load(&mut self, variant: &Variant) -> Result<()> {
        self.device.load(&[variant]).await?.into_iter().collect()
    }

    /// Measures the clocks and chooses which one times kernels. Returns the f32 rate that it saw.
    async fn calibrate(&mut self, observer: &dyn Observer) -> Result<f64> {
        self.clock = Clock { wall_step_ns: self.wall_step(), ..Clock::default() };
        self.load(&launch::case("", Packing::OnePass).variants[0]).await?;
        // The first wait is discarded, because it includes compiling and may start anywhere in a polling
        // period.
        let mut waits = Vec::new();
        for _ in 0..4 {
            waits.push(self.run(&[vec![Batch::new(0, 1)]], Timer::OneWait).await?.wall_ns);
        }
        self.clock.wait_ns = waits[1..].iter().copied().fold(f64::MAX, f64::min);
        self.clock.polled = self.clock.wait_ns >= POLLED_FROM_NS;

        let gflops = self.grow_calibration_kernel(observer).await?;
        match self.device.environment().has("timestamp-query") {
            true => match self.check_timestamps(observer).await {
                Err(error) if matches!(error.code, ErrorCode::GpuRejected | ErrorCode::OutOfMemory) => {
                    self.fall_back("the device refused the query set that timestamps need");
                }
                checked => checked?,
            },
            false => self.fall_back("the adapter has no timestamp-query feature"),
        }
        Ok(gflops)
    }

    /// Finds the smallest change in the wall clock. The loop is bounded in case the clock stands still.
    fn wall_step(&self) -> f64 {
        let tick = |_| {
            let start = self.device.now_ns();
            (0..1_000_000).map(|_| self.device.now_ns() - start).find(|&change| change > 0.0)
        };
        (0..3).filter_map(tick).min_by(f64::total_cmp).unwrap_or(MS).round().max(1.0)
    }

    /// Grows the calibration kernel's work fourfold at a time until a submit of it is long. Returns its rate.
    async fn grow_calibration_kernel(&mut self, observer: &dyn Observer) -> Result<f64> {
        // This many invocations fill the largest GPU. A slow GPU launches only a share of them.
        let most = 1 << 18;
        self.load(&calibration_variant(most, self.device.environment())).await?;
        let long_ns = if self.clock.polled { self.clock.wait_ns } else { 12.0 * MS };
        let (mut size, mut seen_long) = (1.0 / 1024.0, false);
        loop {
            observer.proceed()?;
            let batch = Batch { share: f64::min(size, 1.0), ..Batch::new(0, f64::max(size, 1.0) as u32) };
            let work_ns = self.run(&[vec![batch]], Timer::OneWait).await?.wall_ns - self.clock.wait_ns;
            let long = work_ns >= 0.8 * long_ns;
            // Compiling or a stall can make any one batch slow, so a size counts as long only after two slow
            // batches.
            if (long && seen_long) || size >= 4096.0 {
                let fitting = size * (SUBMIT_NS / (work_ns + self.clock.wait_ns).max(1.0)).min(1.0);
                self.calibration_batch =
                    ((f64::from(most) * fitting.min(1.0)).max(256.0) as u32, fitting.max(1.0) as u32);
                self.load(&calibration_variant(self.calibration_batch.0, self.device.environment())).await?;
                return Ok(calibration_flops((most, 1)) * size / work_ns.max(MS));
            }
            seen_long = long;
            size *= if long { 1.0 } else { 4.0 };
        }
    }

    /// Uses timestamps only if a long batch takes as long by them as by the wall clock.
    async fn check_timestamps(&mut self, observer: &dyn Observer) -> Result<()> {
        let slack_ns = self.clock.wall_step_ns + if self.clock.polled { self.clock.wait_ns } else { 0.0 };
        // Short batches of several lengths give many different readings, from which the clock's step is
        // found.
        let short = (1..=16).map(|step| Batch { share: f64::from(step) / 1024.0, ..Batch::new(0, 1) });
        let mut submits = vec![short.collect::<Vec<_>>()];
        let mut reason = String::new();
        for _ in 0..ATTEMPTS {
            observer.proceed()?;
            submits.extend(vec![
                vec![Batch::new(0, self.calibration_batch.1)];
                if self.clock.polled { 6 } else { 3 }
            ]);
            let round = self.run(&submits, Timer::Stamps).await?;
            let valid: Vec<f64> = self.timestamps.durations(&round, f64::MAX).into_iter().flatten().collect();
            // Batches with impossible readings also took time, so the sum of the valid ones is scaled up.
            let gpu_ns = valid.iter().sum::<f64>() * round.stamps.len() as f64 / valid.len().max(1) as f64;
            let agreement = gpu_ns / round.wall_ns.max(1.0);
            self.clock.wall_agreement = Some(agreement).filter(|_| gpu_ns > 0.0);
            if gpu_ns == 0.0 || valid.len() * 2 < round.stamps.len() {
                reason = "timestamps read zero, stood still or ran backwards".to_owned();
            } else if round.wall_ns > 4.5 * slack_ns
                && gpu_ns >= AGREEMENT[0] * (round.wall_ns - slack_ns)
                && valid.iter().sum::<f64>() <= AGREEMENT[1] * (round.wall_ns + self.clock.wall_step_ns)
            {
                self.clock.source = ClockSource::Timestamp;
                self.clock.step_ns = self.timestamps.step.max(1) as f64;
                return Ok(());
            } else {
                reason = format!("timestamps ran at {} times the wall clock", Figure(agreement));
            }
        }
        self.fall_back(&reason);
        Ok(())
    }
}

fn calibration_variant(invocations: u32, environment: &Environment) -> Variant {
    fma::case("", Arithmetic::F32, invocations, fma::ROUNDS, lanes_of(environment)).variants.swap_remove(0)
}

fn calibration_flops((invocations, launches): (u32, u32)) -> f64 {
    f64::from(invocations) * f64::from(launches) * f64::from(fma::ROUNDS) * fma::FLOPS_PER_ROUND
}
