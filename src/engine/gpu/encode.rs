//! Encodes batches as GPU commands, and reads back their timestamps and outputs.

use futures::future::LocalBoxFuture;

use super::wait::{OwnedBuffer, work_done};
use super::{Gpu, LoadedVariant};
use crate::base::error::Result;
use crate::engine::case::{Packing, Work};
use crate::engine::device::{Batch, Device, Round, Timer};
use crate::engine::resource::Resource;

/// Firefox on macOS hangs, or loses the device, when one encoder holds a few times this many passes.
const MOST_PASSES: usize = 512;

/// A round that has been submitted and not yet read back.
pub(super) struct SubmittedRound {
    /// `started` is the wall clock before the round's first launch, and `waited` is the clock after its last.
    started: f64,
    waited: f64,
    mapped: LocalBoxFuture<'static, Result<()>>,
    /// This buffer can be mapped once all the round's work is done, and it then holds the timestamps.
    fence: OwnedBuffer,
    /// The staging buffers of the downloads that have not been read yet.
    downloads: Vec<OwnedBuffer>,
    _resolved: OwnedBuffer,
}

impl Gpu {
    fn loaded(&self, variant: usize) -> &LoadedVariant {
        self.loaded[variant].as_ref().expect("only variants that loaded are run")
    }

    fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Encodes a batch's launches as one pass. `turn` picks the copy of the rotating resources to start from.
    /// The pass writes its two timestamps to `query` and the query after it.
    fn pass(&self, encoder: &mut wgpu::CommandEncoder, batch: &Batch, turn: usize, query: Option<u32>) {
        let timestamp_writes =
            self.queries.as_ref().zip(query).map(|(query_set, query)| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(query),
                end_of_pass_write_index: Some(query + 1),
            });
        let mut pass =
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        let LoadedVariant { variant, steps } = self.loaded(batch.variant);
        let steps = if batch.only_resets { &steps[..variant.resets] } else { steps };
        for launch in 0..batch.launches as usize {
            for step in steps {
                let switched = launch == 0 || steps.len() > 1;
                if switched {
                    pass.set_pipeline(&step.pipeline.pipeline);
                }
                if switched || step.turns.len() > 1 {
                    for (group, index) in step.turns[(turn + launch) % step.turns.len()].iter().zip(0..) {
                        pass.set_bind_group(index, group, &[]);
                    }
                }
                let [x, y, z] = part_of(step.workgroups, batch.share);
                pass.dispatch_workgroups(x, y, z);
            }
        }
    }

    pub(super) async fn send(&mut self, submits: &[Vec<Batch>], timer: Timer) -> Result<SubmittedRound> {
        let queries = if timer == Timer::Stamps { 2 * submits.iter().flatten().count() as u32 } else { 0 };
        let size = u64::from(queries.max(1)) * 8;
        let resolved = OwnedBuffer::new(
            &self.device,
            "ridgepoint timestamps",
            size,
            wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC,
        );
        let fence = OwnedBuffer::readable(&self.device, size);
        let mut downloads = self.take_staging(submits, timer);
        if timer == Timer::WaitEach {
            // Making and freeing these buffers would otherwise count toward the first wait.
            self.queue.submit([]);
            work_done(&self.queue).await;
        }

        let started = self.now_ns();
        let mut query = (0..queries).step_by(2);
        for batches in submits.iter().flat_map(|batches| batches.chunks(MOST_PASSES)) {
            let mut encoder = self.encoder();
            for batch in batches {
                encoder = self.launch(encoder, batch, query.next(), timer, &mut downloads).await?;
            }
            self.queue.submit([encoder.finish()]);
        }
        let waited = self.now_ns();

        let mut encoder = self.encoder();
        if let Some(set) = self.queries.as_ref().filter(|_| queries > 0) {
            encoder.resolve_query_set(set, 0..queries, &resolved.0, 0);
        }
        encoder.copy_buffer_to_buffer(&resolved.0, 0, &fence.0, 0, size);
        self.queue.submit([encoder.finish()]);
        if timer == Timer::WaitEach {
            self.staging.append(&mut downloads);
        }
        let mapped = OwnedBuffer::map_all(downloads.iter().chain([&fence]));
        Ok(SubmittedRound { started, waited, mapped, fence, downloads, _resolved: resolved })
    }

    pub(super) async fn collect(&mut self, sent: SubmittedRound, timer: Timer) -> Result<Round> {
        let SubmittedRound { started, waited, mapped, fence, mut downloads, _resolved } = sent;
        mapped.await?;
        for staging in &downloads {
            staging.read(copy_out)?;
        }
        let wall_ns = if timer == Timer::WaitEach { waited } else { self.now_ns() } - started;
        self.staging.append(&mut downloads);
        let stamps =
            fence.read(|bytes| bytes.chunks_exact(16).map(bytemuck::pod_read_unaligned).collect())?;
        Ok(Round { stamps, wall_ns })
    }

    /// Returns a staging buffer for each download that will be in flight. They are kept from round to round,
    /// as an app that downloads often would keep them, because making a new one costs more than the download.
    fn take_staging(&mut self, submits: &[Vec<Batch>], timer: Timer) -> Vec<OwnedBuffer> {
        let mut taken = Vec::new();
        for batch in submits.iter().flatten() {
            if let Work::Download(resource) | Work::Readback(resource) =
                &self.loaded(batch.variant).variant.work
            {
                let bytes = resource.bytes;
                for _ in 0..if timer == Timer::WaitEach { 1 } else { batch.launches } {
                    taken.push(match self.staging.iter().position(|kept| kept.0.size() == bytes) {
                        Some(index) => self.staging.swap_remove(index),
                        None => OwnedBuffer::readable(&self.device, bytes),
                    });
                }
            }
        }
        self.memory
            .note_temporary_bytes(taken.iter().chain(&self.staging).map(|buffer| buffer.0.size()).sum());
        taken
    }

    /// Encodes a batch, and submits and waits where its packing requires. Returns the encoder to use next.
    async fn launch(
        &mut self,
        mut encoder: wgpu::CommandEncoder,
        batch: &Batch,
        query: Option<u32>,
        timer: Timer,
        downloads: &mut [OwnedBuffer],
    ) -> Result<wgpu::CommandEncoder> {
        let turn = self.turn;
        self.turn = (self.turn + batch.launches as usize) % (1 << 30);
        let work = &self.loaded(batch.variant).variant.work;
        if let Work::Kernel(_, Packing::OnePass) = work {
            self.pass(&mut encoder, batch, turn, query);
            return Ok(encoder);
        }
        for launch in 0..batch.launches as usize {
            match work {
                Work::Kernel(..) => {
                    self.pass(&mut encoder, &Batch::new(batch.variant, 1), turn + launch, None)
                }
                Work::Upload(resource, _) => self.upload(resource),
                Work::Download(resource) | Work::Readback(resource) => {
                    downloads.rotate_left(1);
                    encoder.copy_buffer_to_buffer(
                        self.memory.buffer(resource),
                        0,
                        &downloads[0].0,
                        0,
                        resource.bytes,
                    );
                }
            }
            if !matches!(work, Work::Kernel(_, Packing::PassEach)) || (launch + 1).is_multiple_of(MOST_PASSES)
            {
                self.queue.submit([std::mem::replace(&mut encoder, self.encoder()).finish()]);
            }
            match (timer, downloads.first()) {
                (Timer::WaitEach, Some(staging)) => {
                    staging.map().await?;
                    staging.read(copy_out)?;
                }
                (Timer::WaitEach, None) => work_done(&self.queue).await,
                _ => {}
            }
        }
        Ok(encoder)
    }

    fn upload(&self, resource: &Resource) {
        self.queue.write_buffer(self.memory.buffer(resource), 0, &self.host[..resource.bytes as usize]);
    }

    pub(super) async fn launch_and_read(&mut self, variants: &[usize]) -> Result<Vec<Vec<Vec<u8>>>> {
        let mut staged = Vec::new();
        for &index in variants {
            let variant = &self.loaded(index).variant;
            let mut encoder = self.encoder();
            let bindings = variant.dispatches().iter().flat_map(|dispatch| &dispatch.bindings);
            for binding in bindings {
                self.memory.restore_contents(&mut encoder, &binding.resource);
            }
            match &variant.work {
                Work::Kernel(..) => self.pass(&mut encoder, &Batch::new(index, 1), 0, None),
                Work::Upload(resource, _) => self.upload(resource),
                Work::Download(_) | Work::Readback(_) => {}
            }
            let stage = |output: &crate::engine::check::Output| {
                self.memory.copy_texture_to_buffer(&mut encoder, &output.resource);
                let staging = OwnedBuffer::readable(
                    &self.device,
                    output.ranges.iter().map(|range| range.end - range.start).sum(),
                );
                output.ranges.iter().fold(0, |at, range| {
                    encoder.copy_buffer_to_buffer(
                        self.memory.buffer(&output.resource),
                        range.start,
                        &staging.0,
                        at,
                        range.end - range.start,
                    );
                    at + range.end - range.start
                });
                staging
            };
            staged.push(variant.outputs.iter().map(stage).collect::<Vec<_>>());
            self.queue.submit([encoder.finish()]);
        }
        self.memory.note_temporary_bytes(staged.iter().flatten().map(|staging| staging.0.size()).sum());
        OwnedBuffer::map_all(staged.iter().flatten()).await?;
        staged
            .iter()
            .map(|outputs| outputs.iter().map(|staging| staging.read(<[u8]>::to_vec)).collect())
            .collect()
    }
}

/// Returns a grid with about `share` of the workgroups. It shrinks the last dimensions first.
fn part_of(mut workgroups: [u32; 3], mut share: f64) -> [u32; 3] {
    for count in workgroups.iter_mut().rev() {
        let wanted = f64::from(*count) * share;
        (*count, share) = (wanted.ceil() as u32, wanted.min(1.0));
    }
    workgroups
}

/// wgpu copies a mapping into wasm memory only when it is read, and that copy is part of a download's cost.
fn copy_out(bytes: &[u8]) {
    std::hint::black_box(bytes);
}
