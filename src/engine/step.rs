//! Chooses the cases for a request, at sizes that suit the device.

use super::case::Case;
use super::scale::Scale;
use crate::base::error::Result;
use crate::record::Encoding;

/// Cases that are loaded together and take turns. They are built shortly before their time comes,
/// and again if the device runs out of memory.
pub(crate) struct Step {
    /// What to tell someone who is waiting.
    pub label: String,
    /// The ids that `build` will give.
    pub ids: Vec<String>,
    /// Whether a measurement from an earlier call on the same device will do.
    pub reusable: bool,
    /// Whether a few percent is near enough for what its figures are used for.
    pub rough: bool,
    pub build: Build,
}

pub(crate) type Build = Box<dyn Fn(&Scale) -> Result<Group>>;

#[derive(Default)]
pub(crate) struct Group {
    pub cases: Vec<Case>,
    pub encoding: Option<Encoding>,
}

impl Step {
    pub fn new(label: &str, ids: Vec<String>, build: impl Fn(&Scale) -> Result<Group> + 'static) -> Self {
        Self { label: label.to_owned(), ids, reusable: false, rough: false, build: Box::new(build) }
    }

    pub fn rough(self) -> Self {
        Self { rough: true, ..self }
    }

    /// A step with a case for each id, which `case` makes from the id and its place in the list.
    pub fn each(label: &str, ids: Vec<String>, case: impl Fn(&Scale, &str, usize) -> Case + 'static) -> Self {
        let own = ids.clone();
        let build = move |scale: &Scale| {
            let cases = own.iter().enumerate().map(|(index, id)| case(scale, id, index)).collect();
            Ok(Group { cases, ..Group::default() })
        };
        Self::new(label, ids, build)
    }

    pub fn one(label: &str, id: &str, case: impl Fn(&Scale, &str) -> Case + 'static) -> Self {
        Self::each(label, vec![id.to_owned()], move |scale, id, _| case(scale, id))
    }
}
