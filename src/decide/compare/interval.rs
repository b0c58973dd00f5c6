//! The ratio of two times, and how sure it is. All of it is in logarithms, where a ratio is a difference.

use crate::base::stats::{mean, median};
use crate::record::Timing;

/// The chance that any interval in a comparison misses. Half the 1% that is promised, as noise is not normal.
const MISS: f64 = 0.005;
/// A sample counts as no further from the median than this many deviations, so that a stall cannot decide.
const FENCE: f64 = 4.0;
/// The standard deviation of normal noise, over its median absolute deviation.
const PER_MAD: f64 = 1.4826;
/// The margin where the samples say nothing: a factor of a thousand.
const WIDEST: f64 = 6.9;

/// An estimate, with the variance of its error.
#[derive(Clone, Copy)]
pub(crate) struct Estimate {
    pub value: f64,
    variance: f64,
    freedom: f64,
}

impl Estimate {
    /// From separate runs, by Welch's rule.
    pub fn separate(base: &Timing, head: &Timing) -> Self {
        let [base, head] = [base, head].map(logarithms).map(|(values, step)| Self::of(values, step));
        let variance = base.variance + head.variance;
        let share = |side: Self| (side.variance / variance).powi(2) / side.freedom;
        Self { value: head.value - base.value, variance, freedom: 1.0 / (share(base) + share(head)) }
    }

    /// From samples taken in turns. Whatever slows both of a pair drops out of its difference.
    pub fn paired(base: &Timing, head: &Timing) -> Self {
        let [(base, base_step), (head, head_step)] = [base, head].map(logarithms);
        // One side can finish warming up before the other, but they stop together.
        let differences = head.iter().rev().zip(base.iter().rev()).map(|(head, base)| head - base);
        Self::of(differences.collect(), base_step.hypot(head_step))
    }

    /// A mean, since a median of rounded readings is itself rounded, where a mean sees between the steps.
    fn of(mut values: Vec<f64>, step: f64) -> Self {
        let (middle, deviation) = middle_and_deviation(&values);
        let reach = (FENCE * deviation).max(2.0 * step);
        let count = values.len() as f64;
        let inside = values.iter().filter(|&value| (value - middle).abs() <= reach).count() as f64;
        values.iter_mut().for_each(|value| *value = value.max(middle - reach).min(middle + reach));
        let value = mean(&values);
        let spread = values.iter().map(|each| (each - value).powi(2)).sum::<f64>() / (count - 1.0);
        // Equal readings do not mean no noise: rounding alone scatters them by up to half a step.
        let spread = spread.max(step * step / 4.0).max(f64::EPSILON);
        // A sample that was pulled in tells less than it seems to.
        Self { value, variance: spread * count / (inside * inside), freedom: count - 1.0 }
    }

    /// Half the width of an interval that holds along with those of the other `cases`.
    pub fn margin(&self, cases: usize) -> f64 {
        let margin = student(MISS / 2.0 / cases as f64, self.freedom) * self.variance.sqrt();
        if self.freedom >= 1.0 { margin.min(WIDEST) } else { WIDEST }
    }
}

/// The median, and a standard deviation that outliers do not move.
pub(crate) fn middle_and_deviation(values: &[f64]) -> (f64, f64) {
    let middle = median(values).unwrap_or(0.0);
    let distances: Vec<f64> = values.iter().map(|value| (value - middle).abs()).collect();
    (middle, PER_MAD * median(&distances).unwrap_or(0.0))
}

/// The samples and the clock's step. A slope can read zero, which has no logarithm.
fn logarithms(timing: &Timing) -> (Vec<f64>, f64) {
    let middle = median(&timing.samples_ns).unwrap_or(0.0);
    (timing.samples_ns.iter().map(|ns| ns.max(middle / 100.0).ln()).collect(), timing.resolution_ns / middle)
}

/// What Student's t exceeds with this chance: Hastings's normal quantile, through Peizer and Pratt's map.
fn student(chance: f64, freedom: f64) -> f64 {
    let root = (-2.0 * chance.ln()).sqrt();
    let normal = root - (2.30753 + 0.27061 * root) / (1.0 + (0.99229 + 0.04481 * root) * root);
    let stretch = (freedom - 5.0 / 6.0) / (freedom - 2.0 / 3.0 + 0.1 / freedom).powi(2);
    (freedom * ((normal * normal * stretch).exp() - 1.0)).sqrt()
}

#[cfg(test)]
mod tests {
    #[test]
    fn students_t_is_near_its_tables_and_never_much_below() {
        for (chance, freedom, table) in
            [(0.025, 10.0, 2.228), (0.005, 2.0, 9.925), (0.005, 6.0, 3.707), (0.0005, 30.0, 3.646)]
        {
            assert!((0.995..1.08).contains(&(super::student(chance, freedom) / table)), "{freedom}");
        }
    }
}
