//! Compares a kernel's output with reference values. A speed is reported only if this check does not fail.

use std::ops::Range;
use std::rc::Rc;

use super::resource::Resource;
use crate::record::{Check, CheckStatus, Mismatch};

/// An output is checked whole if its reference costs at most this many multiply-adds, which take about 10 ms.
const WHOLE_CHECK_COST: u64 = 1 << 22;
/// A larger output is checked in this many windows: one at each end, and the rest at seeded random places.
const WINDOWS: u64 = 48;
/// A window holds two vectors, so that every component of a vector is checked.
const WINDOW_LENGTH: u64 = 8;
/// A report keeps this many wrong elements, which is enough to show a pattern.
const MISMATCHES_KEPT: usize = 8;

/// Checks an output. It is given the bytes of all the output's ranges, one after another.
pub(crate) type Judge = Rc<dyn Fn(&[u8]) -> Check>;

/// The parts of a resource to read back and check, after one launch from its initial contents.
#[derive(Clone)]
pub(crate) struct Output {
    pub resource: Rc<Resource>,
    /// These are byte ranges, and they start and end on multiples of 4.
    #[cfg_attr(
        not(target_arch = "wasm32"),
        allow(dead_code, reason = "only the browser's device reads them")
    )]
    pub ranges: Vec<Range<u64>>,
    pub judge: Judge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    F32,
    F16,
    U32,
}

impl Element {
    pub fn bytes(self) -> u64 {
        if self == Self::F16 { 2 } else { 4 }
    }

    /// Reads the value at the start of `bytes`.
    pub fn read(self, bytes: &[u8]) -> f64 {
        let word = || u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        match self {
            Self::F32 => f32::from_bits(word()).into(),
            Self::F16 => half::f16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U32 => word().into(),
        }
    }
}

/// Reference values for some or all of an array.
#[derive(Clone)]
pub(crate) struct Expected {
    element: Element,
    windows: Vec<Range<u64>>,
    values: Rc<[f64]>,
    /// Errors are measured as a share of this, which is normally the largest reference value.
    scale: f64,
}

impl Expected {
    /// Computes reference values for an array of `length` elements: all of them if that is cheap, and
    /// otherwise a sample. One call of `reference` costs `cost` multiply-adds.
    pub fn sample(element: Element, length: u64, cost: u64, reference: impl Fn(u64) -> f64) -> Self {
        // Fetching and comparing an element costs about as much as 16 multiply-adds.
        let windows = if length * (cost + 16) <= WHOLE_CHECK_COST || length <= WINDOWS * WINDOW_LENGTH {
            std::iter::once(0..length).collect()
        } else {
            let mut random = fastrand::Rng::with_seed(length);
            let last = length - WINDOW_LENGTH;
            let between = (2..WINDOWS).map(|_| random.u64(0..last));
            // Windows start at even indices, so that an f16 window starts on a whole 32-bit word.
            let starts = [0, last.next_multiple_of(2)].into_iter().chain(between.map(|start| start & !1));
            starts.map(|start| start..length.min(start + WINDOW_LENGTH)).collect::<Vec<_>>()
        };
        let values: Rc<[f64]> = windows.iter().cloned().flatten().map(reference).collect();
        let scale = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        Self { element, windows, values, scale }
    }

    /// Measures errors against at least `typical`, the usual size of an element. A sum can cancel to nearly
    /// zero while its rounding error stays the same.
    pub fn at_least(self, typical: f64) -> Self {
        Self { scale: self.scale.max(typical), ..self }
    }

    /// Makes the check of `resource` against these values. `tolerance` is a share of the largest of them.
    pub fn within(&self, tolerance: f64, resource: &Rc<Resource>) -> Output {
        let size = self.element.bytes();
        let padded = move |window: &Range<u64>| window.start * size..(window.end * size).next_multiple_of(4);
        let expected = self.clone();
        let judge = move |mut bytes: &[u8]| {
            let mut comparer = Comparer::new(tolerance, expected.scale);
            let mut values = expected.values.iter();
            for window in &expected.windows {
                let (here, rest) = bytes.split_at((padded(window).end - padded(window).start) as usize);
                for ((index, actual), &value) in
                    window.clone().zip(here.chunks(size as usize)).zip(&mut values)
                {
                    comparer.compare(value, expected.element.read(actual), || format!("[{index}]"));
                }
                bytes = rest;
            }
            comparer.check
        };
        Output {
            resource: resource.clone(),
            ranges: self.windows.iter().map(padded).collect(),
            judge: Rc::new(judge),
        }
    }
}

/// Builds up a [`Check`] one element at a time.
pub(crate) struct Comparer {
    pub check: Check,
    scale: f64,
}

impl Comparer {
    pub fn new(tolerance: f64, scale: f64) -> Self {
        let check = Check { status: CheckStatus::Passed, tolerance, ..Check::default() };
        Self { check, scale: if scale > 0.0 { scale } else { 1.0 } }
    }

    pub fn compare(&mut self, expected: f64, actual: f64, place: impl FnOnce() -> String) {
        self.compare_at_scale(expected, actual, self.scale, place);
    }

    /// Compares one number whose error is a share of a scale of its own.
    #[inline(always)]
    pub fn compare_at_scale(
        &mut self,
        expected: f64,
        actual: f64,
        scale: f64,
        place: impl FnOnce() -> String,
    ) {
        let check = &mut self.check;
        let error = if actual == expected { 0.0 } else { (actual - expected).abs() / scale };
        check.compared += 1;
        if error.is_finite() {
            check.max_error = check.max_error.max(error);
        }
        if error.is_nan() || error > check.tolerance {
            check.status = CheckStatus::Failed;
            check.wrong += 1;
            if check.first_wrong.len() < MISMATCHES_KEPT {
                check.first_wrong.push(Mismatch {
                    place: place(),
                    expected: shown(expected),
                    actual: shown(actual),
                });
            }
        }
    }
}

/// Formats a whole number in full, and any other number to the precision of an f32.
fn shown(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 1e10 { value.to_string() } else { format!("{:?}", value as f32) }
}

/// Combines the checks of several outputs into one, which fails if any of them failed.
pub(crate) fn merge(checks: impl IntoIterator<Item = Check>) -> Check {
    checks.into_iter().fold(Check::default(), |mut all, check| {
        if all.status != CheckStatus::Failed && check.status != CheckStatus::Unchecked {
            all.status = check.status;
        }
        all.compared += check.compared;
        all.wrong += check.wrong;
        all.max_error = all.max_error.max(check.max_error);
        all.tolerance = all.tolerance.max(check.tolerance);
        all.first_wrong.extend(check.first_wrong);
        all.first_wrong.truncate(MISMATCHES_KEPT);
        all
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(actual: &[f32]) -> Check {
        let expected = Expected::sample(Element::F32, 3, 1, |index| (index * 50) as f64);
        (expected.within(1e-3, &Resource::poisoned("result", 12).shared()).judge)(bytemuck::cast_slice(
            actual,
        ))
    }

    #[test]
    fn tolerance_is_a_share_of_the_largest_reference() {
        assert_eq!(judged(&[0.09, 50.0, 100.0]).status, CheckStatus::Passed);
        let failed = judged(&[0.0, 50.5, 100.0]);
        assert_eq!((failed.status, failed.wrong, failed.max_error), (CheckStatus::Failed, 1, 0.005));
        assert_eq!(
            failed.first_wrong,
            [Mismatch { place: "[1]".into(), expected: "50".into(), actual: "50.5".into() }]
        );
    }

    #[test]
    fn nan_and_infinity_fail_and_leave_the_figures_finite() {
        let check = judged(&[f32::NAN, f32::INFINITY, 100.0]);
        assert_eq!((check.status, check.wrong, check.max_error), (CheckStatus::Failed, 2, 0.0));
    }

    #[test]
    fn a_sampled_check_reaches_both_ends() {
        let length = 100_000_001;
        let output = Expected::sample(Element::F16, length, 1, |_| 1.0)
            .within(0.0, &Resource::poisoned("result", 4).shared());
        assert_eq!((output.ranges[0].start, output.ranges[1].end), (0, length * 2 + 2));
        assert!(output.ranges.iter().all(|range| range.start % 4 == 0 && range.end % 4 == 0));
    }
}
