//! The kinds of number that buffers and textures hold.

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub kind: Kind,
    pub bytes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Float,
    Unsigned,
    Signed,
    /// 0 to 1 in equal steps.
    Unorm,
    /// -1 to 1 in equal steps.
    Snorm,
}

impl Scalar {
    pub const F32: Self = Self { kind: Kind::Float, bytes: 4 };
    pub const F16: Self = Self { kind: Kind::Float, bytes: 2 };
    pub const U32: Self = Self { kind: Kind::Unsigned, bytes: 4 };
    pub const I32: Self = Self { kind: Kind::Signed, bytes: 4 };

    /// The number that holds one of naga's in memory, where a `bool` takes a word. `None` if WebGPU has no such type.
    pub fn of(scalar: naga::Scalar) -> Option<Self> {
        match scalar {
            naga::Scalar::F32 => Some(Self::F32),
            naga::Scalar::F16 => Some(Self::F16),
            naga::Scalar::U32 | naga::Scalar::BOOL => Some(Self::U32),
            naga::Scalar::I32 => Some(Self::I32),
            _ => None,
        }
    }

    /// The number with this WGSL name, or with the letter that ends a name such as `vec4f`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "f32" | "f" => Some(Self::F32),
            "f16" | "h" => Some(Self::F16),
            "u32" | "u" | "bool" => Some(Self::U32),
            "i32" | "i" => Some(Self::I32),
            _ => None,
        }
    }

    pub fn size(self) -> u64 {
        self.bytes.into()
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Unsigned | Kind::Signed)
    }

    fn is_signed(self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Snorm)
    }

    /// The largest integer that its bits hold.
    fn most(self) -> f64 {
        (u32::MAX >> (32 - 8 * self.bytes + u8::from(self.is_signed()))).into()
    }

    /// The distance between the values of a normalised number, and 0 for any other.
    pub fn step(self) -> f64 {
        if matches!(self.kind, Kind::Unorm | Kind::Snorm) { 1.0 / self.most() } else { 0.0 }
    }

    /// Whether `value` can be stored with no worse than rounding.
    pub fn holds(self, value: f64) -> bool {
        let least = if self.is_signed() { -self.most() - 1.0 } else { 0.0 };
        !self.is_integer() || (value.fract() == 0.0 && (least..=self.most()).contains(&value))
    }

    /// The value at the start of `bytes`.
    #[inline(always)]
    pub fn read(self, bytes: &[u8]) -> f64 {
        let bits = match self.bytes {
            4 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
            2 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            _ => bytes[0].into(),
        };
        let spare = 32 - 8 * self.bytes;
        let signed = f64::from((bits << spare) as i32 >> spare);
        match self.kind {
            Kind::Float if self.bytes == 2 => f16::from_bits(bits as u16).into(),
            Kind::Float => f32::from_bits(bits).into(),
            Kind::Unsigned => bits.into(),
            Kind::Signed => signed,
            Kind::Unorm => f64::from(bits) / self.most(),
            Kind::Snorm => (signed / self.most()).max(-1.0),
        }
    }

    /// Puts `value` at the start of `bytes`. An integer that is too large wraps.
    pub fn write(self, value: f64, bytes: &mut [u8]) {
        let bits = match self.kind {
            Kind::Float if self.bytes == 2 => f16::from_f64(value).to_bits().into(),
            Kind::Float => (value as f32).to_bits(),
            Kind::Unsigned | Kind::Signed => value as i64 as u32,
            Kind::Unorm => (value.clamp(0.0, 1.0) * self.most()).round() as u32,
            Kind::Snorm => (value.clamp(-1.0, 1.0) * self.most()).round() as i32 as u32,
        };
        let size = usize::from(self.bytes);
        bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
}
