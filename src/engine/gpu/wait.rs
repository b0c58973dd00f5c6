//! Futures for what the engine waits on: error scopes, finished work and mapped buffers.

use futures::channel::oneshot;
use futures::future::LocalBoxFuture;

use crate::base::error::{Error, ErrorCode, Result};

/// Catches the errors of everything done to a device while it is open.
// Fields are dropped in order, and wgpu panics unless scopes are popped in the reverse order of their pushes.
pub(super) struct ErrorScope {
    validation: wgpu::ErrorScopeGuard,
    memory: wgpu::ErrorScopeGuard,
}

impl ErrorScope {
    pub fn open(device: &wgpu::Device) -> Self {
        let memory = device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        Self { validation: device.push_error_scope(wgpu::ErrorFilter::Validation), memory }
    }

    /// Closes the scope at once. The future resolves to the error that it caught, if any.
    pub fn close(self) -> impl Future<Output = Result<()>> {
        let (validation, memory) = (self.validation.pop(), self.memory.pop());
        async {
            // A failed allocation also causes validation errors, so the memory error is the one to report.
            match (memory.await, validation.await) {
                (Some(_), _) => Err(Error::new(
                    ErrorCode::OutOfMemory,
                    "The GPU has too little free memory for this size.",
                )),
                (_, Some(error)) => Err(Error::new(
                    ErrorCode::GpuRejected,
                    format!("The browser rejected the work: {}", error.to_string().trim()),
                )),
                (None, None) => Ok(()),
            }
        }
    }
}

/// Starts every future, and then waits for each in turn. The browser works on all of them at once, because each
/// begins when it is made. `join_all` would do the same with far more code.
pub(super) fn each_in_turn<F: Future + 'static>(
    started: impl IntoIterator<Item = F>,
) -> LocalBoxFuture<'static, Vec<F::Output>> {
    let started: Vec<F> = started.into_iter().collect();
    Box::pin(async {
        let mut outputs = Vec::new();
        for future in started {
            outputs.push(future.await);
        }
        outputs
    })
}

pub(super) async fn work_done(queue: &wgpu::Queue) {
    let (sender, receiver) = oneshot::channel();
    queue.on_submitted_work_done(move || sender.send(()).unwrap_or_default());
    receiver.await.unwrap_or_default();
}

/// A buffer that frees its GPU memory when it is dropped, which a plain wgpu buffer does not do.
pub(super) struct OwnedBuffer(pub wgpu::Buffer);

impl OwnedBuffer {
    pub fn new(device: &wgpu::Device, label: &str, size: u64, usage: wgpu::BufferUsages) -> Self {
        Self(device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        }))
    }

    pub fn readable(device: &wgpu::Device, size: u64) -> Self {
        Self::new(
            device,
            "ridgepoint readback",
            size.max(4),
            wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        )
    }

    /// Requests the mapping at once. This is the only kind of wait that fails when the device is lost.
    pub fn map(&self) -> impl Future<Output = Result<()>> + use<> {
        let (sender, receiver) = oneshot::channel();
        self.0.map_async(wgpu::MapMode::Read, .., move |mapped| {
            sender.send(mapped.is_ok()).unwrap_or_default()
        });
        async { receiver.await.unwrap_or(false).then_some(()).ok_or_else(unmappable) }
    }

    /// Starts at once to map every buffer.
    pub fn map_all<'a>(buffers: impl Iterator<Item = &'a Self>) -> LocalBoxFuture<'static, Result<()>> {
        let mapped = each_in_turn(buffers.map(Self::map));
        Box::pin(async { mapped.await.into_iter().collect() })
    }

    /// Calls `look` with the mapped bytes, and then unmaps the buffer.
    pub fn read<T>(&self, look: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let seen = look(&self.0.get_mapped_range(..).map_err(|_| unmappable())?);
        self.0.unmap();
        Ok(seen)
    }
}

fn unmappable() -> Error {
    super::lost("a buffer could not be mapped")
}

impl Drop for OwnedBuffer {
    fn drop(&mut self) {
        self.0.destroy();
    }
}
