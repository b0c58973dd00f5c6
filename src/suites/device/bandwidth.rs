//! The rate of moving data to the GPU and back.

use crate::base::stats;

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

    /// Moves `transfer_size` elements of `T` to the GPU and back, checks what arrives, and gives
    /// 2 × bytes / (upload time + download time) in GB/s.
    ///
    /// # Errors
    /// For no bytes, for more than 1 GiB or than the device allows, and when the device is lost.
    #[cfg(target_arch = "wasm32")]
    pub async fn measure_bandwidth<T>(
        &mut self,
        context: &crate::Context,
        transfer_size: usize,
    ) -> Result<f64, crate::Error> {
        let bytes = (transfer_size as u64).saturating_mul(size_of::<T>() as u64);
        let rate = context.round_trip_gbps(bytes).await?;
        self.rates.push(rate);
        Ok(rate)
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
