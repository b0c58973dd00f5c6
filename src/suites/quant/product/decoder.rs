//! Chooses the WGSL files that read a weight format and turn its codes into numbers.

use crate::engine::case::Shader;
use crate::formats::codecs::{Family, Format};

macro_rules! wgsl {
    ($name:literal) => {
        $crate::base::shader_file::shader_file!(concat!("quant/product/", $name, ".wgsl"))
    };
}
pub(super) use wgsl;

/// The arithmetic that multiplies weights by inputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DotKind {
    /// This uses f32, and no WGSL feature or bit trick that a device might handle badly.
    Portable,
    Float,
    Int8,
}

/// How weights are loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LoadWidth {
    /// As `u32`.
    Words,
    /// As `vec4u`.
    Quads,
    /// By one of the kernel's own files.
    Own,
}

#[derive(Clone, Copy)]
pub(crate) struct Decoder {
    pub format: &'static Format,
    pub dot: DotKind,
    pub fetch: LoadWidth,
}

impl Decoder {
    /// The decoder's files, which define `prepare_codes`, and `load_unit` and `widen` for a block format or `run_of`
    /// for a float one.
    pub(super) fn files(self) -> Vec<&'static str> {
        let fetch = match self.fetch {
            LoadWidth::Words => wgsl!("fetch_words"),
            LoadWidth::Quads => wgsl!("fetch_quads"),
            LoadWidth::Own => "",
        };
        let codes = match (self.format.family, self.dot) {
            (Family::Dense, _) => wgsl!("codes_none"),
            (Family::Table | Family::Float4, DotKind::Int8) => wgsl!("codes_pairs"),
            (Family::Table, _) | (Family::Float4, DotKind::Portable) => wgsl!("codes_table"),
            (Family::Float4, _) => wgsl!("codes_e2m1"),
            (Family::Affine, DotKind::Float) => wgsl!("codes_halves"),
            (Family::Affine, _) => wgsl!("codes_convert"),
        };
        let unit = if self.format.family == Family::Dense { "" } else { wgsl!("unit") };
        vec![wgsl!("unaligned"), fetch, unit, self.format.wgsl, codes]
    }

    pub(super) fn constants(self) -> [(&'static str, u32); 2] {
        [("BLOCK_BYTES", self.format.leading_bytes()), ("ALIGN", self.format.alignment())]
    }

    /// The bytes of workgroup memory that its table of levels takes at most. Only a table of pairs has `copies`.
    pub fn table_bytes(self, copies: u32) -> u32 {
        let has_pairs = self.dot == DotKind::Int8 && self.format.family != Family::Affine;
        if has_pairs { 256 * copies * 4 } else { 64 }
    }

    /// Assembles a shader from a kernel's `own` files, followed by the decoder's.
    pub fn shader(self, own: &[&str], lanes: u32, constants: &[(&str, u32)]) -> Shader {
        Shader::built_in(&[own, &self.files()].concat(), lanes, &[&self.constants(), constants].concat())
    }
}
