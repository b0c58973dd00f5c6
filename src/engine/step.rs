//! A plan is a list of steps. Every measurement of every suite comes from one.

use super::case::Case;
use super::scale::Scale;
use crate::base::error::Result;
use crate::record::{Encoding, Measurement};

/// Cases that are loaded together and take turns. They are built shortly before their time comes,
/// and again if the device runs out of memory.
pub(crate) struct Step {
    /// What to tell someone who is waiting.
    pub label: String,
    /// The ids of the cases to measure.
    pub ids: Vec<String>,
    /// Whether a measurement from an earlier call on the same device will do.
    pub reusable: bool,
    /// Whether a few percent is near enough for what its figures are used for.
    pub rough: bool,
    pub sizing: Sizing,
    pub build: BuildStep,
    /// Set where the cases run on the CPU, and `build` then gives none.
    pub on_cpu: Option<MeasureOnCpu>,
}

pub(crate) type BuildStep = Box<dyn Fn(&Scale) -> Result<StepCases>>;

/// Measures the case with an id, given a wall clock and the step of that clock, both in nanoseconds.
pub(crate) type MeasureOnCpu = fn(&str, &dyn Fn() -> f64, f64) -> Option<Measurement>;

/// Who chooses the sizes and the variants of a step's cases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sizing {
    /// The engine keeps the variants that suit the device, and asks for smaller sizes when memory runs out.
    Fitted,
    /// The cases are a user's, and run as they are. When memory runs out, only their rotation is given up.
    Given,
}

/// What a step builds.
#[derive(Default)]
pub(crate) struct StepCases {
    pub cases: Vec<Case>,
    /// What encoding did to the weights of these cases, where that is to be reported.
    pub encoding: Option<Encoding>,
}

impl Step {
    pub fn new(label: &str, ids: Vec<String>, build: impl Fn(&Scale) -> Result<StepCases> + 'static) -> Self {
        Self {
            label: label.to_owned(),
            ids,
            reusable: false,
            rough: false,
            sizing: Sizing::Fitted,
            build: Box::new(build),
            on_cpu: None,
        }
    }

    pub fn rough(self) -> Self {
        Self { rough: true, ..self }
    }

    /// A step with a case for each id, which `case` makes from the id and its place in the list.
    pub fn each(label: &str, ids: Vec<String>, case: impl Fn(&Scale, &str, usize) -> Case + 'static) -> Self {
        let own = ids.clone();
        let build = move |scale: &Scale| {
            let cases = own.iter().enumerate().map(|(index, id)| case(scale, id, index)).collect();
            Ok(StepCases { cases, ..StepCases::default() })
        };
        Self::new(label, ids, build)
    }

    pub fn one(label: &str, id: &str, case: impl Fn(&Scale, &str) -> Case + 'static) -> Self {
        Self::each(label, vec![id.to_owned()], move |scale, id, _| case(scale, id))
    }
}
