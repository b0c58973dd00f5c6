//! The device of every target but the browser. None can be opened, because the numbers describe a browser.

use super::budget::MemoryBudget;
use super::case::Variant;
use super::device::{Batch, Device, Round, Timer};
use crate::base::error::{Diagnostic, Error, ErrorCode, Result};
use crate::record::Environment;

pub(crate) struct NoGpu(std::convert::Infallible);

impl Device for NoGpu {
    async fn open() -> Result<Self> {
        let message = "WebGPU is not available: Ridgepoint measures only in a browser, built for wasm32.";
        Err(Error::new(ErrorCode::NoWebgpu, message))
    }

    fn is_lost(&self) -> bool {
        match self.0 {}
    }

    fn environment(&self) -> &Environment {
        match self.0 {}
    }

    fn now_ns(&self) -> f64 {
        match self.0 {}
    }

    async fn diagnose(&mut self, _: &str) -> Result<Vec<Diagnostic>> {
        match self.0 {}
    }

    async fn load(&mut self, _: &[&Variant]) -> Result<Vec<Result<()>>> {
        match self.0 {}
    }

    async fn start_compiling(&self, _: &[&Variant]) {
        match self.0 {}
    }

    async fn finish_compiling(&self, _: &[&Variant]) {
        match self.0 {}
    }

    fn unload(&mut self) {
        match self.0 {}
    }

    fn set_budget(&mut self, _: MemoryBudget) {
        match self.0 {}
    }

    fn take_peak_bytes(&mut self) -> u64 {
        match self.0 {}
    }

    async fn read_outputs(&mut self, _: &[usize]) -> Result<Vec<Vec<Vec<u8>>>> {
        match self.0 {}
    }

    async fn run(&mut self, _: &[Vec<Batch>], _: Timer) -> Result<Round> {
        match self.0 {}
    }
}
