//! The speed, size and error of weight formats.

pub(crate) mod analysis;
pub(crate) mod options;
pub(crate) mod plan;
pub(crate) mod product;
pub(crate) mod recommendation;
pub(crate) mod run;
pub(crate) mod tables;
