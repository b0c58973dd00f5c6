//! Metadata values.

/// One metadata value, widened to 64 bits.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Bool(bool),
    /// Bytes that are not UTF-8 are replaced.
    Text(String),
    /// A short array of numbers or of booleans.
    Array(Vec<Value>),
    /// Text that was too long to keep. This holds its length in bytes.
    SkippedText(u64),
    /// An array that was too long to keep, or any array of text. This holds its number of elements.
    SkippedArray(u64),
}

impl Value {
    /// Returns any integer that is not negative. Writers differ on whether they store it as signed or
    /// unsigned.
    pub fn as_u64(&self) -> Option<u64> {
        match *self {
            Self::Unsigned(value) => Some(value),
            Self::Signed(value) => value.try_into().ok(),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// A value type of a fixed size, with that size in bytes.
#[derive(Clone, Copy)]
pub(super) enum ScalarType {
    Unsigned(u8),
    Signed(u8),
    Float(u8),
    Bool,
}

/// What a metadata type id stands for.
#[derive(Clone, Copy)]
pub(super) enum ValueType {
    Scalar(ScalarType),
    Text,
    Array,
}

impl ValueType {
    pub fn with_id(id: u64) -> Option<Self> {
        Some(Self::Scalar(match id {
            0 => ScalarType::Unsigned(1),
            1 => ScalarType::Signed(1),
            2 => ScalarType::Unsigned(2),
            3 => ScalarType::Signed(2),
            4 => ScalarType::Unsigned(4),
            5 => ScalarType::Signed(4),
            6 => ScalarType::Float(4),
            7 => ScalarType::Bool,
            8 => return Some(Self::Text),
            9 => return Some(Self::Array),
            10 => ScalarType::Unsigned(8),
            11 => ScalarType::Signed(8),
            12 => ScalarType::Float(8),
            _ => return None,
        }))
    }
}

impl ScalarType {
    pub fn bytes(self) -> u8 {
        match self {
            Self::Unsigned(bytes) | Self::Signed(bytes) | Self::Float(bytes) => bytes,
            Self::Bool => 1,
        }
    }

    pub fn read(self, bytes: &[u8]) -> Value {
        let bits = little_endian(bytes);
        match self {
            Self::Unsigned(_) => Value::Unsigned(bits),
            Self::Signed(bytes) => {
                let spare = 64 - 8 * bytes;
                Value::Signed((bits << spare).cast_signed() >> spare)
            }
            Self::Float(4) => Value::Float(f32::from_bits(bits as u32).into()),
            Self::Float(_) => Value::Float(f64::from_bits(bits)),
            Self::Bool => Value::Bool(bits != 0),
        }
    }
}

/// Reads an unsigned integer of up to eight bytes.
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| (value << 8) | u64::from(byte))
}
