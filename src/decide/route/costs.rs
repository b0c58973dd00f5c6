//! What a job would cost on each side, from the sizes that were measured.

use serde::Serialize;

use super::job::{Job, JobKind, Side};
use crate::base::stats::TimeSummary;
use crate::record::{Measurement, Method, Record, Subject, ids};

/// No estimate for another size is surer than this share, however steady its samples were.
const MODEL_ERROR: f64 = 0.1;

/// A job's time on one side. Estimated.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct JobCost {
    pub total_ns: f64,
    /// Waits for the GPU.
    pub launch_ns: f64,
    pub transfer_ns: f64,
    pub compute_ns: f64,
}

/// Time by work: straight from zero through each measured point, and on at the last one's rate.
struct Curve {
    /// Work and time.
    points: Vec<(f64, f64)>,
    /// The least and greatest factor by which its times may be off.
    range: [f64; 2],
}

fn range(time: &TimeSummary) -> [f64; 2] {
    let [low, high] = time.interval_ns.map(|ns| ns / time.median_ns);
    [low.min(1.0 - MODEL_ERROR), high.max(1.0 + MODEL_ERROR)]
}

impl Curve {
    /// `wait_ns` is taken out of times that include a wait.
    fn of(record: &Record, wait_ns: f64, keep: &dyn Fn(&Measurement) -> bool) -> Option<Self> {
        let mut cases: Vec<&Measurement> = record.measurements.iter().collect();
        cases.retain(|each| keep(each) && each.work() > 0.0 && each.median_ns().is_some());
        let largest = *cases.iter().max_by_key(|each| each.work().to_bits())?;
        let point = |each: &&Measurement| {
            let time_ns = each.median_ns()?;
            let waited = if each.best.timing.method == Method::Wall { wait_ns } else { 0.0 };
            // A transfer that is lost in its wait tells nothing of the rate. The largest still gives a bound.
            let telling = time_ns > 2.0 * waited || each.id == largest.id;
            telling.then(|| (each.work(), (time_ns - waited).max(time_ns * MODEL_ERROR)))
        };
        Some(Self {
            points: cases.iter().filter_map(point).collect(),
            range: range(&largest.best.summary()?),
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

/// One side's kernel for a job, and its sum, which tells how fast it reads.
struct Processor {
    kernel: Curve,
    reading: Curve,
}

impl Processor {
    fn of(
        record: &Record,
        id: impl Fn(JobKind) -> &'static str,
        kind: JobKind,
    ) -> Result<Self, &'static str> {
        let curve = |id: &'static str| {
            let under = |rest: &str| rest.is_empty() || rest.starts_with('/');
            Curve::of(record, 0.0, &|each| each.id.strip_prefix(id).is_some_and(under)).ok_or(id)
        };
        Ok(Self { kernel: curve(id(kind))?, reading: curve(id(JobKind::Reduction))? })
    }

    /// A thin matmul takes longer to read than to multiply.
    fn time_ns(&self, flops: f64, input_bytes: f64) -> f64 {
        self.kernel.at(flops).max(self.reading.at(input_bytes / 4.0))
    }
}

pub(super) struct Costs {
    wait: Curve,
    /// What a wait adds, by how long the GPU is busy in it.
    lateness: Curve,
    /// A matmul too small to fill the GPU still walks its K one step after another. This is one step.
    step_ns: f64,
    upload: Curve,
    download: Curve,
    gpu: Processor,
    cpu: Processor,
}

/// Both sides' costs.
pub(super) struct Weighed {
    pub gpu: JobCost,
    pub cpu: JobCost,
    /// The least and the most time that the GPU may save. A cost that both sides pay does not widen it.
    pub lead_ns: [f64; 2],
}

impl Costs {
    /// Fails with the id of a case that is missing or wrong.
    pub fn of(record: &Record, kind: JobKind) -> Result<Self, &'static str> {
        let trip = record
            .measurement(ids::ROUND_TRIP)
            .and_then(|each| each.best.summary())
            .ok_or(ids::ROUND_TRIP)?;
        let transfer = |subject: Subject| Curve::of(record, trip.median_ns, &|each| each.subject == subject);
        // A wait is either prompt or late, so its mean tells more than its median.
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
            lateness: Curve { points, range: range(&trip) },
            step_ns: steps.into_iter().min_by(f64::total_cmp).unwrap_or(0.0),
            wait: Curve { points: vec![(1.0, trip.median_ns)], range: range(&trip) },
            upload: transfer(Subject::Upload).ok_or("transfer/upload")?,
            download: transfer(Subject::Download).ok_or("transfer/download")?,
            gpu: Processor::of(record, |kind| ids::GPU_JOBS[kind as usize], kind)?,
            cpu: Processor::of(record, |kind| ids::CPU_JOBS[kind as usize], kind)?,
        })
    }

    /// The costs of a job whose arrays are each `scale` times as large.
    pub fn weigh(&self, job: &Job, scale: f64) -> Weighed {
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
        gpu[0] = self.wait.at(1.0) + self.lateness.at(gpu.iter().sum());
        let cpu = [
            self.wait.at(given(data_there, 1.0) + given(result_there, 1.0)),
            self.upload.at(given(result_there, load.output_bytes)),
            self.download.at(given(data_there, load.input_bytes)),
            0.0,
            self.cpu.time_ns(load.flops, load.input_bytes),
        ];
        let curves = [&self.wait, &self.upload, &self.download, &self.gpu.kernel, &self.cpu.kernel];
        let mut lead_ns = [0.0; 2];
        for (part, curve) in curves.iter().enumerate() {
            let [one, other] = curve.range.map(|factor| factor * (cpu[part] - gpu[part]));
            lead_ns = [lead_ns[0] + one.min(other), lead_ns[1] + one.max(other)];
        }
        let cost = |parts: [f64; 5]| JobCost {
            total_ns: parts.iter().sum(),
            launch_ns: parts[0],
            transfer_ns: parts[1] + parts[2],
            compute_ns: parts[3] + parts[4],
        };
        Weighed { gpu: cost(gpu), cpu: cost(cpu), lead_ns }
    }
}
