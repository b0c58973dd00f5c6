//! Restores the inputs of a kernel that works in place before each of its launches.
//!
//! A coarse clock needs hundreds of launches in one timed pass, so the restoring cannot be done between passes. It is
//! a dispatch before each launch instead, and the sampler times the same batch of those alone and takes that away.

use std::rc::Rc;

use super::case::{Access, Binding, Dispatch, MAX_WORKGROUPS, Packing, Shader, Variant, Work};
use super::resource::Resource;
use crate::base::shader_file::shader_file;

/// The size of a workgroup in `reset.wgsl`.
const LANES: u32 = 128;
/// Each invocation copies this many words, which makes the cost of starting it small.
const WORDS_EACH: u64 = 4;

impl Variant {
    /// The same kernel with a dispatch before it for each pair, which copies the first buffer over the second.
    pub fn with_resets(self, pairs: &[[Rc<Resource>; 2]]) -> Self {
        let reset = |pair: &[Rc<Resource>; 2]| {
            let source = shader_file!("engine/reset.wgsl").to_owned();
            let shader =
                Shader { source, entry: "main".to_owned(), workgroup_size: LANES, ..Shader::default() };
            let bindings = pair.iter().zip([Access::Read, Access::Write]).zip(0..);
            let groups = pair[0].bytes.div_ceil(4 * WORDS_EACH * u64::from(LANES)).min(MAX_WORKGROUPS.into());
            Dispatch {
                shader: Rc::new(shader),
                bindings: bindings
                    .map(|((resource, access), index)| Binding {
                        group: 0,
                        index,
                        access,
                        resource: resource.clone(),
                    })
                    .collect(),
                workgroups: [groups as u32, 1, 1],
            }
        };
        let dispatches = pairs.iter().map(reset).chain(self.dispatches().iter().cloned()).collect();
        Self { work: Work::Kernel(dispatches, Packing::OnePass), resets: pairs.len(), ..self }
    }
}
