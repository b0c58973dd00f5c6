//! Chooses scales and offsets for formats in which a weight is `scale * code + offset`.

use super::grid::{Grid, Integers, extent, greater, lesser, peak, reciprocal};
use super::half_scale;

/// Each trial stretches a group's range over this many more steps than the grid has. Stretching clips the
/// extreme weights, and gives finer steps to the rest. Each trial is a pass over the weights, and these few
/// are enough to match ggml's error.
const OVERHANGS: [f32; 4] = [-0.4, 0.0, 0.4, 0.8];

/// Stores an f16 scale and then an f16 offset that span the weights, and returns the codes.
pub(super) fn encode_to_range(grid: &Integers, weights: &[f32], block: &mut [u8]) -> [u8; 32] {
    let (low, high) = extent(weights);
    let offset = half_scale::store_nearest(low, &mut block[2..]);
    let scale = half_scale::store(greater(high - offset, 0.0) / grid.highest, block);
    let mut codes = [0; 32];
    grid.encode(weights, scale, offset, &mut codes);
    codes
}

/// Reads the scale and offset that [`encode_to_range`] stores.
pub(super) fn decode_range(grid: &Integers, block: &[u8], codes: &[u8; 32], weights: &mut [f32]) {
    grid.decode(codes, half_scale::load(block), half_scale::load(&block[2..]), weights);
}

/// One group's multipliers: a weight is `scale_unit * scale * code - min_unit * min`.
#[derive(Clone, Copy, Default)]
pub(super) struct Multipliers {
    pub scale: u8,
    pub min: u8,
}

/// A block of 256 weights in `GROUPS` groups, each with its own [`Multipliers`] of the block's two f16 units.
pub(super) struct OffsetGroups<const GROUPS: usize> {
    pub grid: Integers,
    /// The integers that each multiplier is stored as.
    pub multipliers: Integers,
    /// The first byte of the scale unit in the block. The min unit follows it.
    pub units_at: usize,
}

impl<const GROUPS: usize> OffsetGroups<GROUPS> {
    const GROUP: usize = 256 / GROUPS;

    /// Stores the units in `block`, and returns the groups' multipliers and the weights' codes.
    pub fn encode(&self, weights: &[f32], block: &mut [u8]) -> ([Multipliers; GROUPS], [u8; 256]) {
        let (mut scales, mut mins) = ([0.0; GROUPS], [0.0; GROUPS]);
        for (index, weights) in weights.chunks_exact(Self::GROUP).enumerate() {
            (scales[index], mins[index]) = best_scale_and_min(&self.grid, weights);
        }
        let units = &mut block[self.units_at..];
        let scale_unit = half_scale::store(peak(&scales) / self.multipliers.highest, units);
        let min_unit = half_scale::store(peak(&mins) / self.multipliers.highest, &mut units[2..]);

        let (mut chosen, mut codes) = ([Multipliers::default(); GROUPS], [0; 256]);
        let groups = weights.chunks_exact(Self::GROUP).zip(codes.chunks_exact_mut(Self::GROUP));
        for (index, (weights, codes)) in groups.enumerate() {
            // Rounding one multiplier can make up for rounding the other, so all four pairs are tried.
            let mut least_error = f32::INFINITY;
            for scale in self.multipliers.codes_around(scales[index] * reciprocal(scale_unit)) {
                for min in self.multipliers.codes_around(mins[index] * reciprocal(min_unit)) {
                    let pair = Multipliers { scale, min };
                    let (scale, offset) = pair.times(scale_unit, min_unit);
                    let error = self.grid.squared_error(weights, scale, offset);
                    if error < least_error {
                        (least_error, chosen[index]) = (error, pair);
                    }
                }
            }
            let (scale, offset) = chosen[index].times(scale_unit, min_unit);
            self.grid.encode(weights, scale, offset, codes);
        }
        (chosen, codes)
    }

    pub fn decode(
        &self,
        block: &[u8],
        groups: &[Multipliers; GROUPS],
        codes: &[u8; 256],
        weights: &mut [f32],
    ) {
        let units = &block[self.units_at..];
        let (scale_unit, min_unit) = (half_scale::load(units), half_scale::load(&units[2..]));
        let parts = codes.chunks_exact(Self::GROUP).zip(weights.chunks_exact_mut(Self::GROUP));
        for ((codes, weights), group) in parts.zip(groups) {
            let (scale, offset) = group.times(scale_unit, min_unit);
            self.grid.decode(codes, scale, offset, weights);
        }
    }
}

impl Multipliers {
    /// Returns the group's scale and offset.
    fn times(self, scale_unit: f32, min_unit: f32) -> (f32, f32) {
        (scale_unit * f32::from(self.scale), -min_unit * f32::from(self.min))
    }
}

/// The non-negative scale and min for which `scale * code - min` has the least squared error in a few trials.
///
/// Each trial rounds the weights to codes and fits a line to them. The sums are taken about the middle of
/// the range, which keeps their precision when the weights are close together.
fn best_scale_and_min(grid: &Integers, weights: &[f32]) -> (f32, f32) {
    let (low, high) = extent(weights);
    // The min is unsigned and is subtracted, so code 0 can never stand for a positive weight.
    let low = lesser(low, 0.0);
    let (middle, inverse_range) = ((low + high) / 2.0, reciprocal(high - low));
    let count = weights.len() as f32;
    let sum: f32 = weights.iter().map(|weight| weight - middle).sum();

    let (mut best_gain, mut best) = (0.0, ((high - low) / grid.highest, -low));
    for overhang in OVERHANGS {
        let steps = grid.highest + overhang;
        let (mut codes, mut squares, mut cross) = (0.0, 0.0, 0.0);
        for weight in weights {
            let centred = weight - middle;
            let code = grid.level(grid.code(centred * inverse_range * steps + grid.highest / 2.0));
            codes += code;
            squares += code * code;
            cross += code * centred;
        }
        let mut scale = (count * cross - codes * sum) * reciprocal(count * squares - codes * codes);
        let mut intercept = (sum - scale * codes) / count;
        if intercept > -middle {
            intercept = -middle;
            scale = (cross - intercept * codes) * reciprocal(squares);
        }
        // The squared error is the centred weights' sum of squares minus this gain, so the largest gain is
        // best.
        let gain = scale * (2.0 * (cross - intercept * codes) - scale * squares)
            + intercept * (2.0 * sum - intercept * count);
        if gain > best_gain && scale >= 0.0 {
            (best_gain, best) = (gain, (scale, -(intercept + middle)));
        }
    }
    best
}
