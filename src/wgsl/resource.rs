//! The kinds of resource that a shader binds, and the ways in which it reaches them.

use super::texture::{SamplerSettings, Texture};

/// WebGPU's limit on each dimension of a dispatch.
pub(crate) const MAX_WORKGROUPS: u32 = 65_535;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Form {
    #[default]
    Buffer,
    Texture(Texture),
    Sampler(SamplerSettings),
}

/// How a dispatch reaches a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Uniform,
    Read,
    /// It may read too.
    Write,
    /// Only a storage texture can be this.
    WriteOnly,
    /// A texture or a sampler. `filtered` is whether the dispatch has a linear sampler.
    Sampled {
        filtered: bool,
    },
}

impl Access {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteOnly)
    }
}
