//! A spec with every number worked out.

use std::collections::BTreeMap;

use super::bound::BoundResource;
use crate::record::Arithmetic;
use crate::wgsl::resource::Access;

/// One value of each swept param.
pub(crate) type Setting = BTreeMap<String, f64>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct KernelJob {
    pub name: String,
    pub launches: Vec<Launch>,
    pub resources: Vec<BoundResource>,
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
    pub arithmetic: Arithmetic,
    pub reference: Option<Box<KernelJob>>,
    /// The bindings that only carry results from one dispatch to a later one.
    pub scratch: Vec<String>,
    /// The random inputs that may be taken apart bit by bit, and yet are kept small because they may be indices or bounds.
    pub narrow_integers: Vec<String>,
}

/// One dispatch of a job.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Launch {
    pub source: String,
    /// What to run in place of `source` while only part of the grid is launched, where that differs.
    pub trial_source: Option<String>,
    pub entry: String,
    /// The overrides that are set, under the keys that a pipeline knows them by.
    pub overrides: Vec<(String, f64)>,
    pub workgroups: [u32; 3],
    /// The invocations in a workgroup, or 0 if they could not be worked out.
    pub workgroup_size: u32,
    pub workgroup_memory: u32,
    pub slots: Vec<Slot>,
}

/// Where a dispatch binds one of the job's resources.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slot {
    pub group: u32,
    pub index: u32,
    pub access: Access,
    /// The resource's place in the job's list.
    pub resource: usize,
}

impl KernelJob {
    /// Whether any dispatch can write the resource at this place.
    pub fn writes(&self, resource: usize) -> bool {
        self.launches
            .iter()
            .flat_map(|launch| &launch.slots)
            .any(|slot| slot.resource == resource && slot.access.writes())
    }

    pub fn place_of(&self, name: &str) -> Option<usize> {
        self.resources.iter().position(|bound| bound.name == name)
    }
}
