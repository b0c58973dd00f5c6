//! A model's size and speed, from the headers of its files.

pub(crate) mod analysis;
pub(crate) mod attention;
mod cache;
mod engine_table;
mod file;
mod groups;
mod import;
mod memory;
pub(crate) mod options;
pub(crate) mod plan;
mod quality;
pub(crate) mod read;
pub(crate) mod run;
mod shards;
pub(crate) mod stand_in;
pub(crate) mod tables;
#[cfg(test)]
pub(crate) mod tests;
mod trial;
mod work;

pub use file::ModelFile;
pub use options::ModelOptions;
#[cfg(test)]
pub(crate) use shards::join;
pub(crate) use work::{AttentionShape, Matrix};
