//! The buffers behind loaded resources, and their contents.

use std::num::NonZeroU64;
use std::rc::Rc;

use wgpu::BufferUsages;

use super::texture;
use super::texture::Image;
use super::wait::Scratch;
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::units::{Bytes, MIB};
use crate::engine::case::{Access, Binding, Variant};
use crate::engine::resource::Resource;
use crate::record::Limits;
use crate::wgsl::resource::Form;

/// What any device accepts as the offset of a binding.
const BINDING_ALIGNMENT: u64 = 256;
/// Copies of a small resource share buffers of this size, which any device allows.
const ARENA_BYTES: u64 = 256 * MIB;
/// A short pattern is repeated to this length on the CPU, so that a large fill takes few copy commands.
const STAMP_BYTES: u64 = 2 * MIB;

/// One resource's copies.
#[derive(Default)]
struct Held {
    resource: Rc<Resource>,
    /// Whether any loaded variant writes it.
    written: bool,
    /// A texture's copies, which are all filled from its one buffer.
    images: Vec<Image>,
    sampler: Option<wgpu::Sampler>,
    copies: u32,
    arenas: Vec<Scratch>,
    /// For each fill, a buffer that holds whole repeats of its pattern.
    stamps: Vec<Scratch>,
}

impl Held {
    fn stride(&self) -> u64 {
        self.resource.bytes.next_multiple_of(BINDING_ALIGNMENT)
    }

    fn per_arena(&self) -> u32 {
        (ARENA_BYTES / self.stride()).max(1) as u32
    }

    fn place(&self, copy: u32) -> (&wgpu::Buffer, u64) {
        let copy = copy % self.copies;
        (
            &self.arenas[(copy / self.per_arena()) as usize].0,
            u64::from(copy % self.per_arena()) * self.stride(),
        )
    }

    fn encode_fill(&self, encoder: &mut wgpu::CommandEncoder, copy: u32) {
        let (buffer, base) = self.place(copy);
        for (fill, Scratch(stamp)) in self.resource.fills.iter().zip(&self.stamps) {
            for at in (0..fill.length).step_by(stamp.size() as usize) {
                encoder.copy_buffer_to_buffer(
                    stamp,
                    0,
                    buffer,
                    base + fill.offset + at,
                    stamp.size().min(fill.length - at),
                );
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Memory {
    held: Vec<Held>,
    bytes: u64,
    peak_bytes: u64,
}

impl Memory {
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
                        "A buffer of {} is needed, and this device allows {}.",
                        Bytes(resource.bytes),
                        Bytes(limit)
                    );
                    return Err(Error::new(ErrorCode::Unsupported, message));
                }
                let copies = if resource.rotates { variant.copies.max(1) } else { 1 };
                match self.held.iter_mut().find(|held| Rc::ptr_eq(&held.resource, resource)) {
                    Some(held) => held.copies = held.copies.max(copies),
                    None => self.held.push(Held { resource: resource.clone(), copies, ..Held::default() }),
                }
            }
        }
        let copying = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let bindings = || {
            variants.iter().flat_map(|variant| variant.dispatches()).flat_map(|dispatch| &dispatch.bindings)
        };
        for held in &mut self.held {
            let accesses = || {
                bindings()
                    .filter(|binding| Rc::ptr_eq(&binding.resource, &held.resource))
                    .map(|binding| binding.access)
            };
            held.written = accesses().any(Access::writes);
            match &held.resource.form {
                _ if !crate::WHOLE => {}
                Form::Buffer => {}
                Form::Sampler(sampler) => held.sampler = Some(texture::sampler(device, *sampler)),
                Form::Texture(described) => {
                    let stored = accesses().any(|access| !matches!(access, Access::Sampled { .. }));
                    held.images = (0..held.copies).map(|_| Image::new(device, described, stored)).collect();
                    self.bytes += u64::from(std::mem::replace(&mut held.copies, 1)) * held.resource.bytes;
                }
            }
            for first in (0..held.copies).step_by(held.per_arena() as usize) {
                let more = held.per_arena().min(held.copies - first) - 1;
                let size = u64::from(more) * held.stride() + held.resource.bytes;
                held.arenas.push(Scratch::new(
                    device,
                    size,
                    copying | BufferUsages::STORAGE | BufferUsages::UNIFORM,
                ));
            }
            for fill in &held.resource.fills {
                let size = STAMP_BYTES.next_multiple_of(fill.pattern.len() as u64).min(fill.length);
                held.stamps.push(Scratch::new(device, size, copying));
            }
            self.bytes += held.arenas.iter().chain(&held.stamps).map(|buffer| buffer.0.size()).sum::<u64>();
        }
        self.note_scratch(0);
        Ok(())
    }

    /// Gives every copy of every resource its first contents.
    pub fn fill(&self, device: &wgpu::Device, queue: &wgpu::Queue) {
        for held in &self.held {
            for (fill, Scratch(stamp)) in held.resource.fills.iter().zip(&held.stamps) {
                let size = stamp.size() as usize;
                queue.write_buffer(stamp, 0, &fill.pattern.repeat(size.div_ceil(fill.pattern.len()))[..size]);
            }
            let mut encoder = device.create_command_encoder(&Default::default());
            (0..held.copies).for_each(|copy| held.encode_fill(&mut encoder, copy));
            held.images.iter().for_each(|image| image.copy_from(&mut encoder, held.place(0).0));
            queue.submit([encoder.finish()]);
        }
    }

    /// Gives a resource's first copy its first contents again, if anything could have changed them.
    pub fn refresh(&self, encoder: &mut wgpu::CommandEncoder, resource: &Rc<Resource>) {
        let held = self.find(resource);
        if held.written {
            held.encode_fill(encoder, 0);
            held.images.iter().take(1).for_each(|image| image.copy_from(encoder, held.place(0).0));
        }
    }

    /// Brings what a texture's first copy holds to its buffer, to be read from there.
    pub fn gather(&self, encoder: &mut wgpu::CommandEncoder, resource: &Rc<Resource>) {
        let held = self.find(resource);
        held.images.iter().take(1).for_each(|image| image.copy_to(encoder, held.place(0).0));
    }

    /// The buffer that holds a resource's first copy, at its start.
    pub fn buffer(&self, resource: &Rc<Resource>) -> &wgpu::Buffer {
        self.find(resource).place(0).0
    }

    pub fn entry(&self, binding: &Binding, copy: u32) -> wgpu::BindGroupEntry<'_> {
        let held = self.find(&binding.resource);
        let (buffer, offset) = held.place(copy);
        let resource = match (&held.sampler, held.images.len()) {
            (Some(sampler), _) => wgpu::BindingResource::Sampler(sampler),
            (None, 0) => wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset,
                size: NonZeroU64::new(binding.resource.bytes),
            }),
            (None, count) => wgpu::BindingResource::TextureView(&held.images[copy as usize % count].view),
        };
        wgpu::BindGroupEntry { binding: binding.index, resource }
    }

    fn find(&self, resource: &Rc<Resource>) -> &Held {
        self.held
            .iter()
            .find(|held| Rc::ptr_eq(&held.resource, resource))
            .expect("a variant's resources are allocated when it is loaded")
    }

    pub fn free(&mut self) {
        self.held.clear();
        self.bytes = 0;
    }

    /// Counts memory that is held for a moment on top of the resources.
    pub fn note_scratch(&mut self, bytes: u64) {
        self.peak_bytes = self.peak_bytes.max(self.bytes + bytes);
    }

    pub fn take_peak_bytes(&mut self) -> u64 {
        std::mem::take(&mut self.peak_bytes)
    }
}
