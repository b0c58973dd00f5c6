//! A binding's resource, with its size and contents worked out.

use std::collections::BTreeMap;

use super::contents::Contents;
use super::problem::Problem;
use crate::wgsl::layout::Layout;
use crate::wgsl::resource::Form;
use crate::wgsl::scalar::Scalar;

/// A uniform binding is at most 64 KiB, and so holds at most this many numbers.
const MOST_IN_A_UNIFORM: u64 = 1 << 15;

/// A resource, shared by every dispatch that binds its name.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BoundResource {
    pub name: String,
    pub form: Form,
    pub layout: Layout,
    /// Its size, which is a multiple of 4.
    pub bytes: u64,
    pub uniform: bool,
    pub contents: Contents,
    pub expected: Option<Contents>,
    /// Whether its contents are restored before each timed launch.
    pub reset: bool,
}

impl BoundResource {
    pub fn holds_f16(&self) -> bool {
        self.layout.any(|scalar| scalar == Scalar::F16)
    }

    /// The numbers before the array that it ends in.
    fn header_scalars(&self) -> u64 {
        self.layout.tail().map_or(0, |tail| self.layout.scalars - tail.count * tail.scalars)
    }

    /// The count after which `given` numbers start again, and which of them is at an index. A struct's
    /// members before its array are not repeated into it.
    pub fn repetition(&self, given: usize) -> (u64, impl Fn(u64) -> usize + use<>) {
        let header = Some(self.header_scalars()).filter(|&header| header < given as u64).unwrap_or(0);
        let period = (given as u64 - header).max(1);
        (period, move |index| {
            (if index < header { index } else { header + (index - header) % period }) as usize
        })
    }

    /// Its contents, for a reference that may declare the binding with another type.
    pub(crate) fn contents_for(&self, layout: &Layout) -> Contents {
        let has_f16 = |layout: &Layout| layout.any(|scalar| scalar == Scalar::F16);
        match &self.contents {
            Contents::Numbers(numbers)
                if self.uniform && self.layout.scalars.max(layout.scalars) <= MOST_IN_A_UNIFORM =>
            {
                let by_name: BTreeMap<_, _> = (0..self.layout.scalars)
                    .map(|index| self.layout.path(index))
                    .zip(numbers.iter())
                    .collect();
                let named: Option<Vec<f64>> = (0..layout.scalars)
                    .map(|index| by_name.get(&layout.path(index)).map(|&&number| number))
                    .collect();
                named.map_or_else(|| self.contents.clone(), |named| Contents::Numbers(named.into()))
            }
            Contents::Bytes(bytes)
                if self.form == Form::Buffer && has_f16(&self.layout) != has_f16(&layout.with_count(1)) =>
            {
                let places = (0..self.layout.scalars).map(|index| self.layout.locate(index));
                let given =
                    places.take_while(|(offset, scalar)| offset + scalar.size() <= bytes.len() as u64);
                Contents::Numbers(
                    given.map(|(offset, scalar)| scalar.read(&bytes[offset as usize..])).collect(),
                )
            }
            other => other.clone(),
        }
    }

    /// Its size with the padding of a texture's rows left out.
    pub fn packed_bytes(&self) -> u64 {
        match self.form {
            Form::Buffer => self.bytes,
            Form::Texture(_) => self.layout.scalars * self.layout.locate(0).1.size(),
            Form::Sampler(_) => 0,
        }
    }

    /// Refuses values that do not fit it. With `whole`, they must also fill it, unless one stands for all.
    pub(super) fn check_fit(&self, contents: &Contents, whole: bool) -> Result<(), Problem> {
        let (given, least, room, unit) = match contents {
            Contents::Numbers(numbers) => {
                (numbers.len() as u64, self.layout.scalars, self.layout.scalars, "values")
            }
            Contents::Bytes(bytes) => (
                bytes.len() as u64,
                self.layout.size.min(self.packed_bytes()),
                self.packed_bytes().next_multiple_of(16),
                "bytes",
            ),
            _ => return Ok(()),
        };
        if given > room
            || (whole
                && given < least
                && !(unit == "values" && [1, self.header_scalars() + 1].contains(&given)))
        {
            return Err(format!("{given} {unit} are given, and it holds {least}").into());
        }
        let Contents::Numbers(numbers) = contents else { return Ok(()) };
        match (0..).zip(numbers.iter()).find(|(index, number)| !self.layout.locate(*index).1.holds(**number))
        {
            Some((index, number)) => {
                let path = self.layout.path(index);
                let cause = format!("{}{path} is an integer that cannot hold {number}", self.name);
                Err(Problem::from(cause).in_part(&path))
            }
            None => Ok(()),
        }
    }
}
