//! Judges what a user's kernel wrote: against a reference or expected values, and for NaNs and gaps.

use std::ops::Range;

use super::PreparedJob;
use crate::base::error::{Error, Result};
use crate::engine::case::Variant;
use crate::engine::check;
use crate::engine::check::{Comparer, Output};
use crate::engine::resource::POISON;
use crate::record::Check;
use crate::suites::kernel::spec::{BoundResource, Contents};
use crate::wgsl::resource::Form;
use crate::wgsl::scalar::Scalar;

const F32_TOLERANCE: f64 = 1e-4;
/// About ten roundings of an f16.
const F16_TOLERANCE: f64 = 1e-2;
/// An output too large to compare whole is read in this many windows, from its first number to its last.
const WINDOWS: u64 = 256;

/// What one launch left in a job's outputs.
pub(crate) struct Findings {
    pub check: Check,
    /// Warnings, as a code and a message.
    pub warnings: Vec<(&'static str, String)>,
}

/// The numbers of a binding that are looked at, when there is time for `most`.
fn windows(bound: &BoundResource, most: u64) -> Vec<Range<u64>> {
    let (count, length) = (bound.layout.scalars, most / WINDOWS);
    if count <= most {
        return std::iter::once(0..count).collect();
    }
    (0..WINDOWS)
        .map(|window| (count - length) * window / (WINDOWS - 1))
        .map(|start| start..start + length)
        .collect()
}

/// The whole words that hold a window.
fn span(bound: &BoundResource, window: &Range<u64>) -> Range<u64> {
    let (last, scalar) = bound.layout.locate(window.end - 1);
    bound.layout.locate(window.start).0 & !3..(last + scalar.size()).next_multiple_of(4)
}

struct Seen {
    index: u64,
    scalar: Scalar,
    value: f64,
    unwritten: bool,
}

fn numbers<'a>(bound: &'a BoundResource, most: u64, mut bytes: &'a [u8]) -> impl Iterator<Item = Seen> + 'a {
    let poisoned = bound.contents == Contents::Poison;
    windows(bound, most).into_iter().flat_map(move |window| {
        let span = span(bound, &window);
        let here;
        (here, bytes) = bytes.split_at((span.end - span.start) as usize);
        window.map(move |index| {
            let (offset, scalar) = bound.layout.locate(index);
            let at = (offset - span.start) as usize;
            let unwritten = poisoned && here[at & !3..][..4] == POISON.to_le_bytes();
            Seen { index, scalar, value: scalar.read(&here[at..]), unwritten }
        })
    })
}

impl PreparedJob {
    fn outputs(&self) -> impl Iterator<Item = (usize, &BoundResource)> {
        self.job.resources.iter().enumerate().filter(|(place, _)| self.job.writes(*place))
    }

    /// Its variant, set to read back up to `most` numbers of each binding that it writes.
    pub fn reading(&self, most: u64) -> Variant {
        let output = |(place, bound): (usize, &BoundResource)| Output {
            resource: self.resources[place].clone(),
            ranges: windows(bound, most).iter().map(|window| span(bound, window)).collect(),
            judge: std::rc::Rc::new(|_| Check::default()),
        };
        Variant { outputs: self.outputs().map(output).collect(), ..self.variant.clone() }
    }

    /// The reference's output of this name, and its place among those that are read.
    fn counterpart(&self, name: &str) -> Option<(usize, &BoundResource)> {
        self.reference
            .as_ref()?
            .outputs()
            .map(|(_, bound)| bound)
            .enumerate()
            .find(|(_, bound)| bound.name == name)
    }

    /// Refuses a reference whose outputs cannot be set beside this kernel's.
    pub fn check_reference(&self) -> Result<()> {
        let pairs: Vec<_> =
            self.outputs().filter_map(|(_, own)| Some((own, self.counterpart(&own.name)?.1))).collect();
        if let Some((own, theirs)) =
            pairs.iter().find(|(own, theirs)| own.layout.scalars != theirs.layout.scalars)
        {
            let (name, here, there) = (&own.name, own.layout.scalars, theirs.layout.scalars);
            return Err(Error::bad_input(format!(
                "`{name}` holds {here} numbers here and {there} in the reference, so they cannot be compared."
            ))
            .at_field(format!("reference.bindings.{name}")));
        }
        if self.reference.is_some() && pairs.is_empty() {
            return Err(Error::bad_input(
                "The kernel and its reference write no binding of the same name, so there is nothing to compare.",
            ).at_field("reference"));
        }
        Ok(())
    }

    /// Describes the first number in which two launches' outputs differ by more than the tolerance.
    pub fn first_difference(
        &self,
        most: u64,
        tolerance: Option<f64>,
        actual: &[Vec<u8>],
        expected: &[Vec<u8>],
    ) -> Option<String> {
        let halves = self.job.resources.iter().any(BoundResource::holds_f16);
        let tolerance = tolerance.or(halves.then_some(F16_TOLERANCE));
        let mut changed =
            self.outputs().zip(actual.iter().zip(expected)).filter(|(_, (one, other))| one != other);
        let wrong = changed.find_map(|((_, bound), (actual, expected))| {
            let value = |each: Seen| (each.index, Some(each.value).filter(|_| !each.unwritten));
            let expected = || numbers(bound, most, expected).map(value);
            compare(bound, tolerance, numbers(bound, most, actual), expected).first_wrong.into_iter().next()
        })?;
        Some(format!("{} was {}, and then {}", wrong.place, wrong.expected, wrong.actual))
    }

    /// Judges what [`PreparedJob::reading`] read, of this kernel and of its reference.
    pub fn inspect(
        &self,
        most: u64,
        tolerance: Option<f64>,
        own: &[Vec<u8>],
        reference: &[Vec<u8>],
    ) -> Findings {
        let both = [self].into_iter().chain(self.reference.as_deref());
        let halves = both.flat_map(|built| &built.job.resources).any(BoundResource::holds_f16);
        let tolerance = tolerance.or(halves.then_some(F16_TOLERANCE));
        let (mut checks, mut warnings) = (Vec::new(), Vec::new());
        for ((_, bound), bytes) in self.outputs().zip(own) {
            let seen = || numbers(bound, most, bytes);
            warnings.extend(flaws(bound, seen()));
            let before = checks.len();
            if let Some(contents) = &bound.expected {
                let expected = || {
                    windows(bound, most)
                        .into_iter()
                        .flatten()
                        .map(|index| (index, Some(expected(bound, contents, index))))
                };
                checks.push(compare(bound, tolerance, seen(), expected));
            }
            if let Some((place, theirs)) = self.counterpart(&bound.name) {
                let expected = || {
                    numbers(theirs, most, &reference[place])
                        .map(|each| (each.index, Some(each.value).filter(|_| !each.unwritten)))
                };
                checks.push(compare(bound, tolerance, seen(), expected));
            }
            let (name, count) = (&bound.name, bound.layout.scalars);
            if checks.len() > before && count > most {
                warnings.push(("sampled-check", format!("`{name}` is large, so {most} of its {count} numbers were compared, in windows from its first to its last.")));
            }
        }
        if self.outputs().next().is_none() {
            warnings.push((
                "no-output",
                "The kernel writes nothing, so the compiler may have removed its work.".to_owned(),
            ));
        }
        Findings { check: check::merge(checks), warnings }
    }
}

fn expected(bound: &BoundResource, contents: &Contents, index: u64) -> f64 {
    let (offset, scalar) = bound.layout.locate(index);
    match contents {
        Contents::Numbers(numbers) => numbers[bound.repetition(numbers.len()).1(index)],
        Contents::Bytes(bytes) if bound.form == Form::Buffer => scalar.read(&bytes[offset as usize..]),
        Contents::Bytes(bytes) => scalar.read(&bytes[(index * scalar.size()) as usize..]),
        _ => 0.0,
    }
}

/// `expected` gives each index with its value, which is `None` where the reference wrote nothing.
/// The kernel must then have written nothing there either.
fn compare<E: Iterator<Item = (u64, Option<f64>)>>(
    bound: &BoundResource,
    tolerance: Option<f64>,
    seen: impl Iterator<Item = Seen>,
    expected: impl Fn() -> E,
) -> Check {
    let layout = &bound.layout;
    let reals =
        expected().filter(|(index, _)| !layout.locate(*index).1.is_integer()).filter_map(|(_, value)| value);
    let scale = reals.filter(|value| value.is_finite()).fold(0.0, |largest, value| value.abs().max(largest));
    // Two right kernels can round a normalised channel to neighbouring steps.
    let step = 1.01 * layout.locate(0).1.step() / if scale > 0.0 { scale } else { 1.0 };
    let mut tallies =
        [Comparer::new(tolerance.unwrap_or(F32_TOLERANCE.max(step)), scale), Comparer::new(0.0, scale)];
    for (each, (_, expected)) in seen.zip(expected()) {
        let actual = if each.unwritten { f64::NAN } else { each.value };
        if expected.is_some_and(|value| !(value.is_nan() && each.value.is_nan())) || !actual.is_nan() {
            let place = || format!("{}{}", bound.name, layout.path(each.index));
            tallies[usize::from(each.scalar.is_integer())].compare(
                expected.unwrap_or(f64::NAN),
                actual,
                place,
            );
        }
    }
    let checks = tallies.map(|tally| tally.check);
    check::merge(checks.into_iter().filter(|check| check.compared > 0))
}

/// What is suspect in an output whatever it should hold.
fn flaws(
    bound: &BoundResource,
    seen: impl Iterator<Item = Seen>,
) -> impl Iterator<Item = (&'static str, String)> {
    let kinds = [("unwritten-output", "were never written"), ("nan-output", "are NaN or infinite")];
    let (mut found, mut total) = ([(0u64, 0u64); 2], 0u64);
    for each in seen {
        total += 1;
        if each.unwritten || !each.value.is_finite() {
            let (count, first) = &mut found[usize::from(!each.unwritten)];
            (*count, *first) = (*count + 1, if *count == 0 { each.index } else { *first });
        }
    }
    kinds.into_iter().zip(found).filter(|(_, (count, _))| *count > 0).map(
        move |((code, what), (count, first))| {
            let (name, path) = (&bound.name, bound.layout.path(first));
            (
                code,
                format!(
                    "{count} of the {total} numbers read from `{name}` {what}. The first is {name}{path}."
                ),
            )
        },
    )
}
