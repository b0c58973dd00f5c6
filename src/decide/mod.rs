//! Decisions from reports, which need no GPU.

pub(crate) mod compare;
pub(crate) mod contract;
pub(crate) mod identity;
pub(crate) mod merge;
pub(crate) mod route;
#[cfg(test)]
mod tests;
