//! Textures and samplers, as a shader's types and a spec describe them.

use naga::ImageDimension;

use super::layout::Layout;
use super::scalar::{Kind, Scalar};

/// WebGPU copies textures to and from buffers in rows that start on multiples of this.
const ROW_ALIGNMENT: u64 = 256;
/// Formats whose channels share a word. A texel of one is given and compared as that word.
const PACKED: [&str; 3] = ["rgb10a2unorm", "rgb10a2uint", "rg11b10ufloat"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Texture {
    /// Its WebGPU name.
    pub format: String,
    pub view: View,
    /// Width, height, and depth or layers.
    pub size: [u32; 3],
    pub role: TextureRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TextureRole {
    Plain,
    /// It cannot be copied to, so it holds zeros.
    Multisampled,
    /// It stands in for a frame of video.
    External,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    Line,
    Plane,
    Planes,
    Cube,
    Cubes,
    Volume,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SamplerKind {
    Linear,
    Nearest,
    Comparison,
}

impl View {
    pub fn of(dimension: ImageDimension, arrayed: bool) -> Self {
        match (dimension, arrayed) {
            (ImageDimension::D1, _) => Self::Line,
            (ImageDimension::D2, false) => Self::Plane,
            (ImageDimension::D2, true) => Self::Planes,
            (ImageDimension::D3, _) => Self::Volume,
            (ImageDimension::Cube, false) => Self::Cube,
            (ImageDimension::Cube, true) => Self::Cubes,
        }
    }

    /// How many numbers give its size.
    pub fn sides(self) -> usize {
        match self {
            Self::Line => 1,
            Self::Plane | Self::Cube => 2,
            Self::Planes | Self::Cubes | Self::Volume => 3,
        }
    }
}

/// A format's kind of number, and how many are in a texel.
pub(crate) fn texel(format: &str) -> Result<(Scalar, u64), String> {
    match format {
        "bgra8unorm" => return texel("rgba8unorm"),
        "depth16unorm" => return Ok((Scalar { kind: Kind::Unorm, bytes: 2 }, 1)),
        _ if PACKED.contains(&format) => return Ok((Scalar::U32, 1)),
        _ => {}
    }
    let starts = [("rgba", 4), ("rg", 2), ("r", 1)];
    let kinds = [
        ("float", Kind::Float),
        ("uint", Kind::Unsigned),
        ("sint", Kind::Signed),
        ("unorm", Kind::Unorm),
        ("snorm", Kind::Snorm),
    ];
    let parsed = || {
        let (rest, channels) =
            starts.iter().find_map(|(start, n)| Some((format.strip_prefix(start)?, *n)))?;
        let (bits, kind) = kinds.iter().find_map(|(end, kind)| Some((rest.strip_suffix(end)?, *kind)))?;
        let bytes = match (bits, kind) {
            ("8", Kind::Float) | ("16" | "32", Kind::Unorm | Kind::Snorm) => None,
            _ => [("8", 1), ("16", 2), ("32", 4)].into_iter().find(|(name, _)| *name == bits),
        };
        Some((Scalar { kind, bytes: bytes?.1 }, channels))
    };
    parsed().ok_or_else(|| format!("`{format}` is not among the texture formats that can be used, such as rgba8unorm, rgba16float or r32uint"))
}

impl Texture {
    /// Its texels as they lie in a buffer: `[layer][row][column][channel]`, less the levels that it lacks.
    pub fn layout(&self) -> Result<Layout, String> {
        let (scalar, channels) = texel(&self.format)?;
        let [width, height, depth] = self.size.map(u64::from);
        let texel = if channels > 1 { Layout::vector(scalar, channels) } else { Layout::scalar(scalar) };
        let plane = texel.array(width).array_aligned(height, ROW_ALIGNMENT);
        Ok(if depth > 1 { plane.array(depth) } else { plane })
    }
}
