//! The interleaved bit packing that the GGUF formats share.

/// Some bits of every code in a block, and where the block keeps them.
///
/// The bytes come in runs of `lanes`. Byte `j` of a run holds, from its low bits up, the run's codes `j`,
/// `j + lanes`, `j + 2 * lanes` and so on, so that one shift and mask yields `lanes` neighbouring codes.
pub(super) struct BitPlane {
    /// The plane's first byte in the block.
    pub at: usize,
    /// How many bits of each code it holds: 1, 2 or 4.
    pub bits: usize,
    /// The lowest of those bits, counted in the code.
    pub shift: usize,
    pub lanes: usize,
}

impl BitPlane {
    /// Yields, for each group of `lanes` codes in turn, its first byte in the block and its lowest bit in a
    /// byte.
    fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..).map(|group| (self.at + group * self.bits / 8 * self.lanes, group * self.bits % 8))
    }

    fn mask(&self) -> u8 {
        (1 << self.bits) - 1
    }
}

/// Stores `codes` in planes of `block` that are still zero.
pub(super) fn pack(planes: &[BitPlane], codes: &[u8], block: &mut [u8]) {
    for plane in planes {
        for (codes, (start, bit)) in codes.chunks_exact(plane.lanes).zip(plane.places()) {
            for (byte, code) in block[start..].iter_mut().zip(codes) {
                *byte |= ((code >> plane.shift) & plane.mask()) << bit;
            }
        }
    }
}

/// Returns the `N` codes that these planes of `block` hold.
pub(super) fn unpack<const N: usize>(planes: &[BitPlane], block: &[u8]) -> [u8; N] {
    let mut codes = [0; N];
    for plane in planes {
        for (codes, (start, bit)) in codes.chunks_exact_mut(plane.lanes).zip(plane.places()) {
            for (byte, code) in block[start..].iter().zip(codes) {
                *code |= ((byte >> bit) & plane.mask()) << plane.shift;
            }
        }
    }
    codes
}
