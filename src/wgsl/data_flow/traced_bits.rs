//! Which bits of which input integers a value may hold.

use std::collections::BTreeMap;

/// The bits of a small integer. They are always random, so they are never followed.
const LOW_BITS: u32 = 0xff;

/// An integer member of a binding, in every element that has it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Origin {
    pub binding: String,
    /// The index and the name of each struct member on the way to it.
    pub members: Vec<(u32, String)>,
}

/// What a job does with one origin.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct IntegerUse {
    pub is_read: bool,
    /// The bits that must be zero for an index or a loop's bound to stay small.
    pub control_bits: u32,
    /// Whether it is taken apart by masks, shifts or built-in functions.
    pub is_unpacked: bool,
    /// Whether its bits are read as floats.
    pub holds_floats: bool,
    /// Whether its size matters, because it is converted to a float, divided or compared with a threshold.
    pub is_magnitude: bool,
}

impl IntegerUse {
    pub fn and(self, other: Self) -> Self {
        Self {
            is_read: self.is_read || other.is_read,
            control_bits: self.control_bits | other.control_bits,
            is_unpacked: self.is_unpacked || other.is_unpacked,
            holds_floats: self.holds_floats || other.holds_floats,
            is_magnitude: self.is_magnitude || other.is_magnitude,
        }
    }
}

/// How an origin lies in a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    /// Its place in the list of origins.
    origin: usize,
    /// How many of its struct members have been stepped into. `None` where it could be in any part of the value.
    depth: Option<usize>,
    /// How far its bits have moved right. `None` once arithmetic has mixed them.
    shift: Option<u32>,
}

/// For each position, the bits of the origin that can make the value larger than a small integer.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct TracedBits(BTreeMap<Position, u32>);

impl TracedBits {
    pub fn whole(origin: usize) -> Self {
        Self([(Position { origin, depth: Some(0), shift: Some(0) }, !LOW_BITS)].into())
    }

    pub fn union(values: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::default();
        values.into_iter().for_each(|each| all.add(&each));
        all
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(position, bits)| *self.0.entry(*position).or_default() |= bits);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_mixed(&self) -> bool {
        self.0.keys().any(|position| position.shift.is_none())
    }

    /// Calls `mark` for each origin with its bits, and with whether they are still unmixed.
    pub fn note(&self, uses: &mut [IntegerUse], mark: impl Fn(&mut IntegerUse, u32, bool)) {
        self.0
            .iter()
            .for_each(|(position, &bits)| mark(&mut uses[position.origin], bits, position.shift.is_some()));
    }

    fn changed(&self, change: impl Fn(Position, u32) -> Option<(Position, u32)>) -> Self {
        let mut all = Self::default();
        for (position, bits) in self.0.iter().filter_map(|(position, bits)| change(*position, *bits)) {
            if bits != 0 {
                *all.0.entry(position).or_default() |= bits;
            }
        }
        all
    }

    /// The result of arithmetic on it.
    pub fn mixed(&self) -> Self {
        self.changed(|position, bits| Some((Position { shift: None, ..position }, bits)))
    }

    pub fn only_mixed(&self) -> Self {
        self.changed(|position, bits| position.shift.is_none().then_some((position, bits)))
    }

    pub fn only_from(&self, origins: &[usize]) -> Self {
        self.changed(|position, bits| origins.contains(&position.origin).then_some((position, bits)))
    }

    /// The same inside a larger value, in a part that is not known.
    pub fn anywhere(&self) -> Self {
        self.changed(|position, bits| Some((Position { depth: None, ..position }, bits)))
    }

    /// What one member of a struct holds.
    pub fn member(&self, index: u32, origins: &[Origin]) -> Self {
        self.changed(|position, bits| {
            match position.depth.and_then(|depth| origins[position.origin].members.get(depth)) {
                Some((own, _)) if *own != index => None,
                Some(_) => {
                    Some((Position { depth: position.depth.map(|depth| depth + 1), ..position }, bits))
                }
                None => Some((position, bits)),
            }
        })
    }

    pub fn shifted(&self, places: u32) -> Self {
        self.changed(|position, bits| {
            let Some(shift) = position.shift.map(|shift| shift + places % 32) else {
                return Some((position, bits));
            };
            Some((Position { shift: Some(shift), ..position }, bits & (!LOW_BITS).checked_shl(shift)?))
        })
    }

    pub fn masked(&self, mask: u32) -> Self {
        self.changed(|position, bits| match position.shift {
            Some(shift) => Some((position, bits & mask.checked_shl(shift)?)),
            None => (mask > LOW_BITS).then_some((position, bits)),
        })
    }
}
