//! The numbers that were read back from one output, and their comparison with what they should be.

use std::cell::LazyCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use super::error_scale::{ErrorScales, InputScale};
use crate::engine::check::{self, Comparer};
use crate::engine::resource::{POISON, Resource};
use crate::record::Check;
use crate::suites::kernel::spec::{BoundResource, Contents};
use crate::wgsl::scalar::Scalar;

const F32_TOLERANCE: f64 = 1e-4;
/// An output too large to compare whole is read in this many windows, from its first number to its last.
const WINDOWS: u64 = 256;

/// The numbers of a binding that are looked at, when there is time for `most`.
pub(super) fn windows(bound: &BoundResource, most: u64) -> Vec<Range<u64>> {
    let (count, length) = (bound.layout.scalars, most / WINDOWS);
    if count <= most {
        return std::iter::once(0..count).collect();
    }
    (0..WINDOWS)
        .map(|window| (count - length) * window / (WINDOWS - 1))
        .map(|start| start..start + length)
        .collect()
}

/// The bytes of the whole words that hold a window.
pub(super) fn span(bound: &BoundResource, window: &Range<u64>) -> Range<u64> {
    let (last, scalar) = bound.layout.locate(window.end - 1);
    bound.layout.locate(window.start).0 & !3..(last + scalar.size()).next_multiple_of(4)
}

#[derive(Clone, Copy)]
pub(super) struct ReadNumber {
    pub index: u64,
    pub scalar: Scalar,
    pub value: f64,
    /// Whether it lies in a marked output and was never written.
    pub unwritten: bool,
}

impl ReadNumber {
    /// Its index with its value, as [`Closeness::compare`] takes what is expected.
    #[inline(always)]
    pub fn as_expected(self) -> (u64, Option<f64>) {
        (self.index, Some(self.value).filter(|_| !self.unwritten))
    }
}

/// The numbers in the bytes that were read of a binding's windows.
pub(super) fn numbers<'a>(bound: &'a BoundResource, most: u64, bytes: &'a [u8]) -> Numbers<'a> {
    let (windows, poisoned) = (windows(bound, most).into_iter(), bound.contents == Contents::Poison);
    Numbers { bound, poisoned, windows, window: 0..0, span: 0..0, bytes }
}

/// This is written out, and inlined, because a check takes millions of numbers from it in a build that is optimised
/// for size.
pub(super) struct Numbers<'a> {
    bound: &'a BoundResource,
    poisoned: bool,
    windows: std::vec::IntoIter<Range<u64>>,
    /// What is left of the present window, and the span of that window, with which `bytes` starts.
    window: Range<u64>,
    span: Range<u64>,
    bytes: &'a [u8],
}

impl Iterator for Numbers<'_> {
    type Item = ReadNumber;

    #[inline(always)]
    fn next(&mut self) -> Option<ReadNumber> {
        if self.window.start == self.window.end {
            self.window = self.windows.next()?;
            self.bytes = &self.bytes[(self.span.end - self.span.start) as usize..];
            self.span = span(self.bound, &self.window);
        }
        let index = self.window.next()?;
        let (offset, scalar) = self.bound.layout.locate(index);
        let at = (offset - self.span.start) as usize;
        let unwritten = self.poisoned && self.bytes[at & !3..].first_chunk() == Some(&POISON.to_le_bytes());
        Some(ReadNumber { index, scalar, value: scalar.read(&self.bytes[at..]), unwritten })
    }
}

/// How closely one job's outputs must match.
#[derive(Clone, Copy)]
pub(super) struct Closeness {
    /// `None` stands for the default of f32 or of a normalised texture.
    pub tolerance: Option<f64>,
    pub inputs: InputScale,
}

impl Closeness {
    /// `expected` gives each index with its value, which is `None` where the reference wrote nothing.
    /// The kernel must then have written nothing there either.
    pub fn compare<E: Iterator<Item = (u64, Option<f64>)>>(
        &self,
        bound: &BoundResource,
        actual: impl Iterator<Item = ReadNumber>,
        expected: impl Fn() -> E,
    ) -> Check {
        let layout = &bound.layout;
        let reals = || expected().filter(|(index, _)| !layout.locate(*index).1.is_integer());
        let reals = || reals().filter_map(|(index, value)| Some((layout.member_of(index), value?)));
        // Two right kernels can round a normalised channel to neighbouring steps, whatever its value.
        let step = layout.locate(0).1.step();
        let brightest =
            (step > 0.0).then(|| reals().fold(0.0, |largest, (_, value)| value.abs().max(largest)));
        let brightest = brightest.map(|largest| if largest > 0.0 { largest } else { 1.0 });
        let tolerance = self.tolerance.unwrap_or(F32_TOLERANCE.max(1.01 * step / brightest.unwrap_or(1.0)));
        // Equal numbers need no scale, and many outputs are equal throughout.
        let scales = LazyCell::new(|| ErrorScales::new(reals(), self.inputs));

        let (mut floats, mut integers) = (Comparer::new(tolerance, 1.0), Comparer::new(0.0, 1.0));
        let mut wanted = expected();
        for each in actual {
            let Some((_, expected)) = wanted.next() else { break };
            let actual = if each.unwritten { f64::NAN } else { each.value };
            if expected.is_some_and(|value| !(value.is_nan() && each.value.is_nan())) || !actual.is_nan() {
                let place = || format!("{}{}", bound.name, layout.path(each.index));
                let expected = expected.unwrap_or(f64::NAN);
                if each.scalar.is_integer() {
                    integers.compare(expected, actual, place);
                } else if actual == expected {
                    floats.compare(expected, actual, place);
                } else {
                    let scale =
                        brightest.unwrap_or_else(|| scales.of(layout.member_of(each.index), expected));
                    floats.compare_at_scale(expected, actual, scale, place);
                }
            }
        }
        check::merge([floats.check, integers.check].into_iter().filter(|check| check.compared > 0))
    }
}

/// What one setting of a sweep left in an output that nothing else checks.
pub(crate) struct OutputSample {
    pub bound: BoundResource,
    pub(super) resource: Rc<Resource>,
    pub(super) most: u64,
    pub(super) bytes: Vec<u8>,
    pub(super) closeness: Closeness,
    /// Whether the job uses atomics, which may hand out places in any order.
    pub is_unordered: bool,
}

/// The numbers of a marked output that were never written.
pub(crate) struct Gaps {
    /// A failed check that lists them.
    pub check: Check,
    /// A hash of their indices.
    pub places: u64,
}

impl OutputSample {
    fn numbers(&self) -> impl Iterator<Item = ReadNumber> {
        numbers(&self.bound, self.most, &self.bytes)
    }

    pub fn gaps(&self) -> Option<Gaps> {
        let (mut comparer, mut places) = (Comparer::new(0.0, 1.0), DefaultHasher::new());
        for each in self.numbers().take_while(|_| self.bound.contents == Contents::Poison) {
            let place = || format!("{}{}", self.bound.name, self.bound.layout.path(each.index));
            comparer.compare(0.0, if each.unwritten { f64::NAN } else { 0.0 }, place);
            if each.unwritten {
                each.index.hash(&mut places);
            }
        }
        let mut check = comparer.check;
        for wrong in &mut check.first_wrong {
            (wrong.expected, wrong.actual) = ("any value".to_owned(), "never written".to_owned());
        }
        (check.wrong > 0).then(|| Gaps { check, places: places.finish() })
    }

    /// The failed check of this output against another setting's, or `None` if they agree.
    pub fn difference_from(&self, other: &Self) -> Option<Check> {
        if self.bytes == other.bytes {
            return None;
        }
        let check = self
            .closeness
            .compare(&self.bound, self.numbers(), || other.numbers().map(ReadNumber::as_expected));
        (check.wrong > 0 && !self.is_reordering_of(other)).then_some(check)
    }

    fn is_reordering_of(&self, other: &Self) -> bool {
        let sorted = |sample: &Self| {
            let mut values: Vec<_> = sample.numbers().map(|each| (each.value as f32).to_bits()).collect();
            values.sort_unstable();
            values
        };
        self.is_unordered && sorted(self) == sorted(other)
    }

    /// Whether it differs from another setting's output by having left its first contents where that one wrote.
    pub fn skips_work_of(&self, other: &Self, difference: &Check) -> bool {
        let first_byte = |offset: u64| {
            let fill = self
                .resource
                .fills
                .iter()
                .find(|fill| (fill.offset..fill.offset + fill.length).contains(&offset));
            fill.map_or(0, |fill| fill.pattern[((offset - fill.offset) % fill.pattern.len() as u64) as usize])
        };
        let spans = windows(&self.bound, self.most).into_iter().flat_map(|window| span(&self.bound, &window));
        let first: Vec<u8> = spans.map(first_byte).collect();
        let (mut skipped, mut added) = (0, 0);
        for ((own, theirs), first) in
            self.numbers().zip(other.numbers()).zip(numbers(&self.bound, self.most, &first))
        {
            let [own, theirs] = [own, theirs].map(|each| each.value.to_bits() == first.value.to_bits());
            (skipped, added) = (skipped + u64::from(own && !theirs), added + u64::from(theirs && !own));
        }
        // A written number can equal the first one by chance, and a skipped one can feed others, so a tenth may differ.
        skipped * 10 >= difference.wrong * 9 && added * 10 < skipped
    }
}
