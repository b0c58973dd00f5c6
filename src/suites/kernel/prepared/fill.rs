//! The bytes that a user's binding starts with.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use crate::base::error::{Error, Result};
use crate::base::units::{Bytes, MIB};
use crate::engine::resource::{Fill, POISON};
use crate::suites::kernel::spec::{BoundResource, Contents, IntegerRange, IntegerRanges};
use crate::wgsl::layout::Layout;
use crate::wgsl::resource::Form;
use crate::wgsl::scalar::{Kind, Scalar};
use crate::wgsl::texture::Texture;

/// Random numbers repeat after this many: whole vectors, and a prime count of them, so that a wrong index
/// seldom lands on the right value. It goes by numbers, so `array<f32>` and `array<vec4f>` get the same ones.
const PERIOD: u64 = 4 * 16_381;
/// Contents that do not repeat are made in wasm's memory, which is 4 GiB for everything.
const MOST_MADE_BYTES: u64 = 512 * MIB;

pub(crate) fn fills(bound: &BoundResource) -> Result<Vec<Fill>> {
    let whole = |pattern: Rc<[u8]>| Ok(vec![Fill { offset: 0, length: bound.bytes, pattern }]);
    match &bound.contents {
        Contents::Zeros => whole(Rc::new([0; 4])),
        Contents::Poison => whole(Rc::new(POISON.to_le_bytes())),
        Contents::Bytes(bytes) if bound.form != Form::Buffer => {
            if let (Form::Texture(texture), true) = (&bound.form, bytes.len() as u64 == bound.packed_bytes())
            {
                return whole(in_padded_rows(texture, bytes, bound.bytes));
            }
            let scalar = bound.layout.locate(0).1;
            let values: Vec<f64> =
                bytes.chunks_exact(scalar.size() as usize).map(|each| scalar.read(each)).collect();
            cycling(bound, &values)
        }
        Contents::Bytes(bytes) if bytes.len().is_multiple_of(4) => whole(bytes.clone()),
        Contents::Bytes(bytes) => {
            whole(bytes.iter().copied().cycle().take((bytes.len() * 4).min(bound.bytes as usize)).collect())
        }
        Contents::Numbers(numbers) => cycling(bound, numbers),
        Contents::Iota => numbered(bound, u64::MAX, |index, scalar| match scalar.step() {
            0.0 => index as f64,
            step => (index % 128) as f64 * step,
        }),
        Contents::Random => random(bound, &IntegerRanges::Same(IntegerRange::Small)),
        Contents::RandomIntegers(ranges) => random(bound, ranges),
    }
}

/// Lays out all of a texture's texels, given with no padding, as a copy to the texture needs them.
fn in_padded_rows(texture: &Texture, mut texels: &[u8], bytes: u64) -> Rc<[u8]> {
    let mut padded = vec![0; bytes as usize];
    for level in texture.mip_levels() {
        for row in 0..level.rows() {
            let here;
            (here, texels) = texels.split_at(level.row_bytes as usize);
            padded[(level.offset + row * level.row_stride) as usize..][..here.len()].copy_from_slice(here);
        }
    }
    padded.into()
}

fn random(bound: &BoundResource, ranges: &IntegerRanges) -> Result<Vec<Fill>> {
    let mut seed = DefaultHasher::new();
    bound.name.hash(&mut seed);
    let draws = 0..PERIOD.min(bound.layout.scalars);
    let [mut for_shares, mut for_words] = [seed.finish(), !seed.finish()].map(fastrand::Rng::with_seed);
    let drawn: Vec<(f32, u32)> = draws.map(|_| (for_shares.f32(), for_words.u32(..))).collect();
    numbered(bound, PERIOD, |index, scalar| {
        let (share, word) = drawn[(index % PERIOD) as usize];
        let small = (share * 256.0) as u32;
        match scalar.kind {
            Kind::Unsigned | Kind::Signed => match ranges.at(&bound.layout, index) {
                IntegerRange::SmallWithSign if scalar.kind == Kind::Signed => f64::from(small) - 128.0,
                IntegerRange::Small | IntegerRange::SmallWithSign => small.into(),
                IntegerRange::Bits(mask) => (word & mask).into(),
                IntegerRange::Halves(mask) => {
                    ((half_from(word >> 16) << 16 | half_from(word & 0xffff)) & mask).into()
                }
            },
            Kind::Unorm => share.into(),
            Kind::Float | Kind::Snorm => f64::from(share) * 2.0 - 1.0,
        }
    })
}

/// The bits of an f16 from 1/16 to 1 in size, with the sign and the fraction of these random bits.
fn half_from(bits: u32) -> u32 {
    const SIGN_AND_FRACTION: u32 = 0x83ff;
    /// The exponent of 1/16. Two of the random bits are added to it.
    const LEAST_EXPONENT: u32 = 11;
    bits & SIGN_AND_FRACTION | (LEAST_EXPONENT + (bits >> 10 & 3)) << 10
}

fn cycling(bound: &BoundResource, values: &[f64]) -> Result<Vec<Fill>> {
    let (period, place) = bound.repetition(values.len());
    numbered(bound, period, |index, _| values.get(place(index)).copied().unwrap_or(0.0))
}

/// Gives each number `value(index)`, which repeats after `period`. Only one cycle of a long array is made.
fn numbered(bound: &BoundResource, period: u64, value: impl Fn(u64, Scalar) -> f64) -> Result<Vec<Fill>> {
    let made = |layout: &Layout, bytes: u64| {
        if bytes > MOST_MADE_BYTES {
            let (name, size, limit) = (&bound.name, Bytes(bytes), Bytes(MOST_MADE_BYTES));
            return Err(Error::bad_input(format!(
                "`{name}` needs {size} of contents that do not repeat, and the limit is {limit}."
            ))
            .at_field(format!("bindings.{name}")));
        }
        let mut bytes = vec![0; bytes as usize];
        for index in 0..layout.scalars {
            let (offset, scalar) = layout.locate(index);
            scalar.write(value(index, scalar), &mut bytes[offset as usize..]);
        }
        Ok(bytes)
    };
    // An even count of elements is a whole number of words.
    let cycle = |scalars: u64| {
        (period / if scalars.is_multiple_of(4) && period.is_multiple_of(4) { 4 } else { 1 }).saturating_mul(2)
    };
    match bound
        .layout
        .tail()
        .map(|tail| (tail, cycle(tail.scalars)))
        .filter(|(tail, cycle)| tail.count / 2 > *cycle)
    {
        None => Ok(vec![Fill {
            offset: 0,
            length: bound.bytes,
            pattern: made(&bound.layout, bound.bytes)?.into(),
        }]),
        Some((tail, cycle)) => {
            let short = bound.layout.with_count(cycle + 1);
            let (bytes, head) = (made(&short, short.size)?, tail.offset.next_multiple_of(4));
            let part = |offset: u64, length, period: u64| Fill {
                offset,
                length,
                pattern: bytes[offset as usize..][..period as usize].into(),
            };
            let parts = [part(0, head, head), part(head, bound.bytes - head, cycle * tail.stride)];
            Ok(parts.into_iter().filter(|fill| fill.length > 0).collect())
        }
    }
}
