//! Finds where a device uses the freedom that WGSL gives it, and adapts the built-in kernels to that.

use std::rc::Rc;

use super::case::{Shader, Variant, Work};
use super::device::Device;
use super::kernels::probe;
use crate::base::error::Result;
use crate::base::shader_file::shader_file;
use crate::record::{CheckStatus, Record};

const UNPACK: &str = "unpack2x16float(";

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Quirks {
    /// `unpack2x16float` gives zero for a subnormal, as small scales of weights are.
    pub flushes_subnormals: bool,
    /// Invocations that are neighbours in a workgroup are not neighbours in a subgroup.
    pub scatters_subgroups: bool,
}

impl Quirks {
    /// Runs the probes once. One that cannot run counts as passed, since every kernel's output is still checked.
    pub(super) async fn of(device: &mut impl Device) -> Result<Self> {
        let probes = [probe::subnormals(), probe::neighbours()];
        let environment = device.environment();
        let offered: Vec<_> =
            probes.iter().filter(|probe| probe.needs.iter().all(|each| environment.has(each))).collect();
        let loaded = device.load(&offered).await?;
        let runnable: Vec<usize> = (0..offered.len()).filter(|&index| loaded[index].is_ok()).collect();
        let mut failed = [false; 2];
        for (&index, contents) in runnable.iter().zip(device.read_outputs(&runnable).await?) {
            let mut outputs = offered[index].outputs.iter().zip(contents);
            failed[index] =
                outputs.any(|(output, bytes)| (output.judge)(&bytes).status == CheckStatus::Failed);
        }
        device.unload();
        Ok(Self { flushes_subnormals: failed[0], scatters_subgroups: failed[1] })
    }

    /// Whether a built-in variant can be right on this device. One that shuffles takes its partner for a neighbour.
    pub(super) fn allow(self, variant: &Variant) -> bool {
        let shuffles =
            || variant.dispatches().iter().any(|each| each.shader.source.contains("subgroupShuffle"));
        !(self.scatters_subgroups && shuffles())
    }

    /// Has a built-in variant unpack f16 values with integer operations, where the device's own way loses some.
    pub fn adapt(self, variant: &mut Variant) {
        let (true, Work::Kernel(dispatches, _)) = (self.flushes_subnormals, &mut variant.work) else {
            return;
        };
        for dispatch in dispatches.iter_mut().filter(|each| each.shader.source.contains(UNPACK)) {
            let source = dispatch.shader.source.replace(UNPACK, "unpack_exactly(")
                + shader_file!("engine/unpack_exactly.wgsl");
            dispatch.shader = Rc::new(Shader { source, ..Shader::clone(&dispatch.shader) });
        }
    }

    pub(super) fn warn(self, record: &mut Record) {
        if self.flushes_subnormals {
            record.warn("flushed-subnormals", "This device turns f16 subnormals into zero when it unpacks them. The built-in kernels unpack with integer operations here, and a kernel that does not will lose small scales.".to_owned());
        }
        if self.scatters_subgroups {
            record.warn("scattered-subgroups", "On this device, neighbours in a workgroup are not neighbours in a subgroup. The built-in variants that shuffle between neighbours were left out.".to_owned());
        }
    }
}
