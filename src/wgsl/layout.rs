//! Where each number of a value lies in memory, by WGSL's rules.

use std::rc::Rc;

use super::scalar::Scalar;

/// A type whose numbers are counted in the order of their addresses, with padding skipped.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layout {
    pub shape: Shape,
    pub size: u64,
    pub align: u64,
    pub scalars: u64,
    /// Its one kind of number, when it holds nothing else and no padding.
    dense: Option<Scalar>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Scalar(Scalar),
    /// An array, a vector or a matrix. The count of a runtime-sized array is 0.
    Array {
        element: Rc<Layout>,
        count: u64,
        stride: u64,
    },
    Struct(Rc<[Member]>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Member {
    pub name: String,
    pub offset: u64,
    pub layout: Layout,
}

/// A struct's member before it has an offset. Its alignment and size may come from attributes.
pub(crate) struct MemberType {
    pub name: String,
    pub layout: Layout,
    pub align: u64,
    pub size: u64,
}

/// Sizes saturate, and are then refused as too large.
fn round_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}

/// The member that holds a struct's number at `index`, and the number's index within that member.
fn member_holding(members: &[Member], mut index: u64) -> (&Member, u64) {
    for member in members {
        match index.checked_sub(member.layout.scalars) {
            Some(beyond) => index = beyond,
            None => return (member, index),
        }
    }
    unreachable!("the index is below the count of scalars")
}

impl Layout {
    pub fn scalar(scalar: Scalar) -> Self {
        let size = scalar.size();
        Self { shape: Shape::Scalar(scalar), size, align: size, scalars: 1, dense: Some(scalar) }
    }

    pub fn vector(scalar: Scalar, count: u64) -> Self {
        Self { align: scalar.size() * count.next_power_of_two(), ..Self::scalar(scalar).array(count) }
    }

    pub fn array(self, count: u64) -> Self {
        let align = self.align;
        self.array_aligned(count, align)
    }

    /// An array whose elements each start on a multiple of `align`.
    pub fn array_aligned(self, count: u64, align: u64) -> Self {
        let stride = round_up(self.size, align);
        Self {
            size: stride.saturating_mul(count),
            align: self.align,
            scalars: self.scalars.saturating_mul(count),
            dense: self.dense.filter(|_| stride == self.size),
            shape: Shape::Array { element: Rc::new(self), count, stride },
        }
    }

    pub fn of_struct(fields: Vec<MemberType>) -> Self {
        let (mut end, mut widest, mut scalars) = (0u64, 1, 0u64);
        let place = |MemberType { name, layout, align, size }| {
            let offset = round_up(end, align);
            (end, widest) = (offset.saturating_add(size.max(layout.size)), widest.max(align));
            scalars = scalars.saturating_add(layout.scalars);
            Member { name, offset, layout }
        };
        let members = fields.into_iter().map(place).collect();
        Self {
            shape: Shape::Struct(members),
            size: round_up(end, widest),
            align: widest,
            scalars,
            dense: None,
        }
    }

    /// The array that it is or ends in, and where that starts.
    pub fn tail(&self) -> Option<Tail> {
        match &self.shape {
            Shape::Scalar(_) => None,
            Shape::Array { element, count, stride } => {
                Some(Tail { offset: 0, count: *count, stride: *stride, scalars: element.scalars })
            }
            Shape::Struct(members) => {
                let last = members.last().filter(|last| matches!(last.layout.shape, Shape::Array { .. }))?;
                last.layout.tail().map(|tail| Tail { offset: last.offset, ..tail })
            }
        }
    }

    /// The same with `count` elements in its tail. It ends where they do, so that `arrayLength` gives `count`.
    pub fn with_count(&self, count: u64) -> Self {
        match &self.shape {
            Shape::Scalar(_) => self.clone(),
            Shape::Array { element, stride, .. } => Layout::clone(element).array_aligned(count, *stride),
            Shape::Struct(members) => {
                let mut members = members.to_vec();
                let Some(last) = members.last_mut() else { return self.clone() };
                let others = self.scalars - last.layout.scalars;
                last.layout = last.layout.with_count(count);
                let size = last.offset.saturating_add(last.layout.size);
                let scalars = others.saturating_add(last.layout.scalars);
                Self { shape: Shape::Struct(members.into()), size, scalars, ..self.clone() }
            }
        }
    }

    /// The address and kind of a number.
    #[inline(always)]
    pub fn locate(&self, index: u64) -> (u64, Scalar) {
        match self.dense {
            Some(scalar) => (index * scalar.size(), scalar),
            None => self.descend(index, None),
        }
    }

    /// The way to a number as WGSL writes it, such as `[3].position[1]`.
    pub fn path(&self, index: u64) -> String {
        let mut path = String::new();
        self.descend(index, Some(&mut path));
        path
    }

    /// A number that is the same for all numbers in one struct member, whatever element they are in.
    #[inline(always)]
    pub fn member_of(&self, index: u64) -> u64 {
        let mut member = 0;
        if self.dense.is_none() {
            self.visit_members(index, |_, earlier| member += earlier);
        }
        member
    }

    /// The names of the struct members on the way to a number.
    pub fn member_names(&self, index: u64) -> Vec<String> {
        let mut names = Vec::new();
        self.visit_members(index, |member, _| names.push(member.name.clone()));
        names
    }

    /// Calls `visit` with each struct member on the way to a number, and with the count of numbers before that member.
    fn visit_members(&self, mut index: u64, mut visit: impl FnMut(&Member, u64)) {
        let mut layout = self;
        loop {
            match &layout.shape {
                Shape::Scalar(_) => return,
                Shape::Array { element, .. } => (layout, index) = (element, index % element.scalars),
                Shape::Struct(members) => {
                    let (member, within) = member_holding(members, index);
                    visit(member, index - within);
                    (layout, index) = (&member.layout, within);
                }
            }
        }
    }

    fn descend(&self, mut index: u64, mut path: Option<&mut String>) -> (u64, Scalar) {
        let (mut layout, mut offset) = (self, 0);
        loop {
            match &layout.shape {
                Shape::Scalar(scalar) => return (offset, *scalar),
                Shape::Array { element, stride, .. } => {
                    let place = index / element.scalars;
                    path.iter_mut().for_each(|path| **path += &format!("[{place}]"));
                    (layout, offset, index) = (element, offset + place * stride, index % element.scalars);
                }
                Shape::Struct(members) => {
                    let member;
                    (member, index) = member_holding(members, index);
                    path.iter_mut().for_each(|path| **path += &format!(".{}", member.name));
                    (layout, offset) = (&member.layout, offset + member.offset);
                }
            }
        }
    }

    /// Whether any of its first numbers passes `test`. A few hundred show every kind in a real type.
    pub fn any(&self, test: impl Fn(Scalar) -> bool) -> bool {
        (0..self.scalars.min(256)).any(|index| test(self.locate(index).1))
    }
}

/// The array that a type is, or that a struct ends in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tail {
    pub offset: u64,
    pub count: u64,
    pub stride: u64,
    /// The numbers in each element.
    pub scalars: u64,
}
