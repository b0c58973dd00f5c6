//! One call, from preparing the device to its report.

use serde::Serialize;

use super::clock::Sampler;
use super::device::{Device, Observer};
use super::kernels::read;
use super::scale::{ALL_VARIANTS, Scale};
use super::stop::Policy;
use crate::base::error::{Error, Result};
use crate::base::units::MS;
use crate::record::{Measurement, Record, RunKind, Skip};
use crate::report::Report;

/// Where a run has got to.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Progress {
    /// Steps finished.
    pub done: usize,
    pub total: usize,
    /// What is being measured now.
    pub label: String,
    /// Everything measured so far.
    pub report: Report,
}

/// The caller of a run.
pub(crate) trait Listener: Observer {
    /// `progress` is asked only by a observer that wants it, since it analyses the whole record.
    fn advance(&self, progress: &dyn Fn() -> Progress);

    /// Milliseconds since 1970.
    fn date_ms(&self) -> f64;
}

/// A run that ended early, with what it had measured by then.
#[derive(Debug)]
pub(crate) struct Failure {
    pub error: Error,
    pub partial: Option<Box<Report>>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, partial: None }
    }
}

/// A device, and what has been learnt about it.
pub(crate) struct Session<D> {
    pub sampler: Sampler<D>,
    pub(crate) scale: Option<Scale>,
    /// The latest measurement of each id that a later call may reuse.
    pub kept: Vec<Measurement>,
}

impl<D: Device> Session<D> {
    pub fn new(device: D) -> Self {
        Self { sampler: Sampler::new(device), scale: None, kept: Vec::new() }
    }

    /// Starts a run. Nothing is measured until [`Run::prepare`].
    pub(crate) fn begin<'a>(
        &'a mut self,
        kind: RunKind,
        policy: Policy,
        observer: &'a dyn Listener,
    ) -> Run<'a, D> {
        let device = &mut self.sampler.device;
        device.take_peak_bytes();
        let record = Record {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            kind,
            created_at: observer.date_ms(),
            environment: device.environment().clone(),
            ..Record::default()
        };
        Run {
            started_ns: device.now_ns(),
            session: self,
            record,
            policy,
            most_variants: ALL_VARIANTS,
            observer,
        }
    }
}

pub(crate) struct Run<'a, D> {
    pub session: &'a mut Session<D>,
    pub record: Record,
    pub policy: Policy,
    /// How many of a case's variants to try.
    pub most_variants: usize,
    pub observer: &'a dyn Listener,
    started_ns: f64,
}

impl<D: Device> Run<'_, D> {
    /// Makes the device ready, and gives the sizes that suit it.
    pub async fn prepare(&mut self) -> Result<Scale> {
        self.observer.proceed()?;
        self.announce(0, 1, "Checking the clock");
        let sampler = &mut self.session.sampler;
        let gflops = sampler.wake(self.observer).await?;
        if let Some(scale) = &self.session.scale {
            return Ok(scale.clone());
        }
        let mut scale = Scale::least(&self.record.environment, gflops);
        let mut next = Some(scale.clone()).filter(|_| !self.record.environment.software);
        while let Some(trying) = next.take() {
            let mut case = read::bandwidth("", trying.stream_bytes);
            case.variants.truncate(1);
            match sampler.measure(&[case], Policy::SIZING, self.observer).await {
                Ok(measured) => {
                    let time_ns =
                        measured.into_iter().flatten().find_map(|measurement| measurement.median_ns());
                    next = time_ns.and_then(|time_ns| trying.grown(time_ns));
                    scale = trying;
                }
                Err(error) if error.is_fatal() => return Err(error),
                Err(_) => {}
            }
        }
        self.session.scale = Some(scale.clone());
        Ok(scale)
    }

    pub fn skip(&mut self, id: &str, error: &Error) {
        self.record.skipped.push(Skip {
            id: id.to_owned(),
            code: error.code,
            message: error.message.clone(),
        });
    }

    pub fn announce(&mut self, done: usize, total: usize, label: &str) {
        self.update();
        self.observer.advance(&|| Progress {
            done,
            total,
            label: label.to_owned(),
            report: Report::new(self.record.clone()),
        });
    }

    fn update(&mut self) {
        let sampler = &mut self.session.sampler;
        self.record.clock = sampler.clock.clone();
        self.record.duration_ms = (sampler.device.now_ns() - self.started_ns) / MS;
        self.record.peak_gpu_bytes = self.record.peak_gpu_bytes.max(sampler.device.take_peak_bytes());
    }

    /// Frees the device's memory and makes the report, whether or not the run got to its end.
    pub fn finish(mut self, outcome: Result<()>) -> Result<Report, Failure> {
        self.session.sampler.device.unload();
        self.update();
        self.record.complete = outcome.is_ok();
        let report = Report::new(self.record);
        match outcome {
            Ok(()) => Ok(report),
            Err(error) => Err(Failure { partial: error.is_fatal().then(|| Box::new(report)), error }),
        }
    }
}
