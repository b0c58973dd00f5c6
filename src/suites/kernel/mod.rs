//! A user's kernel: its spec, the check of its output, its timing, its verdict and its tuning.

mod against;
mod agreement;
mod count;
mod count_tables;
mod examine;
pub(crate) mod options;
pub(crate) mod plan;
pub(crate) mod prepared;
pub(crate) mod run;
pub(crate) mod spec;
pub(crate) mod tables;
#[cfg(test)]
mod tests;
pub(crate) mod tune;
pub(crate) mod tuning;
pub(crate) mod verdict;
