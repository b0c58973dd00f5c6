//! Rewrites a shader so that it counts what it does, and reads the counts that it leaves.
//!
//! A shader is marked once, and written out for two passes. The tally is exact, and counts runs of blocks,
//! footprints and accesses out of bounds. The trace is planned from the tally, and records the addresses from which
//! requests, bank passes, active lanes and races follow. `docs/counts.md` describes the method.

mod address;
mod arithmetic;
mod instrument;
mod listing;
mod plan;
mod races;
mod requests;
mod tally;
mod totals;
mod trace;

pub(crate) use listing::ENTRY;
pub(crate) use plan::SECTOR_BYTES;
pub(crate) use tally::{CountTally, TallyLayout};
pub(crate) use totals::{CountedDispatch, add_up};
pub(crate) use trace::{Trace, TraceLayout};

use self::listing::Listing;
use self::plan::Plan;
use super::front_end::ParsedShader;

/// An error is the reason that a shader cannot be counted, as a clause that can follow "because".
type CountResult<T> = std::result::Result<T, String>;

/// What is bound to one of a dispatch's slots.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CountedBinding {
    pub group: u32,
    pub index: u32,
    /// The size of a storage buffer, or else 0.
    pub bytes: u32,
    /// Where a storage buffer starts when all those of the launch are laid end to end. It is a multiple of 32.
    pub first_sector: u32,
    /// The size of a texture's texel, or else 0.
    pub texel_bytes: u32,
    /// Whether sampling a texture blends neighbouring texels.
    pub is_filtered: bool,
}

/// Where a pass keeps what it records.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placement {
    /// The group and index of the binding. It is a new one, unless it is among `prefixes`.
    pub slot: (u32, u32),
    pub first_word: u32,
    /// The dispatch's storage buffers that have had words put before their contents, for this dispatch or another.
    pub prefixes: Vec<Prefix>,
}

#[derive(Clone, Debug)]
pub(crate) struct Prefix {
    pub slot: (u32, u32),
    pub words: u32,
}

/// One dispatch's shader, marked for counting.
#[derive(Debug)]
pub(crate) struct InstrumentedShader {
    plan: Plan,
    listing: Listing,
    workgroup_size: u32,
    grid: [u32; 3],
    /// The group and index of each binding that it uses.
    slots: Vec<(u32, u32)>,
}

impl InstrumentedShader {
    /// `shader` has been narrowed to one entry point, and the browser has compiled it.
    pub fn new(mut shader: ParsedShader, grid: [u32; 3], resources: &[CountedBinding]) -> CountResult<Self> {
        let workgroup_size =
            shader.module.entry_points.iter().flat_map(|entry| entry.workgroup_size).product();
        let entry_point = listing::wrap_entry_point(&mut shader.module, grid)?;
        let info = shader.expression_types()?;
        let plan = instrument::mark(&mut shader, &info, resources)?;
        let bindings =
            shader.module.global_variables.iter().filter_map(|(_, global)| global.binding.as_ref());
        let slots = bindings.map(|slot| (slot.group, slot.binding)).collect();
        Ok(Self { plan, listing: Listing::new(shader, &info, &entry_point)?, workgroup_size, grid, slots })
    }

    pub fn uses(&self, slot: (u32, u32)) -> bool {
        self.slots.contains(&slot)
    }

    /// Whether any store fell outside its array. Where such a store lands is up to the browser.
    pub fn stored_out_of_bounds(&self, tally: &CountTally) -> bool {
        self.plan
            .bounds_checks
            .iter()
            .zip(&tally.out_of_bounds)
            .any(|(check, &count)| check.writes && count > 0.0)
    }

    fn invocations(&self) -> f64 {
        self.grid.iter().map(|&side| f64::from(side)).product::<f64>() * f64::from(self.workgroup_size)
    }

    /// Workgroups are numbered in 32 bits, as the shader numbers them.
    fn last_workgroup(&self) -> u32 {
        self.grid.into_iter().fold(1, u32::wrapping_mul).wrapping_sub(1)
    }
}
