//! Buffers, described by what they start out holding.

use std::rc::Rc;

use crate::wgsl::resource::Form;

/// A NaN as f32 and as f16, and no plausible integer: an output that still holds it was never written.
pub(crate) const POISON: u32 = 0x7fed_7ead;

/// Floats in a noise pattern: whole vectors, and a prime count of them, so that a wrong index seldom
/// lands on the right value.
const NOISE_LENGTH: usize = 4 * 65_537;

/// A buffer. Cases share one by sharing its `Rc`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Resource {
    /// A multiple of 4.
    pub bytes: u64,
    pub fills: Vec<Fill>,
    /// Whether a cold launch needs a copy of it that was not touched lately.
    pub rotates: bool,
    /// For a texture, the other fields describe the buffer that it is filled from.
    pub form: Form,
}

/// A pattern that the GPU repeats over a range. The offset and both lengths are multiples of 4.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fill {
    pub offset: u64,
    pub length: u64,
    pub pattern: Rc<[u8]>,
}

impl Resource {
    /// At least `bytes` of a pattern, padded so that it can be bound as vectors.
    pub fn repeating(pattern: Rc<[u8]>, bytes: u64) -> Self {
        let bytes = bytes.next_multiple_of(16);
        Self { bytes, fills: vec![Fill { offset: 0, length: bytes, pattern }], ..Self::default() }
    }

    pub fn holding(contents: &[u8]) -> Self {
        Self::repeating(contents.into(), contents.len() as u64)
    }

    pub fn poisoned(bytes: u64) -> Self {
        Self::repeating(Rc::new(POISON.to_le_bytes()), bytes)
    }

    pub fn shared(self) -> Rc<Self> {
        Rc::new(self)
    }

    pub fn rotating(self) -> Rc<Self> {
        Rc::new(Self { rotates: true, ..self })
    }
}

/// An endless run of floats that repeats, so that the GPU can fill a large buffer and the CPU knows each value.
#[derive(Clone)]
pub(crate) struct Noise(Rc<[f32]>);

impl Noise {
    /// Uniform in [-1, 1). Zeros would be compressed by the memory system, and beat its real bandwidth.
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

    pub fn onward(&self, index: u64) -> impl Iterator<Item = f64> {
        let start = (index % self.0.len() as u64) as usize;
        self.0[start..].iter().chain(self.0.iter().cycle()).map(|&value| value.into())
    }

    pub fn pattern(&self) -> Rc<[u8]> {
        bytemuck::cast_slice(&self.0).into()
    }

    pub fn floats(&self, count: u64) -> Resource {
        Resource::repeating(self.pattern(), count * 4)
    }

    pub fn halves(&self, count: u64) -> Resource {
        let pattern = self.0.iter().flat_map(|&value| half::f16::from_f32(value).to_le_bytes());
        Resource::repeating(pattern.collect(), count * 2)
    }
}

impl From<Vec<f32>> for Noise {
    fn from(values: Vec<f32>) -> Self {
        Self(values.into())
    }
}
