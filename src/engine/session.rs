//! An open device, and what earlier runs have learnt about it.

use super::clock::Sampler;
use super::device::{Device, Observer};
use super::run::Run;
use super::scale::Scale;
use crate::base::error::Result;
use crate::record::conditions::ROOFS_LAST_MS;
use crate::record::sustained::SustainedPoint;
use crate::record::{CheckStatus, Measurement, Record, RunKind};

pub(crate) struct Session<D> {
    pub sampler: Sampler<D>,
    /// The sizes that suit the device, once a run has found them.
    pub(super) scale: Option<Scale>,
    /// The latest measurement of each roof by a whole, clean run. A later run may reuse it while it is recent.
    pub roofs: Vec<Measurement>,
    /// The points of the latest sustained run.
    pub sustained: Vec<SustainedPoint>,
}

impl<D: Device> Session<D> {
    pub fn new(device: D) -> Self {
        Self { sampler: Sampler::new(device), scale: None, roofs: Vec::new(), sustained: Vec::new() }
    }

    /// Has a suite fill a new record. The record is given back whether or not the suite got to its end.
    pub async fn run(
        &mut self,
        kind: RunKind,
        observer: &dyn Observer,
        suite: impl AsyncFnOnce(&mut Run<D>) -> Result<()>,
    ) -> (Record, Result<()>) {
        let mut run = Run::begin(self, kind, observer);
        let began = run.record.created_at;
        run.session.roofs.retain(|roof| roof.age_ms(began).is_some_and(|age| age <= ROOFS_LAST_MS));
        let outcome = match run.take_budget() {
            Ok(()) => suite(&mut run).await,
            refused => refused,
        };
        let record = run.finish(outcome.is_ok());
        self.keep_roofs(&record);
        (record, outcome)
    }

    /// Keeps the roofs that a run measured, unless it ended early, ran in a hidden tab or got a roof wrong.
    fn keep_roofs(&mut self, record: &Record) {
        // The device may be hot after a sustained load, and a later run is judged against the roofs that it has then.
        if record.kind == RunKind::Device && !record.sustained.is_empty() {
            return self.roofs.clear();
        }
        let roofs =
            record.measurements.iter().filter(|each| each.subject.is_about_the_device() && !each.reused);
        let any_wrong = roofs.clone().any(|roof| roof.best.check.status == CheckStatus::Failed);
        if !record.complete || record.ran_hidden() || any_wrong {
            return;
        }
        for roof in roofs {
            self.roofs.retain(|kept| kept.id != roof.id);
            self.roofs.push(Measurement { measured_at: Some(record.created_at), ..roof.clone() });
        }
    }
}
