//! How much GPU memory a run may hold, and how much its cases need.

use std::collections::BTreeMap;

use super::case::{Case, Variant};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::units::{Bytes, GIB, KIB, MIB};
use crate::record::{Cache, Environment};
use crate::wgsl::resource::Form;

/// The smallest sizes of the built-in kernels need about this much.
const LEAST_BYTES: u64 = 32 * MIB;
/// A phone shares a few gigabytes among all its apps, and ends a page that takes too much.
const ON_A_PHONE: u64 = 240 * MIB;
/// An iPad calls itself a Mac, and ends a page near 1.5 GB.
const IN_SAFARI: u64 = 768 * MIB;
/// Most laptops' GPUs share 8 GiB or more with the system. A run takes at most this part of the system's memory.
const SHARED_PART: f64 = 1.0 / 8.0;
const USUAL_SYSTEM_GIB: f64 = 8.0;
const MOST_SHARED: u64 = 2 * GIB;
/// A GPU with memory of its own reports when that runs out, and a run then steps down.
const DEDICATED: u64 = 4 * GIB;

/// Every device accepts a binding whose offset is a multiple of this.
pub(super) const BINDING_ALIGNMENT: u64 = 256;
/// A short pattern is repeated to this length on the CPU, so that a large fill takes few copy commands.
pub(super) const PATTERN_BUFFER_BYTES: u64 = 2 * MIB;
/// This covers the query set, and the buffers that timestamps are read through.
const TIMING_BYTES: u64 = 128 * KIB;

/// The most GPU memory that a run may hold at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemoryBudget {
    pub bytes: u64,
    /// Whether work of a size that the user chose is refused beyond `bytes`. It is not under a default budget
    /// on a device that can report running out of memory.
    pub strict: bool,
}

impl MemoryBudget {
    /// Takes the budget that the caller gave, or else a cautious one from what the browser reveals.
    pub fn of(given: Option<u64>, environment: &Environment) -> Result<Self> {
        match given {
            None => Ok(Self::by_default(environment)),
            Some(bytes @ LEAST_BYTES..) => Ok(Self { bytes, strict: true }),
            Some(bytes) => {
                let (least, bytes) = (Bytes(LEAST_BYTES), Bytes(bytes));
                let message = format!("A memory budget must be at least {least}, and this one is {bytes}.");
                Err(Error::bad_input(message).at_field("memoryBudgetBytes"))
            }
        }
    }

    pub fn by_default(environment: &Environment) -> Self {
        let agent = &environment.user_agent;
        let system_gib = environment.system_memory_gib.unwrap_or(USUAL_SYSTEM_GIB);
        let shared = ((system_gib * SHARED_PART * GIB as f64) as u64).clamp(LEAST_BYTES, MOST_SHARED);
        // A phone that asks for desktop sites hides its name, and is then known by the maker of its GPU.
        let phone = ["Android", "iPhone", "iPad", "Mobile"].iter().any(|mark| agent.contains(mark))
            || (["arm", "qualcomm", "img-tec", "samsung"].contains(&environment.vendor.as_str())
                && !agent.contains("Windows"));
        let (bytes, strict) = match () {
            () if phone => (ON_A_PHONE.min(shared / 2).max(LEAST_BYTES), true),
            () if environment.browser_name().starts_with("Safari") => (IN_SAFARI, true),
            () if environment.vendor == "nvidia" => (DEDICATED, false),
            () => (shared, false),
        };
        Self { bytes, strict }
    }

    /// Fails if the budget is strict and these variants need more than it.
    pub fn admit(self, variants: &[&Variant]) -> Result<()> {
        let needed = footprint(variants);
        if !self.strict || needed <= self.bytes {
            return Ok(());
        }
        let (needed, bytes) = (Bytes(needed), Bytes(self.bytes));
        let message = format!(
            "It needs {needed} of GPU memory, and the run's budget is {bytes}. Use smaller sizes, or raise memoryBudgetBytes (--memory)."
        );
        Err(Error::new(ErrorCode::OutOfMemory, message))
    }

    /// Takes copies from the rotation of `cases` until they fit. Returns whether a cold case became warm by that.
    pub fn thin_rotation(self, cases: &mut [Case]) -> bool {
        let mut warmed = false;
        while footprint(&cases.iter().flat_map(|case| &case.variants).collect::<Vec<_>>()) > self.bytes {
            let mut thinned = false;
            for case in cases.iter_mut() {
                for variant in case.variants.iter_mut().filter(|variant| variant.copies > 1) {
                    variant.copies = variant.copies * 3 / 4;
                    warmed |= std::mem::replace(&mut case.cache, Cache::Warm) == Cache::Cold;
                    thinned = true;
                }
            }
            if !thinned {
                break;
            }
        }
        warmed
    }
}

/// The most memory that a device holds for these variants: their resources, the patterns that fill those, and the
/// buffers that read their outputs back.
pub(super) fn footprint(variants: &[&Variant]) -> u64 {
    let mut resources = BTreeMap::new();
    for variant in variants {
        for resource in variant.resources() {
            let copies = if resource.rotates { variant.copies.max(1) } else { 1 };
            // A texture is filled from a buffer of its own size.
            let copies = u64::from(copies) + u64::from(matches!(resource.form, Form::Texture(_)));
            let patterns = resource.fills.iter().map(|fill| {
                PATTERN_BUFFER_BYTES.next_multiple_of(fill.pattern.len() as u64).min(fill.length)
            });
            let bytes = resource.bytes.next_multiple_of(BINDING_ALIGNMENT) * copies + patterns.sum::<u64>();
            let most: &mut u64 = resources.entry(resource.id).or_default();
            *most = bytes.max(*most);
        }
    }
    let read_back = variants.iter().flat_map(|variant| &variant.outputs).flat_map(|output| &output.ranges);
    TIMING_BYTES
        + resources.values().sum::<u64>()
        + read_back.map(|range| range.end - range.start).sum::<u64>()
}
