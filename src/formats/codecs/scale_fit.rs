//! Chooses scales for formats in which a weight is `scale * level`.

use super::grid::{Grid, Integers, peak, reciprocal};
use super::half_scale;

/// Returns the scale with the least squared error among a few trials.
///
/// Each trial puts the largest weight at one of `peak_levels`, rounds the rest, and takes the least-squares
/// scale for those codes. A level past the end of the grid clips the largest weight, and gives finer steps to
/// the others.
pub(super) fn best_scale(grid: &impl Grid, peak_levels: &[f32], weights: &[f32]) -> f32 {
    let inverse_peak = reciprocal(peak(weights));
    let (mut best_gain, mut best) = (0.0, 0.0);
    for peak_level in peak_levels {
        let (mut cross, mut energy) = (0.0, 0.0);
        for weight in weights {
            let level = grid.level(grid.code(weight * inverse_peak * peak_level));
            cross += level * weight;
            energy += level * level;
        }
        let scale = cross * reciprocal(energy);
        // The squared error is the weights' sum of squares minus this gain, so the largest gain is best.
        let gain = scale * cross;
        if gain > best_gain {
            (best_gain, best) = (gain, scale);
        }
    }
    best
}

/// A block of 256 weights in `GROUPS` groups, each scaled by a signed integer times the block's f16 unit.
pub(super) struct ScaledGroups<G: 'static, const GROUPS: usize> {
    pub grid: &'static G,
    /// The levels at which [`best_scale`] tries the largest weight.
    pub peak_levels: &'static [f32],
    /// The integers that a group's scale is stored as.
    pub multipliers: Integers,
    /// The unit's first byte in the block.
    pub unit_at: usize,
}

impl<G: Grid, const GROUPS: usize> ScaledGroups<G, GROUPS> {
    const GROUP: usize = 256 / GROUPS;

    /// Stores the unit in `block`, and returns the codes of the multipliers and of the weights.
    pub fn encode(&self, weights: &[f32], block: &mut [u8]) -> ([u8; GROUPS], [u8; 256]) {
        let group = |index: usize| &weights[index * Self::GROUP..][..Self::GROUP];
        let ideal: [f32; GROUPS] =
            std::array::from_fn(|index| best_scale(self.grid, self.peak_levels, group(index)));
        let unit = half_scale::store(peak(&ideal) / self.multipliers.lowest, &mut block[self.unit_at..]);

        let (mut multipliers, mut codes) = ([0; GROUPS], [0; 256]);
        for (index, codes) in codes.chunks_exact_mut(Self::GROUP).enumerate() {
            let scale = |code| unit * self.multipliers.level(code);
            let error = |code| self.grid.squared_error(group(index), scale(code), 0.0);
            let [below, above] = self.multipliers.codes_around(ideal[index] * reciprocal(unit));
            multipliers[index] = if error(above) < error(below) { above } else { below };
            self.grid.encode(group(index), scale(multipliers[index]), 0.0, codes);
        }
        (multipliers, codes)
    }

    pub fn decode(&self, block: &[u8], multipliers: &[u8; GROUPS], codes: &[u8; 256], weights: &mut [f32]) {
        let unit = half_scale::load(&block[self.unit_at..]);
        let groups = codes.chunks_exact(Self::GROUP).zip(weights.chunks_exact_mut(Self::GROUP));
        for ((codes, weights), &multiplier) in groups.zip(multipliers) {
            self.grid.decode(codes, unit * self.multipliers.level(multiplier), 0.0, weights);
        }
    }
}

/// Stores the f16 scale that puts the largest weight on the grid's lowest level, and returns the codes.
///
/// The scale takes whichever sign that needs, as the negative side has one more level.
pub(super) fn encode_to_peak(grid: &Integers, weights: &[f32], block: &mut [u8]) -> [u8; 32] {
    let scale = half_scale::store(peak(weights) / grid.lowest, block);
    let mut codes = [0; 32];
    grid.encode(weights, scale, 0.0, &mut codes);
    codes
}
