//! Estimates what a job would cost on the GPU and on the CPU, from the sizes that were measured.

use serde::Serialize;

use super::job::{Job, JobKind, Side};
use crate::base::stats::TimeSummary;
use crate::base::units::US;
use crate::record::{Measurement, Method, Record, ids};
use crate::suites::device::samples::{ComputeProfileSamples, SampledCase, SampledCases};

/// An estimate for another size is taken to be uncertain by at least this share, however steady the samples
/// were.
const MODEL_ERROR: f64 = 0.1;

/// A job's estimated time on one side, in nanoseconds.
///
/// ```
/// fn share_in_transfers(cost: &ridgepoint::JobCost) -> f64 {
///     cost.transfer_ns / cost.total_ns
/// }
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobCost {
    /// The three parts together.
    pub total_ns: f64,
    /// The waits for the GPU.
    pub launch_ns: f64,
    /// Moving the inputs and the result.
    pub transfer_ns: f64,
    /// The work itself.
    pub compute_ns: f64,
}

/// Time as a function of work. It runs in straight lines from zero through each measured point, and continues
/// at the last point's rate.
struct TimeCurve {
    /// Each point is an amount of work and its time.
    points: Vec<(f64, f64)>,
    /// The least and greatest factor by which its times may be off.
    range: [f64; 2],
}

fn range(time: &TimeSummary) -> [f64; 2] {
    let [low, high] = time.interval_ns.map(|ns| ns / time.median_ns);
    [low.min(1.0 - MODEL_ERROR), high.max(1.0 + MODEL_ERROR)]
}

/// Turns samples of a rate back into times, with the clock resolution of the case that they came from.
fn times_of(per_tick: &[u64], (case, items): SampledCase) -> Option<TimeSummary> {
    let times: Vec<f64> = per_tick.iter().map(|&rate| items / rate as f64 * US).collect();
    TimeSummary::of(&times, case.best.timing.resolution_ns)
}

impl TimeCurve {
    /// A GPU kernel's curve, from samples of the items that it gets through. Each item is `flops` operations.
    fn of_kernel(per_tick: &[u64], case: Option<SampledCase>, flops: f64) -> Option<Self> {
        let time = times_of(per_tick, case?)?;
        Some(Self { points: vec![(case?.1 * flops, time.median_ns)], range: range(&time) })
    }

    /// A transfer's curve, from samples of its rate at the largest size, less the wait that each included.
    /// Smaller sizes add points where the record has them.
    fn of_transfer(
        per_tick: &[u64],
        case: Option<SampledCase>,
        record: &Record,
        wait_ns: f64,
    ) -> Option<Self> {
        let ((largest, bytes), time) = (case?, times_of(per_tick, case?)?);
        let waited = |each: &Measurement| if each.best.timing.method == Method::Wall { wait_ns } else { 0.0 };
        let smaller =
            record.measurements.iter().filter(|each| each.subject == largest.subject && each.bytes < bytes);
        // A transfer that takes little longer than its wait says nothing about the rate, so it is left out.
        // The largest is always kept, because it still gives a bound.
        let measurable_point = |each: &Measurement| {
            let time_ns = each.median_ns().filter(|&time_ns| time_ns > 2.0 * waited(each))?;
            Some((each.bytes, time_ns - waited(each)))
        };
        let bound = (bytes, (time.median_ns - waited(largest)).max(time.median_ns * MODEL_ERROR));
        Some(Self {
            points: smaller.filter_map(measurable_point).chain([bound]).collect(),
            range: range(&time),
        })
    }

    /// A job's curve on the CPU, through each size of it that was timed.
    fn of_cpu_job(record: &Record, id: &str) -> Option<Self> {
        let is_a_size =
            |each: &&Measurement| each.id.strip_prefix(id).is_some_and(|rest| rest.starts_with('/'));
        let timed =
            |each: &Measurement| Some((each.work(), each.best.summary()?)).filter(|(work, _)| *work > 0.0);
        let sizes: Vec<_> = record.measurements.iter().filter(is_a_size).filter_map(timed).collect();
        let (_, largest) = sizes.iter().max_by_key(|(work, _)| work.to_bits())?;
        Some(Self {
            points: sizes.iter().map(|(work, time)| (*work, time.median_ns)).collect(),
            range: range(largest),
        })
    }

    fn at(&self, work: f64) -> f64 {
        let (mut below, mut above) = ((0.0, 0.0), (f64::INFINITY, 0.0));
        for &point in &self.points {
            if point.0 < work && point.0 > below.0 {
                below = point;
            } else if point.0 >= work && point.0 < above.0 {
                above = point;
            }
        }
        match above.0.is_finite() {
            true => below.1 + (above.1 - below.1) * (work - below.0) / (above.0 - below.0),
            false => below.1 * work / below.0,
        }
    }
}

/// The speed of the GPU or of the CPU: the curve of its kernel for a job, and the curve of its reduction,
/// which shows how fast it reads memory.
struct Processor {
    kernel: TimeCurve,
    reading: TimeCurve,
}

impl Processor {
    /// If `curve` has no times for a job that is needed, this fails with that job's id from `ids`.
    fn of(
        kind: JobKind,
        ids: [&'static str; 3],
        curve: impl Fn(JobKind) -> Option<TimeCurve>,
    ) -> Result<Self, &'static str> {
        let needed = |kind| curve(kind).ok_or(ids[kind as usize]);
        Ok(Self { kernel: needed(kind)?, reading: needed(JobKind::Reduction)? })
    }

    /// Returns the longer of the times to compute and to read. A thin matmul takes longer to read than to
    /// multiply.
    fn time_ns(&self, flops: f64, input_bytes: f64) -> f64 {
        self.kernel.at(flops).max(self.reading.at(input_bytes / 4.0))
    }
}

pub(super) struct Costs {
    wait: TimeCurve,
    /// The extra delay of a wait, as a function of how long the GPU is busy during it.
    wait_delay: TimeCurve,
    /// A matmul that is too small to fill the GPU still takes its K steps one after another. This is the time
    /// of one.
    step_ns: f64,
    upload: TimeCurve,
    download: TimeCurve,
    gpu: Processor,
    cpu: Processor,
}

/// A job's estimated cost on each side.
pub(super) struct SideCosts {
    pub gpu: JobCost,
    pub cpu: JobCost,
    /// The least and the most time that the GPU may save. A cost that both sides pay does not widen it.
    pub gpu_saving_ns: [f64; 2],
}

impl Costs {
    /// The GPU's rates and its launch time come from `samples`. The record adds the sizes at which they were
    /// taken, how late waits can be, and the CPU's times. It fails with the id of a case that is missing or wrong.
    pub fn of(samples: &ComputeProfileSamples, record: &Record, kind: JobKind) -> Result<Self, &'static str> {
        let cases = SampledCases::of(record);
        let waits: Vec<f64> = samples.launch_ticks.iter().map(|&ticks| ticks as f64 * US).collect();
        let trip = cases.launch.and_then(|case| TimeSummary::of(&waits, case.best.timing.resolution_ns));
        let trip = trip.ok_or(ids::ROUND_TRIP)?;
        let transfer = |per_tick, case| TimeCurve::of_transfer(per_tick, case, record, trip.median_ns);
        let is_timed = |id| record.measurement(id).and_then(Measurement::median_ns).is_some();
        let on_gpu = |kind| match kind {
            // The samples would then be of another kernel, such as the naive matmul.
            _ if !is_timed(ids::GPU_JOBS[kind as usize]) => None,
            JobKind::Elementwise => {
                TimeCurve::of_kernel(&samples.element_elements_per_tick, cases.element, 1.0)
            }
            JobKind::Reduction => {
                TimeCurve::of_kernel(&samples.reduction_elements_per_tick, cases.reduction, 1.0)
            }
            JobKind::Matmul => TimeCurve::of_kernel(&samples.matmul_ops_per_tick, cases.matmul, 2.0),
        };
        // A wait is either prompt or late, so its mean predicts its cost better than its median does.
        let small_jobs = ids::SMALL_JOB_SIDES.into_iter().filter_map(|side| {
            let [busy, waited] = ids::small_job(side).map(|id| record.measurement(&id)?.best.summary());
            Some((f64::from(side), busy?.median_ns, waited?.mean_ns))
        });
        let (mut points, mut steps, mut late_ns) = (Vec::new(), Vec::new(), 0.0);
        for (side, busy_ns, waited_ns) in small_jobs {
            late_ns = (waited_ns - busy_ns - trip.median_ns).max(late_ns);
            points.push((busy_ns, late_ns));
            steps.push(busy_ns / side);
        }
        points.push((f64::MAX, late_ns));
        Ok(Self {
            wait_delay: TimeCurve { points, range: range(&trip) },
            step_ns: steps.into_iter().min_by(f64::total_cmp).unwrap_or(0.0),
            wait: TimeCurve { points: vec![(1.0, trip.median_ns)], range: range(&trip) },
            upload: transfer(&samples.upload_bytes_per_tick, cases.upload).ok_or("transfer/upload")?,
            download: transfer(&samples.download_bytes_per_tick, cases.download)
                .ok_or("transfer/download")?,
            gpu: Processor::of(kind, ids::GPU_JOBS, on_gpu)?,
            cpu: Processor::of(kind, ids::CPU_JOBS, |kind| {
                TimeCurve::of_cpu_job(record, ids::CPU_JOBS[kind as usize])
            })?,
        })
    }

    /// Estimates the costs of a job whose arrays are each `scale` times as large.
    pub fn estimate(&self, job: &Job, scale: f64) -> SideCosts {
        let (load, (data, result)) = (job.load(scale), job.places());
        let given = |holds: bool, amount: f64| if holds { amount } else { 0.0 };
        let (data_there, result_there) = (data == Side::Gpu, result == Side::Gpu);
        // The GPU does all its steps behind one wait. The CPU waits for its input, and again for its result.
        let mut gpu = [
            0.0,
            self.upload.at(given(!data_there, load.input_bytes)),
            self.download.at(given(!result_there, load.output_bytes)),
            self.gpu.time_ns(load.flops, load.input_bytes).max(self.step_ns * load.serial_steps),
            0.0,
        ];
        gpu[0] = self.wait.at(1.0) + self.wait_delay.at(gpu.iter().sum());
        let cpu = [
            self.wait.at(given(data_there, 1.0) + given(result_there, 1.0)),
            self.upload.at(given(result_there, load.output_bytes)),
            self.download.at(given(data_there, load.input_bytes)),
            0.0,
            self.cpu.time_ns(load.flops, load.input_bytes),
        ];
        let curves = [&self.wait, &self.upload, &self.download, &self.gpu.kernel, &self.cpu.kernel];
        let mut gpu_saving_ns = [0.0; 2];
        for (part, curve) in curves.iter().enumerate() {
            let [one, other] = curve.range.map(|factor| factor * (cpu[part] - gpu[part]));
            gpu_saving_ns = [gpu_saving_ns[0] + one.min(other), gpu_saving_ns[1] + one.max(other)];
        }
        let cost = |parts: [f64; 5]| JobCost {
            total_ns: parts.iter().sum(),
            launch_ns: parts[0],
            transfer_ns: parts[1] + parts[2],
            compute_ns: parts[3] + parts[4],
        };
        SideCosts { gpu: cost(gpu), cpu: cost(cpu), gpu_saving_ns }
    }
}
