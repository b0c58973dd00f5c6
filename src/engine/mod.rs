//! Measures cases on a device: it loads them, checks their outputs, and samples their times.

pub(crate) mod budget;
pub(crate) mod built_in;
pub(crate) mod case;
pub(crate) mod check;
pub(crate) mod clock;
pub(crate) mod device;
mod elimination;
#[cfg(target_arch = "wasm32")]
pub(crate) mod gpu;
pub(crate) mod kernels;
pub(crate) mod matrix_units;
#[cfg(not(any(target_arch = "wasm32", test)))]
mod no_gpu;
pub(crate) mod quirks;
mod reset;
pub(crate) mod resource;
pub(crate) mod run;
pub(crate) mod sampler;
pub(crate) mod scale;
mod series;
pub(crate) mod session;
#[cfg(all(test, not(target_arch = "wasm32")))]
pub(crate) mod simulated;
pub(crate) mod step;
pub(crate) mod stop;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod unroll;
mod watchdog;

/// The device behind a [`Context`](crate::Context): the browser's GPU.
#[cfg(target_arch = "wasm32")]
pub(crate) type PlatformDevice = gpu::Gpu;
/// The device behind a [`Context`](crate::Context), which cannot be opened on this target.
#[cfg(not(any(target_arch = "wasm32", test)))]
pub(crate) type PlatformDevice = no_gpu::NoGpu;
/// Native tests reach the simulated device through the public API.
#[cfg(all(not(target_arch = "wasm32"), test))]
pub(crate) type PlatformDevice = simulated::Simulated;

#[cfg(target_arch = "wasm32")]
pub(crate) use gpu::tab_is_hidden;

/// There is no tab on this target.
#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn tab_is_hidden() -> bool {
    false
}
