//! The types of a tensor's elements that ONNX defines.

/// A type of element, under the name that safetensors has for it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ElementType {
    pub id: i32,
    pub name: &'static str,
    /// This is 0 for strings, which have no fixed size.
    pub bits: u32,
}

impl ElementType {
    pub fn with_id(id: i32) -> Option<&'static Self> {
        TYPES.iter().find(|known| known.id == id)
    }
}

const fn row(id: i32, name: &'static str, bits: u32) -> ElementType {
    ElementType { id, name, bits }
}

pub(super) static TYPES: &[ElementType] = &[
    row(1, "F32", 32),
    row(2, "U8", 8),
    row(3, "I8", 8),
    row(4, "U16", 16),
    row(5, "I16", 16),
    row(6, "I32", 32),
    row(7, "I64", 64),
    row(8, "STRING", 0),
    row(9, "BOOL", 8),
    row(10, "F16", 16),
    row(11, "F64", 64),
    row(12, "U32", 32),
    row(13, "U64", 64),
    row(14, "C64", 64),
    row(15, "C128", 128),
    row(16, "BF16", 16),
    row(17, "F8_E4M3", 8),
    row(18, "F8_E4M3FNUZ", 8),
    row(19, "F8_E5M2", 8),
    row(20, "F8_E5M2FNUZ", 8),
    row(21, "U4", 4),
    row(22, "I4", 4),
    row(23, "F4", 4),
    row(24, "F8_E8M0", 8),
    row(25, "U2", 2),
    row(26, "I2", 2),
];
