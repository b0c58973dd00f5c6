//! The levels that a code can stand for, and rounding to the nearest.
//!
//! These are the encoders' inner loops. They avoid `f32::round`, `min`, `max` and `mul_add`, each of which
//! is a library call on wasm32.

/// Levels in rising order, numbered by their codes.
pub(super) trait Grid {
    /// The code whose level is nearest to `value`.
    fn code(&self, value: f32) -> u8;

    fn level(&self, code: u8) -> f32;

    /// Fills `codes` so that `scale * level + offset` is nearest to each weight.
    fn encode(&self, weights: &[f32], scale: f32, offset: f32, codes: &mut [u8]) {
        let inverse = reciprocal(scale);
        for (code, weight) in codes.iter_mut().zip(weights) {
            *code = self.code((weight - offset) * inverse);
        }
    }

    fn decode(&self, codes: &[u8], scale: f32, offset: f32, weights: &mut [f32]) {
        for (weight, &code) in weights.iter_mut().zip(codes) {
            *weight = scale * self.level(code) + offset;
        }
    }

    /// The summed squared error of encoding `weights` with this scale and offset.
    fn squared_error(&self, weights: &[f32], scale: f32, offset: f32) -> f32 {
        let inverse = reciprocal(scale);
        let mut sum = 0.0;
        for weight in weights {
            let shifted = weight - offset;
            let error = shifted - scale * self.level(self.code(shifted * inverse));
            sum += error * error;
        }
        sum
    }
}

/// Consecutive integers, with code 0 for the lowest.
pub(super) struct Integers {
    pub lowest: f32,
    pub highest: f32,
}

impl Integers {
    /// Makes the integers from 0 to 2^bits - 1.
    pub const fn unsigned(bits: u32) -> Self {
        Self { lowest: 0.0, highest: ((1 << bits) - 1) as f32 }
    }

    /// Makes the integers from -2^(bits - 1) to 2^(bits - 1) - 1.
    pub const fn signed(bits: u32) -> Self {
        let half = (1 << (bits - 1)) as f32;
        Self { lowest: -half, highest: half - 1.0 }
    }

    /// The codes of the two levels around `value`.
    pub fn codes_around(&self, value: f32) -> [u8; 2] {
        let below = self.code(value - 0.5);
        [below, self.code(self.level(below) + 1.0)]
    }
}

impl Grid for Integers {
    #[inline(always)]
    fn code(&self, value: f32) -> u8 {
        /// Floats of this size are one apart, so adding it leaves a rounded integer in the low bits.
        const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
        let clamped = lesser(greater(value, self.lowest), self.highest);
        (clamped + (ROUNDER - self.lowest)).to_bits() as u8
    }

    #[inline(always)]
    fn level(&self, code: u8) -> f32 {
        f32::from(code) + self.lowest
    }
}

/// Sixteen levels at any spacing.
pub(super) struct LevelTable {
    levels: [f32; 16],
    /// The midpoints between each level and the next.
    boundaries: [f32; 15],
}

impl LevelTable {
    pub const fn new(levels: [f32; 16]) -> Self {
        let mut boundaries = [0.0; 15];
        let mut index = 0;
        while index < boundaries.len() {
            boundaries[index] = (levels[index] + levels[index + 1]) / 2.0;
            index += 1;
        }
        Self { levels, boundaries }
    }
}

impl Grid for LevelTable {
    /// This is a binary search without branches, because the processor could not predict branches on weights.
    #[inline(always)]
    fn code(&self, value: f32) -> u8 {
        let mut code = 8 * usize::from(value > self.boundaries[7]);
        code += 4 * usize::from(value > self.boundaries[code + 3]);
        code += 2 * usize::from(value > self.boundaries[code + 1]);
        code += usize::from(value > self.boundaries[code]);
        code as u8
    }

    #[inline(always)]
    fn level(&self, code: u8) -> f32 {
        self.levels[usize::from(code & 15)]
    }
}

/// Returns `1 / value`, or 0 where that would overflow.
pub(super) fn reciprocal(value: f32) -> f32 {
    if value.abs() < f32::MIN_POSITIVE { 0.0 } else { 1.0 / value }
}

/// The least and the greatest of `values`.
pub(super) fn extent(values: &[f32]) -> (f32, f32) {
    values.iter().fold((f32::MAX, f32::MIN), |(low, high), &value| (lesser(value, low), greater(value, high)))
}

/// Returns the value with the largest magnitude, with its sign.
pub(super) fn peak(values: &[f32]) -> f32 {
    let (low, high) = extent(values);
    if high > -low { high } else { low }
}

#[inline(always)]
pub(super) fn lesser(value: f32, bound: f32) -> f32 {
    if value < bound { value } else { bound }
}

#[inline(always)]
pub(super) fn greater(value: f32, bound: f32) -> f32 {
    if value > bound { value } else { bound }
}
