//! Allocates the GPU memory of the loaded resources, and fills it with their initial contents.

use std::num::NonZeroU64;
use std::rc::Rc;

use wgpu::BufferUsages;

use super::texture;
use super::texture::OwnedTexture;
use super::wait::OwnedBuffer;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::units::{Bytes, MIB};
use crate::engine::budget::{BINDING_ALIGNMENT, PATTERN_BUFFER_BYTES};
use crate::engine::case::{Access, Binding, Variant};
use crate::engine::resource::Resource;
use crate::record::Limits;
use crate::wgsl::resource::Form;

/// The copies of a small resource share buffers of up to this size, which every device allows.
const SHARED_BUFFER_BYTES: u64 = 256 * MIB;

/// The GPU objects that hold all the copies of one resource.
struct AllocatedResource {
    resource: Rc<Resource>,
    /// Whether any loaded variant writes it.
    written: bool,
    /// If the resource is a texture, these are its copies. They are all filled from one buffer.
    textures: Vec<OwnedTexture>,
    sampler: Option<wgpu::Sampler>,
    copies: u32,
    buffers: Vec<OwnedBuffer>,
    /// For each of the resource's fills, this has a buffer that holds whole repeats of the pattern.
    patterns: Vec<OwnedBuffer>,
}

impl AllocatedResource {
    fn new(resource: Rc<Resource>, copies: u32) -> Self {
        Self {
            resource,
            written: false,
            textures: Vec::new(),
            sampler: None,
            copies,
            buffers: Vec::new(),
            patterns: Vec::new(),
        }
    }

    fn stride(&self) -> u64 {
        self.resource.bytes.next_multiple_of(BINDING_ALIGNMENT)
    }

    fn copies_per_buffer(&self) -> u32 {
        (SHARED_BUFFER_BYTES / self.stride()).max(1) as u32
    }

    fn locate(&self, copy: u32) -> (&wgpu::Buffer, u64) {
        let copy = copy % self.copies;
        (
            &self.buffers[(copy / self.copies_per_buffer()) as usize].0,
            u64::from(copy % self.copies_per_buffer()) * self.stride(),
        )
    }

    fn encode_fill(&self, encoder: &mut wgpu::CommandEncoder, copy: u32) {
        let (buffer, base) = self.locate(copy);
        for (fill, OwnedBuffer(pattern)) in self.resource.fills.iter().zip(&self.patterns) {
            for at in (0..fill.length).step_by(pattern.size() as usize) {
                encoder.copy_buffer_to_buffer(
                    pattern,
                    0,
                    buffer,
                    base + fill.offset + at,
                    pattern.size().min(fill.length - at),
                );
            }
        }
    }
}

#[derive(Default)]
pub(super) struct GpuMemory {
    allocated: Vec<AllocatedResource>,
    bytes: u64,
    peak_bytes: u64,
}

impl GpuMemory {
    pub fn allocate(&mut self, device: &wgpu::Device, variants: &[&Variant], limits: &Limits) -> Result<()> {
        for variant in variants {
            for resource in variant.resources() {
                let limit = if variant.dispatches().is_empty() || resource.form != Form::Buffer {
                    limits.max_buffer_size
                } else {
                    limits.binding_bytes()
                };
                if resource.bytes > limit {
                    let message = format!(
                        "A buffer of {} is needed for `{}`, and this device allows {}.",
                        Bytes(resource.bytes),
                        resource.name,
                        Bytes(limit)
                    );
                    return Err(Error::new(ErrorCode::Unsupported, message));
                }
                let copies = if resource.rotates { variant.copies.max(1) } else { 1 };
                match self.allocated.iter_mut().find(|allocated| allocated.resource.id == resource.id) {
                    Some(allocated) => allocated.copies = allocated.copies.max(copies),
                    None => self.allocated.push(AllocatedResource::new(resource.clone(), copies)),
                }
            }
        }
        let copying = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let bindings = || {
            variants.iter().flat_map(|variant| variant.dispatches()).flat_map(|dispatch| &dispatch.bindings)
        };
        for allocated in &mut self.allocated {
            let accesses = || {
                bindings()
                    .filter(|binding| binding.resource.id == allocated.resource.id)
                    .map(|binding| binding.access)
            };
            allocated.written = accesses().any(Access::writes);
            match &allocated.resource.form {
                Form::Buffer => {}
                Form::Sampler(sampler) => allocated.sampler = Some(texture::sampler(device, *sampler)),
                Form::Texture(described) => {
                    let stored = accesses().any(|access| !matches!(access, Access::Sampled { .. }));
                    allocated.textures = (0..allocated.copies)
                        .map(|_| OwnedTexture::new(device, &allocated.resource.name, described, stored))
                        .collect();
                    self.bytes +=
                        u64::from(std::mem::replace(&mut allocated.copies, 1)) * allocated.resource.bytes;
                }
            }
            for first in (0..allocated.copies).step_by(allocated.copies_per_buffer() as usize) {
                let more = allocated.copies_per_buffer().min(allocated.copies - first) - 1;
                let size = u64::from(more) * allocated.stride() + allocated.resource.bytes;
                allocated.buffers.push(OwnedBuffer::new(
                    device,
                    &allocated.resource.name,
                    size,
                    copying | BufferUsages::STORAGE | BufferUsages::UNIFORM,
                ));
            }
            for fill in &allocated.resource.fills {
                let size = PATTERN_BUFFER_BYTES.next_multiple_of(fill.pattern.len() as u64).min(fill.length);
                allocated.patterns.push(OwnedBuffer::new(device, &allocated.resource.name, size, copying));
            }
            self.bytes += allocated
                .buffers
                .iter()
                .chain(&allocated.patterns)
                .map(|buffer| buffer.0.size())
                .sum::<u64>();
        }
        self.note_temporary_bytes(0);
        Ok(())
    }

    /// Gives every copy of every resource its initial contents.
    pub fn fill(&self, device: &wgpu::Device, queue: &wgpu::Queue) {
        for allocated in &self.allocated {
            for (fill, OwnedBuffer(pattern)) in allocated.resource.fills.iter().zip(&allocated.patterns) {
                let size = pattern.size() as usize;
                queue.write_buffer(
                    pattern,
                    0,
                    &fill.pattern.repeat(size.div_ceil(fill.pattern.len()))[..size],
                );
            }
            let mut encoder = device.create_command_encoder(&Default::default());
            (0..allocated.copies).for_each(|copy| allocated.encode_fill(&mut encoder, copy));
            allocated
                .textures
                .iter()
                .for_each(|texture| texture.copy_from(&mut encoder, allocated.locate(0).0));
            queue.submit([encoder.finish()]);
        }
    }

    /// Restores the initial contents of a resource's first copy, if any variant could have changed them.
    pub fn restore_contents(&self, encoder: &mut wgpu::CommandEncoder, resource: &Resource) {
        let allocated = self.find(resource);
        if allocated.written {
            allocated.encode_fill(encoder, 0);
            allocated
                .textures
                .iter()
                .take(1)
                .for_each(|texture| texture.copy_from(encoder, allocated.locate(0).0));
        }
    }

    /// If the resource is a texture, copies its first copy into its buffer, from where it can be read back.
    pub fn copy_texture_to_buffer(&self, encoder: &mut wgpu::CommandEncoder, resource: &Resource) {
        let allocated = self.find(resource);
        allocated.textures.iter().take(1).for_each(|texture| texture.copy_to(encoder, allocated.locate(0).0));
    }

    /// Returns the buffer that starts with a resource's first copy.
    pub fn buffer(&self, resource: &Resource) -> &wgpu::Buffer {
        self.find(resource).locate(0).0
    }

    pub fn entry(&self, binding: &Binding, copy: u32) -> wgpu::BindGroupEntry<'_> {
        let allocated = self.find(&binding.resource);
        let (buffer, offset) = allocated.locate(copy);
        let resource = match (&allocated.sampler, allocated.textures.len()) {
            (Some(sampler), _) => wgpu::BindingResource::Sampler(sampler),
            (None, 0) => wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset,
                size: NonZeroU64::new(binding.resource.bytes),
            }),
            (None, count) => {
                wgpu::BindingResource::TextureView(&allocated.textures[copy as usize % count].view)
            }
        };
        wgpu::BindGroupEntry { binding: binding.index, resource }
    }

    fn find(&self, resource: &Resource) -> &AllocatedResource {
        self.allocated
            .iter()
            .find(|allocated| allocated.resource.id == resource.id)
            .expect("a variant's resources are allocated when it is loaded")
    }

    pub fn free(&mut self) {
        self.allocated.clear();
        self.bytes = 0;
    }

    /// Counts toward the peak some memory that is held briefly in addition to the resources.
    pub fn note_temporary_bytes(&mut self, bytes: u64) {
        self.peak_bytes = self.peak_bytes.max(self.bytes + bytes);
    }

    pub fn take_peak_bytes(&mut self) -> u64 {
        std::mem::take(&mut self.peak_bytes)
    }
}
