//! The things that are waited for: error scopes, finished work and mapped buffers.

use futures::channel::oneshot;

use crate::base::error::{Error, ErrorCode, Result};

/// Catches the errors of everything done to a device while it is open.
// Dropping pops in field order, and wgpu panics unless that is the reverse of the pushes.
pub(super) struct ErrorScope {
    validation: wgpu::ErrorScopeGuard,
    memory: wgpu::ErrorScopeGuard,
}

impl ErrorScope {
    pub fn open(device: &wgpu::Device) -> Self {
        let memory = device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        Self { validation: device.push_error_scope(wgpu::ErrorFilter::Validation), memory }
    }

    /// Closes at once; the future tells what was caught.
    pub fn close(self) -> impl Future<Output = Result<()>> {
        let (validation, memory) = (self.validation.pop(), self.memory.pop());
        async {
            // A buffer that got no memory is invalid too, so the memory is the cause to name.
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

pub(super) async fn work_done(queue: &wgpu::Queue) {
    let (sender, receiver) = oneshot::channel();
    queue.on_submitted_work_done(move || sender.send(()).unwrap_or_default());
    receiver.await.unwrap_or_default();
}

/// A buffer that lives for one wait. Dropping a wgpu buffer frees nothing, and dropping this does.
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

    /// Asks for the mapping at once. On a lost device this is the only wait that fails.
    pub fn map(&self) -> impl Future<Output = Result<()>> + use<> {
        let (sender, receiver) = oneshot::channel();
        self.0.map_async(wgpu::MapMode::Read, .., move |mapped| {
            sender.send(mapped.is_ok()).unwrap_or_default()
        });
        async { receiver.await.unwrap_or(false).then_some(()).ok_or_else(unmappable) }
    }

    /// Shows `look` the mapped bytes, and unmaps.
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
