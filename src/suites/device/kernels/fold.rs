//! The two ways in which a workgroup combines one value from each invocation into a sum or a maximum.

use crate::base::shader_file::shader_file;
use crate::engine::built_in::SUBGROUPS;
use crate::engine::case::Shader;

/// The WGSL of one `fold` function, and the features that it needs.
pub(super) struct Fold {
    pub name: &'static str,
    source: &'static str,
    pub needs: &'static [&'static str],
}

pub(super) const TREE: Fold =
    Fold { name: "tree", source: shader_file!("device/fold_tree.wgsl"), needs: &[] };
pub(super) const BY_SUBGROUPS: Fold =
    Fold { name: "subgroups", source: shader_file!("device/fold_subgroups.wgsl"), needs: &[SUBGROUPS] };

impl Fold {
    pub fn shader(&self, kernel: &str, lanes: u32, loads: u32) -> Shader {
        Shader::built_in(&[self.source, kernel], lanes, &[("LOADS", loads)]).using_memory(lanes * 4)
    }
}
