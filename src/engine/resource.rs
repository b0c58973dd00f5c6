//! Describes buffers, textures and samplers by their names, sizes and initial contents.

use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::wgsl::resource::Form;

/// Outputs are filled with this before a launch, so an element that still holds it was never written. It is a
/// NaN both as f32 and as f16, and is not a plausible integer.
pub(crate) const POISON: u32 = 0x7fed_7ead;

/// The number of floats in a noise pattern. It is a prime number of whole vectors, so that a wrong index
/// seldom lands on the right value.
const NOISE_LENGTH: usize = 4 * 65_537;

/// Tells resources apart. Bindings whose resources have the same id use the same GPU memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ResourceId(u32);

impl ResourceId {
    fn unique() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A buffer, texture or sampler. A clone stands for the same memory; [`Resource::duplicate`] gives new memory.
#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub id: ResourceId,
    /// The name that a shader declares it under. This is its label on the GPU, and its name in errors.
    pub name: String,
    /// The size, which is a multiple of 4.
    pub bytes: u64,
    pub fills: Vec<Fill>,
    /// Whether launches take turns through several copies of it, so that none finds it in a cache.
    pub rotates: bool,
    /// If this is a texture, the other fields describe the buffer that the texture is filled from.
    #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code, reason = "only the browser's device reads it"))]
    pub form: Form,
    /// The names of the fields of a built-in kernel's uniform, which tests compare with its shader.
    #[cfg(all(test, not(target_arch = "wasm32")))]
    pub field_names: Vec<&'static str>,
}

/// A pattern that the GPU repeats over a range. The offset and both lengths are multiples of 4.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fill {
    pub offset: u64,
    pub length: u64,
    pub pattern: Rc<[u8]>,
}

impl Resource {
    /// Makes a buffer that is distinct from every other.
    pub fn new(name: &str, bytes: u64, fills: Vec<Fill>) -> Self {
        Self {
            id: ResourceId::unique(),
            name: name.to_owned(),
            bytes,
            fills,
            rotates: false,
            form: Form::Buffer,
            #[cfg(all(test, not(target_arch = "wasm32")))]
            field_names: Vec::new(),
        }
    }

    /// Makes a buffer that repeats a pattern. Its size is rounded up, so that it can be bound as vectors.
    pub fn repeating(name: &str, pattern: Rc<[u8]>, bytes: u64) -> Self {
        let bytes = bytes.next_multiple_of(16);
        Self::new(name, bytes, vec![Fill { offset: 0, length: bytes, pattern }])
    }

    /// Makes a uniform of 32-bit fields, each given by its name and its bits.
    pub fn uniform(name: &str, fields: &[(&'static str, u32)]) -> Self {
        let contents = fields.iter().flat_map(|(_, bits)| bits.to_le_bytes()).collect();
        Self {
            #[cfg(all(test, not(target_arch = "wasm32")))]
            field_names: fields.iter().map(|&(name, _)| name).collect(),
            ..Self::repeating(name, contents, 4 * fields.len() as u64)
        }
    }

    /// Makes an output buffer that is filled with [`POISON`].
    pub fn poisoned(name: &str, bytes: u64) -> Self {
        Self::repeating(name, Rc::new(POISON.to_le_bytes()), bytes)
    }

    /// Returns a resource with the same contents, in memory of its own.
    pub fn duplicate(&self) -> Self {
        Self { id: ResourceId::unique(), ..self.clone() }
    }

    /// Returns the same memory under the name that another shader has for it.
    pub fn bound_as(self: &Rc<Self>, name: &str) -> Rc<Self> {
        if self.name == name {
            self.clone()
        } else {
            Rc::new(Self { name: name.to_owned(), ..Self::clone(self) })
        }
    }

    pub fn shared(self) -> Rc<Self> {
        Rc::new(self)
    }

    pub fn rotating(self) -> Rc<Self> {
        Rc::new(Self { rotates: true, ..self })
    }
}

/// A repeating sequence of floats. The GPU can fill a large buffer with it, and the CPU still knows every
/// value.
#[derive(Clone)]
pub(crate) struct Noise(Rc<[f32]>);

impl Noise {
    /// Makes random values, uniform in [-1, 1). Zeros would not do, because a memory system can compress them
    /// and so appear faster than it is.
    pub fn seeded(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self((0..NOISE_LENGTH).map(|_| random.f32() * 2.0 - 1.0).collect())
    }

    pub fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self(self.0.iter().map(|&value| change(value)).collect())
    }

    pub fn period(&self) -> &[f32] {
        &self.0
    }

    pub fn at(&self, index: u64) -> f32 {
        self.0[(index % self.0.len() as u64) as usize]
    }

    pub fn values_from(&self, index: u64) -> impl Iterator<Item = f64> {
        let start = (index % self.0.len() as u64) as usize;
        self.0[start..].iter().chain(self.0.iter().cycle()).map(|&value| value.into())
    }

    pub fn pattern(&self) -> Rc<[u8]> {
        bytemuck::cast_slice(&self.0).into()
    }

    pub fn floats(&self, name: &str, count: u64) -> Resource {
        Resource::repeating(name, self.pattern(), count * 4)
    }

    pub fn halves(&self, name: &str, count: u64) -> Resource {
        let pattern = self.0.iter().flat_map(|&value| half::f16::from_f32(value).to_le_bytes());
        Resource::repeating(name, pattern.collect(), count * 2)
    }
}

impl From<Vec<f32>> for Noise {
    fn from(values: Vec<f32>) -> Self {
        Self(values.into())
    }
}
