//! Judges what a user's kernel wrote: against a reference or expected values, and for NaNs and gaps.

use super::PreparedJob;
use super::error_scale::InputScale;
use super::readback::{Closeness, OutputSample, ReadNumber, numbers, span, windows};
use crate::base::error::{Error, Result};
use crate::engine::case::Variant;
use crate::engine::check::{self, Output};
use crate::record::{Check, CheckStatus};
use crate::suites::kernel::spec::{BoundResource, Contents};
use crate::wgsl::resource::Form;

/// This is about ten roundings of an f16.
const F16_TOLERANCE: f64 = 1e-2;
/// The built-in functions whose result depends on the order in which invocations run.
const ORDERING_ATOMICS: [&str; 4] = ["atomicAdd", "atomicSub", "atomicExchange", "atomicCompareExchangeWeak"];

/// What one launch left in a job's outputs.
pub(crate) struct Findings {
    pub check: Check,
    /// Warnings, as a code and a message.
    pub warnings: Vec<(&'static str, String)>,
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

    /// Describes the first number in which two launches' outputs differ by more than the tolerance, and gives
    /// the largest share of an output's numbers that do.
    pub fn first_difference(
        &self,
        most: u64,
        tolerance: Option<f64>,
        actual: &[Vec<u8>],
        expected: &[Vec<u8>],
    ) -> Option<(String, f64)> {
        let closeness = self.closeness(tolerance);
        let changed =
            self.outputs().zip(actual.iter().zip(expected)).filter(|(_, (one, other))| one != other);
        let checks = changed.map(|((_, bound), (actual, expected))| {
            let expected = || numbers(bound, most, expected).map(ReadNumber::as_expected);
            closeness.compare(bound, numbers(bound, most, actual), expected)
        });
        let failed: Vec<_> = checks.filter(|check| check.wrong > 0).collect();
        let wrong = failed.first()?.first_wrong.first()?;
        let share = failed.iter().map(|check| check.wrong as f64 / check.compared as f64).fold(0.0, f64::max);
        Some((format!("{} was {}, and then {}", wrong.place, wrong.expected, wrong.actual), share))
    }

    /// Judges what [`PreparedJob::reading`] read, of this kernel and of its reference.
    pub fn inspect(
        &self,
        most: u64,
        tolerance: Option<f64>,
        own: &[Vec<u8>],
        reference: &[Vec<u8>],
    ) -> Findings {
        let closeness = self.closeness(tolerance);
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
                checks.push(closeness.compare(bound, seen(), expected));
            }
            if let Some((place, theirs)) = self.counterpart(&bound.name) {
                let expected = || numbers(theirs, most, &reference[place]).map(ReadNumber::as_expected);
                checks.push(closeness.compare(bound, seen(), expected));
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
        let check = check::merge(checks);
        for name in self.job.narrow_integers.iter().filter(|_| check.status == CheckStatus::Passed) {
            warnings.push(("narrow-integers", format!("The random integers of `{name}` are from 0 to 255, because they may be indices or the bounds of loops. So what the kernel does with their upper bits was not checked. Give values, or `\"init\": \"random-bits\"` if that is safe.")));
        }
        Findings { check, warnings }
    }

    /// What [`PreparedJob::reading`] read of the results that neither a reference nor expected values check.
    pub fn unchecked_outputs(
        &self,
        most: u64,
        tolerance: Option<f64>,
        read: Vec<Vec<u8>>,
    ) -> Vec<OutputSample> {
        let is_unchecked = |bound: &BoundResource| {
            bound.expected.is_none()
                && self.counterpart(&bound.name).is_none()
                && !self.job.scratch.contains(&bound.name)
        };
        let sources = || self.job.launches.iter().map(|launch| &launch.source);
        let is_unordered = ORDERING_ATOMICS.iter().any(|name| sources().any(|source| source.contains(name)));
        let closeness = self.closeness(tolerance);
        let outputs = self.outputs().zip(read).filter(|((_, bound), _)| is_unchecked(bound));
        let sample = |((place, bound), bytes): ((usize, &BoundResource), _)| OutputSample {
            bound: bound.clone(),
            resource: self.resources[place].clone(),
            most,
            bytes,
            closeness,
            is_unordered,
        };
        outputs.map(sample).collect()
    }

    fn closeness(&self, tolerance: Option<f64>) -> Closeness {
        let both = [self].into_iter().chain(self.reference.as_deref());
        let holds_f16 = both.flat_map(|prepared| &prepared.job.resources).any(BoundResource::holds_f16);
        Closeness {
            tolerance: tolerance.or(holds_f16.then_some(F16_TOLERANCE)),
            inputs: InputScale::of(&self.job),
        }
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

/// What is suspect in an output whatever it should hold.
fn flaws(
    bound: &BoundResource,
    seen: impl Iterator<Item = ReadNumber>,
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
