//! Estimates the ratio of two times, and its interval. The work is done in logarithms, where a ratio becomes
//! a difference.

use crate::base::stats::{mean, median};
use crate::record::Timing;

/// The chance that any interval in a comparison misses the true ratio. It is half the documented 1%, because
/// real noise is not normally distributed.
const MISS_CHANCE: f64 = 0.005;
/// A sample further than this many deviations from the median is moved in to that distance, so that one stall
/// cannot decide the result.
const OUTLIER_DEVIATIONS: f64 = 4.0;
/// For normal noise, the standard deviation is this many times the median absolute deviation.
const DEVIATION_PER_MAD: f64 = 1.4826;
/// The largest margin, used when there are too few samples. It is the logarithm of a factor of a thousand.
const WIDEST_MARGIN: f64 = 6.9;

/// An estimate, with the variance of its error.
#[derive(Clone, Copy)]
pub(crate) struct Estimate {
    pub value: f64,
    variance: f64,
    freedom: f64,
}

impl Estimate {
    /// Estimates the ratio from two separate runs, by Welch's method.
    pub fn separate(base: &Timing, head: &Timing) -> Self {
        let [base, head] = [base, head].map(logarithms).map(|(values, step)| Self::of(values, step));
        let variance = base.variance + head.variance;
        let share = |side: Self| (side.variance / variance).powi(2) / side.freedom;
        Self { value: head.value - base.value, variance, freedom: 1.0 / (share(base) + share(head)) }
    }

    /// Estimates the ratio from samples that were taken in turns. Whatever slows both of a pair cancels out.
    pub fn paired(base: &Timing, head: &Timing) -> Self {
        let [(base, base_step), (head, head_step)] = [base, head].map(logarithms);
        // Samples are paired from the end, because one side can finish warming up first, but both stop
        // together.
        let differences = head.iter().rev().zip(base.iter().rev()).map(|(head, base)| head - base);
        Self::of(differences.collect(), base_step.hypot(head_step))
    }

    /// Estimates by the mean. A median of rounded readings is itself rounded, but a mean can fall between
    /// steps.
    fn of(mut values: Vec<f64>, step: f64) -> Self {
        let (middle, deviation) = median_and_deviation(&values);
        let reach = (OUTLIER_DEVIATIONS * deviation).max(2.0 * step);
        let count = values.len() as f64;
        let inside = values.iter().filter(|&value| (value - middle).abs() <= reach).count() as f64;
        values.iter_mut().for_each(|value| *value = value.max(middle - reach).min(middle + reach));
        let value = mean(&values);
        let spread = values.iter().map(|each| (each - value).powi(2)).sum::<f64>() / (count - 1.0);
        // Equal readings do not mean no noise: rounding alone scatters them by up to half a step.
        let spread = spread.max(step * step / 4.0).max(f64::EPSILON);
        // A sample that was moved in carries less information, so the variance grows with the number of
        // those.
        Self { value, variance: spread * count / (inside * inside), freedom: count - 1.0 }
    }

    /// Returns half the width of the interval. It is widened so that the intervals of all `cases` hold
    /// together.
    pub fn margin(&self, cases: usize) -> f64 {
        let margin =
            student_t_quantile(MISS_CHANCE / 2.0 / cases as f64, self.freedom) * self.variance.sqrt();
        if self.freedom >= 1.0 { margin.min(WIDEST_MARGIN) } else { WIDEST_MARGIN }
    }
}

/// Returns the median, and an estimate of the standard deviation that outliers do not move.
pub(crate) fn median_and_deviation(values: &[f64]) -> (f64, f64) {
    let middle = median(values).unwrap_or(0.0);
    let distances: Vec<f64> = values.iter().map(|value| (value - middle).abs()).collect();
    (middle, DEVIATION_PER_MAD * median(&distances).unwrap_or(0.0))
}

/// Returns the logarithms of the samples, and the clock's step as a share of their median. A slope can read
/// zero, which has no logarithm, so samples are raised to at least 1% of the median.
fn logarithms(timing: &Timing) -> (Vec<f64>, f64) {
    let middle = median(&timing.samples_ns).unwrap_or(0.0);
    (timing.samples_ns.iter().map(|ns| ns.max(middle / 100.0).ln()).collect(), timing.resolution_ns / middle)
}

/// Returns the value that Student's t exceeds with this chance. It takes Hastings's approximation of the
/// normal quantile, and transforms it by Peizer and Pratt's formula.
fn student_t_quantile(chance: f64, freedom: f64) -> f64 {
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
            assert!(
                (0.995..1.08).contains(&(super::student_t_quantile(chance, freedom) / table)),
                "{freedom}"
            );
        }
    }
}
