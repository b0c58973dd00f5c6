//! What every format declares, and the checks around its block encoder and decoder.

use std::fmt;
use std::ops::Range;

use super::{FORMATS, QuantKernel};
use crate::base::error::{Error, ErrorCode, Result, suggestion};

/// How a stored code becomes a weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    /// Each weight is a float.
    Dense,
    /// A scale times a small integer, plus an offset in some formats.
    Affine,
    /// A scale times one of 16 fixed levels.
    Table,
    /// A scale times a four-bit float, which needs no table.
    Float4,
}

/// A way to store weights, in blocks of a fixed size.
pub(crate) struct Format {
    pub name: &'static str,
    pub kernel: QuantKernel,
    pub family: Family,
    pub block_weights: u32,
    /// All the bytes of a block, its trailing bytes included.
    pub block_bytes: u32,
    /// The bytes that each block keeps after all the blocks. [`Format::arrays`] says how they are laid out.
    pub trailing_bytes: u32,
    pub wgsl: &'static str,
    /// The largest magnitude that the format holds in either sign, whatever else is in the block.
    pub(super) largest_weight: f32,
    /// Writes one block into zeroed bytes, trailing bytes last. No weight is beyond `largest_weight`.
    pub(super) encode: fn(&[f32], &mut [u8]),
    /// Reads one block, laid out as `encode` writes it.
    pub(super) decode: fn(&[u8], &mut [f32]),
}

impl Format {
    pub fn all() -> impl Iterator<Item = &'static Format> {
        FORMATS.iter()
    }

    /// Returns the format with this name, in any letter case.
    pub fn named(name: &str) -> Result<&'static Format> {
        let name = name.trim();
        Self::find(name).ok_or_else(|| unknown_format(name))
    }

    /// Works like [`Format::named`], but returns `None` for an unknown name.
    pub fn find(name: &str) -> Option<&'static Format> {
        Self::all().find(|format| format.name.eq_ignore_ascii_case(name))
    }

    /// Lists every format's name, for use in a message.
    pub fn names() -> String {
        Self::all().map(|format| format.name).collect::<Vec<_>>().join(", ")
    }

    pub fn bits_per_weight(&self) -> f64 {
        f64::from(8 * self.block_bytes) / f64::from(self.block_weights)
    }

    /// Returns the size of this many weights. A part of a block counts as a whole one.
    pub fn bytes_for(&self, weights: u64) -> u64 {
        weights.div_ceil(self.block_weights.into()).saturating_mul(self.block_bytes.into())
    }

    /// Checks that a matrix row of `k` weights is a whole number of blocks, and at least one.
    pub fn check_row_length(&self, k: u64) -> Result<()> {
        let Self { name, block_weights, .. } = *self;
        if k == 0 {
            return Err(Error::bad_input(format!(
                "K is 0, but a {name} row needs at least {block_weights}."
            )));
        }
        nearest_multiples(k, block_weights).map_or(Ok(()), |nearest| {
            Err(Error::bad_input(format!(
                "{name} stores weights in blocks of {block_weights}, so the row length K must be a \
                 multiple of {block_weights}, and {k} is not. Try {nearest}."
            )))
        })
    }

    /// Encodes whole blocks of finite weights.
    pub fn quantize(&self, weights: &[f32]) -> Result<Vec<u8>> {
        self.check_weights(weights)?;
        let mut bytes = zeroed(self.bytes_for(weights.len() as u64))?;
        let blocks = bytes.chunks_exact_mut(self.block_bytes as usize);
        for (weights, block) in weights.chunks_exact(self.block_weights as usize).zip(blocks) {
            (self.encode)(weights, block);
        }
        if self.trailing_bytes > 0 {
            self.move_trailing_bytes_last(&mut bytes);
        }
        Ok(bytes)
    }

    /// Decodes whole blocks. Bytes that stand for an infinity or a NaN are an error.
    pub fn dequantize(&self, bytes: &[u8]) -> Result<Vec<f32>> {
        let Self { name, block_bytes, .. } = *self;
        if let Some(nearest) = nearest_multiples(bytes.len() as u64, block_bytes) {
            return Err(Error::bad_input(format!(
                "{name} data comes in blocks of {block_bytes} bytes, and {} bytes is not a whole number \
                 of them. Check the format, or pass {nearest} bytes.",
                bytes.len()
            )));
        }
        let count = bytes.len() / block_bytes as usize;
        let mut weights = zeroed(count as u64 * u64::from(self.block_weights))?;
        let mut joined = Vec::new();
        for (index, weights) in weights.chunks_exact_mut(self.block_weights as usize).enumerate() {
            (self.decode)(self.block_at(bytes, index, count, &mut joined), weights);
        }
        match weights.iter().position(|weight| !weight.is_finite()) {
            None => Ok(weights),
            Some(index) => Err(Error::bad_input(format!(
                "Weight {index} decodes to {}. The data is damaged, or is not {name}.",
                weights[index]
            ))),
        }
    }

    fn check_weights(&self, weights: &[f32]) -> Result<()> {
        let Self { name, block_weights, largest_weight, .. } = *self;
        if let Some(nearest) = nearest_multiples(weights.len() as u64, block_weights) {
            return Err(Error::bad_input(format!(
                "{name} stores weights in blocks of {block_weights}, and {} weights is not a whole number \
                 of them. Pad or trim to {nearest}.",
                weights.len()
            )));
        }
        let Some(index) = weights.iter().position(|weight| weight.is_nan() || weight.abs() > largest_weight)
        else {
            return Ok(());
        };
        let weight = weights[index];
        Err(Error::bad_input(if weight.is_finite() {
            format!(
                "Weight {index} is {weight:?}, and {name} holds magnitudes up to {largest_weight:?}. \
                 Scale the weights down, or use a format with the range of F32, such as NF4."
            )
        } else {
            format!("Weight {index} is {weight}. Replace it: only finite weights can be encoded.")
        }))
    }

    /// The bytes that a block keeps in place.
    pub fn leading_bytes(&self) -> u32 {
        self.block_bytes - self.trailing_bytes
    }

    /// The largest power of two, up to 16, that every block starts on a multiple of.
    pub fn alignment(&self) -> u32 {
        1 << self.leading_bytes().trailing_zeros().min(4)
    }

    /// Encoded weights are up to three arrays, one after another: the blocks, their trailing f32 scales, and the
    /// trailing bytes that are left, which are zero points. This gives the range of a block's bytes that each holds.
    pub fn arrays(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let [scales, end] = [self.leading_bytes(), self.block_bytes].map(|bytes| bytes as usize);
        let zero_points = end - self.trailing_bytes as usize % 4;
        [0..scales, scales..zero_points, zero_points..end].into_iter().filter(|range| !range.is_empty())
    }

    fn move_trailing_bytes_last(&self, bytes: &mut [u8]) {
        let (size, body) = (self.block_bytes as usize, self.leading_bytes() as usize);
        let (count, mut tails) = (bytes.len() / size, Vec::new());
        for range in self.arrays().skip(1) {
            bytes.chunks_exact(size).for_each(|block| tails.extend_from_slice(&block[range.clone()]));
        }
        (0..count).for_each(|index| bytes.copy_within(index * size..index * size + body, index * body));
        bytes[count * body..].copy_from_slice(&tails);
    }

    /// Returns block `index` of `count` as one slice. If it has trailing bytes, it is assembled in `joined`.
    fn block_at<'a>(&self, bytes: &'a [u8], index: usize, count: usize, joined: &'a mut Vec<u8>) -> &'a [u8] {
        if self.trailing_bytes == 0 {
            return &bytes[index * self.block_bytes as usize..][..self.block_bytes as usize];
        }
        joined.clear();
        for range in self.arrays() {
            joined.extend_from_slice(&bytes[count * range.start + index * range.len()..][..range.len()]);
        }
        joined
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.kernel == other.kernel
    }
}

impl Eq for Format {}

impl fmt::Debug for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

fn unknown_format(name: &str) -> Error {
    /// A model file's name adds one of these to a tensor type, as in Q4_K_M, to name a mix of several types.
    const MIX_SIZES: [&str; 6] = ["XXS", "XS", "S", "M", "L", "XL"];
    /// This is enough to recognise any name, and avoids echoing a whole file that was passed by mistake.
    const SHOWN_CHARACTERS: usize = 40;

    let main_type = name
        .rsplit_once('_')
        .filter(|(_, size)| MIX_SIZES.iter().any(|known| known.eq_ignore_ascii_case(size)))
        .and_then(|(stem, _)| Format::find(stem));
    let name: String = name.chars().take(SHOWN_CHARACTERS).collect();
    let cause = match main_type {
        Some(Format { name: main, .. }) => {
            format!(
                "`{name}` names a model file that mixes several formats. Its main type is {main}: use that."
            )
        }
        None => {
            let hint = suggestion(&name, Format::all().map(|format| format.name));
            format!("`{name}` is not a known format.{hint}")
        }
    };
    Error::bad_input(format!("{cause} The formats are {}.", Format::names()))
}

/// The positive multiples of `step` on each side of `length`, in words, unless it is a multiple itself.
fn nearest_multiples(length: u64, step: u32) -> Option<String> {
    let step = u64::from(step);
    let below = length - length % step;
    (below != length).then(|| match below.checked_add(step) {
        Some(above) if below == 0 => above.to_string(),
        Some(above) => format!("{below} or {above}"),
        None => below.to_string(),
    })
}

/// Decoding can grow data twelvefold, past what wasm32 can address, and `vec!` would then abort.
fn zeroed<T: Clone + Default>(length: u64) -> Result<Vec<T>> {
    let mut values = Vec::new();
    match usize::try_from(length) {
        Ok(length) if values.try_reserve_exact(length).is_ok() => {
            values.resize(length, T::default());
            Ok(values)
        }
        _ => Err(Error::new(
            ErrorCode::OutOfMemory,
            format!("There is no memory for a result of {length} elements. Convert fewer rows at a time."),
        )),
    }
}
