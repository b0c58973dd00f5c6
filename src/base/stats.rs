//! Order statistics of timing samples.

use serde::{Deserialize, Serialize};

use super::error::{Error, Result};

/// The normal quantile behind a two-sided 95% interval.
pub(crate) const Z_95: f64 = 1.96;

/// The distribution of one measurement's time per launch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct TimeSummary {
    pub median_ns: f64,
    /// The median's 95% confidence interval, never narrower than the clock can resolve.
    pub interval_ns: [f64; 2],
    pub mean_ns: f64,
    pub least_ns: f64,
    pub greatest_ns: f64,
    pub p95_ns: f64,
    pub p99_ns: f64,
    /// The distance between the quartiles, over the median.
    pub spread: f64,
}

impl TimeSummary {
    /// Summarises samples from a clock that resolves `resolution_ns`; `None` unless their median is positive.
    pub fn of(samples: &[f64], resolution_ns: f64) -> Option<Self> {
        let sorted = sorted(samples);
        let (&least_ns, &greatest_ns) = (sorted.first()?, sorted.last()?);
        let median_ns = quantile(&sorted, 0.5);
        // How many samples fall below the median is binomial, whatever their distribution.
        let count = sorted.len() as f64;
        let outside = ((count - Z_95 * count.sqrt() - 1.0) / 2.0).max(0.0) as usize;
        let low = sorted[outside].min(median_ns - resolution_ns / 2.0).max(0.0);
        let high = sorted[sorted.len() - 1 - outside].max(median_ns + resolution_ns / 2.0);
        (median_ns > 0.0).then(|| Self {
            median_ns,
            interval_ns: [low, high],
            mean_ns: mean(&sorted),
            least_ns,
            greatest_ns,
            p95_ns: quantile(&sorted, 0.95),
            p99_ns: quantile(&sorted, 0.99),
            spread: (quantile(&sorted, 0.75) - quantile(&sorted, 0.25)) / median_ns,
        })
    }

    /// Half the interval's width, as a share of the median.
    pub fn uncertainty(&self) -> f64 {
        (self.interval_ns[1] - self.interval_ns[0]) / 2.0 / self.median_ns
    }
}

fn sorted(samples: &[f64]) -> Vec<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + (above - below) * place.fract()
}

pub(crate) fn median(samples: &[f64]) -> Option<f64> {
    (!samples.is_empty()).then(|| quantile(&sorted(samples), 0.5))
}

/// The mean, or 0 of nothing.
pub(crate) fn mean(samples: &[f64]) -> f64 {
    ratio(samples.iter().sum(), samples.len() as f64)
}

/// `top / bottom`, or 0 where that would not be a finite number.
pub(crate) fn ratio(top: f64, bottom: f64) -> f64 {
    Some(top / bottom).filter(|value| value.is_finite()).unwrap_or(0.0)
}

/// Refuses a threshold or tolerance that is not a share. A number above 1 was meant as a percentage.
pub(crate) fn check_share(name: &str, share: Option<f64>) -> Result<()> {
    match share.filter(|share| !(0.0..=1.0).contains(share)) {
        Some(share) => Err(Error::bad_input(format!(
            "The {name} is a share from 0 to 1, such as 0.05 for 5%, and not {share}."
        ))
        .at_field(name)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_to_a_hundred_has_the_textbook_figures() {
        let samples: Vec<f64> = (1..=100).rev().map(f64::from).collect();
        let summary = TimeSummary::of(&samples, 0.0).unwrap();
        assert_eq!((summary.median_ns, summary.mean_ns), (50.5, 50.5));
        assert_eq!(summary.interval_ns, [40.0, 61.0]);
        assert_eq!((summary.least_ns, summary.greatest_ns), (1.0, 100.0));
        assert!((summary.p95_ns - 95.05).abs() < 1e-9 && (summary.p99_ns - 99.01).abs() < 1e-9);
    }

    #[test]
    fn equal_samples_are_no_surer_than_the_clock() {
        assert_eq!(TimeSummary::of(&[100.0; 20], 2.0).unwrap().interval_ns, [99.0, 101.0]);
    }

    #[test]
    fn nothing_and_zeros_have_no_summary() {
        assert_eq!(TimeSummary::of(&[], 1.0), None);
        assert_eq!(TimeSummary::of(&[0.0, 0.0, 5.0], 1.0), None);
    }

    #[test]
    fn the_interval_covers_a_skewed_median_nineteen_times_in_twenty() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [7, 12, 30] {
            let covered = (0..2000).filter(|_| {
                let samples: Vec<f64> = (0..count).map(|_| -(1.0 - random.f64()).ln()).collect();
                let [low, high] = TimeSummary::of(&samples, 0.0).unwrap().interval_ns;
                (low..=high).contains(&2f64.ln())
            });
            assert!(covered.count() >= 1880, "{count} samples");
        }
    }
}
