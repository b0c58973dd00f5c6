//! Decisions from reports, which need no GPU.

#[cfg(test)]
mod tests;
pub(crate) mod compare;
pub(crate) mod contract;
pub(crate) mod identity;
pub(crate) mod merge;
pub(crate) mod route;
