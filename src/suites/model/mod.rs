//! A language model's size and speed, from its file's header.

pub(crate) mod analysis;
pub(crate) mod attention;
mod cache;
mod file;
pub(crate) mod options;
pub(crate) mod plan;
pub(crate) mod run;
mod shards;
pub(crate) mod tables;
#[cfg(test)]
pub(crate) mod tests;
mod trial;
mod work;

pub(crate) use file::{ModelFile, NOT_A_MODEL};
pub(crate) use options::ModelRequest;
pub(crate) use shards::join;
pub(crate) use work::{AttentionShape, Matrix};
