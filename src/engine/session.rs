//! An open device, and what earlier runs have learnt about it.

use super::clock::Sampler;
use super::device::{Device, Observer};
use super::run::Run;
use super::scale::Scale;
use crate::base::error::Result;
use crate::record::{Measurement, Record, RunKind};

pub(crate) struct Session<D> {
    pub sampler: Sampler<D>,
    /// The sizes that suit the device, once a run has found them.
    pub(super) scale: Option<Scale>,
    /// The latest measurement of each roof, which a later run may reuse.
    pub roofs: Vec<Measurement>,
}

impl<D: Device> Session<D> {
    pub fn new(device: D) -> Self {
        Self { sampler: Sampler::new(device), scale: None, roofs: Vec::new() }
    }

    /// Has a suite fill a new record. The record is given back whether or not the suite got to its end.
    pub async fn run(
        &mut self,
        kind: RunKind,
        observer: &dyn Observer,
        suite: impl AsyncFnOnce(&mut Run<D>) -> Result<()>,
    ) -> (Record, Result<()>) {
        let mut run = Run::begin(self, kind, observer);
        let outcome = suite(&mut run).await;
        (run.finish(outcome.is_ok()), outcome)
    }
}
