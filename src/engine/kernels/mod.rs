//! The kernels that the engine calibrates with. They give it a device's rough arithmetic rate, its rough
//! bandwidth and the cost of a launch, from which it chooses the sizes of all other work.

pub(crate) mod fma;
pub(crate) mod launch;
pub(crate) mod probe;
pub(crate) mod read;
