//! Creates textures and samplers. A texture is filled and read back through a buffer, like any other
//! resource.

use wgpu::{
    TextureFormat as F, TextureSampleType as Sample, TextureUsages, TextureViewDimension as Dimension,
};

use crate::wgsl::resource::Access;
use crate::wgsl::texture::{AddressMode, MipLevel, SamplerSettings, Texture, TextureRole, View};

#[rustfmt::skip]
const FORMATS: [F; 37] = [
    F::R8Unorm, F::R8Snorm, F::R8Uint, F::R8Sint, F::R16Uint, F::R16Sint, F::R16Float, F::R32Uint, F::R32Sint, F::R32Float,
    F::Rg8Unorm, F::Rg8Snorm, F::Rg8Uint, F::Rg8Sint, F::Rg16Uint, F::Rg16Sint, F::Rg16Float, F::Rg32Uint, F::Rg32Sint, F::Rg32Float,
    F::Rgba8Unorm, F::Rgba8Snorm, F::Rgba8Uint, F::Rgba8Sint, F::Rgba16Uint, F::Rgba16Sint, F::Rgba16Float, F::Rgba32Uint, F::Rgba32Sint, F::Rgba32Float,
    F::Bgra8Unorm, F::Rgb10a2Unorm, F::Rgb10a2Uint, F::Rg11b10Ufloat, F::Depth16Unorm, F::Rgba8UnormSrgb, F::Bgra8UnormSrgb,
];

/// Finds wgpu's format by name. Its names differ from WebGPU's only in letter case and hyphens.
fn format(texture: &Texture) -> F {
    let name = texture.format.replace('-', "");
    let named = FORMATS.into_iter().find(|format| format!("{format:?}").eq_ignore_ascii_case(&name));
    named.expect("a spec admits only these formats")
}

fn dimension(texture: &Texture) -> Dimension {
    match texture.view {
        View::Line => Dimension::D1,
        View::Plane => Dimension::D2,
        View::Planes => Dimension::D2Array,
        View::Cube => Dimension::Cube,
        View::Cubes => Dimension::CubeArray,
        View::Volume => Dimension::D3,
    }
}

pub(super) fn binding_type(texture: &Texture, access: Access) -> wgpu::BindingType {
    let (view_dimension, name) = (dimension(texture), texture.format.as_str());
    let storage =
        |access| wgpu::BindingType::StorageTexture { access, format: format(texture), view_dimension };
    match access {
        _ if texture.role == TextureRole::External => wgpu::BindingType::ExternalTexture,
        Access::Sampled { filtered } => {
            let sample_type = match name {
                _ if name.starts_with("depth") => Sample::Depth,
                _ if name.ends_with("uint") => Sample::Uint,
                _ if name.ends_with("sint") => Sample::Sint,
                _ => Sample::Float { filterable: filtered && texture.role == TextureRole::Plain },
            };
            wgpu::BindingType::Texture {
                sample_type,
                view_dimension,
                multisampled: texture.role == TextureRole::Multisampled,
            }
        }
        Access::WriteOnly => storage(wgpu::StorageTextureAccess::WriteOnly),
        Access::Write => storage(wgpu::StorageTextureAccess::ReadWrite),
        Access::Read | Access::Uniform => storage(wgpu::StorageTextureAccess::ReadOnly),
    }
}

pub(super) fn sampler_type(sampler: SamplerSettings) -> wgpu::BindingType {
    wgpu::BindingType::Sampler(match sampler {
        SamplerSettings { comparison: true, .. } => wgpu::SamplerBindingType::Comparison,
        _ if sampler.filters() => wgpu::SamplerBindingType::Filtering,
        _ => wgpu::SamplerBindingType::NonFiltering,
    })
}

pub(super) fn sampler(device: &wgpu::Device, sampler: SamplerSettings) -> wgpu::Sampler {
    let [enlarged, shrunk, between_levels] = sampler.linear;
    let filter = |linear| if linear { wgpu::FilterMode::Linear } else { wgpu::FilterMode::Nearest };
    let [address_mode_u, address_mode_v, address_mode_w] = sampler.address_modes.map(|mode| match mode {
        AddressMode::ClampToEdge => wgpu::AddressMode::ClampToEdge,
        AddressMode::Repeat => wgpu::AddressMode::Repeat,
        AddressMode::MirrorRepeat => wgpu::AddressMode::MirrorRepeat,
    });
    device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u,
        address_mode_v,
        address_mode_w,
        mag_filter: filter(enlarged),
        min_filter: filter(shrunk),
        mipmap_filter: match between_levels {
            true => wgpu::MipmapFilterMode::Linear,
            false => wgpu::MipmapFilterMode::Nearest,
        },
        compare: sampler.comparison.then_some(wgpu::CompareFunction::Less),
        ..Default::default()
    })
}

/// One copy of a texture. Dropping it frees its memory.
pub(super) struct OwnedTexture {
    texture: wgpu::Texture,
    pub view: wgpu::TextureView,
    levels: Vec<MipLevel>,
}

impl OwnedTexture {
    pub fn new(device: &wgpu::Device, label: &str, described: &Texture, stored: bool) -> Self {
        let [width, height, depth_or_array_layers] = described.size;
        let multisampled = described.role == TextureRole::Multisampled;
        let purpose = match (multisampled, stored) {
            (true, _) => TextureUsages::RENDER_ATTACHMENT,
            (_, true) => TextureUsages::STORAGE_BINDING,
            _ => TextureUsages::empty(),
        };
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: Some(label),
            size: wgpu::Extent3d { width, height, depth_or_array_layers },
            mip_level_count: described.levels,
            sample_count: if multisampled { 4 } else { 1 },
            dimension: dimension(described).compatible_texture_dimension(),
            format: format(described),
            usage: purpose
                | TextureUsages::TEXTURE_BINDING
                | TextureUsages::COPY_SRC
                | TextureUsages::COPY_DST,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let view = texture.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(dimension(described)),
            ..Default::default()
        });
        Self { texture, view, levels: described.mip_levels().collect() }
    }

    /// The two ends and the size of a copy of each mip level. `buffer` holds the whole texture, in padded rows.
    fn copies<'a>(
        &'a self,
        buffer: &'a wgpu::Buffer,
    ) -> impl Iterator<Item = (wgpu::TexelCopyBufferInfo<'a>, wgpu::TexelCopyTextureInfo<'a>, wgpu::Extent3d)>
    {
        (0..).zip(&self.levels).map(move |(mip_level, level)| {
            let [width, height, depth_or_array_layers] = level.size;
            let layout = wgpu::TexelCopyBufferLayout {
                offset: level.offset,
                bytes_per_row: Some(level.row_stride as u32),
                rows_per_image: Some(height),
            };
            (
                wgpu::TexelCopyBufferInfo { buffer, layout },
                wgpu::TexelCopyTextureInfo { mip_level, ..self.texture.as_image_copy() },
                wgpu::Extent3d { width, height, depth_or_array_layers },
            )
        })
    }

    pub fn copy_from(&self, encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer) {
        if self.texture.sample_count() == 1 {
            self.copies(buffer)
                .for_each(|(rows, level, size)| encoder.copy_buffer_to_texture(rows, level, size));
        }
    }

    pub fn copy_to(&self, encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer) {
        self.copies(buffer).for_each(|(rows, level, size)| encoder.copy_texture_to_buffer(level, rows, size));
    }
}

impl Drop for OwnedTexture {
    fn drop(&mut self) {
        self.texture.destroy();
    }
}
