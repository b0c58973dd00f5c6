//! A file that is read in slices.

use crate::base::error::Result;
use crate::base::units::MIB;

/// Most headers end within a few slices of this size.
pub(crate) const SLICE_BYTES: u64 = MIB;

/// A file that is read in slices.
pub(crate) trait ByteSource {
    /// `None` where it is not known.
    fn size(&self) -> Option<u64>;

    /// Bytes from `offset`: none only at the file's end. A local file gives `length` where it has them, and a
    /// server gives what has arrived.
    async fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>>;
}
