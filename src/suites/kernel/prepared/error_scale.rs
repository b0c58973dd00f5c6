//! The size that the error of each number in an output is a share of.
//!
//! A share of the number itself would fail a sum that cancels, whose error is that of its terms. A share of the
//! largest number would let one huge value, such as a mask or "no hit", hide the errors of all others. So each struct
//! member's numbers are grouped by size, and a number is judged against what is usual in its group. That is never
//! more than the largest number, and for evenly spread data it is the largest number.

use std::collections::BTreeMap;

use crate::suites::kernel::spec::{BoundResource, Contents, KernelJob};

/// Numbers are counted by their power of two, from that of the smallest f32 to that of the largest.
const POWERS: usize = 280;
const LOWEST_POWER: i64 = -150;
/// Numbers this many powers of two apart, with none between, are in different groups.
const GAP: usize = 8;
/// A group needs this many numbers, and one in this many of all, or it may be a few sums that happened to cancel.
const FEWEST_IN_A_GROUP: u64 = 16;
const RAREST_GROUP: u64 = 64;
/// The largest of a billion normally distributed numbers is about ten times their median.
const LARGEST_OVER_MEDIAN: f64 = 16.0;
/// Numbers under this share of the inputs may be nothing but the rounding that is left when sums cancel.
const RESIDUE_SHARE: f64 = 0.01;
/// Such numbers are judged against this share of the largest sum. At the default tolerance that is 100 of its roundings.
const SHARE_FOR_RESIDUES: f64 = 1.0 / 8.0;
/// A member with too few numbers to show what is usual is allowed about three of those roundings.
const SHARE_FOR_FEW: f64 = 1.0 / 256.0;

/// How large a job's inputs are, which bounds what a sum of them can come to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InputScale {
    usual: f64,
    /// The most that a sum of the inputs, or of their products, can be.
    largest_sum: f64,
}

impl InputScale {
    pub fn of(job: &KernelJob) -> Self {
        let data = || job.resources.iter().filter(|bound| !bound.uniform);
        let usual = data().filter_map(usual_size).reduce(f64::min).unwrap_or(1.0);
        let count: u64 = data().map(|bound| bound.layout.scalars).sum();
        Self { usual, largest_sum: count as f64 * usual.max(1.0).powi(2) }
    }
}

/// The usual size of a binding's floats. It comes from the smaller ones, since an input may hold huge markers too.
fn usual_size(bound: &BoundResource) -> Option<f64> {
    /// The first numbers of an input are enough to show their size.
    const SAMPLED: u64 = 4096;
    let floats = (0..bound.layout.scalars.min(SAMPLED)).map(|index| (index, bound.layout.locate(index)));
    let floats = floats.filter(|(_, (_, scalar))| !scalar.is_integer());
    let size = |(index, (offset, scalar)): (u64, (u64, crate::wgsl::scalar::Scalar))| match &bound.contents {
        Contents::Random | Contents::RandomIntegers(_) => Some(0.25),
        Contents::Iota => Some(bound.layout.scalars as f64 / 4.0),
        Contents::Numbers(numbers) => numbers.get(index as usize).copied(),
        Contents::Bytes(bytes) => {
            bytes.get(offset as usize..(offset + scalar.size()) as usize).map(|own| scalar.read(own))
        }
        Contents::Zeros | Contents::Poison => None,
    };
    let mut sizes: Vec<f64> = floats.filter_map(size).map(f64::abs).filter(|size| size.is_normal()).collect();
    sizes.sort_by(f64::total_cmp);
    // For numbers spread evenly from zero, this is the largest.
    sizes.get(sizes.len() / 4).map(|quartile| 4.0 * quartile)
}

/// The numbers that share a power of two.
#[derive(Clone, Copy)]
struct Bin {
    power: usize,
    count: u64,
    least: f64,
    largest: f64,
}

/// Numbers of about one size.
struct SizeGroup(Vec<Bin>);

impl SizeGroup {
    fn count(&self) -> u64 {
        self.0.iter().map(|bin| bin.count).sum()
    }

    fn largest(&self) -> f64 {
        self.0.last().map_or(0.0, |bin| bin.largest)
    }

    fn median(&self) -> f64 {
        let mut left = self.count() / 2;
        let middle = self.0.iter().find(|bin| left.checked_sub(bin.count).map(|less| left = less).is_none());
        middle.map_or(0.0, |bin| bin.largest)
    }

    /// Whether it is one huge value that was put there, and that no sum came to.
    fn is_marker(&self, inputs: InputScale) -> bool {
        let is_one_value = self.0.first().is_some_and(|bin| self.largest() <= 1.01 * bin.least);
        let is_repeated =
            self.count() >= FEWEST_IN_A_GROUP && self.largest() > inputs.usual * (1 << GAP) as f64;
        is_one_value && (is_repeated || self.largest() > inputs.largest_sum)
    }
}

fn power_of(size: f64) -> usize {
    ((size.to_bits() >> 52) as i64 - 1023 - LOWEST_POWER).clamp(0, POWERS as i64 - 1) as usize
}

/// One member's numbers in groups, from the smallest.
fn size_groups(bins: &[Bin], inputs: InputScale) -> Vec<SizeGroup> {
    let total: u64 = bins.iter().map(|bin| bin.count).sum();
    let mut groups = Vec::<SizeGroup>::new();
    for run in bins.chunk_by(|below, above| above.power - below.power < GAP) {
        let run = SizeGroup(run.to_vec());
        let is_no_sum = run.is_marker(inputs) || run.0[0].least > inputs.largest_sum;
        match groups.last_mut() {
            Some(below) if below.count() < FEWEST_IN_A_GROUP.max(total / RAREST_GROUP) && !is_no_sum => {
                below.0.extend(run.0)
            }
            _ => groups.push(run),
        }
    }
    groups
}

/// For each member, the least scale of a number by its power of two. The scale of zero comes first.
pub(super) struct ErrorScales(BTreeMap<u64, Vec<f64>>);

impl ErrorScales {
    /// `expected` gives each right value with the member that it belongs to.
    pub fn new(expected: impl Iterator<Item = (u64, f64)>, inputs: InputScale) -> Self {
        let mut members = BTreeMap::<u64, Vec<Bin>>::new();
        // Most outputs have one member, so it is looked up only when it changes.
        let mut present: Option<(u64, &mut Vec<Bin>)> = None;
        for (member, value) in expected {
            let bins = match present {
                Some((last, bins)) if last == member => bins,
                _ => {
                    let empty = |power| Bin { power, count: 0, least: f64::MAX, largest: 0.0 };
                    members.entry(member).or_insert_with(|| (0..POWERS).map(empty).collect())
                }
            };
            let size = value.abs();
            if size.is_finite() && size > 0.0 {
                let bin = &mut bins[power_of(size)];
                (bin.count, bin.least, bin.largest) =
                    (bin.count + 1, bin.least.min(size), bin.largest.max(size));
            }
            present = Some((member, bins));
        }
        members.values_mut().for_each(|bins| bins.retain(|bin| bin.count > 0));
        let members: BTreeMap<_, _> =
            members.into_iter().map(|(member, bins)| (member, size_groups(&bins, inputs))).collect();

        let groups = || members.values().flatten();
        let largest = groups().map(SizeGroup::largest).fold(0.0, f64::max);
        let sums = groups()
            .filter(|group| !group.is_marker(inputs))
            .flat_map(|group| &group.0)
            .map(|bin| bin.largest);
        let largest_sum = sums.filter(|&size| size <= inputs.largest_sum).fold(0.0, f64::max);
        let of_residues = match (largest_sum, largest) {
            (0.0, 0.0) => 1.0,
            (0.0, largest) => largest.min(inputs.usual),
            (sum, _) => sum.min(inputs.usual).max(sum * SHARE_FOR_RESIDUES),
        };
        let scale_of = |group: &SizeGroup| {
            let least = match group.median() {
                median if median < RESIDUE_SHARE * inputs.usual => of_residues,
                _ if group.count() < FEWEST_IN_A_GROUP => largest_sum * SHARE_FOR_FEW,
                _ => 0.0,
            };
            group.largest().min(LARGEST_OVER_MEDIAN * group.median()).max(least)
        };
        let table = |groups: &[SizeGroup]| {
            let smallest = groups.first().filter(|group| !group.is_marker(inputs));
            let mut table = vec![smallest.map_or(of_residues, scale_of); POWERS];
            for group in groups {
                group.0.iter().filter(|bin| bin.power > 0).for_each(|bin| table[bin.power] = scale_of(group));
            }
            table
        };
        Self(members.iter().map(|(&member, groups)| (member, table(groups))).collect())
    }

    pub fn of(&self, member: u64, expected: f64) -> f64 {
        let least = self.0.get(&member).map_or(1.0, |table| table[power_of(expected.abs())]);
        if expected.is_finite() { least.max(expected.abs()) } else { 1.0 }
    }
}
