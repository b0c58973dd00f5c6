//! The browser's GPU, through wgpu.

mod browser;
mod encode;
mod memory;
mod open;
mod patches;
mod pipelines;
mod texture;
mod wait;

use std::cell::RefCell;
use std::rc::Rc;

use futures::future::LocalBoxFuture;

use self::memory::GpuMemory;
use self::pipelines::{Pipeline, Pipelines};
use self::wait::{ErrorScope, OwnedBuffer, each_in_turn};
pub(crate) use browser::tab_is_hidden;

use super::budget::MemoryBudget;
use super::case::{Dispatch, Variant, Work};
use super::device::{Batch, Device, Round, Timer};
use crate::base::error::{Diagnostic, Error, ErrorCode, Result};
use crate::base::units::MS;
use crate::record::Environment;

pub(crate) struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    environment: Environment,
    performance: web_sys::Performance,
    /// The browser's words, once the device is lost.
    lost: Rc<RefCell<Option<String>>>,
    /// One query set serves for the device's whole life, because Metal allows only a few.
    queries: Option<wgpu::QuerySet>,
    pipelines: Pipelines,
    memory: GpuMemory,
    budget: MemoryBudget,
    /// The loaded variants in their order, with `None` for one that failed to load.
    loaded: Vec<Option<LoadedVariant>>,
    /// Counts launches, so that each takes the copy after the one that any variant took last.
    turn: usize,
    /// Host memory that uploads come from.
    host: Vec<u8>,
    /// Mappable buffers that downloads go through.
    staging: Vec<OwnedBuffer>,
}

struct LoadedVariant {
    variant: Variant,
    steps: Vec<ReadyDispatch>,
}

/// A dispatch that is ready to encode.
struct ReadyDispatch {
    pipeline: Rc<Pipeline>,
    /// For each copy of the rotating resources, a bind group for each group index.
    turns: Vec<Vec<wgpu::BindGroup>>,
    workgroups: [u32; 3],
}

impl Gpu {
    /// Fails once the device is lost.
    fn alive(&self) -> Result<()> {
        self.lost.borrow().as_ref().map_or(Ok(()), |words| Err(lost(words)))
    }

    /// The outcome of some work, given what its error scope caught. A lost device outranks all else.
    async fn settle<T>(&self, scope: impl Future<Output = Result<()>>, outcome: Result<T>) -> Result<T> {
        let caught = scope.await;
        self.alive()?;
        caught?;
        if outcome.as_ref().is_err_and(|error| error.code == ErrorCode::DeviceLost) {
            self.lost.replace(Some("a buffer could not be mapped".to_owned()));
        }
        outcome
    }

    /// Starts at once. The future gives the pipeline of each dispatch of each variant.
    fn compile(&self, variants: &[&Variant]) -> LocalBoxFuture<'static, Vec<Vec<Result<Rc<Pipeline>>>>> {
        let pipeline = |dispatch| self.pipelines.get(&self.device, dispatch);
        each_in_turn(variants.iter().map(|variant| each_in_turn(variant.dispatches().iter().map(pipeline))))
    }

    fn step(&self, dispatch: &Dispatch, pipeline: Rc<Pipeline>, copies: u32) -> ReadyDispatch {
        let turn = |copy| {
            let group = |(layout, group): (&wgpu::BindGroupLayout, u32)| {
                let bindings = dispatch.bindings.iter().filter(|binding| binding.group == group);
                let entries: Vec<_> = bindings.map(|binding| self.memory.entry(binding, copy)).collect();
                self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout,
                    entries: &entries,
                })
            };
            pipeline.layouts.iter().zip(0..).map(group).collect()
        };
        let turns = (0..copies.max(1)).map(turn).collect();
        ReadyDispatch { pipeline, turns, workgroups: dispatch.workgroups }
    }
}

fn lost(words: &str) -> Error {
    Error::new(
        ErrorCode::DeviceLost,
        format!("The GPU device was lost: {}. The next call opens a new one.", words.trim_end_matches('.')),
    )
}

impl Device for Gpu {
    async fn open() -> Result<Self> {
        open::open().await
    }

    fn is_lost(&self) -> bool {
        self.lost.borrow().is_some()
    }

    fn environment(&self) -> &Environment {
        &self.environment
    }

    fn now_ns(&self) -> f64 {
        self.performance.now() * MS
    }

    async fn diagnose(&mut self, source: &str) -> Result<Vec<Diagnostic>> {
        let found = pipelines::diagnose(&self.device, source).await;
        self.alive().map(|()| found)
    }

    async fn load(&mut self, variants: &[&Variant]) -> Result<Vec<Result<()>>> {
        self.unload();
        self.alive()?;
        self.budget.admit(variants)?;
        self.pipelines.make_room();
        let compiled = self.compile(variants);

        let scope = ErrorScope::open(&self.device);
        let allocated = self.memory.allocate(&self.device, variants, &self.environment.limits);
        self.settle(scope.close(), allocated).await?;
        let scope = ErrorScope::open(&self.device);
        self.memory.fill(&self.device, &self.queue);
        let filled = scope.close();

        let mut outcomes = Vec::new();
        for (variant, pipelines) in variants.iter().zip(compiled.await) {
            let scope = ErrorScope::open(&self.device);
            let steps = variant
                .dispatches()
                .iter()
                .zip(pipelines)
                .map(|(dispatch, pipeline)| Ok(self.step(dispatch, pipeline?, variant.copies)));
            let (loaded, outcome) = match steps.collect::<Result<_>>() {
                Ok(steps) => (Some(LoadedVariant { variant: (*variant).clone(), steps }), Ok(())),
                Err(error) => (None, Err(error)),
            };
            self.loaded.push(loaded);
            let bound = scope.close();
            outcomes.push(async { outcome.and(bound.await) });
            if let Work::Upload(resource, pattern) = &variant.work
                && self.host.len() < resource.bytes as usize
            {
                self.host = pattern.repeat((resource.bytes as usize).div_ceil(pattern.len()));
            }
        }
        let outcomes = each_in_turn(outcomes).await;
        self.settle(filled, Ok(outcomes)).await
    }

    async fn start_compiling(&self, variants: &[&Variant]) {
        // A browser sends nothing to its GPU process until the page yields. This reply comes as soon as that
        // process has read the shaders before these.
        let reply = ErrorScope::open(&self.device).close();
        drop(self.compile(variants));
        drop(reply.await);
    }

    async fn finish_compiling(&self, variants: &[&Variant]) {
        self.compile(variants).await;
    }

    fn unload(&mut self) {
        self.loaded.clear();
        self.memory.free();
        self.host = Vec::new();
        self.staging.clear();
    }

    fn set_budget(&mut self, budget: MemoryBudget) {
        self.budget = budget;
    }

    fn take_peak_bytes(&mut self) -> u64 {
        self.memory.take_peak_bytes()
    }

    async fn read_outputs(&mut self, variants: &[usize]) -> Result<Vec<Vec<Vec<u8>>>> {
        let scope = ErrorScope::open(&self.device);
        let outputs = self.launch_and_read(variants).await;
        self.settle(scope.close(), outputs).await
    }

    async fn run(&mut self, submits: &[Vec<Batch>], timer: Timer) -> Result<Round> {
        // A rejected submit leaves the previous pass's timestamps to be read, so a round counts only
        // when its scope is clean. The scope's answer and the readings are waited for together.
        let scope = ErrorScope::open(&self.device);
        let sent = self.send(submits, timer).await;
        let caught = scope.close();
        let round = async { self.collect(sent?, timer).await }.await;
        self.settle(caught, round).await
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.unload();
        if let Some(queries) = &self.queries {
            queries.destroy();
        }
        self.device.destroy();
    }
}
