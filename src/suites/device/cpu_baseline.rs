//! Times the CPU on the jobs that `route` weighs against the GPU.

use super::kernels::cpu::{CpuJob, LoadedCpuJob};
use crate::base::units::MS;
use crate::engine::step::{Step, StepCases};
use crate::record::{CheckStatus, Measurement, Method, Stop, Subject, Timing, Trial};

/// Seven samples are the fewest that give the median an interval. The whole baseline then takes about a quarter of a second.
const SAMPLES: usize = 7;
/// Samples thrown away while the engine optimises the code.
const WARM_UP: usize = 3;
/// A sample starts and ends on a tick of the clock, so this is enough even where it steps by a millisecond.
const SPAN_NS: f64 = 3.0 * MS;
/// Ends a sample on a clock that does not move.
const MOST_BATCHES: usize = 2048;
/// Operations between readings of the clock: tens of microseconds, which hide the cost of a reading.
const BATCH_FLOPS: usize = 1 << 18;

pub(super) fn step() -> Step {
    let ids = CpuJob::all().map(CpuJob::id).collect();
    Step { on_cpu: Some(measure), ..Step::new("CPU baseline", ids, |_| Ok(StepCases::default())) }
}

fn measure(id: &str, now_ns: &dyn Fn() -> f64, step_ns: f64) -> Option<Measurement> {
    let job = CpuJob::all().find(|job| job.id() == id)?;
    let (flops, reads, writes) = job.cost();
    let mut loaded = job.load();
    let timing = time(&mut loaded, BATCH_FLOPS.div_ceil(flops), now_ns, step_ns);
    // The check comes after the timing, so that it is the optimised code whose output is checked.
    let check = loaded.check();
    let timing = if check.status == CheckStatus::Passed { timing } else { Timing::default() };
    let bytes = 4 * (reads + writes) as u64;
    Some(Measurement {
        id: job.id(),
        subject: Subject::Cpu,
        flops: flops as f64,
        bytes: bytes as f64,
        working_set_bytes: bytes,
        best: Trial { variant: "WebAssembly SIMD".into(), portable: true, check, timing, ..Trial::default() },
        ..Measurement::default()
    })
}

fn time(loaded: &mut LoadedCpuJob, batch: usize, now_ns: &dyn Fn() -> f64, step_ns: f64) -> Timing {
    let mut timing = Timing { method: Method::Wall, stop: Stop::SampleLimit, ..Timing::default() };
    for sample in 0..WARM_UP + SAMPLES {
        let (began, mut launches, mut span_ns) = (now_ns(), 0, 0.0);
        while span_ns < SPAN_NS && (launches as usize) < MOST_BATCHES * batch {
            (0..batch).for_each(|_| loaded.run());
            launches += batch as u32;
            span_ns = now_ns() - began;
        }
        if sample >= WARM_UP {
            timing.samples_ns.push(span_ns / f64::from(launches));
            (timing.launches_per_sample, timing.resolution_ns) = (launches, step_ns / f64::from(launches));
        }
    }
    timing
}
