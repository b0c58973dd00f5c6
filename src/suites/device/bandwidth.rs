//! The rate of moving data to the GPU and back.

use crate::base::stats;
use crate::record::{Record, Subject};

/// Measures the host-to-GPU-and-back rate, and keeps the results.
///
/// This is not the bandwidth of the GPU's own memory: that is the [`RooflineModel`](crate::RooflineModel)'s.
#[derive(Clone, Debug, Default)]
pub struct MemoryBandwidthProfiler {
    rates: Vec<f64>,
}

impl MemoryBandwidthProfiler {
    /// A profiler that has measured nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a result for each size that a record timed both ways, and gives the last of them.
    /// A device profile's round-trip figure and `measure_bandwidth` both come from here.
    pub(crate) fn add_transfers(&mut self, record: &Record) -> Option<f64> {
        let timed = |subject: Subject| {
            let transfers = record.measurements.iter().filter(move |each| each.subject == subject);
            transfers.filter_map(|each| Some((each.bytes, each.median_ns()?)))
        };
        let before = self.rates.len();
        self.rates.extend(timed(Subject::Upload).filter_map(|(bytes, upload_ns)| {
            let (_, download_ns) = timed(Subject::Download).find(|(size, _)| *size == bytes)?;
            Some(2.0 * bytes / (upload_ns + download_ns))
        }));
        self.rates[before..].last().copied()
    }

    /// The mean of the results in GB/s, or 0 before any.
    pub fn average_bandwidth(&self) -> f64 {
        stats::mean(&self.rates)
    }

    /// The greatest of the results in GB/s, or 0 before any.
    pub fn peak_bandwidth(&self) -> f64 {
        self.rates.iter().copied().fold(0.0, f64::max)
    }
}
