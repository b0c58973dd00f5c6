//! Chooses the range of each random integer input from what the kernel and its reference do with it.

use std::collections::{BTreeMap, BTreeSet};

use super::contents::LARGEST_SMALL_INTEGER;
use super::{Contents, KernelJob, KernelSpec};
use crate::wgsl::data_flow::{DataFlow, IntegerUse, data_flow};
use crate::wgsl::front_end::ParsedShader;
use crate::wgsl::layout::Layout;
use crate::wgsl::scalar::Scalar;

/// How the integers of one member are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum IntegerRange {
    /// From 0 to 255, which is safe as an index or as a loop's bound.
    Small,
    /// From -128 to 127 for a signed type, and otherwise the same as `Small`.
    SmallWithSign,
    /// Every bit of this mask is random.
    Bits(u32),
    /// Two f16s from -1 to 1 under this mask. They are finite also when they are read as bf16s or as one f32.
    Halves(u32),
}

/// The range of each integer member of a binding.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum IntegerRanges {
    Same(IntegerRange),
    /// By the names of the struct members on the way to it. One that is not listed is small.
    ByMember(BTreeMap<Vec<String>, IntegerRange>),
}

impl IntegerRanges {
    pub fn at(&self, layout: &Layout, index: u64) -> IntegerRange {
        match self {
            Self::Same(range) => *range,
            Self::ByMember(ranges) => {
                ranges.get(&layout.member_names(index)).copied().unwrap_or(IntegerRange::Small)
            }
        }
    }
}

impl KernelSpec {
    /// What its dispatches do with their bindings, or `None` where naga cannot read one of them.
    fn data_flow(&self, job: &KernelJob) -> Option<&DataFlow> {
        let read = || {
            let sources: BTreeSet<_> = job.launches.iter().map(|launch| &launch.source).collect();
            let parsed = sources.into_iter().map(|source| Some((source, ParsedShader::read(source).ok()?)));
            let parsed: BTreeMap<_, _> = parsed.collect::<Option<_>>()?;
            let entries = job.launches.iter().map(|launch| {
                let module = &parsed[&launch.source].module;
                Some((module, &module.entry_points.iter().find(|entry| entry.name == launch.entry)?.function))
            });
            data_flow(&entries.collect::<Option<Vec<_>>>()?)
        };
        // It is the same for every setting of a sweep.
        self.data_flow.get_or_init(read).as_ref()
    }

    /// Marks the bindings that one dispatch writes and a later one only reads.
    pub(super) fn find_scratch(&self, job: &mut KernelJob) {
        let Some(flow) = (job.launches.len() > 1).then(|| self.data_flow(job)).flatten() else { return };
        let is_scratch = |&(place, name): &(usize, &String)| {
            let mut users = job.launches.iter().zip(&flow.written);
            let last = users.rfind(|(launch, _)| launch.slots.iter().any(|slot| slot.resource == place));
            last.is_some_and(|(_, written)| !written.contains(name))
                && flow.written.iter().any(|written| written.contains(name))
        };
        let names = job.resources.iter().map(|bound| &bound.name).enumerate();
        job.scratch = names.filter(is_scratch).map(|(_, name)| name.clone()).collect();
    }

    /// Gives the random integer inputs of a job and of its reference their ranges, which are the same in both.
    pub(super) fn choose_integer_ranges(&self, job: &mut KernelJob) {
        let has_random_integers = |job: &KernelJob| -> BTreeSet<String> {
            let random =
                job.resources.iter().filter(|bound| bound.contents == Contents::Random && !bound.uniform);
            random
                .filter(|bound| bound.layout.any(Scalar::is_integer))
                .map(|bound| bound.name.clone())
                .collect()
        };
        let names: BTreeSet<_> =
            [&*job].into_iter().chain(job.reference.as_deref()).flat_map(has_random_integers).collect();
        if names.is_empty() {
            return;
        }
        // Both compute the same thing, so where naga can read only one, that one speaks for both.
        let reference = self.reference.as_deref().zip(job.reference.as_deref());
        let flows: Vec<_> = [(self, &*job)]
            .into_iter()
            .chain(reference)
            .filter_map(|(spec, job)| spec.data_flow(job))
            .collect();
        let is_compared = self.reference.is_some() || !self.sweep.is_empty();
        for name in names {
            let mut uses = BTreeMap::<Vec<String>, IntegerUse>::new();
            for (origin, found) in
                flows.iter().flat_map(|flow| &flow.integers).filter(|(origin, _)| origin.binding == name)
            {
                let own =
                    uses.entry(origin.members.iter().map(|(_, name)| name.clone()).collect()).or_default();
                *own = own.and(*found);
            }
            let layouts = [&*job]
                .into_iter()
                .chain(job.reference.as_deref())
                .filter_map(|job| Some(&job.resources[job.place_of(&name)?].layout));
            let layouts: Vec<_> = layouts.collect();
            // Members are told apart only where both shaders declare the same ones.
            let by_member = uses.keys().any(|members| !members.is_empty())
                && layouts.iter().all(|layout| *layout == layouts[0] && !layout.member_names(0).is_empty());
            if !by_member {
                uses = uses
                    .into_values()
                    .reduce(IntegerUse::and)
                    .map(|all| (Vec::new(), all))
                    .into_iter()
                    .collect();
            }
            let is_held_back =
                |found: &IntegerUse| found.is_unpacked && found.control_bits == !LARGEST_SMALL_INTEGER;
            job.narrow_integers
                .extend((flows.is_empty() || uses.values().any(is_held_back)).then(|| name.clone()));
            let mut ranges: BTreeMap<_, _> =
                uses.into_iter().map(|(members, found)| (members, range_for(found, is_compared))).collect();
            ranges.retain(|_, range| *range != IntegerRange::Small);
            let ranges = match ranges.values().next() {
                None => continue,
                Some(_) if by_member => IntegerRanges::ByMember(ranges),
                Some(&range) => IntegerRanges::Same(range),
            };
            let reference = job.reference.iter_mut().flat_map(|reference| &mut reference.resources);
            for bound in job.resources.iter_mut().chain(reference) {
                if bound.name == name && bound.contents == Contents::Random && !bound.uniform {
                    bound.contents = Contents::RandomIntegers(ranges.clone());
                }
            }
        }
    }
}

/// Integers that are not taken apart are widened only where two outputs will be compared, which is what that is for.
fn range_for(found: IntegerUse, is_compared: bool) -> IntegerRange {
    let free_bits = !found.control_bits;
    match found {
        _ if free_bits == LARGEST_SMALL_INTEGER => IntegerRange::Small,
        IntegerUse { holds_floats: true, .. } => IntegerRange::Halves(free_bits),
        IntegerUse { is_unpacked: true, .. } => IntegerRange::Bits(free_bits),
        _ if !is_compared => IntegerRange::Small,
        IntegerUse { is_magnitude: true, .. } => IntegerRange::SmallWithSign,
        _ => IntegerRange::Bits(free_bits),
    }
}
