//! Textures and samplers, as a shader's types and a spec describe them.

use naga::ImageDimension;

use super::layout::{Layout, MemberType};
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
    /// Its mip levels, of which there is at least one.
    pub levels: u32,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SamplerSettings {
    pub comparison: bool,
    /// Whether it blends texels where the texture is enlarged, where it is shrunk, and between mip levels.
    pub linear: [bool; 3],
    /// What it does past the edges of u, v and w.
    pub address_modes: [AddressMode; 3],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum AddressMode {
    #[default]
    ClampToEdge,
    Repeat,
    MirrorRepeat,
}

impl SamplerSettings {
    pub fn filters(self) -> bool {
        self.linear.contains(&true)
    }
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
        "bgra8unorm" | "bgra8unorm-srgb" | "rgba8unorm-srgb" => return texel("rgba8unorm"),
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

/// Where one mip level of a texture lies in a buffer.
pub(crate) struct MipLevel {
    pub size: [u32; 3],
    pub offset: u64,
    /// The bytes of a row's texels, and the bytes from one row to the next.
    pub row_bytes: u64,
    pub row_stride: u64,
}

impl MipLevel {
    pub fn rows(&self) -> u64 {
        u64::from(self.size[1]) * u64::from(self.size[2])
    }
}

impl Texture {
    /// The most mip levels that a texture of its size can have.
    pub fn most_levels(&self) -> u32 {
        let [width, height, depth] = self.size;
        match self.view {
            View::Line => 1,
            View::Volume => width.max(height).max(depth).max(1).ilog2() + 1,
            _ => width.max(height).max(1).ilog2() + 1,
        }
    }

    /// Its mip levels, one after another. There are none if its format cannot be used.
    pub fn mip_levels(&self) -> impl Iterator<Item = MipLevel> {
        let texel_bytes = texel(&self.format).map(|(scalar, channels)| scalar.size() * channels);
        let mut end = 0;
        (0..self.levels).map_while(move |level| {
            let mut size = self.size.map(|side| (side >> level).max(1));
            if self.view != View::Volume {
                size[2] = self.size[2];
            }
            let row_bytes = u64::from(size[0]) * texel_bytes.as_ref().ok()?;
            let level = MipLevel {
                size,
                offset: end,
                row_bytes,
                row_stride: row_bytes.next_multiple_of(ROW_ALIGNMENT),
            };
            end += level.rows() * level.row_stride;
            Some(level)
        })
    }

    /// Its texels as they lie in a buffer: `[layer][row][column][channel]`, without the dimensions that it
    /// lacks. Several mip levels are the members `level0`, `level1` and so on.
    pub fn layout(&self) -> Result<Layout, String> {
        let (scalar, channels) = texel(&self.format)?;
        let texel = if channels > 1 { Layout::vector(scalar, channels) } else { Layout::scalar(scalar) };
        let member = |(index, level): (usize, MipLevel)| {
            let [width, height, depth] = level.size.map(u64::from);
            let plane = texel.clone().array(width).array_aligned(height, ROW_ALIGNMENT);
            let layout = if depth > 1 { plane.array(depth) } else { plane };
            MemberType { name: format!("level{index}"), align: ROW_ALIGNMENT, size: layout.size, layout }
        };
        let mut members: Vec<_> = self.mip_levels().enumerate().map(member).collect();
        Ok(if self.levels > 1 { Layout::of_struct(members) } else { members.remove(0).layout })
    }
}
