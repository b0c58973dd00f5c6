//! A language model's size and speed, from its file's header.

pub(crate) mod analysis;
pub(crate) mod attention;
mod cache;
mod file;
pub(crate) mod options;
pub(crate) mod plan;
pub(crate) mod read;
pub(crate) mod run;
mod shards;
pub(crate) mod tables;
#[cfg(test)]
pub(crate) mod tests;
mod trial;
mod work;

pub use file::ModelFile;
pub(crate) use file::NOT_A_MODEL;
pub use options::ModelOptions;
#[cfg(test)]
pub(crate) use shards::join;
pub(crate) use work::{AttentionShape, Matrix};
