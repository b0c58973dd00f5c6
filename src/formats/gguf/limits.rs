//! Bounds on what a header may ask for, so that a damaged file costs little time and memory.

/// Real headers reach tens of megabytes, nearly all of it tokenizer. This also ends an endless stream.
pub(super) const HEADER_BYTES: u64 = 256 << 20;
/// Real files have hundreds, or tens of thousands when each expert is a tensor of its own.
pub(super) const TENSORS: u64 = 500_000;
/// Real files have under a few hundred.
pub(super) const ENTRIES: u64 = 65_536;
/// This is GGUF's own limit on the length of a key.
pub(super) const KEY_BYTES: u64 = 65_535;
/// ggml allows names of 64 bytes, and builds for image models raise that to about twice as many.
pub(super) const NAME_BYTES: u64 = 512;
/// This is GGUF's own limit on a tensor's dimensions.
pub(super) const DIMENSIONS: u64 = 4;
/// This is enough for a chat template. Longer text is an embedded file, and only its length is kept.
pub(super) const KEPT_TEXT_BYTES: u64 = 65_536;
/// This is enough for one value per layer in any model. Only the length of a longer array is kept.
pub(super) const KEPT_ARRAY_LENGTH: u64 = 1024;
/// The memory for all kept keys and values. Real files need under 100 KiB.
pub(super) const KEPT_BYTES: u64 = 32 << 20;
