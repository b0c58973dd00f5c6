//! The bytes that stand in for a tensor's weights. A tensor repeats one short pattern, so making it costs only a copy.

use half::f16;

use crate::base::error::{Error, Result};
use crate::base::units::KIB;
use crate::formats::codecs::{Format, synthetic};
use crate::formats::gguf::TensorType;

/// A pattern is about this long: far longer than what a GPU compresses as one piece, and small enough to stay in
/// the CPU's cache.
const PATTERN_BYTES: u64 = 256 * KIB;
/// This many weights are encoded, and a pattern's blocks are drawn from theirs.
const ENCODED_WEIGHTS: usize = 65_536;
/// Trained weights have about this deviation, and with it no activation overflows.
const DEVIATION: f32 = 0.02;
/// The value is arbitrary. It is fixed so that a header always gives the same file.
const SEED: u64 = 0x73_7461_6e64;

/// What a tensor holds.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum TensorFill {
    /// Random weights in the format of this name.
    Weights(String),
    /// One value throughout, in the float format of this name.
    Constant(String, f32),
    /// Random integer codes, whose scales are in another tensor.
    Codes,
    /// One byte throughout.
    Byte(u8),
}

/// Where a block keeps the scale of its codes.
enum ScalePlace {
    /// An f16 at this offset.
    Half(usize),
    /// An f16 whose four nibbles are the high ones of the last four 16-bit words.
    Nibbles,
    /// Four 8-bit floats at the start, which count in steps of 2^-9 when they are this small.
    Bytes,
}

/// The formats that have no encoder here, each with the deviation that random codes decode to at a scale of 1.
const RANDOM_CODES: [(&str, ScalePlace, f32); 12] = [
    ("IQ1_S", ScalePlace::Half(0), 7.2),
    ("IQ1_M", ScalePlace::Nibbles, 7.2),
    ("IQ2_XXS", ScalePlace::Half(0), 53.0),
    ("IQ2_XS", ScalePlace::Half(0), 56.0),
    ("IQ2_S", ScalePlace::Half(0), 57.0),
    ("IQ3_XXS", ScalePlace::Half(0), 142.0),
    ("IQ3_S", ScalePlace::Half(0), 140.0),
    ("TQ1_0", ScalePlace::Half(52), 0.82),
    ("TQ2_0", ScalePlace::Half(64), 0.71),
    ("NVFP4", ScalePlace::Bytes, 2.9),
    ("Q1_0", ScalePlace::Half(0), 1.0),
    ("Q2_0", ScalePlace::Half(0), 0.71),
];
/// These hold -1, 0 and 1 in two bits each, and never use the fourth code.
const TERNARY: [&str; 2] = ["TQ2_0", "Q2_0"];

fn no_weights(format: &str) -> Error {
    Error::bad_file(format!("No stand-in can be made of weights in {format}."))
}

impl TensorFill {
    /// The size of a block, and how many a pattern has. That is a prime, so that no two nearby rows are equal.
    pub fn blocks(&self) -> Result<(u64, u64)> {
        let bytes = match self {
            Self::Codes | Self::Byte(_) => 1,
            Self::Weights(name) | Self::Constant(name, _) => match Format::find(name) {
                Some(format) => format.block_bytes,
                None => without_encoder(name)?.0.block_bytes,
            },
        };
        let is_prime = |count: &u64| (2..=count.isqrt()).all(|factor| !count.is_multiple_of(factor));
        let least = PATTERN_BYTES / u64::from(bytes);
        Ok((bytes.into(), (least..).find(is_prime).unwrap_or(least)))
    }

    /// The bytes that a tensor repeats.
    pub fn pattern(&self) -> Result<Vec<u8>> {
        let (block_bytes, count) = self.blocks()?;
        let (block_bytes, count) = (block_bytes as usize, count as usize);
        let mut random = fastrand::Rng::with_seed(SEED);
        let mut bytes = vec![0; block_bytes * count];
        random.fill(&mut bytes);
        match self {
            Self::Codes => {}
            Self::Byte(byte) => bytes.fill(*byte),
            Self::Constant(name, value) => bytes = Format::named(name)?.quantize(&[*value])?.repeat(count),
            Self::Weights(name) => match Format::find(name) {
                Some(format) => {
                    let encoded = format.quantize(&synthetic::weights(ENCODED_WEIGHTS))?;
                    for block in bytes.chunks_exact_mut(block_bytes) {
                        let drawn = random.u32(..(encoded.len() / block_bytes) as u32) as usize;
                        block.copy_from_slice(&encoded[drawn * block_bytes..][..block_bytes]);
                    }
                }
                None => {
                    let (_, place, deviation) = without_encoder(name)?;
                    if TERNARY.contains(&name.as_str()) {
                        // Turns each code of 3 into 1, which stands for 0.
                        bytes.iter_mut().for_each(|byte| *byte &= !((*byte & 0x55) << 1 & *byte));
                    }
                    let blocks = bytes.chunks_exact_mut(block_bytes);
                    blocks.for_each(|block| place.write(DEVIATION / deviation, block));
                }
            },
        }
        Ok(bytes)
    }
}

fn without_encoder(name: &str) -> Result<(&'static TensorType, &'static ScalePlace, f32)> {
    let found = RANDOM_CODES.iter().find(|(known, ..)| *known == name).zip(TensorType::named(name));
    found.map(|((_, place, deviation), kind)| (kind, place, *deviation)).ok_or_else(|| no_weights(name))
}

impl ScalePlace {
    fn write(&self, scale: f32, block: &mut [u8]) {
        let half = f16::from_f32(scale).to_bits();
        match *self {
            Self::Half(at) => block[at..at + 2].copy_from_slice(&half.to_le_bytes()),
            Self::Nibbles => {
                let start = block.len() - 7;
                for (nibble, byte) in block[start..].iter_mut().step_by(2).enumerate() {
                    *byte = *byte & 0xf | ((half >> (4 * nibble)) as u8) << 4;
                }
            }
            Self::Bytes => block[..4].fill((scale * 512.0).round() as u8),
        }
    }
}
