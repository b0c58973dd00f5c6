//! Keeps a launch from running so long that the system resets the GPU. Submitted work cannot be cancelled, so
//! the cost of a launch is estimated from a part of it first.

use super::case::Variant;
use super::clock::{SUBMIT_NS, Sampler};
use super::device::{Batch, Device, Observer, Timer};
use crate::base::error::{Error, ErrorCode, Result};
use crate::base::units::{MS, Nanos};

/// The limit is half of the 2 s after which Windows resets a GPU. A software adapter has no watchdog, so its
/// limit only spares the user a long wait.
const LONGEST_LAUNCH_NS: f64 = 1000.0 * MS;
const LONGEST_SOFTWARE_LAUNCH_NS: f64 = 20_000.0 * MS;
/// When judging whether a built-in kernel is safe to launch whole, it is assumed to be this many times slower
/// than the arithmetic roof.
const SLOWEST_BELOW_ROOF: f64 = 20.0;

impl<D: Device> Sampler<D> {
    /// Whether a built-in kernel of this much arithmetic should be tried in part first.
    pub(super) fn is_risky(&self, flops: f64) -> bool {
        self.gflops.is_none_or(|gflops| flops / gflops * SLOWEST_BELOW_ROOF > LONGEST_LAUNCH_NS)
    }

    /// Launches the loaded variant at `index` once, and reads its outputs. If `trial` is given, the variant
    /// at that index is first launched in part, to find whether a whole launch is safe.
    pub async fn launch_once(
        &mut self,
        index: usize,
        trial: Option<usize>,
        variant: &Variant,
        observer: &dyn Observer,
    ) -> Result<Vec<Vec<u8>>> {
        observer.proceed()?;
        if let Some(trial) = trial {
            self.try_in_part(trial, variant, observer).await?.map_err(|error| Error {
                message: error.message + " To run it all the same, insist with `force`.",
                ..error
            })?;
        }
        Ok(self.device.read_outputs(&[index]).await?.remove(0))
    }

    /// Launches a growing share of a variant's workgroups, until a whole launch is known to be safe or too
    /// slow. The inner error says that it is too slow, and the outer one ends the run.
    pub async fn try_in_part(
        &mut self,
        index: usize,
        variant: &Variant,
        observer: &dyn Observer,
    ) -> Result<Result<()>> {
        let limit_ns =
            if self.device.environment().software { LONGEST_SOFTWARE_LAUNCH_NS } else { LONGEST_LAUNCH_NS };
        let unseen_ns = self.clock.wall_step_ns + if self.clock.polled { self.clock.wait_ns } else { 0.0 };
        let mut share = 1.0 / variant.launch_shape().workgroups.max(1) as f64;
        let mut seen_long = false;
        loop {
            observer.proceed()?;
            let wall_ns =
                self.run(&[vec![Batch { share, ..Batch::new(index, 1) }]], Timer::OneWait).await?.wall_ns;
            if wall_ns / share <= limit_ns {
                return Ok(Ok(()));
            }
            // Until a share fills the device, a larger share takes no longer, so only a long launch shows the
            // real cost.
            let long = wall_ns - unseen_ns > 2.0 * SUBMIT_NS || share >= 1.0;
            if long && seen_long {
                let estimate = Nanos((wall_ns - unseen_ns) / share);
                let message = format!(
                    "One launch would take about {estimate}, and the limit is {}. Use a smaller size.",
                    Nanos(limit_ns)
                );
                return Ok(Err(Error::new(ErrorCode::TooSlow, message)));
            }
            seen_long = long;
            share = if long { share } else { (share * 4.0).min(1.0) };
        }
    }
}
